package io.quire.router.config;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.yaml.snakeyaml.nodes.MappingNode;

/**
 * The Redis that the gateways share.
 *
 * @param endpoints one server, or the nodes at which to enter a cluster
 * @param user empty for Redis's default user
 * @param password empty for none
 * @param tls without authorities, verifying an identity means trusting those that Java trusts
 * @param replicaReads whether a cluster's replicas take a share of the reads
 * @param timeout the longest that a statement waits for an answer
 */
public record RedisServers(
    List<Endpoint> endpoints,
    boolean cluster,
    String user,
    String password,
    int database,
    ServerTls tls,
    boolean replicaReads,
    Duration timeout) {
  private static final int PORT = 6379;
  private static final long TIMEOUT_MILLIS = 250;
  private static final List<String> KEYS = List.of("url", "cluster", "replica_reads", "timeout_ms");
  private static final Pattern URL =
      Pattern.compile(
          "(?i)redis(?<tls>s)?://(?:(?:(?<user>[^:/]*):)?(?<password>.*)@)?(?<server>[^@/?#]+)"
              + "(?:/(?<database>[0-9]{1,5})?)?(?:\\?(?<options>[^@#]*))?");

  static RedisServers read(ConfigValue value) {
    if (!(value.node() instanceof MappingNode)) {
      return ofUrl(value);
    }
    Section section = Section.ofSecrets(value, KEYS);
    Optional<ConfigValue> cluster = section.find("cluster");
    if (cluster.isPresent() == section.find("url").isPresent()) {
      throw value.refuse(
          "This needs either url or cluster.",
          "Give one server's URL, or list those of a cluster.");
    }
    List<ConfigValue> urls =
        cluster.map(ConfigValue::items).orElseGet(() -> section.find("url").stream().toList());
    if (urls.isEmpty()) {
      throw value.refuse("The list is empty.", "List the URLs of the Redis cluster.");
    }
    RedisServers first = ofUrl(urls.get(0));
    List<Endpoint> endpoints = new ArrayList<>();
    for (ConfigValue url : urls) {
      RedisServers node = ofUrl(url);
      if (!node.account().equals(first.account()) || (cluster.isPresent() && node.database != 0)) {
        throw url.refuse(
            "A cluster has one account, one way of encrypting and no numbered databases.",
            "Write URLs that differ only in host and port.");
      }
      endpoints.addAll(node.endpoints);
    }
    return new RedisServers(
        List.copyOf(endpoints),
        cluster.isPresent(),
        first.user,
        first.password,
        first.database,
        first.tls,
        section.find("replica_reads").map(ConfigValue::flag).orElse(true),
        Duration.ofMillis(
            section.find("timeout_ms").map(each -> each.number(1, 60_000)).orElse(TIMEOUT_MILLIS)));
  }

  @Override
  public String toString() {
    return endpoints.stream().map(Endpoint::toString).collect(Collectors.joining(", "));
  }

  private List<Object> account() {
    return List.of(user, password, tls);
  }

  private static RedisServers ofUrl(ConfigValue value) {
    SourceLocation line = value.line();
    Matcher url = URL.matcher(Addresses.urlText(value));
    if (!url.matches()) {
      throw line.refuse(
          "This is not a Redis URL.",
          "Write redis://host:port, or rediss://user:password@host:port for TLS.");
    }
    return new RedisServers(
        List.of(Addresses.endpoint(part(url, "server", line), PORT, 1, line)),
        false,
        part(url, "user", line),
        part(url, "password", line),
        Integer.parseInt(Objects.requireNonNullElse(url.group("database"), "0")),
        tls(url.group("tls") != null, Addresses.options(url.group("options"), line), line),
        true,
        Duration.ofMillis(TIMEOUT_MILLIS));
  }

  private static String part(Matcher url, String name, SourceLocation line) {
    return Addresses.decode(Objects.requireNonNullElse(url.group(name), ""), line);
  }

  private static ServerTls tls(
      boolean encrypted, Map<String, String> options, SourceLocation line) {
    if (options.isEmpty()) {
      return encrypted ? new ServerTls(ServerTls.Mode.VERIFY_IDENTITY, "") : ServerTls.DISABLED;
    }
    ServerTls tls = ServerTls.of(options, line);
    if (tls.mode() == ServerTls.Mode.PREFERRED) {
      throw line.refuse("Redis does not offer TLS as a choice.", "Use another ssl-mode.");
    }
    if (encrypted == (tls.mode() == ServerTls.Mode.DISABLED)) {
      throw line.refuse(
          "The URL's scheme and its options disagree about TLS.",
          "Write rediss:// for TLS, and redis:// without options for none.");
    }
    return tls;
  }
}
