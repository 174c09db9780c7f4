package io.quire.router.catalog;

import io.quire.router.config.Database;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The lookup indexes that this gateway has lately found complete. Each is known by a version, which
 * a reader must also find in the index itself, so one that Quire takes away is unused at once.
 */
public final class TrustedLookups {
  /**
   * One table's index in one database.
   *
   * @param layout for which it was checked
   */
  public record Trusted(LookupLayout layout, String version) {}

  private record Check(Map<String, Trusted> byTable, long at) {}

  private final long termNanos;
  private final Map<String, Check> byShard = new ConcurrentHashMap<>();

  /** A check that is older than the term vouches for nothing. */
  TrustedLookups(Duration term) {
    this.termNanos = term.toNanos();
  }

  public void publish(Database shard, Map<String, Trusted> byTable) {
    byShard.put(shard.label(), new Check(Map.copyOf(byTable), System.nanoTime()));
  }

  /** Null if all the table's physical tables in this database must be asked. */
  public @Nullable String version(LookupLayout layout, Database shard) {
    Check check = byShard.get(shard.label());
    Trusted trusted =
        check == null || System.nanoTime() - check.at >= termNanos
            ? null
            : check.byTable.get(layout.table());
    return trusted != null && trusted.layout.equals(layout) ? trusted.version : null;
  }
}
