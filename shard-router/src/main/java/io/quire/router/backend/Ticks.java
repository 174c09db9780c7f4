package io.quire.router.backend;

import io.vertx.core.Handler;
import java.util.concurrent.TimeUnit;

/**
 * A periodic timer's action, less the burst in which Vert.x makes up for a pause. Whoever counts
 * ticks to judge a peer would otherwise blame it for this gateway's own pause.
 */
public final class Ticks implements Handler<Long> {
  private final long leastGap;
  private final Runnable action;
  private long last;

  public Ticks(long periodMillis, Runnable action) {
    this.leastGap = TimeUnit.MILLISECONDS.toNanos(periodMillis) / 2;
    this.action = action;
    this.last = System.nanoTime() - leastGap;
  }

  @Override
  public void handle(Long timer) {
    long now = System.nanoTime();
    if (now - last >= leastGap) {
      last = now;
      action.run();
    }
  }
}
