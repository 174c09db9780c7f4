package io.quire.router.planner;

import io.quire.protocol.statement.WriteStatement;
import io.quire.router.catalog.Catalog;
import io.quire.router.engine.Operator;
import io.quire.router.txn.Settings;

/** Plans INSERT, REPLACE, UPDATE and DELETE. */
public interface WritePlanner {
  Operator plan(WriteStatement statement, PlanContext context);

  /** Whether it must plan a write of plain tables, which home would otherwise run alone. */
  default boolean takesFromHome(WriteStatement statement, Catalog catalog, Settings settings) {
    return false;
  }
}
