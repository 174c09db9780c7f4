package io.quire.router.move;

import io.quire.protocol.error.SqlError;
import io.quire.router.backend.Pools;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.Workers;
import io.quire.router.metadata.AdminConnections;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Which {@link MoveCounters} this gateway knows to be missing, so that statements on tables whose
 * rows never move ask no server. Whoever makes counters sends a notice before it moves a row, and
 * any notice voids that knowledge. All event loops share it.
 */
public final class MoveTracker {
  private static final int THREADS = 4;
  private static final int MOST_WAITING = 10_000;
  private static final int ACCESS_DENIED = 1142;

  /** The notices between gateways. */
  public interface Notices {
    /** Grows before this gateway acknowledges one. Empty while it might be passed over. */
    OptionalLong version();

    /** Blocks until the {@link #version} of every other gateway has changed. */
    void send(AdminConnections connections);
  }

  private final Vertx vertx;
  private final Notices notices;
  private final Workers workers;

  /** The version of the notices as of which each was found missing. */
  private final Map<MoveCounters, Long> missing = new ConcurrentHashMap<>();

  /** Those that this gateway has made or found, and has sent a notice for. */
  private final Set<MoveCounters> announced = ConcurrentHashMap.newKeySet();

  public MoveTracker(Scheduler scheduler, Notices notices) {
    this.vertx = scheduler.vertx();
    this.notices = notices;
    this.workers = scheduler.workers("first move", THREADS, MOST_WAITING);
  }

  /** Succeeds once every gateway will look at these counters. No row may move before. */
  public Future<?> prepare(MoveCounters counters) {
    return announced.contains(counters)
        ? Future.succeededFuture()
        : workers.run(() -> announce(counters));
  }

  private void announce(MoveCounters counters) {
    if (!announced.contains(counters)) {
      try (AdminConnections connections = new AdminConnections(vertx)) {
        counters.create(connections);
        notices.send(connections);
      }
      announced.add(counters);
    }
  }

  /** Has the next move make them again, since uninstall may have dropped them. */
  public void forget(MoveCounters counters) {
    missing.remove(counters);
    announced.remove(counters);
  }

  /** Whether no row can have moved so far, as known without asking. */
  public boolean areMissing(MoveCounters counters) {
    Long asOf = missing.get(counters);
    return asOf != null
        && !announced.contains(counters)
        && notices.version().equals(OptionalLong.of(asOf));
  }

  /** The committed counts by slot. Missing ones are 0. */
  public Future<long[]> read(MoveCounters counters, Pools pools) {
    OptionalLong version = notices.version();
    return pools
        .of(counters.server())
        .probe(connection -> connection.ask(counters.readSql()))
        .recover(
            failure ->
                SqlError.is(failure, SqlError.NO_SUCH_TABLE, ACCESS_DENIED)
                    ? Future.succeededFuture(List.of())
                    : Future.failedFuture(failure))
        .map(
            rows -> {
              if (rows.isEmpty()) {
                version.ifPresent(asOf -> missing.put(counters, asOf));
              }
              long[] counts = new long[MoveCounters.SLOTS];
              rows.forEach(row -> counts[(int) row.number(0)] = row.number(1));
              return counts;
            });
  }
}
