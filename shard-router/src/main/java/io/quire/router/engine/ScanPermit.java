package io.quire.router.engine;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.ProtectionErrors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.AdmissionControl;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Endpoint;
import io.quire.router.config.Limits;
import io.quire.router.config.Server;
import io.quire.router.txn.Steps;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * One query's place under the cap on scans.
 *
 * <p>Whether a query scans may show only once it has connections, as when a counter is not ready.
 * It never waits there: the attempt is given up, which frees them, and is made again when its turn
 * has come. That is unseen, since every scan starts before the query's first row is sent.
 */
public final class ScanPermit {

  /** The share of a server's connections that transactions may keep while they wait. */
  private static final int HOLDING_SHARE = 4;

  private final AdmissionControl queue;
  private final Execution execution;
  private final Limits limits;
  private final Set<Endpoint> held = new HashSet<>();
  private final Set<Server> needed = new LinkedHashSet<>();
  private boolean mustWait;

  private ScanPermit(Execution execution) {
    this.execution = execution;
    this.queue = execution.transactions().runtime().pools().shared().admission();
    this.limits = execution.catalog().map().limits();
  }

  /** Runs work that changes no rows before its last scan has begun, once or more. */
  public static Future<Ok> run(
      Execution execution, RowSink sink, Function<RowSink, Future<Ok>> work) {
    if (!execution.catalog().map().limits().scans().isCapped()) {
      return work.apply(sink);
    }
    ScanPermit permit = new ScanPermit(execution);
    execution.takeTurns(permit);
    RowSink once = new ColumnsOnce(sink);
    return permit.attempt(() -> work.apply(once)).andThen(ignored -> permit.giveBack());
  }

  /** Ends this attempt unless these tables' servers can take one more scan now. */
  void require(List<TableShard> parts) {
    parts.forEach(part -> needed.add(part.server()));
    Set<Endpoint> missing = endpoints();
    missing.removeAll(held);
    if (!missing.isEmpty()) {
      mustWait |= !queue.tryTake(missing, limits.scans().concurrent());
      if (mustWait) {
        throw Errors.busy("The scan has to wait for its turn");
      }
      held.addAll(missing);
    }
  }

  private Future<Ok> attempt(Supplier<Future<Ok>> work) {
    mustWait = false;
    return Steps.attempt(work)
        .recover(
            failure -> {
              if (!mustWait || SqlError.is(failure, Errors.interrupted().code())) {
                return Future.failedFuture(failure);
              }
              giveBack();
              execution.diagnostics().forgetWarnings();
              return await().compose(ignored -> attempt(work));
            });
  }

  private Future<Void> await() {
    Context context = execution.context();
    Set<Endpoint> servers = endpoints();
    Promise<Void> turn = Promise.promise();
    AdmissionControl.Waiter waiter =
        new AdmissionControl.Waiter(
            servers,
            limits.scans().concurrent(),
            execution.transactions().holdsConnections(),
            () ->
                context.runOnContext(
                    ignored -> {
                      if (!turn.tryComplete()) {
                        queue.giveBack(servers);
                      }
                    }));
    if (!queue.join(waiter, Math.max(1, limits.serverConnections() / HOLDING_SHARE))) {
      return Future.failedFuture(refusal("too many transactions are waiting for a turn already"));
    }
    int seconds = limits.scans().waitSeconds();
    long timer =
        context
            .owner()
            .setTimer(
                TimeUnit.SECONDS.toMillis(seconds),
                ignored -> turn.tryFail(refusal("this one got no turn in " + seconds + " s")));
    return execution
        .transactions()
        .awaiting(turn)
        .andThen(
            result -> {
              context.owner().cancelTimer(timer);
              if (result.succeeded()) {
                held.addAll(servers);
              } else {
                queue.leave(waiter);
              }
            });
  }

  private SqlError refusal(String reason) {
    queue.noteRefusal();
    return ProtectionErrors.tooManyScans(
        needed.stream().map(execution.catalog().map()::describe).collect(joining(" or ")),
        limits.scans().concurrent(),
        reason);
  }

  /** By address, since two accounts on one server load the same machine. */
  private Set<Endpoint> endpoints() {
    return needed.stream().map(Server::endpoint).collect(Collectors.toCollection(HashSet::new));
  }

  private void giveBack() {
    if (!held.isEmpty()) {
      queue.giveBack(held);
      held.clear();
    }
  }
}
