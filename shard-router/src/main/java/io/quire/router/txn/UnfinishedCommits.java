package io.quire.router.txn;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TransactionErrors;
import io.quire.router.backend.Connection;
import io.quire.router.backend.ControlConnection;
import io.quire.router.config.Server;
import io.quire.router.jobs.Job;
import io.quire.router.xa.XaParticipant;
import io.quire.router.xa.XaParticipants;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Makes a read of one server wait for the commits that may already show on another. The gate knows
 * of this gateway's. The server itself is asked only while other gateways may commit across
 * servers, or a commit may have been left unfinished. Reads that wait on one event loop share a
 * question.
 */
final class UnfinishedCommits {

  private static final int SLOT_MILLIS = 100;
  private static final int PAUSE_MILLIS = 20;

  /**
   * @param lacking whether the server lacks a commit that another shows
   * @param doubt why that cannot be told of every commit
   * @param unseen whether no client can have seen any of those
   */
  record Finding(boolean lacking, @Nullable SqlError doubt, boolean unseen) {
    static final Finding CLEAR = new Finding(false, null, true);
    static final Finding LACKING = new Finding(true, null, true);
  }

  private final TransactionRuntime runtime;
  private final CommitOrder order;
  private final Map<Server, Job<Finding>> checks = new HashMap<>();

  UnfinishedCommits(TransactionRuntime runtime) {
    this.runtime = runtime;
    this.order = runtime.order();
  }

  /**
   * Fails with error 1205 if such a commit stays unfinished, or its outcome cannot be told.
   *
   * @param lenient whether {@link UnseenCommits} may be left out, for a read that has other
   *     servers' commit records to check this one's against
   */
  Future<Void> await(Server server, SessionConnections client, boolean lenient) {
    if (!order.checksReads()) {
      return Future.succeededFuture();
    }
    return order
        .gate()
        .await(CommitGate.Kind.COMMIT, server, runtime.later())
        .compose(
            ignored ->
                order.othersSpanServers() || order.isDoubted(server)
                    ? ask(
                        server,
                        client,
                        lenient,
                        System.nanoTime() + runtime.map().timeouts().commitWait().toNanos())
                    : Future.succeededFuture());
  }

  private Future<Void> ask(
      Server server, SessionConnections client, boolean lenient, long deadline) {
    return checkOf(server)
        .runSoon()
        .compose(
            found -> {
              if (found.doubt != null && !(lenient && found.unseen)) {
                return Future.failedFuture(found.doubt);
              }
              if (!found.lacking) {
                return Future.succeededFuture();
              }
              return System.nanoTime() - deadline > 0
                  ? Future.failedFuture(
                      TransactionErrors.noSnapshot(runtime.map().describe(server)))
                  : client
                      .pause(PAUSE_MILLIS)
                      .compose(ignored -> ask(server, client, lenient, deadline));
            });
  }

  /** Has a doubt about this server looked into, without waiting for the answer. */
  void review(Server server) {
    if (order.isDoubted(server)) {
      checkOf(server).runUnlessRunning();
    }
  }

  private Job<Finding> checkOf(Server server) {
    return checks.computeIfAbsent(
        server, ignored -> new Job<>(runtime.context(), () -> check(server)));
  }

  private Future<Finding> check(Server server) {
    Runnable clear = order.clearer(server);
    ControlConnection control = runtime.pools().of(server).checkControl();
    XaParticipant participant = runtime.participants().current().byServer().get(server);
    if (participant == null) {
      return order.mayGainRecords(server)
          ? control
              .ask(XaParticipant.presenceSql(XaParticipants.databasesOn(server, runtime.map())))
              .compose(
                  found ->
                      found.isEmpty()
                          ? Future.succeededFuture(Finding.CLEAR).onSuccess(ignored -> clear.run())
                          : runtime.participants().reread(runtime.context()).map(Finding.LACKING))
          : Future.succeededFuture(Finding.CLEAR).onSuccess(ignored -> clear.run());
    }
    return control
        .use(connection -> awaitSlots(order.lockedByCommits(participant), connection))
        .compose(
            ignored -> {
              clear.run();
              return Future.succeededFuture(Finding.CLEAR);
            },
            failure -> runtime.recovery().examine(server));
  }

  /** One slot at a time, so that no commit has to wait for a lock that is held meanwhile. */
  private Future<?> awaitSlots(CommitOrder.LockedRecords records, Connection connection) {
    XaParticipant participant = records.participant();
    return connection
        .rowsAgain(connection.encode(participant.freeSlotsSql()), false)
        .compose(
            rows -> {
              Map<Long, Long> free = new HashMap<>();
              records.peers().forEach(peer -> free.put(peer, 0L));
              rows.forEach(row -> free.put(row.number(0), row.number(1)));
              free.keySet().removeAll(List.of(participant.id(), 0L));
              Set<Integer> stuck = runtime.recovery().stuckSlots(List.of(participant.server()));
              List<String> waits = new ArrayList<>();
              for (int slot = 0; slot < XaParticipant.SLOTS; slot++) {
                for (Map.Entry<Long, Long> peer : free.entrySet()) {
                  if ((peer.getValue() >> slot & 1) == 0) {
                    if (stuck.contains(slot)) {
                      return Future.failedFuture("A stuck commit is not worth waiting for");
                    }
                    waits.add(
                        participant.lockSql(List.of(peer.getKey()), List.of(slot), SLOT_MILLIS));
                  }
                }
              }
              return Steps.inTurn(waits, connection::execute);
            });
  }
}
