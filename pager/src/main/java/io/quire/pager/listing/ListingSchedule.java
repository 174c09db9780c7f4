package io.quire.pager.listing;

import static java.util.Objects.requireNonNull;

import io.quire.control.tracker.LiveCatalog;
import io.quire.router.config.ShardMap;
import io.quire.router.engine.Execution;
import io.quire.router.jobs.JobOwnership;
import io.quire.router.planner.Planner;
import io.quire.router.txn.SessionTransaction;
import io.quire.router.txn.Steps;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Refreshes the map's listings when they are due. It goes by home's records, so that restarts and
 * other gateways cause no refresh more. It runs on one event loop.
 */
public final class ListingSchedule implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ListingSchedule.class);
  private static final long TICK_MILLIS = 100;
  private static final long RETRY_MILLIS = 2_000;

  /** A heavy query that fails must not keep the servers busy. */
  private static final int REST_PER_FAILURE = 10;

  private static final int LOOKS_PER_PERIOD = 10;

  /** Each takes two of home's connections and one of each other server's. */
  private static final int MOST_AT_ONCE = 2;

  /** What this gateway knows of one entry of its map. */
  private static final class Watch {
    long nextLook = System.nanoTime();
    boolean busy;

    /**
     * Whether home has had a record of this query. If it later has none, that is the work of
     * uninstall or of a gateway with another map, and is not to be undone.
     */
    boolean recorded;
  }

  private final LiveCatalog live;
  private final Planner planner;
  private final JobOwnership ownership;
  private final AtomicBoolean started = new AtomicBoolean();
  private final Map<Listing, Watch> watches = new HashMap<>();
  private final Set<SessionTransaction> running = new HashSet<>();
  private volatile boolean closed;

  public ListingSchedule(LiveCatalog live, Planner planner, JobOwnership ownership) {
    this.live = live;
    this.planner = planner;
    this.ownership = ownership;
  }

  /** Runs on the first event loop that calls this, until it is closed. */
  public void start(Context context, Supplier<SessionTransaction> transactions) {
    if (started.compareAndSet(false, true)) {
      context
          .owner()
          .setPeriodic(
              1,
              TICK_MILLIS,
              timer -> {
                if (closed) {
                  context.owner().cancelTimer(timer);
                  List.copyOf(running).forEach(SessionTransaction::abandon);
                } else {
                  tick(context, transactions);
                }
              });
    }
  }

  /** Stops any refresh that is under way, which leaves the old result. */
  @Override
  public void close() {
    closed = true;
  }

  private void tick(Context context, Supplier<SessionTransaction> transactions) {
    ShardMap map = live.current().map();
    List<Listing> listings =
        map.readOnly() ? List.of() : map.listings().values().stream().map(Listing::new).toList();
    watches.keySet().retainAll(listings);
    listings.forEach(listing -> watches.computeIfAbsent(listing, key -> new Watch()));
    long now = System.nanoTime();
    List<Listing> overdueFirst = new ArrayList<>(listings);
    overdueFirst.sort(
        Comparator.comparingLong(each -> requireNonNull(watches.get(each)).nextLook - now));
    for (Listing listing : overdueFirst) {
      Watch watch = requireNonNull(watches.get(listing));
      if (running.size() < MOST_AT_ONCE && !watch.busy && now - watch.nextLook >= 0) {
        watch.busy = true;
        SessionTransaction own = transactions.get();
        running.add(own);
        Steps.attempt(() -> look(listing, watch, context, own))
            .onFailure(failure -> LOG.debug("Listing {}: {}", listing.name(), failure.toString()))
            .onComplete(
                ignored -> {
                  running.remove(own);
                  watch.busy = false;
                  watch.nextLook = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(gap(listing));
                });
      }
    }
  }

  private Future<ListingRecords.State> look(
      Listing listing, Watch watch, Context context, SessionTransaction transactions) {
    Execution execution = OwnQueries.execution(context, live.current(), transactions);
    Supplier<Future<ListingRecords.State>> read =
        () ->
            ListingRecords.read(listing, execution)
                .onSuccess(state -> watch.recorded |= state.isOf(listing));
    return read.get()
        .compose(
            state ->
                state.running() || !isDue(listing, watch, state)
                    ? Future.succeededFuture(state)
                    : new Refresh(listing, live, planner, context, transactions)
                        .onlyIf(again -> isDue(listing, watch, again))
                        .eventually(read)
                        .map(state));
  }

  private boolean isDue(Listing listing, Watch watch, ListingRecords.State state) {
    if (!state.isOf(listing)) {
      // The gateway whose duty it is may not have this query in its map yet.
      return !watch.recorded;
    }
    Duration period = listing.rule().refresh();
    long wait = period == null ? Long.MAX_VALUE : period.toMillis();
    Long took = state.tookMillis();
    if (state.result() == null || (took == null && period != null)) {
      wait = Math.min(wait, Math.max(RETRY_MILLIS, took == null ? 0 : took * REST_PER_FAILURE));
    }
    // Asked at every look, so that the others know of this gateway before the listing is due.
    return ownership.isMine(Listing.job(listing.name())) && state.idleMillis() >= wait;
  }

  private static long gap(Listing listing) {
    Duration period = listing.rule().refresh();
    return Math.min(
        RETRY_MILLIS, period == null ? Long.MAX_VALUE : period.toMillis() / LOOKS_PER_PERIOD);
  }
}
