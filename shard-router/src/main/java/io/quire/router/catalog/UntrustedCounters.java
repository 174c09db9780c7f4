package io.quire.router.catalog;

import io.quire.router.config.PhysicalTable;
import io.quire.router.config.Server;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * The counters that readers must not believe although their shards call them ready: this gateway
 * may be unable to write there, or may still be finding out. Each is known by its incarnation, so a
 * repair ends the distrust at once.
 */
public final class UntrustedCounters {
  /**
   * What the last check of one server found.
   *
   * @param ready the tables that have a counter
   * @param incarnations of those counters that are not believed
   * @param flawed the tables that need install
   */
  public record Found(
      Set<PhysicalTable> ready, Map<PhysicalTable, Long> incarnations, Set<PhysicalTable> flawed) {
    public static final Found NOTHING = new Found(Set.of(), Map.of(), Set.of());
  }

  private record Check(Found found, long at) {}

  /** Changes are to be noticed within this time, so an older check vouches for nothing. */
  private final long termNanos;

  private final Map<Server, Check> checks = new ConcurrentHashMap<>();

  UntrustedCounters(Duration term) {
    this.termNanos = term.toNanos();
  }

  public void publish(Server server, Found found) {
    checks.put(server, new Check(found, System.nanoTime()));
  }

  /** A condition on one shard's table of ready counters with AND before it, or nothing. */
  public String sql(List<TableShard> parts) {
    Check check = checks.get(parts.get(0).server());
    if (check == null || hasLapsed(check)) {
      return " AND FALSE";
    }
    StringJoiner untrusted =
        new StringJoiner(", ", " AND incarnation NOT IN (", ")").setEmptyValue("");
    for (int i = 0; i < parts.size() && !check.found.incarnations.isEmpty(); i++) {
      Long incarnation = check.found.incarnations.get(parts.get(i).table());
      if (incarnation != null) {
        untrusted.add(incarnation.toString());
      }
    }
    return untrusted.toString();
  }

  /** The physical tables that are scanned since they need install, or cannot be checked. */
  public long count() {
    return checks.values().stream()
        .flatMap(
            check ->
                Stream.concat(
                    check.found.flawed.stream(),
                    hasLapsed(check) ? check.found.ready.stream() : Stream.empty()))
        .distinct()
        .count();
  }

  private boolean hasLapsed(Check check) {
    return System.nanoTime() - check.at >= termNanos;
  }
}
