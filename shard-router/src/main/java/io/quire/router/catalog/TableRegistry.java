package io.quire.router.catalog;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.OwnNames;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Home's record of each sharded table. Its layout is a stored format. */
public final class TableRegistry {
  public static final String TABLE = OwnNames.PREFIX + "_tables";

  private static final int FORMAT = 1;
  private static final String DEFINITION =
      """
      CREATE TABLE IF NOT EXISTS _quire_tables (
        table_name VARCHAR(64) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL PRIMARY KEY,
        format_version INT NOT NULL,
        state VARCHAR(16) NOT NULL,
        adopted INT NOT NULL,
        owns_shell INT NOT NULL,
        layout VARCHAR(64) NOT NULL
      ) ENGINE=InnoDB""";

  /** Ready, or the statement that is under way or stopped half way. */
  public enum State {
    READY,
    CREATE,
    TRUNCATE,
    DROP
  }

  /**
   * One table's record.
   *
   * @param ownsStub false if the user made the empty table in home
   * @param layout the layout against which its rows were last sampled
   */
  public record Entry(State state, boolean adopted, boolean ownsStub, String layout) {
    public Entry in(State other) {
      return new Entry(other, adopted, ownsStub, layout);
    }
  }

  private final AdminConnection home;

  public TableRegistry(AdminConnection home) {
    this.home = home;
  }

  public Map<String, Entry> read() {
    Map<String, Entry> entries = new HashMap<>();
    if (!home.has(TABLE)) {
      return entries;
    }
    for (AdminConnection.Row row :
        home.rows(
            "SELECT table_name, format_version, state, adopted, owns_shell, layout FROM "
                + TABLE)) {
      if (row.number(1) != FORMAT) {
        throw home.database()
            .line()
            .refuse(TABLE + " was written by a newer Quire.", "Upgrade this gateway.");
      }
      entries.put(
          row.text(0),
          new Entry(
              State.valueOf(row.text(2)), row.number(3) != 0, row.number(4) != 0, row.text(5)));
    }
    return entries;
  }

  public void write(String table, Entry entry) {
    home.execute(DEFINITION);
    home.execute(
        "REPLACE INTO %s VALUES (%s, %d, '%s', %b, %b, '%s')"
            .formatted(
                TABLE,
                SqlBuilder.literal(table),
                FORMAT,
                entry.state,
                entry.adopted,
                entry.ownsStub,
                entry.layout));
  }

  /** Waits for those who are writing a broadcast table, and turns away any more. */
  public void closeGate(String table) {
    if (home.has(TABLE)) {
      home.execute(
          "UPDATE " + TABLE + " SET layout = '' WHERE table_name = " + SqlBuilder.literal(table));
    }
  }

  /** Looks at a broadcast table while its writers wait. */
  public <T> @Nullable T holding(String table, Supplier<@Nullable T> look) {
    home.execute("START TRANSACTION");
    try {
      home.execute(
          "SELECT 1 FROM "
              + TABLE
              + " WHERE table_name = "
              + SqlBuilder.literal(table)
              + " FOR UPDATE");
      return look.get();
    } finally {
      home.execute("ROLLBACK");
    }
  }

  public void remove(String table) {
    home.execute(
        "DELETE FROM %s WHERE table_name = %s".formatted(TABLE, SqlBuilder.literal(table)));
  }

  public void dropIfEmpty() {
    if (read().isEmpty()) {
      home.execute("DROP TABLE IF EXISTS " + TABLE);
    }
  }
}
