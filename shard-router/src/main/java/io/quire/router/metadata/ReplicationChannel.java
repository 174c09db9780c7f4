package io.quire.router.metadata;

import io.quire.protocol.error.SqlError;
import java.util.Collections;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One source from which a server applies changes. Group Replication's channels are not among these.
 *
 * @param applied how far it has got in its source's log, or empty if it has not begun
 * @param filters the six Replicate_ columns of SHOW REPLICA STATUS, in their order
 */
public record ReplicationChannel(boolean running, String applied, List<String> filters) {
  private static final int[] DENIED = {1142, 1227};

  // These keep their places in SHOW REPLICA STATUS, while their names differ between servers.
  private static final int APPLIED_FILE = 9;
  private static final int APPLIER_RUNNING = 11;
  private static final int FIRST_FILTER = 12;
  private static final int APPLIED_POSITION = 21;

  /** MariaDB puts so many more before them when it lists every channel. */
  private static final int MARIADB_COLUMNS = 2;

  private static final int DO_DB = 0;
  private static final int IGNORE_DB = 1;
  private static final int DO_TABLE = 2;
  private static final int IGNORE_TABLE = 3;
  private static final int WILD_DO_TABLE = 4;
  private static final int WILD_IGNORE_TABLE = 5;
  private static final int FILTERS = 6;

  /**
   * Blocks. To an account without REPLICATION CLIENT, a server that has started replicating since
   * it was itself started shows one running channel without filters.
   */
  public static List<ReplicationChannel> of(AdminConnection server, boolean mariaDb) {
    try {
      return status(server, mariaDb).stream()
          .map(row -> read(row, mariaDb ? MARIADB_COLUMNS : 0))
          .toList();
    } catch (SqlError error) {
      if (!SqlError.is(error, DENIED)) {
        throw error;
      }
      return server
              .rows(
                  "SHOW GLOBAL STATUS WHERE Variable_name IN ('Com_replica_start', 'Com_slave_start', 'Slaves_running')")
              .stream()
              .allMatch(row -> row.text(1).equals("0"))
          ? List.of()
          : List.of(new ReplicationChannel(true, "", Collections.nCopies(FILTERS, "")));
    }
  }

  private static List<AdminConnection.Row> status(AdminConnection server, boolean mariaDb) {
    try {
      return server.rows(mariaDb ? "SHOW ALL SLAVES STATUS" : "SHOW REPLICA STATUS");
    } catch (SqlError error) {
      if (error.code() != SqlError.SYNTAX) {
        throw error;
      }
      // Before MySQL 8.0.22.
      return server.rows("SHOW SLAVE STATUS");
    }
  }

  private static ReplicationChannel read(AdminConnection.Row row, int offset) {
    String file = row.text(offset + APPLIED_FILE);
    return new ReplicationChannel(
        !row.text(offset + APPLIER_RUNNING).equals("No"),
        file.isEmpty() ? "" : file + ":" + row.text(offset + APPLIED_POSITION) + " ",
        Stream.iterate(offset + FIRST_FILTER, column -> column + 1)
            .limit(FILTERS)
            .map(row::text)
            .toList());
  }

  /** Whether its filters let a table's rows through, whether or not the server folds names. */
  public boolean carries(String database, String table) {
    return passes(database, table, 0) && passes(database, table, Pattern.CASE_INSENSITIVE);
  }

  public boolean mayCarry(String database, String table) {
    return passes(database, table, 0) || passes(database, table, Pattern.CASE_INSENSITIVE);
  }

  /** MySQL's own order: the database first, and then the first rule on tables that matches. */
  private boolean passes(String database, String table, int flags) {
    if (filters.get(DO_DB).isEmpty()
        ? matches(IGNORE_DB, database, flags)
        : !matches(DO_DB, database, flags)) {
      return false;
    }
    for (int rule = DO_TABLE; rule < FILTERS; rule++) {
      if (matches(rule, database + "." + table, flags)) {
        return rule != IGNORE_TABLE && rule != WILD_IGNORE_TABLE;
      }
    }
    return filters.get(DO_TABLE).isEmpty() && filters.get(WILD_DO_TABLE).isEmpty();
  }

  private boolean matches(int rule, String name, int flags) {
    return Stream.of(filters.get(rule).split(",", -1))
        .map(item -> rule >= WILD_DO_TABLE ? likePattern(item) : Pattern.quote(item))
        .anyMatch(pattern -> Pattern.compile(pattern, flags).matcher(name).matches());
  }

  private static String likePattern(String like) {
    StringBuilder pattern = new StringBuilder();
    boolean escaped = false;
    for (int each : like.codePoints().toArray()) {
      if (!escaped && (each == '%' || each == '_')) {
        pattern.append(each == '%' ? ".*" : ".");
      } else if (escaped || each != '\\') {
        pattern.append(Pattern.quote(Character.toString(each)));
      }
      escaped = !escaped && each == '\\';
    }
    return pattern.toString();
  }
}
