package io.quire.router.txn;

import static java.util.Objects.requireNonNull;

import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Metrics;
import io.quire.router.admin.Duties;
import io.quire.router.backend.Pools;
import io.quire.router.map.Server;
import io.quire.router.xa.Evidence.Verdict;
import io.quire.router.xa.Marks;
import io.quire.router.xa.Site;
import io.quire.router.xa.SiteWatch;
import io.quire.router.xa.Xid;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Decides when one event loop looks for commits that were left unfinished, and keeps what it found.
 */
final class Recovery {
  static final String DUTY = "recovery";

  /** So long a gateway leaves a prepared branch to the one whose duty it is. */
  private static final int TICKS_FOR_OTHERS = 5;

  private static final int FOLLOW_SECONDS = 5;
  private static final int FOLLOW_PAUSE_MILLIS = 100;

  /** All event loops list the same branches, so the last to do so speaks for all. */
  private static final AtomicLong LEFT_PREPARED = new AtomicLong();

  static {
    Gauge.builder("quire.recovery.pending", LEFT_PREPARED::get)
        .description("Branches that have been left prepared, and keep their rows locked")
        .register(Metrics.globalRegistry);
  }

  private final Context context;
  private final Pools pools;
  private final SiteWatch sites;
  private final Duties duties;
  private final LostCommits lostCommits;

  /** How many connections each pool had lost when its server was last looked at. */
  private final Map<Server, Long> lossesSeen = new HashMap<>();

  /** The transactions whose clients wait for an outcome. */
  private final Map<Long, Verdict> followed = new HashMap<>();

  private Map<Xid, Integer> ticksPrepared = Map.of();
  private Set<Marks.Mark> uncommitted = Set.of();
  private Set<Integer> stuckLanes = Set.of();
  private boolean listing;
  private Future<?> running = Future.succeededFuture();
  private @Nullable Future<Sweep> next;

  Recovery(Context context, Pools pools, SiteWatch sites, Duties duties) {
    this.context = context;
    this.pools = pools;
    this.sites = sites;
    this.duties = duties;
    this.lostCommits = new LostCommits(pools, sites.map());
  }

  LostCommits lostCommits() {
    return lostCommits;
  }

  /** Lanes that one commit has held from one look to the next. */
  Set<Integer> stuckLanes() {
    return stuckLanes;
  }

  /**
   * A live commit's branch is prepared for milliseconds, so one that is listed twice has been left.
   */
  void tick() {
    if (listing) {
      return;
    }
    listing = true;
    Map<Xid, Integer> ticks = new HashMap<>();
    Steps.together(
            // A read-only gateway ends no branch, and its account may not be allowed to list them.
            sites.map().readOnly() ? List.<Site>of() : sites.current().byServer().values(),
            site ->
                Sweep.preparedOn(site, pools.of(site.server()).quickLine())
                    .onSuccess(
                        found ->
                            found.forEach(
                                xid -> ticks.put(xid, ticksPrepared.getOrDefault(xid, 0) + 1)))
                    .otherwiseEmpty())
        .onComplete(
            ignored -> {
              listing = false;
              ticksPrepared = ticks;
              LEFT_PREPARED.set(ticks.values().stream().filter(age -> age > 1).count());
              int patience = duties.isMine(DUTY) ? 1 : TICKS_FOR_OTHERS;
              if (!stuckLanes.isEmpty()
                  || ticks.values().stream().anyMatch(age -> age > patience)) {
                look();
              }
            });
  }

  /**
   * A server that has come back may hold prepared branches of commits that clients were told of. No
   * read must miss those.
   */
  Future<Void> settle(Server server) {
    return pools.of(server).losses() == lossesSeen.getOrDefault(server, 0L)
        ? Future.succeededFuture()
        : look();
  }

  /** Completes after a look that began after this call. Never fails. */
  Future<Void> look() {
    return sweep().otherwiseEmpty().mapEmpty();
  }

  /**
   * Tries for a few seconds to end a transaction's branches on these sites, and says what is known
   * of its outcome. Never fails.
   */
  Future<Verdict> follow(long transaction, List<Site> branches) {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(FOLLOW_SECONDS);
    followed.put(transaction, Verdict.UNDECIDED);
    boolean[] open = {true};
    return Steps.repeat(
            () -> open[0] && System.nanoTime() - deadline < 0,
            () ->
                sweep()
                    .compose(
                        sweep -> {
                          open[0] = !sweep.hasEnded(transaction, branches);
                          return open[0]
                              ? context.owner().timer(FOLLOW_PAUSE_MILLIS)
                              : Future.succeededFuture();
                        }))
        .transform(ignored -> Future.succeededFuture(requireNonNull(followed.remove(transaction))));
  }

  private Future<Sweep> sweep() {
    if (next != null) {
      return next;
    }
    Promise<Sweep> done = Promise.promise();
    next = done.future();
    running.onComplete(
        ignored -> {
          next = null;
          running = done.future();
          Map<Server, Long> lossesBefore = new HashMap<>();
          pools.servers().forEach(server -> lossesBefore.put(server, pools.of(server).losses()));
          Sweep sweep = new Sweep(pools, sites.current(), !sites.map().readOnly());
          Steps.attempt(sweep::run)
              .andThen(result -> learn(sweep, lossesBefore))
              .map(sweep)
              .onComplete(done);
        });
    return done.future();
  }

  private void learn(Sweep sweep, Map<Server, Long> lossesBefore) {
    lossesBefore.forEach(
        (server, losses) -> {
          if (!sweep.missed(server)) {
            lossesSeen.put(server, losses);
          }
        });
    followed.replaceAll(
        (transaction, known) -> known == Verdict.UNDECIDED ? sweep.outcome(transaction) : known);
    Set<Marks.Mark> now = sweep.uncommitted();
    stuckLanes =
        now.stream()
            .filter(uncommitted::contains)
            .map(Marks.Mark::lane)
            .collect(Collectors.toUnmodifiableSet());
    uncommitted = now;
  }
}
