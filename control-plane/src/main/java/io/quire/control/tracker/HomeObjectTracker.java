package io.quire.control.tracker;

import io.quire.protocol.error.SqlError;
import io.quire.router.catalog.HomeObjects;
import io.quire.router.config.ShardMap;
import io.quire.router.jobs.JobThreads;
import io.quire.router.metadata.AdminConnection;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.Collection;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps up with the views and stored programs that others make in home. It looks only while
 * statements ask, on a thread of its own, since the schema thread may be busy for hours.
 */
public final class HomeObjectTracker implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(HomeObjectTracker.class);
  private static final long STALE_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final int PATIENCE_SECONDS = 10;
  private static final int MOST_NAMES = 10_000;

  private final Vertx vertx;
  private final ShardMap map;
  private final Consumer<HomeObjects> publish;
  private final Set<String> lookedFor = ConcurrentHashMap.newKeySet();

  /** It has at most one look waiting, which all who ask meanwhile share. */
  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(new JobThreads("quire-home", this::disconnect));

  private @Nullable CompletableFuture<Boolean> next;
  private @Nullable AdminConnection home;
  private volatile boolean looking;
  private volatile long lookedAt = System.nanoTime();
  private volatile long forgottenAt = lookedAt;

  HomeObjectTracker(Vertx vertx, ShardMap map, Consumer<HomeObjects> publish) {
    this.vertx = vertx;
    this.map = map;
    this.publish = publish;
  }

  /**
   * Completes once the catalog is fit to judge a statement with these names: after a new look if
   * one has not been used before, or if home will run the statement and the last look is a second
   * old.
   */
  public Future<?> catchUp(Collection<String> names, boolean runsInHome) {
    long age = runsInHome ? System.nanoTime() - lookedAt : 0;
    boolean outdated = forgottenAt - lookedAt > 0 && (runsInHome || !names.isEmpty());
    if (outdated || age > STALE_NANOS || !lookedFor.containsAll(names)) {
      if (lookedFor.size() > MOST_NAMES) {
        lookedFor.clear();
      }
      return look().onSuccess(ignored -> names.stream().limit(MOST_NAMES).forEach(lookedFor::add));
    }
    if (age > STALE_NANOS / 2) {
      lookAhead();
    }
    return Future.succeededFuture();
  }

  /** Never fails: if home is out of reach, so is whatever could be misled there. */
  public Future<?> look() {
    return Future.fromCompletionStage(
        nextLook().copy().completeOnTimeout(false, PATIENCE_SECONDS, TimeUnit.SECONDS),
        vertx.getOrCreateContext());
  }

  /** Another gateway has changed something, so the next statement that could care looks again. */
  void forget() {
    forgottenAt = System.nanoTime();
  }

  /** Spares a busy gateway's statements the wait. */
  private synchronized void lookAhead() {
    if (!looking && next == null) {
      next = start();
    }
  }

  private synchronized CompletableFuture<Boolean> nextLook() {
    if (next == null) {
      next = start();
    }
    return next;
  }

  private CompletableFuture<Boolean> start() {
    return CompletableFuture.supplyAsync(this::read, thread)
        .exceptionally(
            failure -> {
              LOG.warn("Could not read home's views and stored programs", failure);
              return false;
            });
  }

  private boolean read() {
    synchronized (this) {
      next = null;
      looking = true;
    }
    long began = System.nanoTime();
    try {
      // The server may have closed a connection that was kept.
      return (home != null && tryToRead()) || tryToRead();
    } finally {
      lookedAt = began;
      looking = false;
    }
  }

  private boolean tryToRead() {
    try {
      if (home == null) {
        home = AdminConnection.open(vertx, map.home());
      }
      publish.accept(HomeObjects.find(home, map));
      return true;
    } catch (SqlError unreachable) {
      LOG.debug("Could not reach home: {}", unreachable.getMessage());
      disconnect();
      return false;
    }
  }

  private void disconnect() {
    if (home != null) {
      home.close();
      home = null;
    }
  }

  @Override
  public void close() {
    thread.shutdownNow();
  }
}
