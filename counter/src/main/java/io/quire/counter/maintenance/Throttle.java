package io.quire.counter.maintenance;

import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/**
 * How gently a command treats the servers.
 *
 * @param rest how long it rests after each step, as a multiple of the time that the step took
 */
public record Throttle(double rest) {
  public static final Throttle FULL = new Throttle(0);

  public <T> T run(Supplier<T> step) {
    long began = System.nanoTime();
    T result = step.get();
    long now = System.nanoTime();
    long left = (long) ((now - began) * rest);
    for (long end = now + left;
        left > 0 && !Thread.currentThread().isInterrupted();
        left = end - System.nanoTime()) {
      LockSupport.parkNanos(left);
    }
    return result;
  }
}
