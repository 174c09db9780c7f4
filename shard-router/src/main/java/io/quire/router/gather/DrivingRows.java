package io.quire.router.gather;

import io.quire.protocol.sql.Limit;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Operator;
import io.quire.router.planner.Planner;
import io.vertx.core.Future;
import java.util.List;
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
   */
  record Batch(long rows, boolean skipsOffset) {
    private static final int LEAST_GROWTH = 4;
    private static final int MOST_GROWTH = 16;
    private static final int LEAST_AFTER_FIRST = 200;

    /** Whether it costs so little that it is worth trying before any search for a better start. */
    boolean isSmall() {
      return rows < LEAST_AFTER_FIRST;
    }

    /** One that should fill a page of which this gave so many rows. Null if all must be tried. */
    @Nullable Batch next(Limit page, long found, long gatherRows) {
      if (skipsOffset) {
        return page.end() > gatherRows / 2 ? null : new Batch(page.end(), false);
      }
      double missing = found == 0 ? MOST_GROWTH : (double) page.end() / (page.offset() + found);
      double growth = Math.min(MOST_GROWTH, Math.max(LEAST_GROWTH, 2 * missing));
      // Its partners need room too.
      long more = Math.min(gatherRows / 2, Math.max(LEAST_AFTER_FIRST, (long) (rows * growth)));
      return more > rows ? new Batch(more, false) : null;
    }
  }

  private final Batch batch;
  private final TableRead read;
  private final PartnerKeys partners;
  private final @Nullable KeptRows kept;
  private boolean sufficed;

  /** Takes, for a batch that skips the offset, what must hold for that. */
  DrivingRows(Batch batch, TableRead read, PartnerKeys partners, @Nullable KeptRows kept) {
    this.batch = batch;
    this.read = read;
    this.partners = partners;
    this.kept = kept;
  }

  Batch batch() {
    return batch;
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
    return partners
        .conditions(read, execution)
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
