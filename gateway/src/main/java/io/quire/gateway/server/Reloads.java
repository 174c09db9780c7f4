package io.quire.gateway.server;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.quire.gateway.session.Sessions;
import io.quire.protocol.error.ClusterErrors;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.router.config.MapException;
import io.quire.router.config.ShardMap;
import io.quire.router.jobs.Job;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.Workers;
import io.vertx.core.Future;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs reloads one at a time, and closes each old generation once nothing uses it. */
final class Reloads implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Reloads.class);

  /** Each keeps its own connections to the servers. */
  private static final int MOST_RETIRED = 8;

  private static final Duration CLEANUP = Duration.ofMillis(250);

  /** The gateway's side of a reload. Calls block. */
  interface Target {
    /** Serves the map from now on and gives the generation before, or changes nothing. */
    Generation replace(ShardMap map);

    void discard(Generation retired);
  }

  private final ShardMap started;
  private final Supplier<ShardMap> source;
  private final Sessions sessions;
  private final Target target;
  private final List<Generation> retired = new CopyOnWriteArrayList<>();
  private final Counter done;
  private final Counter refused;

  private final Scheduler scheduler;
  private final Job<List<String>> reloads;

  Reloads(
      Scheduler gateway,
      ShardMap started,
      Supplier<ShardMap> source,
      Sessions sessions,
      Target target,
      MeterRegistry registry) {
    this.done = counter(registry, "done");
    this.refused = counter(registry, "refused");
    this.started = started;
    this.source = source;
    this.sessions = sessions;
    this.target = target;
    this.scheduler = gateway.child();
    Workers thread = scheduler.workers("reload", 1, 2);
    this.reloads = scheduler.job(() -> thread.call(this::run));
    scheduler.job(() -> thread.run(this::closeIdle)).every(CLEANUP);
  }

  /** Reads the map anew, and gives what the operator should hear. The outcome is logged. */
  Future<List<String>> reload() {
    return reloads.runSoon();
  }

  @Override
  public void close() {
    scheduler.close();
    retired.forEach(Generation::close);
  }

  private List<String> run() {
    try {
      closeIdle();
      if (retired.size() >= MOST_RETIRED) {
        throw Errors.overLimit(
            MOST_RETIRED + " earlier maps in use",
            "End the connections that keep transactions, locks or temporary tables.");
      }
      ShardMap map = source.get();
      MapChange change = new MapChange(started, map);
      change.requirePossible();
      retired.add(target.replace(map));
      done.increment();
      change.notices().forEach(LOG::warn);
      LOG.info("Reloaded the map");
      return change.notices();
    } catch (RuntimeException failure) {
      boolean explained = failure instanceof MapException || failure instanceof SqlError;
      SqlError error =
          ClusterErrors.mapRefused(
              explained ? String.valueOf(failure.getMessage()) : failure.toString());
      refused.increment();
      LOG.atWarn().setCause(explained ? null : failure).log("{}", error.getMessage());
      throw error;
    }
  }

  private void closeIdle() {
    for (Generation old : List.copyOf(retired)) {
      // A change goes on when its client has left.
      if (!sessions.urgeOff(old.catalog()) && !old.catalog().isAtWork() && retired.remove(old)) {
        try {
          target.discard(old);
        } catch (RuntimeException failure) {
          LOG.warn("Could not close all that an earlier map had opened", failure);
        }
      }
    }
  }

  private static Counter counter(MeterRegistry registry, String outcome) {
    return Counter.builder("quire.map.reloads")
        .description("Reloads of the map")
        .tag("outcome", outcome)
        .register(registry);
  }
}
