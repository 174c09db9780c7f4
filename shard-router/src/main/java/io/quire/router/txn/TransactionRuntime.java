package io.quire.router.txn;

import io.quire.router.backend.Connection;
import io.quire.router.backend.Pools;
import io.quire.router.config.Server;
import io.quire.router.config.ShardMap;
import io.quire.router.jobs.JobOwnership;
import io.quire.router.xa.ParticipantRegistry;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.security.SecureRandom;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.IntConsumer;

/**
 * What the transactions of one event loop share: its pools, and its watch over commits and
 * deadlocks across servers.
 */
public final class TransactionRuntime {
  private static final int TICK_MILLIS = 500;
  private static final int LAST_COMMITS_SECONDS = 15;

  private final Context context;
  private final Thread thread = Thread.currentThread();
  private final Pools pools;
  private final TransactionMeters meters;
  private final CommitOrder order;
  private final ParticipantRegistry participants;
  private final UnfinishedCommits unfinished;
  private final ComparedConnections compared;
  private final Executor later;
  private final Recovery recovery;
  private final Deadlocks deadlocks;
  private final PointReadBatcher batcher = new PointReadBatcher(this);
  private final QuietReads quietReads = new QuietReads(this);
  private final KeyClashes clashes = new KeyClashes();
  private final SplittableRandom random = new SplittableRandom(new SecureRandom().nextLong());
  private final Set<Future<?>> commits = new HashSet<>();
  private final long timer;

  /** Must be called on the event loop. */
  public TransactionRuntime(
      Context context,
      Pools pools,
      CommitOrder order,
      JobOwnership ownership,
      TransactionMeters meters) {
    this.meters = meters;
    this.context = context;
    this.pools = pools;
    this.order = order;
    this.participants = order.participants();
    order.unseen().include(pools);
    this.later = task -> context.runOnContext(ignored -> task.run());
    this.unfinished = new UnfinishedCommits(this);
    this.compared = new ComparedConnections(order);
    this.recovery = new Recovery(context, pools, order, ownership, meters);
    this.deadlocks = new Deadlocks(context, pools, participants.map(), meters);
    this.timer = context.owner().setPeriodic(TICK_MILLIS, ignored -> tick());
  }

  /**
   * Ends what other gateways have left prepared, as far as the servers tell its outcome. Never
   * fails.
   */
  public Future<Void> recover() {
    return recovery.runPass();
  }

  /** Stops watching and closes the pools, once the commits that have begun are over. */
  public Future<Void> close() {
    return Future.join(List.copyOf(commits))
        .timeout(LAST_COMMITS_SECONDS, TimeUnit.SECONDS)
        .otherwiseEmpty()
        .andThen(ignored -> context.owner().cancelTimer(timer))
        .compose(ignored -> pools.close());
  }

  public Pools pools() {
    return pools;
  }

  public KeyClashes clashes() {
    return clashes;
  }

  TransactionMeters meters() {
    return meters;
  }

  Context context() {
    return context;
  }

  ShardMap map() {
    return participants.map();
  }

  ParticipantRegistry participants() {
    return participants;
  }

  CommitOrder order() {
    return order;
  }

  UnfinishedCommits unfinished() {
    return unfinished;
  }

  ComparedConnections compared() {
    return compared;
  }

  QuietReads quietReads() {
    return quietReads;
  }

  /** Runs tasks in a later turn of this event loop. Any thread may use it. */
  Executor later() {
    return later;
  }

  /** Runs a task on this event loop, and at once if that is the caller's. */
  void run(Runnable task) {
    if (Thread.currentThread().equals(thread)) {
      task.run();
    } else {
      later.execute(task);
    }
  }

  /**
   * To be awaited before a commit is sent to one server. Other gateways' windows are awaited by the
   * server, in a statement that goes out with the commit.
   */
  Future<Void> awaitWindows(Server server, Connection connection) {
    return order
        .gate()
        .passCommit(server, later)
        .onSuccess(ignored -> passWindowLocks(server, connection));
  }

  Future<?> passWindowLocks(Server server, Connection connection) {
    String sql = order.passSql(server);
    return sql == null ? Future.succeededFuture() : connection.execute(sql);
  }

  Recovery recovery() {
    return recovery;
  }

  private void tick() {
    recovery.tick();
    batcher.tick();
  }

  PointReadBatcher batcher() {
    return batcher;
  }

  Deadlocks deadlocks() {
    return deadlocks;
  }

  /**
   * An id need only differ from the few that commit records hold, and 63 random bits see to that.
   */
  long newTransactionId() {
    return random.nextLong(1, Long.MAX_VALUE);
  }

  /** Gateways need not agree on slots: two commits in one merely queue on its rows. */
  CommitSlots.Slot takeSlot() {
    return order.slots().take(recovery.stuckSlots(pools.servers()), order::commitsLockAlone);
  }

  void noteCommit(Future<?> commit) {
    commits.add(commit);
    commit.onComplete(ignored -> commits.remove(commit));
  }

  /** Calls an action twice a second until some work is over, with the number of the call. */
  <T> Future<T> whileWaiting(Future<T> work, IntConsumer action) {
    if (work.isComplete()) {
      return work;
    }
    int[] calls = {0};
    long periodic = context.owner().setPeriodic(TICK_MILLIS, ignored -> action.accept(++calls[0]));
    return work.andThen(ignored -> context.owner().cancelTimer(periodic));
  }
}
