package io.quire.router.gather;

import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Operator;
import io.quire.router.planner.Planner;
import io.vertx.core.Future;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Reads one batch of a {@link JoinPage}'s driving table, once, and tells whether more could matter.
 */
final class DrivingRows implements Operator {
  /**
   * How much one attempt reads.
   *
   * @param rows of the driving table, from its first on
   * @param skipsOffset whether it is only the page's own rows, as the joins seem to keep every row
   * @param locks whether the rows get locked, so that few should be read in vain
   */
  record Batch(long rows, boolean skipsOffset, boolean locks) {
    private static final int LEAST_GROWTH = 4;
    private static final int MOST_GROWTH = 16;
    private static final double LEAST_LOCKING_GROWTH = 1.25;
    private static final int LEAST_AFTER_FIRST = 200;

    /** Whether it costs so little that it is worth trying before any search for a better start. */
    boolean isSmall() {
      return rows < LEAST_AFTER_FIRST;
    }

    /** One that should fill a page of which this gave so many rows. Null if all must be tried. */
    @Nullable Batch next(Limit page, long found, long gatherRows) {
      if (skipsOffset) {
        return page.end() > gatherRows / 2 ? null : new Batch(page.end(), false, locks);
      }
      double missing = found == 0 ? MOST_GROWTH : (double) page.end() / (page.offset() + found);
      double growth = Math.min(MOST_GROWTH, Math.max(LEAST_GROWTH, 2 * missing));
      long wanted =
          locks
              ? 1 + (long) (rows * Math.min(2, Math.max(LEAST_LOCKING_GROWTH, missing)))
              : Math.max(LEAST_AFTER_FIRST, (long) (rows * growth));
      // Its partners need room too.
      long more = Math.min(gatherRows / 2, wanted);
      return more > rows ? new Batch(more, false, locks) : null;
    }
  }

  private final Batch batch;
  private final TableRead read;
  private final PartnerKeys partners;
  private final @Nullable KeptRows kept;
  private boolean sufficed;
  private boolean tooLarge;

  /** Takes, for a batch that skips the offset, what must hold for that. */
  DrivingRows(Batch batch, TableRead read, PartnerKeys partners, @Nullable KeptRows kept) {
    this.batch = batch;
    this.read = read;
    this.partners = partners;
    this.kept = kept;
  }

  /** After a run whose page had only so many rows. Null if all must be tried. */
  @Nullable Batch next(Limit page, long found, long gatherRows) {
    return tooLarge ? null : batch.next(page, found, gatherRows);
  }

  /** Whether it may lock other tables' rows before its own. */
  boolean mayAskPartners() {
    return partners.mayAsk(read);
  }

  /** As {@link PartnerKeys#conditions}, for one who reads the batch in its place. */
  Future<List<Fragment>> conditions(Execution execution, Consumer<PartnerKeys.Answer> used) {
    return partners.conditions(read, execution, used);
  }

  /** Stands for a run, given the batch that such a reader has. */
  void give(MergedPages rows, RowSink sink) {
    tooLarge = !rows.areComplete();
    sufficed = !tooLarge && rows.give(sink) < batch.rows();
  }

  Planner planner() {
    return read.planner();
  }

  /** After its run, whether none of the rows that it left out could be on the page. */
  boolean sufficed() {
    return sufficed;
  }

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    if (kept != null) {
      return kept.verify(execution)
          .compose(
              holds -> {
                sufficed = holds;
                return holds ? read.run(List.of(), execution, sink) : Future.succeededFuture(0L);
              })
          .map(Ok.NOTHING);
    }
    return conditions(execution, answer -> {})
        .compose(conditions -> read.run(conditions, execution, sink))
        .onSuccess(rows -> sufficed = rows < batch.rows())
        // Home evaluates the filters again, and gives their warnings.
        .map(Ok.NOTHING);
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    String text =
        kept == null
            ? "First " + batch.rows() + " rows, and more until the page is full"
            : "The page's rows, if the joins keep every row";
    return read.describe(execution).map(child -> new ExplainNode(text, List.of(child)));
  }
}
