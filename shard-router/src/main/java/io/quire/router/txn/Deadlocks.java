package io.quire.router.txn;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TransactionErrors;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Connection;
import io.quire.router.backend.ControlConnection;
import io.quire.router.backend.Pool;
import io.quire.router.backend.Pools;
import io.quire.router.config.Server;
import io.quire.router.config.ShardMap;
import io.quire.router.xa.WaitGraph;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * Ends deadlocks across servers whose victim is one of this event loop's transactions. It asks the
 * servers only while a statement of such a transaction is slow.
 */
final class Deadlocks {
  /** InnoDB refreshes its list of transactions only after nobody has read it for 100 ms. */
  private static final int LEAST_PAUSE_MILLIS = 150;

  private static final int ANSWER_SECONDS = 2;
  private static final String WAITS =
      "SELECT r.trx_mysql_thread_id, COALESCE(r.trx_query, ''), TIMESTAMPDIFF(SECOND, r.trx_wait_started, NOW()), %s FROM information_schema.innodb_trx r %s WHERE r.trx_state = 'LOCK WAIT'";
  private static final String BLOCKERS =
      "LEFT JOIN %s w ON w.%s = r.trx_id LEFT JOIN information_schema.innodb_trx b ON b.trx_id = w.%s";

  /**
   * The best first. Each later one needs fewer privileges or another server, and the last two name
   * no blocker.
   */
  private static final List<String> QUERIES =
      List.of(
          WAITS.formatted(
              "b.trx_mysql_thread_id",
              BLOCKERS.formatted(
                  "performance_schema.data_lock_waits",
                  "requesting_engine_transaction_id",
                  "blocking_engine_transaction_id")),
          WAITS.formatted(
              "b.trx_mysql_thread_id",
              BLOCKERS.formatted(
                  "information_schema.innodb_lock_waits", "requesting_trx_id", "blocking_trx_id")),
          WAITS.formatted("NULL", ""),
          "SELECT id, LEFT(info, 1024), time, NULL FROM information_schema.processlist WHERE info LIKE '/* quire %'");

  private final Context context;
  private final Pools pools;
  private final TransactionMeters meters;
  private final Map<Server, String> tags = new HashMap<>();
  private final Map<Server, Integer> firstAllowed = new HashMap<>();
  private final Set<Watched> running = new HashSet<>();
  private boolean watching;

  Deadlocks(Context context, Pools pools, ShardMap map, TransactionMeters meters) {
    this.meters = meters;
    this.context = context;
    this.pools = pools;
    map.servers().forEach(server -> tags.put(server, WaitGraph.tag(map, server)));
  }

  /**
   * Runs one statement of a transaction that has several branches. If that is chosen as a victim,
   * the statement fails with 1213.
   */
  <T> Future<T> watch(Branches branches, Supplier<Future<T>> statement) {
    List<Connection> connections = new ArrayList<>();
    List<String> names = new ArrayList<>();
    for (Branch branch : branches.all()) {
      if (branch.isUsed()) {
        connections.add(branch.connection());
        names.add(
            WaitGraph.name(
                requireNonNull(tags.get(branch.server())), branch.connection().threadId()));
      }
    }
    String label = WaitGraph.label(branches.seniority(), names);
    connections.forEach(connection -> connection.label(label));
    Watched watched = new Watched(branches.seniority(), connections);
    running.add(watched);
    schedule();
    return Steps.attempt(statement)
        .andThen(
            ignored -> {
              running.remove(watched);
              connections.forEach(connection -> connection.label(""));
            })
        .recover(
            failure ->
                Future.failedFuture(watched.isVictim ? TransactionErrors.deadlock() : failure));
  }

  private void schedule() {
    if (!watching && !running.isEmpty()) {
      watching = true;
      List<Watched> earlier = List.copyOf(running);
      context
          .owner()
          .timer(ThreadLocalRandom.current().nextLong(LEAST_PAUSE_MILLIS, 2 * LEAST_PAUSE_MILLIS))
          .compose(
              ignored ->
                  earlier.stream().anyMatch(running::contains) ? look() : Future.succeededFuture())
          .onComplete(
              ignored -> {
                watching = false;
                schedule();
              });
    }
  }

  /**
   * The servers are not asked at one instant, so a cycle is believed only when it is found twice.
   */
  private Future<Void> look() {
    List<WaitGraph.Wait> waits = new ArrayList<>();
    List<Watched> asked = List.copyOf(running);
    return Steps.together(
            pools.servers(), server -> waitsOn(server).onSuccess(waits::addAll).otherwiseEmpty())
        .compose(ignored -> context.executeBlocking(() -> new WaitGraph(waits).victims(), false))
        .onSuccess(
            victims ->
                asked.stream()
                    .filter(running::contains)
                    .forEach(each -> each.judge(victims.contains(each.transaction))))
        .mapEmpty();
  }

  private Future<List<WaitGraph.Wait>> waitsOn(Server server) {
    Pool pool = pools.of(server);
    if (pool.isStalled()) {
      return Future.succeededFuture(List.of());
    }
    int query = firstAllowed.getOrDefault(server, 0);
    String tag = requireNonNull(tags.get(server));
    return ask(pool.slowControl(), query)
        .timeout(ANSWER_SECONDS, TimeUnit.SECONDS)
        .compose(
            rows ->
                Future.succeededFuture(
                    rows.stream()
                        .map(
                            row ->
                                new WaitGraph.Wait(
                                    WaitGraph.name(tag, row.number(0)),
                                    row.text(1),
                                    row.bytes(2) == null ? 0 : row.number(2),
                                    row.bytes(3) == null
                                        ? null
                                        : WaitGraph.name(tag, row.number(3))))
                        .toList()),
            failure -> {
              if (query == QUERIES.size() - 1
                  || !SqlError.is(failure, 1044, 1109, 1142, SqlError.NO_SUCH_TABLE, 1227)) {
                return Future.failedFuture(failure);
              }
              firstAllowed.put(server, query + 1);
              return waitsOn(server);
            });
  }

  /**
   * The list of processes does not tell a wait for a lock from slow work, so it counts only while
   * somebody waits.
   */
  private static Future<List<TextRow>> ask(ControlConnection control, int query) {
    Future<Boolean> worthIt =
        query < QUERIES.size() - 1
            ? Future.succeededFuture(true)
            : control
                .ask("SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_current_waits'")
                .map(rows -> !rows.get(0).text(1).equals("0"));
    return worthIt.compose(
        yes ->
            yes
                ? control.ask(QUERIES.get(query) + " LIMIT 20000")
                : Future.succeededFuture(List.of()));
  }

  private final class Watched {
    private final long transaction;
    private final List<Connection> connections;
    private boolean isSuspect;
    private boolean isVictim;

    Watched(long transaction, List<Connection> connections) {
      this.transaction = transaction;
      this.connections = connections;
    }

    void judge(boolean chosen) {
      if (chosen && isSuspect) {
        meters.deadlocks.increment(isVictim ? 0 : 1);
        isVictim = true;
        connections.forEach(Connection::interrupt);
      }
      isSuspect = chosen;
    }
  }
}
