package io.quire.router.backend;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Metrics;
import io.quire.router.config.Server;
import java.util.Collections;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.ToIntFunction;

/**
 * The meters of all event loops' pools for one server. A scrape reads the pools' sizes from another
 * thread, so it may be a moment behind, and lending costs nothing extra.
 */
final class PoolMeters {
  private static final Map<String, PoolMeters> BY_SERVER = new ConcurrentHashMap<>();

  private final Set<Pool> pools = Collections.newSetFromMap(new WeakHashMap<>());
  private final Counter timeouts;

  private PoolMeters(String server) {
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
            .register(Metrics.globalRegistry);
  }

  static PoolMeters including(Pool pool, Server server) {
    PoolMeters meters = BY_SERVER.computeIfAbsent(server.toString(), PoolMeters::new);
    meters.add(pool);
    return meters;
  }

  void timedOut() {
    timeouts.increment();
  }

  private synchronized void add(Pool pool) {
    pools.add(pool);
  }

  private synchronized int sum(ToIntFunction<Pool> size) {
    return pools.stream().mapToInt(size).sum();
  }

  private void gauge(String name, String description, String server, ToIntFunction<Pool> size) {
    Gauge.builder(name, () -> sum(size))
        .description(description)
        .tag("server", server)
        .register(Metrics.globalRegistry);
  }
}
