package io.quire.router.catalog;

import io.quire.router.config.PhysicalTable;
import io.quire.router.config.Server;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Which counters readers must not believe although their shards call them ready: this gateway may
 * be unable to write there, or may still be finding out. Each is known by its incarnation, so a
 * repair ends the distrust at once.
 */
public final class UntrustedCounters {
  private final Verdicts verdicts = new Verdicts();
  private final Map<Server, Integer> scanned = new ConcurrentHashMap<>();

  private final Map<PhysicalTable, Long> salts = new ConcurrentHashMap<>();

  UntrustedCounters() {}

  /** For a counter whose counts are right although its table's rows may have been exchanged. */
  public void changeSalt(PhysicalTable table) {
    salts.put(table, ThreadLocalRandom.current().nextLong());
  }

  /** What this gateway adds to a table's version, since the sum of writes misses an exchange. */
  public long salt(PhysicalTable table) {
    return salts.getOrDefault(table, 0L);
  }

  /** Their versions are the counters' incarnations. */
  public Verdicts verdicts() {
    return verdicts;
  }

  /**
   * A condition on one shard's table of ready counters, with AND before it. It misses DDL of the
   * last seconds, so it is for statistics and not for answers.
   */
  public String sql(List<TableShard> parts) {
    StringJoiner sound = new StringJoiner(", ", " AND incarnation IN (", ")");
    for (TableShard part : parts) {
      Verdicts.Verdict verdict = verdicts.latest(part.table());
      if (verdict != null && verdict.sound()) {
        sound.add(verdict.version());
      }
    }
    return sound.setEmptyValue(" AND FALSE").toString();
  }

  /** Takes how many of one server's tables {@link #count} is to include. */
  public void report(Server server, int tables) {
    scanned.put(server, tables);
  }

  /** The physical tables that are scanned since they need repair, or cannot be checked. */
  public long count() {
    return scanned.values().stream().mapToLong(Integer::longValue).sum();
  }
}
