package io.quire.router.join;

import io.quire.protocol.sql.Limit;
import java.util.List;

/**
 * A join as a list of steps, each of which finds the partners of the rows so far.
 *
 * @param output for each item of the result, its step. A step's items come in their own order.
 * @param nulls the columns that must be NULL once all is joined
 * @param followsFirst whether the result keeps the first step's order, so that its first rows can
 *     fill the page. Otherwise all its rows are needed.
 * @param sort what the gateway sorts by, after that order if it is kept
 */
public record JoinPlan(
    List<JoinStep> steps,
    List<Integer> output,
    List<JoinStep.Place> nulls,
    boolean followsFirst,
    List<Sort> sort,
    Limit limit) {
  /** A step that has more rows leaves the statement to a gather. */
  public static final int MOST_ROWS = 1_000;

  /** A column of numbers or dates. */
  public record Sort(JoinStep.Place place, boolean descending) {}
}
