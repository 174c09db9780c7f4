package io.quire.gateway.console;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.binder.jvm.JvmGcMetrics;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.core.instrument.binder.jvm.JvmThreadMetrics;
import io.micrometer.core.instrument.binder.system.FileDescriptorMetrics;
import io.micrometer.core.instrument.binder.system.ProcessorMetrics;
import io.micrometer.core.instrument.binder.system.UptimeMetrics;
import io.micrometer.core.instrument.distribution.CountAtBucket;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** Keeps one gateway's meters, for Prometheus and the console. */
public final class Exposition implements AutoCloseable {
  static final String FORMAT = "text/plain; version=0.0.4; charset=utf-8";

  private final PrometheusMeterRegistry registry =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
  private final AtomicInteger clients = new AtomicInteger();
  private final MultiGauge up =
      MultiGauge.builder("quire.server.up")
          .description("Whether a server takes a new login and answers")
          .register(registry);
  private final MultiGauge backlog =
      MultiGauge.builder("quire.counter.backlog")
          .description("Counter deltas that have not been folded")
          .register(registry);
  private @Nullable JvmGcMetrics collections;

  public Exposition() {
    Gauge.builder("quire.clients", clients::get)
        .description("Client connections")
        .register(registry);
  }

  public MeterRegistry registry() {
    return registry;
  }

  /** The JVM would otherwise go on telling it of garbage collections. */
  @Override
  public synchronized void close() {
    if (collections != null) {
      collections.close();
    }
  }

  /** Blocks. */
  synchronized String scrape(List<Probes.ServerState> servers, int clientsNow) {
    if (collections == null) {
      watchJvm();
    }
    List<MultiGauge.Row<?>> ups = new ArrayList<>();
    List<MultiGauge.Row<?>> backlogs = new ArrayList<>();
    for (Probes.ServerState server : servers) {
      ups.add(MultiGauge.Row.of(Tags.of("server", server.address()), server.ping().isUp() ? 1 : 0));
      server
          .backlogs()
          .forEach((shard, rows) -> backlogs.add(MultiGauge.Row.of(Tags.of("shard", shard), rows)));
    }
    up.register(ups, true);
    backlog.register(backlogs, true);
    clients.set(clientsNow);
    return registry.scrape();
  }

  /** Totals of all statements since the start. Two of them give a rate and its percentiles. */
  JsonObject traffic() {
    Map<Double, Double> within = new TreeMap<>();
    long statements = 0;
    for (Timer timer : registry.find("quire.statement").timers()) {
      for (CountAtBucket bucket : timer.takeSnapshot().histogramCounts()) {
        within.merge(bucket.bucket(TimeUnit.MILLISECONDS), bucket.count(), Double::sum);
      }
      statements += timer.count();
    }
    return new JsonObject()
        .put("at", System.currentTimeMillis())
        .put("statements", statements)
        .put(
            "errors",
            registry.find("quire.statement.errors").counters().stream()
                .mapToDouble(Counter::count)
                .sum())
        .put("bounds", new JsonArray(List.copyOf(within.keySet())))
        .put("within", new JsonArray(List.copyOf(within.values())));
  }

  /** The value of one of the pools' gauges for a server. */
  long pool(String meter, String server) {
    Gauge gauge = registry.find(meter).tag("server", server).gauge();
    return gauge == null ? 0 : (long) gauge.value();
  }

  /** At the first scrape, so that a gateway need not load JMX before it serves. */
  private void watchJvm() {
    collections = new JvmGcMetrics();
    List.of(
            collections,
            new JvmMemoryMetrics(),
            new JvmThreadMetrics(),
            new ProcessorMetrics(),
            new FileDescriptorMetrics(),
            new UptimeMetrics())
        .forEach(binder -> binder.bindTo(registry));
  }
}
