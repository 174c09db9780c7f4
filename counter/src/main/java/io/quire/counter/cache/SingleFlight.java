package io.quire.counter.cache;

import io.quire.router.engine.Execution;
import io.quire.router.txn.Steps;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * Has one statement compute an entry while the others that lack it wait, in this gateway and in the
 * rest. Whoever waits in vain computes for itself, so nobody depends on another's success.
 */
final class SingleFlight {
  private static final Duration PATIENCE = Duration.ofMinutes(1);

  /**
   * A transaction may hold a lock behind which DDL, and behind that the awaited scan, is queued.
   */
  private static final Duration PATIENCE_IN_A_TRANSACTION = Duration.ofSeconds(2);

  private static final long FIRST_POLL_MILLIS = 5;
  private static final long LONGEST_POLL_MILLIS = 100;

  /** The entries that one statement needs. */
  interface Need {
    CacheKey subject();

    /** Those that it does not have yet, after a look into this process's own. */
    List<Digest> missing();

    /** Takes what Redis has now. */
    Future<?> askRedis();

    /** Computes these, at least one, and keeps them where others will look. */
    Future<?> compute(List<Digest> entries);
  }

  private final CacheTiers tiers;

  /** Each belongs to a running statement, so the limit on clients bounds these. */
  private final Map<Digest, CompletableFuture<Void>> underWay = new ConcurrentHashMap<>();

  SingleFlight(CacheTiers tiers) {
    this.tiers = tiers;
  }

  /** Completes once nothing is missing. */
  Future<?> meet(Need need, Execution execution) {
    List<Digest> missing = need.missing();
    if (missing.isEmpty()) {
      return Future.succeededFuture();
    }
    long deadline =
        System.nanoTime()
            + (execution.transactions().isOpen() ? PATIENCE_IN_A_TRANSACTION : PATIENCE).toNanos();
    CompletableFuture<Void> own = new CompletableFuture<>();
    List<Digest> mine = new ArrayList<>();
    Set<CompletableFuture<Void>> others = new HashSet<>();
    for (Digest entry : missing) {
      CompletableFuture<Void> earlier = underWay.putIfAbsent(entry, own);
      if (earlier == null) {
        mine.add(entry);
      } else {
        others.add(earlier);
      }
    }
    return Steps.attempt(() -> lead(need, mine, execution, deadline))
        .andThen(
            ignored -> {
              mine.forEach(underWay::remove);
              own.complete(null);
            })
        .compose(
            ignored ->
                Steps.inTurn(
                    others, other -> await(other, execution, deadline - System.nanoTime())))
        .compose(ignored -> compute(need, need.missing()));
  }

  private Future<Void> lead(Need need, List<Digest> mine, Execution execution, long deadline) {
    if (mine.isEmpty()) {
      return Future.succeededFuture();
    }
    String name = Digest.of(mine.stream().map(Digest::text).toList()).text();
    ComputeLease lease =
        new ComputeLease(
            tiers.redis(), execution.context(), need.subject().prefix() + "lease:" + name);
    Set<Digest> own = Set.copyOf(mine);
    Supplier<List<Digest>> left = () -> need.missing().stream().filter(own::contains).toList();
    Supplier<Future<Boolean>> settled =
        () -> {
          // In this order, so that whoever gets the lease also sees what its last holder wrote.
          Future<Boolean> taken = lease.take();
          return Future.join(taken, need.askRedis())
              .map(
                  ignored ->
                      taken.result() || left.get().isEmpty() || System.nanoTime() - deadline > 0);
        };
    return poll(settled, execution, FIRST_POLL_MILLIS)
        .compose(ignored -> compute(need, left.get()))
        .andThen(ignored -> lease.release());
  }

  private static Future<Void> poll(
      Supplier<Future<Boolean>> settled, Execution execution, long firstMillis) {
    boolean[] done = {false};
    long[] pause = {firstMillis};
    return Steps.repeat(
        () -> !done[0],
        () ->
            settled
                .get()
                .compose(
                    now -> {
                      done[0] = now;
                      pause[0] = Math.min(LONGEST_POLL_MILLIS, pause[0] * 2);
                      return now
                          ? Future.succeededFuture()
                          : await(
                              new CompletableFuture<>(),
                              execution,
                              TimeUnit.MILLISECONDS.toNanos(pause[0]));
                    }));
  }

  private static Future<Void> compute(Need need, List<Digest> entries) {
    return entries.isEmpty() ? Future.succeededFuture() : need.compute(entries).mapEmpty();
  }

  /** Succeeds at the event or after the time. It fails only if the statement is killed. */
  private static Future<Void> await(
      CompletableFuture<Void> event, Execution execution, long nanos) {
    Context context = execution.context();
    Promise<Void> over = Promise.promise();
    long timer =
        context
            .owner()
            .setTimer(
                Math.max(1, TimeUnit.NANOSECONDS.toMillis(nanos)), ignored -> over.tryComplete());
    Future.fromCompletionStage(event, context).onComplete(ignored -> over.tryComplete());
    return execution
        .transactions()
        .awaiting(over)
        .andThen(ignored -> context.owner().cancelTimer(timer));
  }
}
