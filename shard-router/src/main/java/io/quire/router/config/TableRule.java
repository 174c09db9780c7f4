package io.quire.router.config;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One entry under {@code tables}.
 *
 * @param shardKey present exactly for hash, mod and range
 * @param physical in the map's order, which is the order of table numbers; for broadcast, the
 *     copies, home's first
 * @param bounds as written; only the key's type tells how to read and order them
 * @param pageKey empty when the map leaves it to the default
 * @param lookup the columns of each lookup index
 * @param ids null when the map leaves it to the default
 * @param keyLines the line of each key that the entry has
 */
public record TableRule(
    String name,
    Method method,
    @Nullable String shardKey,
    List<PhysicalTable> physical,
    List<String> bounds,
    List<String> pageKey,
    List<String> sortBy,
    List<String> countBy,
    List<List<String>> lookup,
    @Nullable Ids ids,
    boolean counter,
    boolean cache,
    @Nullable String sourceColumn,
    SourceLocation line,
    Map<String, SourceLocation> keyLines) {
  /** How many orders a table can be ranked in, with its page key. */
  public static final int MOST_ORDERS = 8;

  /** How rows are spread over the physical tables. */
  public enum Method {
    HASH,
    MOD,
    RANGE,
    UNION,
    BROADCAST
  }

  /** Where AUTO_INCREMENT values come from. */
  public enum Ids {
    GLOBAL,
    SHARD
  }

  public boolean isBroadcast() {
    return method == Method.BROADCAST;
  }

  /** This entry, for rows that lie elsewhere. */
  public TableRule withLayout(
      Method method, @Nullable String shardKey, List<PhysicalTable> physical, List<String> bounds) {
    return new TableRule(
        name,
        method,
        shardKey,
        physical,
        bounds,
        pageKey,
        sortBy,
        countBy,
        lookup,
        ids,
        counter,
        cache,
        sourceColumn,
        line,
        keyLines);
  }

  /** This entry, with counters that rank and count these columns. */
  public TableRule withCounters(List<String> sortBy, List<String> countBy) {
    return new TableRule(
        name,
        method,
        shardKey,
        physical,
        bounds,
        pageKey,
        sortBy,
        countBy,
        lookup,
        ids,
        true,
        cache,
        sourceColumn,
        line,
        keyLines);
  }

  /** The line of one of this entry's keys, or of the entry when it leaves that key out. */
  public SourceLocation lineOf(String key) {
    return keyLines.getOrDefault(key, line);
  }
}
