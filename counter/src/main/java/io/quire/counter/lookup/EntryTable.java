package io.quire.counter.lookup;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.LookupLayout;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.LockRetryingDdl;
import java.util.Collection;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * The table of one logical table's entries in one database. It also holds the rows that vouch for
 * them, so that whatever empties or replaces it takes those along.
 */
public final class EntryTable {
  private static final int FINGERPRINT_HASH = -2;

  /**
   * What one snapshot showed.
   *
   * @param version null while the index is not to be used
   * @param fingerprints by the name of each physical table whose entries were built
   * @param incarnations of the same tables. Each differs once its fingerprint is recorded again.
   */
  public record Status(
      @Nullable String version,
      Map<String, LookupFingerprint> fingerprints,
      Map<String, String> incarnations) {
    public static final Status NONE = new Status(null, Map.of(), Map.of());
  }

  private final AdminConnection server;
  private final String name;
  private final String sql;

  /** Only {@link #status} works from another database of the server. */
  public EntryTable(AdminConnection server, Database database, String logical) {
    this.server = server;
    this.name = LookupLayout.entriesOf(logical);
    this.sql = SqlBuilder.quoted(database.name()) + "." + SqlBuilder.quoted(name);
  }

  public Status status() {
    String version = null;
    Map<String, LookupFingerprint> fingerprints = new HashMap<>();
    Map<String, String> incarnations = new HashMap<>();
    for (AdminConnection.Row row : vouchingRows()) {
      String[] words = row.text(2).split(" ", -1);
      if (row.number(0) == LookupLayout.VERSION_HASH) {
        version = row.text(2);
      } else if (row.number(0) == FINGERPRINT_HASH && words.length == 4) {
        fingerprints.put(row.text(1), new LookupFingerprint(words[0], words[1], words[2]));
        incarnations.put(row.text(1), words[3]);
      }
    }
    return new Status(version, fingerprints, incarnations);
  }

  private List<AdminConnection.Row> vouchingRows() {
    try {
      return server.rows(
          "SELECT value_hash, CONVERT(table_name USING utf8mb4), CONVERT(row_key USING ascii) FROM "
              + sql
              + " WHERE value_hash < 0");
    } catch (SqlError error) {
      if (error.code() == SqlError.NO_SUCH_TABLE) {
        return List.of();
      }
      throw error;
    }
  }

  boolean exists() {
    return new Dictionary(server).has(name);
  }

  String name() {
    return name;
  }

  String createSql() {
    return "CREATE TABLE IF NOT EXISTS "
        + SqlBuilder.quoted(name)
        + " (value_hash BIGINT NOT NULL, table_name VARBINARY(256) NOT NULL, row_key VARBINARY(128) NOT NULL,"
        + " PRIMARY KEY (value_hash, table_name, row_key)) ENGINE=InnoDB ROW_FORMAT=DYNAMIC";
  }

  /** Waits for the transactions that rely on the locks which they hold on entries. */
  String withdrawSql() {
    return "DELETE FROM " + sql + " WHERE value_hash = " + LookupLayout.VERSION_HASH;
  }

  /** Readers stop using the index, and these tables' entries count as not built. */
  void distrust(Collection<PhysicalTable> tables) {
    server.execute(withdrawSql());
    tables.forEach(this::forget);
  }

  void record(PhysicalTable table, LookupFingerprint fingerprint) {
    forget(table);
    insert(
        FINGERPRINT_HASH,
        table.name(),
        String.join(
            " ", fingerprint.layout(), fingerprint.triggers(), fingerprint.tables(), random()));
  }

  /** A snapshot that shows the new version also shows every entry that was built before it. */
  void publish() {
    insert(LookupLayout.VERSION_HASH, "", random());
  }

  private static String random() {
    return HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong());
  }

  void empty() {
    if (!server.rows("SELECT 1 FROM " + sql + " LIMIT 1").isEmpty()) {
      new LockRetryingDdl(server, name).execute("TRUNCATE TABLE " + sql);
    }
  }

  void drop() {
    new LockRetryingDdl(server, name).execute("DROP TABLE IF EXISTS " + sql);
  }

  private void forget(PhysicalTable table) {
    server.execute(
        "DELETE FROM %s WHERE value_hash = %s AND table_name = %s"
            .formatted(sql, FINGERPRINT_HASH, LookupLayout.bytesSql(table.name())));
  }

  private void insert(int hash, String table, String text) {
    server.execute(
        "INSERT INTO %s (value_hash, table_name, row_key) VALUES (%s, %s, %s)"
            .formatted(sql, hash, LookupLayout.bytesSql(table), LookupLayout.bytesSql(text)));
  }
}
