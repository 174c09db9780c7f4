package io.quire.router.catalog;

import static java.util.Objects.requireNonNull;

import io.quire.router.backend.HomeClock;
import io.quire.router.backend.Variables;
import io.quire.router.config.Database;
import io.quire.router.config.ShardMap;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnection.Row;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What home's server says of itself. Every server connection is made to behave like it.
 *
 * @param clockLead how far its clock was ahead of this machine's
 * @param charsetsByCollationId for the collation that a client names at login
 */
public record ServerFacts(
    String version,
    boolean namesIgnoreCase,
    SessionDefaults sessions,
    Duration clockLead,
    String isolationVariable,
    String readOnlyVariable,
    Map<Integer, List<String>> charsetsByCollationId) {

  private static final Pattern VERSION = Pattern.compile("(\\d+)\\.(\\d+)\\.(\\d+)");

  /** A winter and a summer instant, which tell zones apart better than their names do. */
  private static final String ZONE_SAMPLE =
      "SELECT CONCAT(FROM_UNIXTIME(1705000000), FROM_UNIXTIME(1720000000))";

  public static ServerFacts read(ShardMap map, AdminConnections connections) {
    SupportedVersions.require(map, connections);
    AdminConnection home = connections.to(map.home());
    Row basics = home.rows("SELECT @@version, @@lower_case_table_names").get(0);
    String prefix = SupportedVersions.isMariaDb(basics.text(0)) ? "tx_" : "transaction_";
    SessionDefaults defaults = SessionDefaults.read(connections.vertx(), map, prefix);
    Map<Integer, List<String>> collations = new HashMap<>();
    new Dictionary(home)
        .loginCollations()
        .forEach(each -> collations.put(each.id(), List.of(each.characterSet(), each.name())));
    requireOneZone(map, connections, requireNonNull(defaults.own().get("time_zone")));
    return new ServerFacts(
        basics.text(0),
        basics.number(1) != 0,
        defaults,
        clockLead(home),
        prefix + "isolation",
        prefix + "read_only",
        collations);
  }

  /** The variables for the gateway's own reads. */
  public Variables defaults() {
    return sessions.own();
  }

  /** None unless it shows beyond the time that the question takes. */
  private static Duration clockLead(AdminConnection home) {
    Instant asked = Instant.now();
    long micros = Long.parseLong(home.value("SELECT " + HomeClock.SQL));
    Instant answered = Instant.now();
    Instant time = Instant.EPOCH.plus(micros, ChronoUnit.MICROS);
    return time.isBefore(asked)
        ? Duration.between(asked, time)
        : time.isAfter(answered) ? Duration.between(answered, time) : Duration.ZERO;
  }

  private static void requireOneZone(ShardMap map, AdminConnections connections, String zone) {
    Set<String> samples = new HashSet<>();
    for (Database database : map.databases()) {
      AdminConnection connection = connections.to(database);
      connection.execute("SET time_zone = '" + zone + "'");
      samples.add(connection.value(ZONE_SAMPLE));
      connection.execute("SET time_zone = '+00:00'");
      if (samples.size() > 1) {
        throw database
            .line()
            .refuse(
                "This server's system time zone differs from home's, so TIMESTAMP values would too.",
                "Give home a fixed zone, such as default_time_zone = '+00:00'.");
      }
    }
  }

  /** The version as a handshake gives it. Drivers know MariaDB 10 by the prefix that it sends. */
  public String greetingVersion() {
    return version.startsWith("10.") && isMariaDb() ? "5.5.5-" + version : version;
  }

  /** The version as executable comments write it. */
  public int versionNumber() {
    Matcher parts = VERSION.matcher(version);
    int number = 0;
    for (int i = 1; i <= 3 && parts.lookingAt(); i++) {
      number = number * 100 + Integer.parseInt(parts.group(i));
    }
    return number;
  }

  /** A database's or table's name in the form in which MySQL compares it. */
  public String fold(String name) {
    return namesIgnoreCase ? name.toLowerCase(Locale.ROOT) : name;
  }

  public boolean isMariaDb() {
    return SupportedVersions.isMariaDb(version);
  }
}
