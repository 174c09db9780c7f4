package io.quire.router.join;

import io.quire.protocol.sql.Limit;
import java.util.List;

/**
 * A join as a list of steps, each of which finds the partners of the rows so far.
 *
 * @param output for each item of the result, its step. A step's items come in their own order.
 * @param nulls the columns that must be NULL once all is joined
 * @param sortedBy the step whose order the result keeps, or {@link #NO_STEP}. If it is the first,
 *     its first rows can fill the page. Otherwise all its rows are needed.
 * @param sort what the gateway sorts by, after that order
 * @param distinct the step of whose rows each is given once, or {@link #NO_STEP}
 */
public record JoinPlan(
    List<JoinStep> steps,
    List<Integer> output,
    List<JoinStep.Place> nulls,
    int sortedBy,
    List<Sort> sort,
    int distinct,
    Limit limit) {
  /** A step that has more rows leaves the statement to a gather. */
  public static final int MOST_ROWS = 1_000;

  /** Enough to tell whether a step has more. */
  public static final Limit ONE_TOO_MANY = new Limit(0, MOST_ROWS + 1);

  public static final int NO_STEP = -1;

  /** A column of numbers or dates. */
  public record Sort(JoinStep.Place place, boolean descending) {}
}
