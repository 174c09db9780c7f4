package io.quire.router.exec;

import io.quire.router.backend.Reusable;
import io.quire.router.catalog.Part;
import io.quire.router.txn.Visibility;
import io.quire.router.wire.Ok;
import io.quire.router.wire.RowSink;
import io.vertx.core.Future;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The plan of one of the first pages of a list that has no filter. All of those pages share their
 * prepared statements, which differ only in their LIMIT.
 */
record ShallowPage(Merge merge, List<Merge.Request> requests) implements KeptPlan {
  /** Beyond this, turning binary rows into text costs more than the servers' parsing would. */
  private static final int MOST_ROWS = 200;

  /** A plan holds a statement for each table, and hundreds of plans are kept. */
  private static final int MOST_TABLES = 64;

  static @Nullable ShallowPage of(Merge merge) {
    Scan scan = merge.scan();
    boolean plain =
        scan.select().where().isEmpty()
            && scan.selectsOnlyColumns()
            && scan.joins().isEmpty()
            && !scan.table().isUnion();
    return plain
            && scan.visibility() == Visibility.SNAPSHOT
            && scan.limit().end() <= MOST_ROWS
            && scan.parts().size() <= MOST_TABLES
            && new ShortReads(scan).isShort()
        ? new ShallowPage(merge, scan.parts().stream().map(part -> prepared(merge, part)).toList())
        : null;
  }

  private static Merge.Request prepared(Merge merge, Part part) {
    Reusable query = new Reusable(List.of(merge.upToLimit(part).build(), new byte[0]));
    long[] limit = {merge.rowsAsked(part)};
    return new Merge.Request(
        List.of(part),
        false,
        (result, connections, rows) -> connections.to(part.server()).query(query, limit, rows));
  }

  @Override
  public boolean suits(Execution execution) {
    return execution.visibility(List.of(), false) == Visibility.SNAPSHOT;
  }

  @Override
  public long offset() {
    return merge.page().offset();
  }

  @Override
  public Future<Ok> run(long[] values, Execution execution, RowSink sink) {
    execution.noteStrategy(Merge.class.getSimpleName());
    return EarlyRead.run(
        merge.scan(),
        execution,
        sink,
        (connections, rows, sound) -> merge.send(requests, connections, execution, rows));
  }
}
