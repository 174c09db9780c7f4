package io.quire.counter.verify;

import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnection;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;

/** Tells what may have become of one server's tables since it was last asked about each. */
interface ChangeDetector {
  /**
   * A table that cannot be asked about now is left out.
   *
   * @param guarded by each table, all those whose changes count as its own
   * @param earlier read before this call
   */
  void detect(
      AdminConnection server,
      Map<PhysicalTable, List<PhysicalTable>> guarded,
      DdlActivity earlier,
      BiConsumer<PhysicalTable, Change> found);
}
