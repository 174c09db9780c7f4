package io.quire.router.engine;

import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The plan of one of the first pages of a list that has no filter. */
record ShallowPage(Scan scan, PreparedMerge merge) implements CachedPlan {
  /** Beyond this, turning binary rows into text costs more than the servers' parsing would. */
  private static final int MOST_ROWS = 200;

  /** A plan holds a statement for each table, and hundreds of plans are kept. */
  private static final int MOST_TABLES = 64;

  static @Nullable ShallowPage of(Merge merge) {
    Scan scan = merge.scan();
    return PreparedMerge.suits(scan)
            && scan.visibility() == Visibility.SNAPSHOT
            && scan.limit().end() <= MOST_ROWS
            && scan.parts().size() <= MOST_TABLES
            && new ShortReads(scan).isShort()
        ? new ShallowPage(scan, new PreparedMerge(merge))
        : null;
  }

  @Override
  public boolean suits(Execution execution) {
    return execution.visibility(List.of(), RowAccess.CONSISTENT) == Visibility.SNAPSHOT;
  }

  @Override
  public long offset() {
    return scan.limit().offset();
  }

  @Override
  public Future<Ok> run(long[] values, Execution execution, RowSink sink) {
    execution.noteStrategy(Merge.class.getSimpleName());
    return OptimisticSnapshotRead.run(
        scan,
        execution,
        sink,
        (connections, rows, sound) -> merge.runOn(connections, execution, rows));
  }
}
