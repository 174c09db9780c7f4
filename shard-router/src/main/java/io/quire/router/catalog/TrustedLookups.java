package io.quire.router.catalog;

import io.quire.router.config.Database;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The lookup indexes that this gateway last found complete. Each is known by a version, which a
 * reader must also find in the index itself, so one that Quire takes away is unused at once.
 */
public final class TrustedLookups {
  /**
   * One table's index in one database.
   *
   * @param layout for which it was checked
   */
  public record Trusted(LookupLayout layout, String version) {}

  private final Verdicts verdicts = new Verdicts();
  private final Map<String, Map<String, Trusted>> byShard = new ConcurrentHashMap<>();

  TrustedLookups() {}

  /** By which a reader confirms the version that it has used. */
  public Verdicts verdicts() {
    return verdicts;
  }

  public void publish(Database shard, Map<String, Trusted> byTable) {
    byShard.put(shard.label(), Map.copyOf(byTable));
  }

  /** Null if all the table's physical tables in this database must be asked. */
  public @Nullable String version(LookupLayout layout, Database shard) {
    Trusted trusted = byShard.getOrDefault(shard.label(), Map.of()).get(layout.table());
    return trusted != null && trusted.layout.equals(layout) ? trusted.version : null;
  }
}
