package io.quire.gateway.statement;

import io.quire.protocol.error.Errors;
import io.quire.protocol.statement.Statement;
import io.quire.router.catalog.Catalog;
import io.quire.router.engine.Execution;
import io.vertx.core.Future;

/**
 * Scripts often begin by dropping and creating their database. Home holds Quire's own records, so
 * neither is ever done, and both succeed only if they would leave clients with what they see now.
 */
final class EmptyDatabase {
  private static final String OBJECTS =
      "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE()"
          + " UNION ALL SELECT '' FROM information_schema.routines WHERE routine_schema = DATABASE()"
          + " UNION ALL SELECT '' FROM information_schema.events WHERE event_schema = DATABASE()";

  private EmptyDatabase() {}

  static Future<?> require(Statement statement, Execution execution) {
    Catalog catalog = execution.catalog();
    return execution
        .transactions()
        .onHome(execution.settings(), home -> home.ask(OBJECTS))
        .compose(
            rows ->
                catalog.tables().isEmpty()
                        && rows.stream().allMatch(row -> catalog.isHidden(row.text(0)))
                    ? Future.succeededFuture()
                    : Future.failedFuture(
                        Errors.unsupported(
                            statement.verb()
                                + " DATABASE unless "
                                + catalog.map().home().name()
                                + " is empty",
                            "Drop its tables, views and programs one by one.")));
  }
}
