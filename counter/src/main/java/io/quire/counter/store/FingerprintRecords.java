package io.quire.counter.store;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.MetadataStore;
import io.quire.router.metadata.MetadataTable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A shard's record of each table that is meant to be counted: its fingerprint, or else why it is
 * not believed. Its layout is a stored format.
 */
public final class FingerprintRecords {
  public static final String TABLE = MetadataTable.FINGERPRINTS.toString();

  /** How the flaw of a counter starts that any gateway may build anew, since it needs no DDL. */
  public static final String REBUILDING = "rebuilding";

  private static final String SAYS_REBUILDING = "flaw LIKE '" + REBUILDING + "%'";

  private final AdminConnection shard;
  private final MetadataStore store;
  private final String table;

  public FingerprintRecords(AdminConnection shard, String table) {
    this.shard = shard;
    this.store = new MetadataStore(shard);
    this.table = table;
  }

  /** That of the counter which is ready. Null if there is none. */
  public @Nullable CounterFingerprint read() {
    List<AdminConnection.Row> rows =
        store.rows(
            MetadataTable.FINGERPRINTS,
            "SELECT tables_digest, triggers_digest FROM %s JOIN %s USING (table_name, incarnation)%s"
                .formatted(TABLE, CounterTables.READY, MetadataTable.FINGERPRINTS.where(table)));
    return rows.isEmpty() ? null : new CounterFingerprint(rows.get(0).text(0), rows.get(0).text(1));
  }

  public boolean exists() {
    return existsWhere("TRUE");
  }

  public boolean saysRebuilding() {
    return existsWhere(SAYS_REBUILDING);
  }

  /** The shard's tables whose counters wait to be built again. */
  public static List<String> awaitingRebuild(AdminConnection shard) {
    return new MetadataStore(shard)
            .rows(
                MetadataTable.FINGERPRINTS,
                "SELECT table_name FROM " + TABLE + " WHERE " + SAYS_REBUILDING)
            .stream()
            .map(row -> row.text(0))
            .toList();
  }

  private boolean existsWhere(String condition) {
    return !store
        .rows(
            MetadataTable.FINGERPRINTS,
            "SELECT 1 FROM "
                + TABLE
                + MetadataTable.FINGERPRINTS.where(table)
                + " AND "
                + condition)
        .isEmpty();
  }

  /** The flaw is empty for a counter that Quire itself has taken away for a while. */
  public void invalidate(String flaw) {
    write(shard, List.of(row(table, -1, new CounterFingerprint("", ""), flaw)));
  }

  public static void remove(AdminConnection shard, List<String> tables) {
    if (new MetadataStore(shard).has(MetadataTable.FINGERPRINTS)) {
      shard.execute("DELETE FROM " + TABLE + MetadataTable.FINGERPRINTS.where(tables));
    }
  }

  /** For {@link #write}. */
  static String row(String table, long incarnation, CounterFingerprint fingerprint, String flaw) {
    return "(%s, %s, '%s', '%s', %s)"
        .formatted(
            SqlBuilder.literal(table),
            incarnation,
            fingerprint.tables(),
            fingerprint.triggers(),
            SqlBuilder.literal(flaw));
  }

  static void write(AdminConnection shard, List<String> rows) {
    shard.execute(
        "REPLACE INTO %s (table_name, incarnation, tables_digest, triggers_digest, flaw) VALUES %s"
            .formatted(TABLE, String.join(", ", rows)));
  }
}
