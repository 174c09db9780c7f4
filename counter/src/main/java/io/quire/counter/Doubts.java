package io.quire.counter;

import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Metrics;
import io.quire.router.catalog.Part;
import io.quire.router.map.PhysicalTable;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The counters that readers must not believe although their shards call them ready: this gateway
 * may be unable to write there, or may still be finding out. A doubt names an incarnation, which is
 * unique everywhere. So all maps of this process can share them, and a repair ends one at once.
 */
final class Doubts {
  /**
   * What one watch has found.
   *
   * @param flawed how many tables need install
   */
  record Found(Map<PhysicalTable, Long> incarnations, int flawed) {}

  private static final Map<ServerWatch, Found> ALL = new ConcurrentHashMap<>();

  static {
    Gauge.builder(
            "quire.counter.distrusted", () -> ALL.values().stream().mapToInt(Found::flawed).sum())
        .description(
            "Physical tables that were changed behind the gateway, and are scanned until install repairs them")
        .register(Metrics.globalRegistry);
  }

  private Doubts() {}

  static void publish(ServerWatch watch, Found found) {
    ALL.put(watch, found);
  }

  static void withdraw(ServerWatch watch) {
    ALL.remove(watch);
  }

  /** A condition on the table of ready counters with AND before it, or nothing. */
  static String sql(List<Part> parts) {
    StringJoiner doubted =
        new StringJoiner(", ", " AND incarnation NOT IN (", ")").setEmptyValue("");
    for (Found found : ALL.values()) {
      for (int i = 0; i < parts.size() && !found.incarnations.isEmpty(); i++) {
        Long incarnation = found.incarnations.get(parts.get(i).table());
        if (incarnation != null) {
          doubted.add(incarnation.toString());
        }
      }
    }
    return doubted.toString();
  }
}
