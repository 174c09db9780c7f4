package io.quire.router.xa;

import io.quire.router.config.ShardMap;
import io.quire.router.metadata.AdminConnections;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A gateway's participants. Other gateways and {@code uninstall} may make or remove marks while it
 * runs.
 */
public final class ParticipantRegistry {
  private static final Logger LOG = LoggerFactory.getLogger(ParticipantRegistry.class);
  private static final long PAUSE_NANOS = TimeUnit.SECONDS.toNanos(5);

  private final Vertx vertx;
  private final ShardMap map;
  private final AtomicReference<@Nullable CompletableFuture<XaParticipants>> looking =
      new AtomicReference<>();
  private volatile long lookedAt = System.nanoTime();
  private volatile XaParticipants current;

  /** Blocks while it makes the marks that are missing. */
  public ParticipantRegistry(Vertx vertx, ShardMap map) {
    this(vertx, map, XaParticipants::establish);
    if (current.refusal() != null
        && !map.readOnly()
        && map.transactions().allowsCrossServerWrites()) {
      LOG.warn("Writes across servers are refused: {}.", current.refusal());
    }
  }

  private ParticipantRegistry(
      Vertx vertx, ShardMap map, BiFunction<ShardMap, AdminConnections, XaParticipants> first) {
    this.vertx = vertx;
    this.map = map;
    try (AdminConnections connections = new AdminConnections(vertx)) {
      current = first.apply(map, connections);
    }
  }

  /** Blocks, and changes nothing. */
  public static ParticipantRegistry ofExisting(Vertx vertx, ShardMap map) {
    return new ParticipantRegistry(vertx, map, XaParticipants::find);
  }

  public ShardMap map() {
    return map;
  }

  public XaParticipants current() {
    return current;
  }

  /**
   * Marks were not where they should be. Looks again in the background, unless it has just done so.
   */
  public void doubt() {
    if (System.nanoTime() - lookedAt > PAUSE_NANOS) {
      lookAgain(vertx.getOrCreateContext())
          .onFailure(failure -> LOG.debug("Could not look for marks", failure));
    }
  }

  /** Looks now, or waits for the look that is under way. */
  public Future<XaParticipants> lookAgain(Context context) {
    CompletableFuture<XaParticipants> fresh = new CompletableFuture<>();
    CompletableFuture<XaParticipants> underWay = looking.compareAndExchange(null, fresh);
    if (underWay == null) {
      vertx
          .executeBlocking(this::look, false)
          .onComplete(fresh::complete, fresh::completeExceptionally);
    }
    return Future.fromCompletionStage(underWay == null ? fresh : underWay, context);
  }

  private XaParticipants look() {
    try (AdminConnections connections = new AdminConnections(vertx)) {
      current = XaParticipants.find(map, connections);
      return current;
    } finally {
      lookedAt = System.nanoTime();
      looking.set(null);
    }
  }
}
