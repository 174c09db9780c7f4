package io.quire.router.config;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A whole shard map. Its collections keep the order of the file.
 *
 * @param readOnly whether the gateway only reads the shards. It then creates and changes nothing
 *     there, so a background job that writes to a shard must not run. Home still gets stubs and
 *     records, and every user is read-only.
 * @param rankRebuild how often counters that were found wrong are rebuilt; null for never
 */
public record ShardMap(
    boolean readOnly,
    Endpoint listen,
    Admin admin,
    @Nullable ClientTls tls,
    Map<String, User> users,
    Database home,
    Map<String, Database> shards,
    Map<String, TableRule> tables,
    Map<String, ListingRule> listings,
    @Nullable ClusterRule cluster,
    @Nullable RedisServers redis,
    Limits limits,
    TransactionRules transactions,
    @Nullable Duration rankRebuild,
    Timeouts timeouts) {

  public ShardMap withTables(Map<String, TableRule> others) {
    return new ShardMap(
        readOnly,
        listen,
        admin,
        tls,
        users,
        home,
        shards,
        others,
        listings,
        cluster,
        redis,
        limits,
        transactions,
        rankRebuild,
        timeouts);
  }

  /** Home, then the shards. */
  public List<Database> databases() {
    return Stream.concat(Stream.of(home), shards.values().stream()).toList();
  }

  /** Each server once, home's first. Whoever needs several takes them in this order. */
  public List<Server> servers() {
    return databases().stream().map(Database::server).distinct().toList();
  }

  /** The entry itself, and every other that has one of its physical tables. */
  public List<TableRule> sharing(TableRule rule) {
    Set<PhysicalTable> own = Set.copyOf(rule.physical());
    return tables.values().stream()
        .filter(other -> other.physical().stream().anyMatch(own::contains))
        .toList();
  }

  /** A server as messages name it, such as {@code home, s0 (127.0.0.1:3401)}. */
  public String describe(Server server) {
    return databases().stream()
        .filter(database -> database.server().equals(server))
        .map(Database::label)
        .collect(Collectors.joining(", ", "", " (" + server + ")"));
  }
}
