package io.quire.control.inspect;

import static io.quire.router.metadata.MetadataTable.CHANGES;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.MetadataStore;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Home's record of each alteration that has begun and not ended. Its layout is a stored format. */
public final class ChangeRecords {
  /**
   * One alteration.
   *
   * @param counted whether the table had counters, which it may have lost on the way
   * @param shapesBefore digests, by the map's name for each physical table and for the stub
   */
  public record Pending(
      String statement, String digest, boolean counted, Map<String, String> shapesBefore) {}

  private final MetadataStore store;

  public ChangeRecords(AdminConnection home) {
    this.store = new MetadataStore(home);
  }

  public @Nullable Pending read(String table) {
    List<AdminConnection.Row> rows =
        store.read(
            CHANGES,
            "statement, statement_digest, counted, target, shape_before",
            CHANGES.where(table));
    if (rows.isEmpty()) {
      return null;
    }
    AdminConnection.Row first = rows.get(0);
    Map<String, String> shapes = new HashMap<>();
    rows.forEach(row -> shapes.put(row.text(3), row.text(4)));
    return new Pending(first.text(0), first.text(1), first.number(2) != 0, shapes);
  }

  public void write(String table, Pending pending) {
    store.write(
        CHANGES,
        pending.shapesBefore.entrySet().stream()
            .map(
                shape ->
                    "(%s, %s, %s, %s, '%s', %b, '%s')"
                        .formatted(
                            SqlBuilder.literal(table),
                            SqlBuilder.literal(shape.getKey()),
                            CHANGES.format(),
                            SqlBuilder.literal(pending.statement),
                            pending.digest,
                            pending.counted,
                            shape.getValue()))
            .collect(Collectors.joining(", ", "REPLACE INTO " + CHANGES + " VALUES ", "")));
  }

  public void remove(String table) {
    store.remove(CHANGES, table);
  }
}
