package io.quire.router.backend;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.Collections;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.ToIntFunction;

/**
 * The meters of all event loops' pools for one server. A scrape reads the pools' sizes from another
 * thread, so it may be a moment behind, and lending costs nothing extra.
 */
final class PoolMeters {
  private final MeterRegistry registry;

  private final Set<Pool> pools = Collections.newSetFromMap(new WeakHashMap<>());
  private final Counter timeouts;

  PoolMeters(MeterRegistry registry, String server) {
    this.registry = registry;
    gauge("quire.pool.open", "Connections that are open to a server", server, Pool::openCount);
    gauge(
        "quire.pool.lent",
        "Connections to a server that clients are using",
        server,
        Pool::lentCount);
    gauge(
        "quire.pool.waiting",
        "Clients that wait for a connection to a server",
        server,
        Pool::waitingCount);
    timeouts =
        Counter.builder("quire.pool.timeouts")
            .description("Waits for a connection that ended in an error")
            .tag("server", server)
            .register(registry);
  }

  void timedOut() {
    timeouts.increment();
  }

  synchronized void add(Pool pool) {
    pools.add(pool);
  }

  private synchronized int sum(ToIntFunction<Pool> size) {
    return pools.stream().mapToInt(size).sum();
  }

  private void gauge(String name, String description, String server, ToIntFunction<Pool> size) {
    Gauge.builder(name, () -> sum(size))
        .description(description)
        .tag("server", server)
        .register(registry);
  }
}
