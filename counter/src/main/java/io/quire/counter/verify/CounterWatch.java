package io.quire.counter.verify;

import io.quire.control.tracker.LiveCatalog;
import io.quire.counter.store.UntrustedCounters;
import io.quire.router.catalog.Catalog;
import io.quire.router.config.Database;
import io.quire.router.config.ShardMap;
import io.quire.router.jobs.JobThreads;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;

/**
 * Keeps readers from believing the counter of a table that was changed behind the gateway. Every
 * gateway runs one, since none can rely on another's being able to record what it has found.
 */
public final class CounterWatch implements AutoCloseable {
  private static final Duration ROUND = Duration.ofSeconds(3);
  private static final Duration TICK = Duration.ofMillis(100);

  private final LiveCatalog catalog;
  private volatile boolean closed;

  /**
   * Blocks for a first look. It starts a thread for each server, so that a dead one holds up no
   * other.
   */
  public CounterWatch(Vertx vertx, ShardMap map, LiveCatalog catalog) {
    this.catalog = catalog;
    List<CompletableFuture<Boolean>> firstLooks = new ArrayList<>();
    for (List<Database> shards :
        map.shards().values().stream().collect(Collectors.groupingBy(Database::server)).values()) {
      CompletableFuture<Boolean> looked = new CompletableFuture<>();
      firstLooks.add(looked);
      new JobThreads("quire-counter-watch")
          .newThread(() -> watch(new ServerWatch(vertx, shards, !map.readOnly()), looked))
          .start();
    }
    firstLooks.forEach(CompletableFuture::join);
  }

  private void watch(ServerWatch server, CompletableFuture<Boolean> looked) {
    try (server) {
      UntrustedCounters.publish(server, UntrustedCounters.Found.unknown());
      while (!closed) {
        Catalog seen = catalog.current();
        long due = System.nanoTime() + ROUND.toNanos();
        server.look(seen);
        looked.complete(true);
        // A table that has just been made or emptied is cheapest to audit before it fills.
        do {
          LockSupport.parkNanos(TICK.toNanos());
        } while (!closed
            && System.nanoTime() - due < 0
            && (catalog.current().equals(seen) || catalog.isChanging()));
      }
    } finally {
      looked.complete(false);
    }
  }

  @Override
  public void close() {
    closed = true;
  }
}
