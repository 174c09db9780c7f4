package io.quire.router.planner;

import io.quire.protocol.statement.WriteStatement;
import io.quire.router.engine.Operator;

/** Plans INSERT, REPLACE, UPDATE and DELETE. */
public interface WritePlanner {
  Operator plan(WriteStatement statement, PlanContext context);
}
