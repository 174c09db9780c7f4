package io.quire.router.catalog;

import static io.quire.router.metadata.MetadataTable.LAYOUTS;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.MetadataStore;
import io.quire.router.metadata.MetadataTable;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The {@link Topology} in home. Calls block. */
public record TopologyStore(AdminConnection home) {
  private static final int DUPLICATE_KEY = 1062;

  /** The part of it that is about these tables. */
  public Topology read(Collection<String> tables) {
    return read(tables, "");
  }

  /**
   * Publishes all that differs between the two, or nothing if home has meanwhile got another
   * version of one of those tables. Says whether it did.
   *
   * @param along more writes to home's own tables, which must exist, for the same transaction
   */
  public boolean compareAndSet(Topology expected, Topology next, Runnable along) {
    Set<String> changed = expected.changedIn(next);
    if (changed.stream().anyMatch(next.tables()::containsKey)) {
      new MetadataStore(home).create(List.of(LAYOUTS));
    }
    home.execute("START TRANSACTION");
    boolean done = false;
    try {
      if (changed.stream()
          .allMatch(table -> swap(table, expected.tables().get(table), next.tables().get(table)))) {
        along.run();
        home.execute("COMMIT");
        done = true;
      }
      return done;
    } finally {
      if (!done) {
        home.execute("ROLLBACK");
      }
    }
  }

  /** For a table that has been dropped. The record of how its key was weighed goes too. */
  public void remove(String table) {
    MetadataStore store = new MetadataStore(home);
    store.remove(LAYOUTS, table);
    store.remove(MetadataTable.WEIGHTS, table);
  }

  /** It locks no missing row, since two such gap locks would deadlock their inserts. */
  private boolean swap(
      String table, Topology.@Nullable Entry expected, Topology.@Nullable Entry next) {
    if (expected != null) {
      if (!expected.equals(read(List.of(table), " FOR UPDATE").tables().get(table))) {
        return false;
      }
      home.execute("DELETE FROM " + LAYOUTS + LAYOUTS.where(table));
    }
    return next == null || insert(table, next);
  }

  private boolean insert(String table, Topology.Entry entry) {
    try {
      home.execute(
          "INSERT INTO %s (table_name, format_version, layout) VALUES (%s, %s, %s)"
              .formatted(
                  LAYOUTS,
                  SqlBuilder.literal(table),
                  LAYOUTS.format(),
                  SqlBuilder.literal(entry.json())));
      return true;
    } catch (SqlError error) {
      if (error.code() != DUPLICATE_KEY) {
        throw error;
      }
      return false;
    }
  }

  private Topology read(Collection<String> tables, String locking) {
    return new Topology(
        new MetadataStore(home)
            .read(LAYOUTS, "table_name, layout", LAYOUTS.where(tables) + locking).stream()
                .collect(
                    Collectors.toMap(
                        row -> row.text(0), row -> Topology.Entry.parse(row.text(1)))));
  }
}
