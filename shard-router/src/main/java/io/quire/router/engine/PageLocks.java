package io.quire.router.engine;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TransactionErrors;
import io.quire.protocol.sql.LockingClause;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Candidates.Candidate;
import io.quire.router.txn.Characteristics;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Isolation;
import io.quire.router.txn.Settings;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/**
 * One run's search for the rows of a {@link LockingPage}, and its locks on them. A search reads the
 * newest rows on other connections, so it only proposes: a row counts once a locking read in the
 * client's transaction has returned it.
 */
final class PageLocks {
  /** How many rows beyond the page a search looks at first, as others may have locked some. */
  private static final int SPARE_ROWS = 32;

  /** After so many searches, the tables are locked in turn, which always ends. */
  private static final int MOST_SEARCHES = 200;

  /** How often a read gives way to another's lock before it waits for that with locks in hand. */
  private static final int MOST_RETREATS = 8;

  private static final int LOCK_NOT_FREE = 3572;

  private final LockingPage page;
  private final Scan scan;
  private final Execution execution;
  private final Connections connections;
  private final long wanted;
  private int searches;
  private int retreats;
  private boolean moved;

  PageLocks(LockingPage page, Execution execution, Connections connections) {
    this.page = page;
    this.scan = page.scan();
    this.execution = execution;
    this.connections = connections;
    this.wanted = scan.limit().end();
  }

  /** The locked rows up to the end of the page. Empty if each table must lock its own after all. */
  Future<Optional<List<Candidate>>> take() {
    return page.clause().skipLocked()
        ? takeFree(wanted + SPARE_ROWS, new LinkedHashMap<>(), new HashSet<>())
        : takeTurn().compose(ignored -> takeFirst());
  }

  /**
   * SKIP LOCKED. An uncommitted change is either the client's own or locked, so the search may read
   * it.
   */
  private Future<Optional<List<Candidate>>> takeFree(
      long rows, Map<String, Candidate> held, Set<String> tried) {
    moved = false;
    return search(rows, Isolation.READ_UNCOMMITTED)
        .compose(
            found -> {
              Deque<Candidate> left = new ArrayDeque<>(found.inOrder());
              left.removeIf(row -> tried.contains(row.identity()));
              return Steps.repeat(
                      () -> held.size() < wanted && !left.isEmpty(),
                      () -> tryNext(left, held, tried))
                  .compose(
                      ignored -> {
                        if (held.size() >= wanted || !(found.isFull() || moved)) {
                          return Future.succeededFuture(Optional.of(List.copyOf(held.values())));
                        }
                        return rows > LockingPage.MOST_ROWS
                            ? Future.succeededFuture(Optional.empty())
                            : takeFree(rows * 2, held, tried);
                      });
            });
  }

  /** Tries as many rows as the page lacks. */
  private Future<?> tryNext(Deque<Candidate> left, Map<String, Candidate> held, Set<String> tried) {
    List<Candidate> next = new ArrayList<>();
    while (held.size() + next.size() < wanted && !left.isEmpty()) {
      next.add(left.remove());
    }
    next.forEach(row -> tried.add(row.identity()));
    return lock(next)
        .map(
            locked -> {
              for (Candidate row : locked.inOrder()) {
                // One that has moved in the order since the search counts only at its new place.
                if (tried.contains(row.identity())) {
                  held.put(row.identity(), row);
                } else {
                  moved = true;
                }
              }
              return locked;
            });
  }

  /**
   * Waits for the page's first row, as all clients do that compete for it, and then locks the range
   * up to its last. If another client has taken rows meanwhile, it starts again.
   */
  private Future<Optional<List<Candidate>>> takeFirst() {
    if (searches >= MOST_SEARCHES) {
      return Future.succeededFuture(Optional.empty());
    }
    boolean hasWritten = execution.transactions().hasWrittenShards();
    return search(wanted, hasWritten ? Isolation.READ_UNCOMMITTED : Isolation.READ_COMMITTED)
        .compose(
            found -> {
              // The client is owed the warnings of rows that are not returned, too.
              if (found.raisedWarnings()) {
                return Future.succeededFuture(Optional.empty());
              }
              List<Candidate> rows = found.inOrder();
              List<Candidate> first = rows.subList(0, Math.min(1, rows.size()));
              return lock(first)
                  .compose(
                      locked -> {
                        if (locked.inOrder().size() < first.size()) {
                          retreats = 0;
                          return startAgain();
                        }
                        return takeRange(
                            found.isFull() ? page.isUpTo(rows.get(rows.size() - 1)) : "");
                      });
            });
  }

