package io.quire.counter.verify;

import io.quire.control.tracker.LiveCatalog;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.Verdicts;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.Server;
import io.quire.router.jobs.Job;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.Workers;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.LockRetryingDdl;
import io.quire.router.metadata.ServerSession;
import io.vertx.core.Future;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs the checks of one server's counters, or of its lookup indexes: when a reader asks, and every
 * few seconds for the sake of writers, the log and other gateways.
 */
final class ServerWatch implements Verdicts.Watch {
  private static final Logger LOG = LoggerFactory.getLogger(ServerWatch.class);

  /** A server counts a statement when it begins, so the end of one that waited shows nowhere. */
  private static final int MOST_QUIET_ROUNDS = 10;

  /** A check that takes longer counts as failed, though it may go on. */
  private static final long SLOW_SECONDS = 10;

  /** What is watched. Its calls block, and come one at a time. */
  interface Checks {
    /** For the log. */
    String subject();

    Verdicts verdicts(Catalog catalog);

    /** Whether the server has any of it. */
    boolean follow(Catalog catalog);

    void run(Catalog catalog, Round round);

    /** It must not block. */
    default void noteFailure(Catalog catalog) {}
  }

  /**
   * What one run of the checks is to do.
   *
   * @param activity read before the run
   * @param asked the tables for which readers wait
   * @param periodic whether it is to take up what earlier runs left open
   * @param thorough whether it is to look at every table, since there has been DDL
   */
  record Round(
      AdminConnection server,
      DdlActivity activity,
      Set<PhysicalTable> asked,
      boolean periodic,
      boolean thorough) {}

  private final Scheduler scheduler;
  private final Server server;
  private final Checks checks;
  private final ServerSession session;
  private final Job<Void> job;
  private final Set<PhysicalTable> asked = ConcurrentHashMap.newKeySet();
  private final AtomicBoolean periodIsUp = new AtomicBoolean();
  private volatile boolean failing;
  private @Nullable DdlActivity activity;
  private @Nullable Catalog followed;
  private boolean hasAny;
  private int quietRounds;

  ServerWatch(
      Scheduler scheduler, Workers workers, LiveCatalog catalog, Database shard, Checks checks) {
    this.scheduler = scheduler;
    this.server = shard.server();
    this.checks = checks;
    this.session = new ServerSession(scheduler, shard, LockRetryingDdl.SHORT_WAIT);
    this.job = scheduler.job(() -> run(catalog.current(), workers));
  }

  @Override
  public Future<?> check(List<PhysicalTable> tables) {
    if (failing) {
      return Future.succeededFuture();
    }
    asked.addAll(tables);
    return job.runSoon();
  }

  Future<Void> runPeriodic() {
    periodIsUp.set(true);
    return job.runSoon();
  }

  private Future<Void> run(Catalog catalog, Workers workers) {
    checks.verdicts(catalog).register(server, this);
    Future<Boolean> needed =
        catalog.equals(followed)
            ? Future.succeededFuture(hasAny)
            : workers.call(() -> follow(catalog));
    Future<Void> done =
        needed.compose(
            any ->
                any
                    ? workers.run(session, () -> checks.run(catalog, nextRound()))
                    : Future.<Void>succeededFuture());
    done.timeout(SLOW_SECONDS, TimeUnit.SECONDS)
        .onFailure(failure -> noteFailure(catalog, failure));
    return done.onSuccess(ignored -> failing = false)
        .onFailure(
            ignored -> {
              activity = null;
              session.disconnect();
            });
  }

  private boolean follow(Catalog catalog) {
    hasAny = checks.follow(catalog);
    followed = catalog;
    activity = null;
    if (!hasAny) {
      session.disconnect();
    }
    return hasAny;
  }

  private Round nextRound() {
    Set<PhysicalTable> tables = Set.copyOf(asked);
    asked.removeAll(tables);
    DdlActivity before = activity;
    if (!periodIsUp.getAndSet(false) && before != null) {
      return new Round(session.connection(), before, tables, false, false);
    }
    DdlActivity now = DdlActivity.of(session.connection());
    activity = now;
    quietRounds = before == null || now.hasDdlSince(before) ? 0 : quietRounds + 1;
    // The round after DDL too, by when most of it has ended.
    return new Round(session.connection(), now, tables, true, quietRounds % MOST_QUIET_ROUNDS <= 1);
  }

  private void noteFailure(Catalog catalog, Throwable failure) {
    if (!failing && !scheduler.isClosed()) {
      LOG.warn(
          "Cannot watch the {} on {}. While that lasts, statements may read its tables in full. {}",
          checks.subject(),
          server,
          failure.getMessage());
    }
    failing = true;
    checks.noteFailure(catalog);
  }
}
