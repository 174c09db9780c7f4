package io.quire.router.xa;

import io.quire.router.config.ShardMap;
import io.quire.router.jobs.Job;
import io.quire.router.jobs.Scheduler;
import io.quire.router.metadata.AdminConnections;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A gateway's participants. Other gateways and {@code uninstall} may make or remove commit records
 * while it runs.
 */
public final class ParticipantRegistry {
  private static final Logger LOG = LoggerFactory.getLogger(ParticipantRegistry.class);
  private static final long PAUSE_NANOS = TimeUnit.SECONDS.toNanos(5);

  private final Vertx vertx;
  private final ShardMap map;
  private final Job<XaParticipants> reading;
  private volatile long readAt = System.nanoTime();
  private volatile XaParticipants current;

  /** Blocks while it makes the commit records that are missing. */
  public ParticipantRegistry(Scheduler scheduler, ShardMap map) {
    this.vertx = scheduler.vertx();
    this.map = map;
    this.reading = scheduler.blockingJob("participants", this::read);
    try (AdminConnections connections = new AdminConnections(vertx)) {
      current = XaParticipants.establish(map, connections);
    }
    if (current.refusal() != null
        && !map.readOnly()
        && map.transactions().allowsCrossServerWrites()) {
      LOG.warn("Writes across servers are refused: {}.", current.refusal());
    }
  }

  public ShardMap map() {
    return map;
  }

  public XaParticipants current() {
    return current;
  }

  /**
   * Commit records were not where they should be. Looks again in the background, unless it has just
   * done so.
   */
  public void doubt() {
    if (System.nanoTime() - readAt > PAUSE_NANOS) {
      reading
          .runUnlessRunning()
          .onFailure(failure -> LOG.debug("Could not look for marks", failure));
    }
  }

  /** Looks now, or waits for the look that is under way. */
  public Future<XaParticipants> reread(Context context) {
    return Scheduler.on(context, reading.runUnlessRunning());
  }

  private XaParticipants read() {
    try (AdminConnections connections = new AdminConnections(vertx)) {
      current = XaParticipants.find(map, connections);
      return current;
    } finally {
      readAt = System.nanoTime();
    }
  }
}
