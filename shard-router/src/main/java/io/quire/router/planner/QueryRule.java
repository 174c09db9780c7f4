package io.quire.router.planner;

import io.quire.protocol.statement.Statement;
import io.quire.router.engine.Operator;
import org.jspecify.annotations.Nullable;

/** One way to answer a whole statement that only reads. */
public interface QueryRule {
  /** Null wherever it is not provably right. */
  @Nullable Operator plan(Statement query, PlanContext context);
}
