package io.quire.router.write;

import io.quire.protocol.wire.Ok;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.List;

/**
 * One step of a {@link WritePipeline}. It passes a write on as it is, in another form, in parts, or
 * not at all, and may do work of its own before and after. A plan can be run again, so a step keeps
 * nothing from one run to the next.
 */
public interface WriteStep {
  /** Passes a batch to the remaining steps, and then to its physical tables. */
  interface Next {
    Future<Ok> write(WriteBatch batch);
  }

  /**
   * Whether it needs the old and new values of the rows. It and the steps after it then get batches
   * that have {@link WriteBatch#rows}, all in one transaction in which they may read and write any
   * table. That costs several round trips, which other writes do not pay.
   */
  default boolean needsRows() {
    return false;
  }

  /** Whether an earlier step may undo a write that has passed this one, and send its rows again. */
  default boolean maySeeRowsTwice() {
    return false;
  }

  /** Whether it can be left out of an UPDATE that changes no column of any key. */
  default boolean onlyKeepsKeys() {
    return false;
  }

  /** If it fails, nothing of the client's statement may remain. */
  Future<Ok> run(WriteBatch batch, Next next);

  /** Passes a batch through these steps in order, and then to {@code last}. */
  static Future<Ok> pass(List<WriteStep> steps, WriteBatch batch, Next last) {
    return Steps.attempt(
        () ->
            steps.isEmpty()
                ? last.write(batch)
                : steps
                    .get(0)
                    .run(batch, next -> pass(steps.subList(1, steps.size()), next, last)));
  }
}
