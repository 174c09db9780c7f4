package io.quire.router.write;

import io.quire.protocol.sql.Modification;
import io.quire.router.catalog.ShardedTable;
import org.jspecify.annotations.Nullable;

/** Adds a step to the writes that concern it. Like all planning, it does no I/O. */
public interface WriteRule {
  /** Null if this write needs none. A staged write or LOAD DATA asks for each of its batches. */
  @Nullable WriteStep stepFor(Modification statement, ShardedTable table);
}
