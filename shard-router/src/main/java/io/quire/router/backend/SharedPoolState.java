package io.quire.router.backend;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.MeterRegistry;
import io.quire.router.config.Server;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;

/** What all pools of one gateway share, across its event loops and reloads of its map. */
public final class SharedPoolState {
  private final MeterRegistry registry;
  private final AdmissionControl admission;
  private final HealthLog healthLog = new HealthLog();
  private final Map<String, PoolMeters> meters = new ConcurrentHashMap<>();
  private final LongAdder rowsRead = new LongAdder();

  public SharedPoolState(MeterRegistry registry) {
    this.registry = registry;
    this.admission = new AdmissionControl(registry);
    FunctionCounter.builder("quire.rows.read", rowsRead, LongAdder::doubleValue)
        .description("Rows received from the servers for clients' statements")
        .register(registry);
  }

  /** Where the gateway's meters are. */
  public MeterRegistry registry() {
    return registry;
  }

  public AdmissionControl admission() {
    return admission;
  }

  HealthLog healthLog() {
    return healthLog;
  }

  Traffic newTraffic() {
    return new Traffic(rowsRead);
  }

  PoolMeters metersOf(Server server) {
    return meters.computeIfAbsent(server.toString(), name -> new PoolMeters(registry, name));
  }
}
