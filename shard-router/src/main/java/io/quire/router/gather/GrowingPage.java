package io.quire.router.gather;

import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Operator;
import io.quire.router.planner.PlanContext;
import io.quire.router.planner.PlanInputFetcher;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Gathers a {@link JoinPage} from a batch of its driving table's first rows, and again from a
 * larger one while the page is short. Each attempt is a whole read by itself, so they need share no
 * snapshot.
 *
 * @param replan plans the statement for another batch, or for all rows
 */
record GrowingPage(JoinPage page, Gather gather, DrivingRows driver, Replan replan)
    implements Operator {
  /** The page is held back until it is known to be full. */
  private static final int MOST_HELD_BYTES = 4 << 20;

  /** Plans the next attempt. */
  interface Replan {
    Operator plan(PlanContext context, DrivingRows.@Nullable Batch batch);
  }

  @Override
  public String name() {
    return gather.name();
  }

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    if (execution.transactions().hasLockedTables()) {
      return again(null, execution, sink);
    }
    Execution attempt = execution.with(execution.settings());
    HeldPage held = new HeldPage(sink);
    return gather
        .run(attempt, held)
        .compose(
            ok -> {
              if (held.isTooLarge()) {
                return again(null, execution, sink);
              }
              if (!held.full && !driver.sufficed()) {
                long most = execution.catalog().map().limits().gatherRows();
                return again(driver.next(page.limit(), held.count, most), execution, sink);
              }
              execution.diagnostics().absorb(attempt.diagnostics());
              sink.columns(held.definitions);
              held.rows.forEach(sink::row);
              return Future.succeededFuture(ok);
            });
  }

  private Future<Ok> again(DrivingRows.@Nullable Batch batch, Execution execution, RowSink sink) {
    return PlanInputFetcher.run(driver.planner(), execution, context -> replan.plan(context, batch))
        .compose(next -> next.run(execution, sink));
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return gather.describe(execution);
  }

  private final class HeldPage implements RowSink {
    private final RowSink client;
    private final List<byte[]> rows = new ArrayList<>();
    private List<byte[]> definitions = List.of();
    private long count;
    private long bytes;
    private boolean full;

    HeldPage(RowSink client) {
      this.client = client;
    }

    @Override
    public void columns(List<byte[]> given) {
      definitions = given;
    }

    @Override
    public void row(byte[] row) {
      full = page.isFilledBy(row, ++count);
      bytes += row.length;
      if (!isTooLarge()) {
        rows.add(row);
      }
    }

    @Override
    public boolean wantsExactFloats() {
      return client.wantsExactFloats();
    }

    boolean isTooLarge() {
      return bytes > MOST_HELD_BYTES;
    }
  }
}
