package io.quire.router.write;

import io.quire.router.catalog.TableShard;
import io.quire.router.schema.Column;
import org.jspecify.annotations.Nullable;

/**
 * What a write does to one row. As in MySQL, REPLACE is a delete of each row that is in the way and
 * then an insert, and an upsert is either an insert or an update.
 *
 * @param part the physical table that has the row, or gets it
 * @param before null for an insert. The row is locked, and stays so until the transaction ends.
 * @param after null for a delete. A trigger on the physical table has not seen it yet.
 * @param destination its table afterwards. It is {@code part} until {@code RowMoving} has run.
 * @param generatesId whether it is an insert that leaves the id to the gateway or to its table
 */
public record RowChange(
    TableShard part,
    @Nullable Row before,
    @Nullable Row after,
    TableShard destination,
    boolean generatesId) {
  public RowChange(TableShard part, @Nullable Row before, @Nullable Row after) {
    this(part, before, after, part, false);
  }

  public static RowChange inserting(TableShard part, Row row, boolean generatesId) {
    return new RowChange(part, null, row, part, generatesId);
  }

  public RowChange to(TableShard other) {
    return new RowChange(part, before, after, other, generatesId);
  }

  public boolean moves() {
    return part.position() != destination.position();
  }

  /** Whether it is an update that gives a column another value. */
  public boolean changes(Column column) {
    return before != null
        && after != null
        && !before.constant(column).equals(after.constant(column));
  }
}
