package io.quire.router.write;

import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Diagnostics;
import io.quire.router.schema.Column;
import java.util.Set;

/**
 * The warnings that evaluated rows raise a second time in their own table. A zero date and an
 * ENUM's empty value are as bad as what they were made from, and generated columns are computed
 * again.
 */
record RepeatedWarnings(ShardedTable table) {
  /** Out of range, and truncated. */
  private static final Set<Long> OF_STORING = Set.of(1264L, 1265L);

  /** A wrong value, division by zero, and a wrong value for a column. */
  private static final Set<Long> OF_COMPUTING = Set.of(1292L, 1365L, 1366L);

  /** Moves the new ones of a statement's warnings, and gives a reply that counts only those. */
  Ok keepOthers(Ok ok, Diagnostics raised, Diagnostics kept) {
    boolean computes = table.schema().columns().stream().anyMatch(Column::isGenerated);
    int dropped =
        raised.dropWarnings(
            code -> OF_STORING.contains(code) || (computes && OF_COMPUTING.contains(code)));
    kept.absorb(raised);
    if (dropped == 0) {
      return ok;
    }
    int count = ok.warnings() - dropped;
    String info = ok.info().replaceFirst("\\d+$", Integer.toString(count));
    return new Ok(ok.affectedRows(), ok.insertId(), ok.status(), count, info);
  }
}
