package io.quire.router.catalog;

import static io.quire.router.metadata.MetadataTable.TABLES;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.MetadataStore;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Home's record of each sharded table. Its layout is a stored format. */
public final class TableRegistry {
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
  private final MetadataStore store;

  public TableRegistry(AdminConnection home) {
    this.home = home;
    this.store = new MetadataStore(home);
  }

  public Map<String, Entry> read() {
    Map<String, Entry> entries = new HashMap<>();
    for (AdminConnection.Row row :
        store.read(TABLES, "table_name, state, adopted, owns_shell, layout", "")) {
      entries.put(
          row.text(0),
          new Entry(
              State.valueOf(row.text(1)), row.number(2) != 0, row.number(3) != 0, row.text(4)));
    }
    return entries;
  }

  public void write(String table, Entry entry) {
    store.write(
        TABLES,
        "REPLACE INTO %s VALUES (%s, %s, '%s', %b, %b, '%s')"
            .formatted(
                TABLES,
                SqlBuilder.literal(table),
                TABLES.format(),
                entry.state,
                entry.adopted,
                entry.ownsStub,
                entry.layout));
  }

  /** Waits for those who are writing a broadcast table, and turns away any more. */
  public void closeGate(String table) {
    if (store.has(TABLES)) {
      home.execute("UPDATE " + TABLES + " SET layout = ''" + TABLES.where(table));
    }
  }

  /** Reads a broadcast table while its writers wait. */
  public <T> @Nullable T holding(String table, Supplier<@Nullable T> read) {
    home.execute("START TRANSACTION");
    try {
      home.execute("SELECT 1 FROM " + TABLES + TABLES.where(table) + " FOR UPDATE");
      return read.get();
    } finally {
      home.execute("ROLLBACK");
    }
  }

  public void remove(String table) {
    store.remove(TABLES, table);
  }
}
