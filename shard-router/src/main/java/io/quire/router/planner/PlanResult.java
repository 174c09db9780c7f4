package io.quire.router.planner;

import java.util.List;

/** A plan, or what must be fetched before one can be made. */
public sealed interface PlanResult<T> {
  /**
   * A finished plan.
   *
   * @param sharesClock whether all its statements must be sent with one time
   */
  record Ready<T>(T plan, boolean sharesClock) implements PlanResult<T> {}

  /** Planning again with these inputs gets further. */
  record Incomplete<T>(List<Input<?>> missing) implements PlanResult<T> {}
}
