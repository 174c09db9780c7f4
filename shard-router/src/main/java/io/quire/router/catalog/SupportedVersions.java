package io.quire.router.catalog;

import io.quire.router.config.Database;
import io.quire.router.config.ShardMap;
import io.quire.router.metadata.AdminConnections;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Which servers Quire can work with, by what {@code @@version} says. */
public final class SupportedVersions {
  private static final Pattern NUMBER = Pattern.compile("(\\d{1,4})\\.(\\d{1,4})\\.(\\d{1,4})");

  /**
   * They speak the protocol and claim a version of MySQL, but lack its snapshots or its triggers.
   */
  private static final List<String> LOOKALIKES = List.of("TiDB", "Vitess", "OceanBase", "Quire");

  /** The first with invisible columns, the latest of the features that Quire uses. */
  private static final int[] OLDEST_MYSQL = {8, 0, 23};

  /** The first with JSON_TABLE and SKIP LOCKED. */
  private static final int[] OLDEST_MARIADB = {10, 6, 0};

  private static final int[] CRASH_SAFE_XA = {8, 0, 30};

  private static final String REMEDY = "Use MySQL 8.0.23 or later, or MariaDB 10.6 or later.";

  private SupportedVersions() {}

  /** Refuses the line that names a server which cannot be used, alone or beside home's. */
  static void require(ShardMap map, AdminConnections connections) {
    String home = connections.to(map.home()).value("SELECT @@version");
    for (Database database : map.databases()) {
      String flaw = flaw(connections.to(database).value("SELECT @@version"), home);
      if (flaw != null) {
        throw database.line().refuse("Quire cannot work with this server.", flaw);
      }
    }
  }

  /** Whole sentences, or null if a server of this version will do beside one of the other. */
  public static @Nullable String flaw(String version, String other) {
    if (!NUMBER.matcher(version).lookingAt() || LOOKALIKES.stream().anyMatch(version::contains)) {
      return "It runs " + version + ", which is not MySQL itself. " + REMEDY;
    }
    if (isBefore(version, isMariaDb(version) ? OLDEST_MARIADB : OLDEST_MYSQL)) {
      return "It runs " + version + ", which is too old. " + REMEDY;
    }
    return isMariaDb(version) == isMariaDb(other)
        ? null
        : "It runs %s and another runs %s, which differ in variables and collations. Use MySQL for all or MariaDB for all."
            .formatted(version, other);
  }

  /** Before 8.0.30, a crash can leave MySQL's binary log and InnoDB at odds over an XA branch. */
  public static boolean hasCrashSafeXa(String version) {
    return isMariaDb(version) || !isBefore(version, CRASH_SAFE_XA);
  }

  public static boolean isMariaDb(String version) {
    return version.contains("MariaDB");
  }

  private static boolean isBefore(String version, int[] other) {
    Matcher parts = NUMBER.matcher(version);
    return !parts.lookingAt()
        || Arrays.compare(
                IntStream.rangeClosed(1, 3).map(i -> Integer.parseInt(parts.group(i))).toArray(),
                other)
            < 0;
  }
}
