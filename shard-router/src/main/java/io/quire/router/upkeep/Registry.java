package io.quire.router.upkeep;

import io.quire.router.admin.AdminConnection;
import io.quire.router.admin.OwnNames;
import io.quire.router.sql.SqlBuilder;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Home's record of each sharded table. Its layout is a stored format. */
final class Registry {
  static final String TABLE = OwnNames.PREFIX + "_tables";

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
  enum State {
    READY,
    CREATE,
    TRUNCATE,
    DROP
  }

  /**
   * One table's record.
   *
   * @param ownsShell false if the user made the empty table in home
   * @param layout the layout against which its rows were last sampled
   */
  record Entry(State state, boolean adopted, boolean ownsShell, String layout) {
    Entry in(State other) {
      return new Entry(other, adopted, ownsShell, layout);
    }
  }

  private final AdminConnection home;

  Registry(AdminConnection home) {
    this.home = home;
  }

  Map<String, Entry> read() {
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

  void write(String table, Entry entry) {
    home.execute(DEFINITION);
    home.execute(
        "REPLACE INTO %s VALUES (%s, %d, '%s', %b, %b, '%s')"
            .formatted(
                TABLE,
                SqlBuilder.literal(table),
                FORMAT,
                entry.state,
                entry.adopted,
                entry.ownsShell,
                entry.layout));
  }

  /** Waits for those who are writing a broadcast table, and turns away any more. */
  void closeGate(String table) {
    if (home.has(TABLE)) {
      home.execute(
          "UPDATE " + TABLE + " SET layout = '' WHERE table_name = " + SqlBuilder.literal(table));
    }
  }

  /** Looks at a broadcast table while its writers wait. */
  <T> @Nullable T holding(String table, Supplier<@Nullable T> look) {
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

  void remove(String table) {
    home.execute(
        "DELETE FROM %s WHERE table_name = %s".formatted(TABLE, SqlBuilder.literal(table)));
  }

  void dropIfEmpty() {
    if (read().isEmpty()) {
      home.execute("DROP TABLE IF EXISTS " + TABLE);
    }
  }
}
