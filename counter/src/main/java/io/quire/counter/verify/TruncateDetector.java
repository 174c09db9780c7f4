package io.quire.counter.verify;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.ServerCheck;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.LockRetryingDdl;
import io.quire.router.metadata.ServerSession;
import io.quire.router.metadata.ServerState;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Notices TRUNCATE, which fires no trigger and shows in nothing that an account without PROCESS may
 * read. InnoDB refuses to open a table that was rebuilt after the reader's snapshot. So this keeps
 * a snapshot from each round to the next, on two connections in turn so that no moment is left out.
 */
final class TruncateDetector implements ServerCheck {
  private static final int PROBES_IN_A_QUERY = 32;
  private static final String SELECT = "SELECT /*+ MAX_EXECUTION_TIME(250) */ ";

  /** Its definition has changed, or its tablespace is discarded. */
  private static final int[] REPLACED = {1412, 1814};

  /**
   * Missing, not to be read, locked, slow, without that column, index or partition, or not to be
   * prepared.
   */
  private static final int[] UNREADABLE = {
    SqlError.NO_SUCH_TABLE, 1142, 1205, 1213, 3024, 1054, 1176, 1735, 1747, 1461
  };

  /** What became of a table since the last round. */
  enum News {
    STEADY,
    REBUILT,
    UNKNOWN
  }

  private record Snapshot(AdminConnection connection, String server) {}

  private record Reading(List<String> statements, List<AdminConnection.Row> answers, News news) {}

  private ServerSession watching;
  private ServerSession spare;
  private @Nullable Snapshot snapshot;

  /** Spares asking the spare connection again which server it is to. */
  private @Nullable Snapshot ended;

  /** What the snapshot first showed of the tables whose probes are compared. */
  private Map<PhysicalTable, Reading> readings = new HashMap<>();

  TruncateDetector(Scheduler scheduler, Database database) {
    this.watching = session(scheduler, database);
    this.spare = session(scheduler, database);
  }

  private static ServerSession session(Scheduler scheduler, Database database) {
    return new ServerSession(
        scheduler,
        database,
        "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
        LockRetryingDdl.SHORT_WAIT,
        // The snapshot of a gateway that is paused or cut off must not hold up purging for hours.
        "SET SESSION wait_timeout = 60");
  }

  @Override
  public Future<?> prepare() {
    return spare.prepare();
  }

  /** A connection for other work, in no transaction. */
  AdminConnection connection() {
    return spare.connection();
  }

  /** Ends one round and begins the next. Tables of which nothing is known may be left out. */
  Map<PhysicalTable, News> turn(Map<PhysicalTable, Probe> probes) {
    AdminConnection connection = connection();
    Snapshot next =
        ended != null && ended.connection.equals(connection)
            ? ended
            : new Snapshot(connection, ServerState.identity(connection));
    next.connection.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY");
    next.connection.execute("SAVEPOINT unlocked");
    Map<PhysicalTable, Reading> earlier = readings;
    readings = new HashMap<>();
    Map<PhysicalTable, String> openings = new LinkedHashMap<>();
    probes.forEach(
        (table, probe) -> {
          if (probe instanceof Probe.Opening opening) {
            openings.put(table, opening.expression());
          } else if (probe instanceof Probe.FirstKeys keys) {
            readings.put(table, read(next.connection, selects(keys.expressions())));
          } else {
            readings.put(table, prepare(next.connection, table, "probe_" + readings.size()));
          }
        });
    Snapshot old = snapshot;
    ended = old;
    snapshot = next;
    ServerSession free = watching;
    watching = spare;
    spare = free;
    Map<PhysicalTable, News> news = new HashMap<>();
    if (old != null && old.server.equals(next.server)) {
      for (List<PhysicalTable> some : batches(List.copyOf(openings.keySet()))) {
        open(old.connection, some, openings, news);
      }
      earlier.forEach((table, reading) -> news.putIfAbsent(table, since(reading, old.connection)));
      old.connection.execute("ROLLBACK");
    } else if (old != null) {
      spare.disconnect();
    }
    return news;
  }

  private static void open(
      AdminConnection snapshot,
      List<PhysicalTable> tables,
      Map<PhysicalTable, String> openings,
      Map<PhysicalTable, News> news) {
    News all = read(snapshot, selects(tables.stream().map(openings::get).toList())).news;
    if (all == News.STEADY || tables.size() == 1) {
      tables.forEach(table -> news.put(table, all));
    } else {
      open(snapshot, tables.subList(0, tables.size() / 2), openings, news);
      open(snapshot, tables.subList(tables.size() / 2, tables.size()), openings, news);
    }
  }

  /**
   * MySQL fixes a variable's type when it prepares, so the answer shows if it has done so again.
   */
  private static Reading prepare(AdminConnection snapshot, PhysicalTable table, String name) {
    String query =
        SELECT + "COLLATION(@kind), (SELECT 1 FROM " + Probe.name(table) + " WHERE FALSE)";
    Reading first =
        read(
            snapshot,
            List.of(
                "SET @kind = 1, @query = " + SqlBuilder.literal(query),
                "PREPARE " + name + " FROM @query",
                "EXECUTE " + name));
    return new Reading(List.of("SET @kind = ''", "EXECUTE " + name), first.answers, first.news);
  }

  private static News since(Reading earlier, AdminConnection snapshot) {
    Reading now = earlier.news == News.STEADY ? read(snapshot, earlier.statements) : earlier;
    return now.news != News.STEADY || now.answers.equals(earlier.answers) ? now.news : News.REBUILT;
  }

  private static List<String> selects(List<String> expressions) {
    return batches(expressions).stream().map(some -> SELECT + String.join(", ", some)).toList();
  }

  private static Reading read(AdminConnection snapshot, List<String> statements) {
    List<AdminConnection.Row> answers = new ArrayList<>();
    News news = News.STEADY;
    try {
      statements.forEach(statement -> answers.addAll(snapshot.rows(statement)));
    } catch (SqlError error) {
      if (!SqlError.is(error, REPLACED) && !SqlError.is(error, UNREADABLE)) {
        throw error;
      }
      news = SqlError.is(error, REPLACED) ? News.REBUILT : News.UNKNOWN;
    }
    // Lets go of the tables, so that no DDL ever waits long for this.
    snapshot.execute("ROLLBACK TO unlocked");
    return new Reading(statements, answers, news);
  }

  private static <T> List<List<T>> batches(List<T> all) {
    List<List<T>> batches = new ArrayList<>();
    for (int from = 0; from < all.size(); from += PROBES_IN_A_QUERY) {
      batches.add(all.subList(from, Math.min(all.size(), from + PROBES_IN_A_QUERY)));
    }
    return batches;
  }

  /** A later round opens new connections, and knows nothing of the time before. */
  void disconnect() {
    watching.disconnect();
    spare.disconnect();
    snapshot = null;
  }
}
