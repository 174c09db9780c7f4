package io.quire.gateway.statement;

import io.quire.control.locks.TableLocks;
import io.quire.control.tracker.LiveCatalog;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TableErrors;
import io.quire.protocol.error.TransactionErrors;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.Catalog;
import io.quire.router.engine.SessionResources;
import io.quire.router.txn.SessionTransaction;
import io.quire.router.txn.Steps;
import io.quire.router.txn.TableAccess;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One client's waits for others' table locks, and its own lock on sharded tables. */
public final class SessionLocks {
  private static final int POLL_MILLIS = 50;

  /** After so long a request is made anew, which ends any circle of waiting that it is part of. */
  private static final int POLLS_FOR_A_REQUEST = 60;

  private static final int SECONDS_BETWEEN_ROLL_CALLS = 3;
  private static final String MYSQLS_LOCK_WAIT = "31536000";

  private final Context context;
  private final TableLocks locks;
  private final TableLocks.Client client;
  private final SessionTransaction transactions;
  private final LiveCatalog live;
  private final SessionState state;
  private TableLocks.@Nullable Request held;
  private long ends;

  public SessionLocks(
      Context context,
      TableLocks locks,
      LiveCatalog live,
      SessionTransaction transactions,
      SessionState state) {
    this.context = context;
    this.locks = locks;
    this.client = locks.new Client(task -> context.runOnContext(ignored -> task.run()));
    this.transactions = transactions;
    this.live = live;
    this.state = state;
    transactions.onExpiry(() -> client.end(false, true));
  }

  /** Completes when the statement may run. {@link #ended} must follow in any case. */
  public Future<?> admit(Statement statement, SessionResources resources) {
    if (client.hasWritten() && !live.lease().isHeld() && live.lease().reachesHome()) {
      // Not even a COMMIT may pass a lock that was granted while this gateway was paused.
      return live.lease().confirm(context).transform(ignored -> enter(statement, resources));
    }
    return enter(statement, resources);
  }

  private Future<?> enter(Statement statement, SessionResources resources) {
    Catalog catalog = live.current();
    TableLocks.Request own = held;
    if (client.isOverruled() || (own != null && own.isLost())) {
      return transactions
          .rollback()
          .compose(ignored -> transactions.unlockTables())
          .transform(ignored -> Future.failedFuture(TransactionErrors.tableLocksLost()));
    }
    // A holder waits for no request, which may itself be waiting for the holder.
    if (transactions.isUnderLockTables()) {
      TableAccess locked = own == null ? TableAccess.NONE : own.access();
      return Steps.attempt(() -> requireLocked(statement, locked, resources));
    }
    Promise<Void> admitted = client.begin(() -> StatementTables.withRelated(statement, catalog));
    if (admitted == null) {
      return Future.succeededFuture();
    }
    long deadline = deadline();
    return polling(
        admitted,
        1000,
        seconds -> {
          if (System.nanoTime() - deadline > 0) {
            admitted.tryFail(TransactionErrors.lockWaitTimeout());
          } else if (seconds % SECONDS_BETWEEN_ROLL_CALLS == 0) {
            locks.lookForSilentPeers();
          }
        });
  }

  public void ended() {
    client.end(transactions.isOpen(), transactions.ends() != ends);
    ends = transactions.ends();
  }

  public void close() {
    release();
    client.close();
  }

  /** Home checks the plain tables itself where it has locked any. */
  private Future<Void> requireLocked(
      Statement statement, TableAccess locked, SessionResources resources) {
    Catalog catalog = live.current();

    TableAccess wanted = StatementTables.of(statement, catalog);
    for (String table : wanted.all()) {
      boolean leftToHome =
          !catalog.isMapped(table)
              && (transactions.hasLockedTables() || resources.mayBeTemporary(table));
      if (!locked.all().contains(table) && !leftToHome) {
        throw TableErrors.notLocked(table);
      }
    }
    // Which of a joined write's tables it changes is told only as it is planned.
    boolean sure = wanted.written().size() == 1 || !statement.verb().writes();
    for (String table : wanted.written()) {
      if (sure && locked.all().contains(table) && !locked.written().contains(table)) {
        state.requireWriter();
        throw TableErrors.lockedForRead(table);
      }
    }
    return Future.succeededFuture();
  }

  /**
   * Locks tables of which some are sharded, for a client that holds no lock and no transaction.
   * Plain tables are among them, so that whoever uses both kinds has finished.
   *
   * @param inHome has home lock them too, and waits at most a second for that
   */
  Future<Ok> lock(TableAccess tables, Supplier<Future<Ok>> inHome) {
    client.end(false, true);
    long deadline = deadline();
    List<Ok> reply = new ArrayList<>();
    return Steps.repeat(
            reply::isEmpty,
            () ->
                attempt(tables, deadline, inHome)
                    .onSuccess(reply::add)
                    .recover(
                        failure ->
                            SqlError.is(failure, TransactionErrors.LOCK_TIMEOUT)
                                    && System.nanoTime() - deadline < 0
                                ? Future.succeededFuture()
                                : Future.failedFuture(failure)))
        .map(ignored -> reply.get(0));
  }

  private Future<Ok> attempt(TableAccess tables, long deadline, Supplier<Future<Ok>> inHome) {
    TableLocks.Request request = client.request(tables);
    Promise<Void> granted = Promise.promise();
    request.outcome().onSuccess(granted::tryComplete);
    return polling(
            granted,
            POLL_MILLIS,
            polls -> {
              locks.hurry();
              if (polls == POLLS_FOR_A_REQUEST || System.nanoTime() - deadline > 0) {
                locks.lookForSilentPeers();
                granted.tryFail(TransactionErrors.lockWaitTimeout());
              }
            })
        .compose(
            ignored ->
                request.isLost()
                    ? Future.failedFuture(TransactionErrors.lockWaitTimeout())
                    : inHome.get())
        .onSuccess(
            ignored -> {
              held = request;
              transactions.noteTableLocks(request.access(), this::release);
            })
        .onFailure(ignored -> request.release());
  }

  private void release() {
    if (held != null) {
      held.release();
      held = null;
    }
  }

  private long deadline() {
    String seconds = state.settings().variables().inForce("lock_wait_timeout");
    return System.nanoTime()
        + TimeUnit.SECONDS.toNanos(
            Long.parseLong(Objects.requireNonNullElse(seconds, MYSQLS_LOCK_WAIT)));
  }

  private Future<Void> polling(Promise<Void> wait, int millis, IntConsumer poll) {
    int[] polls = {0};
    long timer = context.owner().setPeriodic(millis, ignored -> poll.accept(++polls[0]));
    return transactions.awaiting(wait).andThen(ignored -> context.owner().cancelTimer(timer));
  }
}
