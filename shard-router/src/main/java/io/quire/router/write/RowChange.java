package io.quire.router.write;

import io.quire.router.catalog.TableShard;
import org.jspecify.annotations.Nullable;

/**
 * What a write does to one row. As in MySQL, REPLACE is a delete of each row that is in the way and
 * then an insert, and an upsert is either an insert or an update.
 *
 * @param part the physical table that has the row, or gets it
 * @param before null for an insert. The row is locked, and stays so until the transaction ends.
 * @param after null for a delete. A trigger on the physical table has not seen it yet.
 */
public record RowChange(TableShard part, @Nullable Row before, @Nullable Row after) {}