  /**
   * Locks what one MySQL would pass on its way to the end of the page, which keeps new rows out of
   * it. Whoever holds one of those rows may be waiting for the first, so this gives way if it can.
   */
  private Future<Optional<List<Candidate>>> takeRange(String range) {
    boolean givesWay =
        connections.canReleaseLocks() && !page.clause().noWait() && retreats < MOST_RETREATS;
    Candidates locked = page.candidates(wanted);
    Function<TableShard, Future<Ok>> lock =
        part -> {
          SqlBuilder sql =
              page.range(
                  part,
                  range,
                  wanted,
                  connections.canReleaseLocks() ? null : page.indexOfCondition(part));
          return read(
              part,
              givesWay ? sql.add(withoutWaiting()) : sql.add(scan.select().locking()),
              connections,
              locked);
        };
    Future<?> all =
        givesWay || page.clause().noWait()
            ? Steps.together(scan.parts(), lock)
            : Steps.inTurn(scan.parts(), lock::apply);
    return all.compose(
        ignored ->
            range.isEmpty() || locked.isFull()
                ? Future.succeededFuture(Optional.of(locked.inOrder()))
                : startAgain(),
        failure -> {
          // MariaDB reports NOWAIT as a timeout.
          if (!givesWay || !SqlError.is(failure, LOCK_NOT_FREE, TransactionErrors.LOCK_TIMEOUT)) {
            return Future.failedFuture(failure);
          }
          retreats++;
          return startAgain();
        });
  }

  private Future<Optional<List<Candidate>>> startAgain() {
    return connections.releaseLocks().compose(ignored -> takeFirst());
  }

  /**
   * A transaction that cannot release a lock keeps that of a row which another has taken. If the
   * range of the next page includes that row, its holder and the page's would wait for each other.
   * So such clients first queue for one row that the page does not decide: the first in the first
   * table. None is needed where an index holds the whole condition, and so spares taken rows.
   */
  private Future<Void> takeTurn() {
    if (connections.canReleaseLocks()
        || page.indexOfCondition(scan.parts().get(0)) != null
        || page.clause().noWait()
        || page.clause().mode() != LockingClause.Mode.FOR_UPDATE) {
      return Future.succeededFuture();
    }
    Candidates first = page.candidates(1);
    return Steps.inTurn(
        scan.parts(),
        part ->
            first.isFull()
                ? Future.succeededFuture()
                : read(
                    part,
                    page.range(part, "", 1, null).add(scan.select().locking()),
                    connections,
                    first));
  }

  private Future<Candidates> search(long rows, Isolation isolation) {
    searches++;
    Candidates found = page.candidates(rows);
    Settings client = execution.settings();
    Settings settings =
        new Settings(
            client
                .variables()
                .with(execution.catalog().facts().isolationVariable(), isolation.variableValue()),
            true,
            new Characteristics(isolation, client.characteristics().readOnly()));
    return Steps.together(
            scan.parts().stream().map(TableShard::server).distinct().toList(),
            server ->
                execution
                    .transactions()
                    .aside(
                        server,
                        settings,
                        connection -> {
                          Connections one = new Connections(Map.of(server, connection));
                          return Steps.together(
                              scan.parts().stream()
                                  .filter(part -> part.server().equals(server))
                                  .toList(),
                              part -> read(part, page.search(part, rows), one, found));
                        }))
        .map(found);
  }

  /** Locks those of these rows that still meet the condition, in the client's own way. */
  private Future<Candidates> lock(List<Candidate> rows) {
    Candidates locked = page.candidates(rows.size());
    return Steps.together(
            LockingPage.partsOf(rows),
            part ->
                read(
                    part,
                    page.byKeys(page.selectKeys(), part, rows)
                        .add(" ")
                        .add(scan.select().locking()),
                    connections,
                    locked))
        .map(locked);
  }

  private String withoutWaiting() {
    LockingClause clause = page.clause();
    // MySQL takes no option after LOCK IN SHARE MODE, and MariaDB knows no FOR SHARE.
    LockingClause.Mode mode =
        clause.mode() == LockingClause.Mode.LOCK_IN_SHARE_MODE
                && !execution.catalog().facts().isMariaDb()
            ? LockingClause.Mode.FOR_SHARE
            : clause.mode();
    return mode.sql() + " NOWAIT";
  }

  private static Future<Ok> read(
      TableShard part, SqlBuilder sql, Connections through, Candidates into) {
    return through
        .to(part.server())
        .query(sql.build(), row -> into.add(part, row))
        .onSuccess(into::note);
  }
}
