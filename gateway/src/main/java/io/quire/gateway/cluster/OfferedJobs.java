package io.quire.gateway.cluster;

import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;

/**
 * The jobs that this gateway is ready for. An offer lapses unless it is repeated, so the others
 * take over a job that hangs here, that fails here, or that this gateway's map no longer has.
 */
final class OfferedJobs {
  /** Longer than any job rests between two rounds. */
  static final Duration LIFE = Duration.ofSeconds(4);

  private final Map<String, Long> madeAt = new ConcurrentHashMap<>();
  private final LongSupplier nanos;

  OfferedJobs(LongSupplier nanos) {
    this.nanos = nanos;
  }

  void make(String job) {
    if (madeAt.put(job, nanos.getAsLong()) == null) {
      dropLapsed();
    }
  }

  Set<String> standing() {
    dropLapsed();
    return Set.copyOf(madeAt.keySet());
  }

  private void dropLapsed() {
    long now = nanos.getAsLong();
    madeAt.values().removeIf(at -> now - at > LIFE.toNanos());
  }
}
