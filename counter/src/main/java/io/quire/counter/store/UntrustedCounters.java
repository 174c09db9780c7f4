package io.quire.counter.store;

import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Metrics;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * The counters that readers must not believe although their shards call them ready: this gateway
 * may be unable to write there, or may still be finding out. A doubt names an incarnation, which is
 * unique everywhere. So all maps of this process can share them, and a repair ends one at once.
 */
public final class UntrustedCounters {
  /** Changes are to be noticed within this time, so an older look vouches for nothing. */
  private static final Duration TERM = Duration.ofSeconds(10);

  /**
   * What one watch found at its last look.
   *
   * @param ready the tables that have a counter
   * @param incarnations of those counters that are in doubt
   * @param flawed the tables that need install
   * @param at by {@link System#nanoTime}
   */
  public record Found(
      Set<PhysicalTable> ready,
      Map<PhysicalTable, Long> incarnations,
      Set<PhysicalTable> flawed,
      long at) {
    public static Found nothing() {
      return new Found(Set.of(), Map.of(), Set.of(), System.nanoTime());
    }

    /** For a watch that has yet to complete a look. */
    public static Found unknown() {
      return new Found(Set.of(), Map.of(), Set.of(), System.nanoTime() - TERM.toNanos());
    }

    boolean hasLapsed() {
      return System.nanoTime() - at >= TERM.toNanos();
    }
  }

  /** Whoever publishes findings. */
  public interface Watch {
    boolean covers(Database shard);
  }

  private static final Map<Watch, Found> ALL = new ConcurrentHashMap<>();

  static {
    Gauge.builder("quire.counter.distrusted", UntrustedCounters::distrusted)
        .description(
            "Physical tables that are scanned since they were changed behind the gateway, or cannot be watched")
        .register(Metrics.globalRegistry);
  }

  private UntrustedCounters() {}

  public static void publish(Watch watch, Found found) {
    ALL.put(watch, found);
  }

  public static void withdraw(Watch watch) {
    ALL.remove(watch);
  }

  /** A condition on one shard's table of ready counters with AND before it, or nothing. */
  public static String sql(List<TableShard> parts) {
    if (isUnwatched(parts.get(0).table().database())) {
      return " AND FALSE";
    }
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

  /** While a map is being replaced, a shard has two watches, and either will do. */
  private static boolean isUnwatched(Database shard) {
    boolean lapsed = false;
    for (Map.Entry<Watch, Found> each : ALL.entrySet()) {
      if (each.getKey().covers(shard)) {
        if (!each.getValue().hasLapsed()) {
          return false;
        }
        lapsed = true;
      }
    }
    return lapsed;
  }

  private static long distrusted() {
    return ALL.values().stream()
        .flatMap(
            found ->
                Stream.concat(
                    found.flawed.stream(),
                    found.ready.stream().filter(table -> isUnwatched(table.database()))))
        .distinct()
        .count();
  }
}
