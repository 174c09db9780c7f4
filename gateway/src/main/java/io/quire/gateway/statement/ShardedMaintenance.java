package io.quire.gateway.statement;

import io.quire.control.tracker.LiveCatalog;
import io.quire.protocol.error.TableErrors;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Execution;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.List;

/** ANALYZE and OPTIMIZE TABLE on physical tables. Home then answers for the stubs. */
record ShardedMaintenance(Tokens tokens, LiveCatalog live, Execution execution) {
  private static final int MESSAGE_TYPE = 2;
  private static final int MESSAGE = 3;

  Future<Void> run(List<TableName> targets) {
    Span verb = new Span(0, targets.get(0).span().from());
    return Steps.inTurn(
        targets.stream()
            .filter(table -> execution.catalog().isMapped(table.name()))
            .filter(table -> execution.catalog().exists(table.name()))
            .flatMap(table -> execution.catalog().table(table.name()).parts().stream())
            .toList(),
        part ->
            new DdlSteps(tokens, live, execution)
                .in(
                    part.table().database(),
                    execution.settings(),
                    connection ->
                        connection.rows(
                            new SqlBuilder(tokens).add(verb).add(" " + part.sql()).build()))
                .compose(rows -> requireSuccess(part, rows))
                .compose(
                    ignored ->
                        tokens.is(0, "OPTIMIZE")
                            ? live.rebuilt(part.table()).mapEmpty()
                            : Future.succeededFuture()));
  }

  private Future<Void> requireSuccess(TableShard part, List<TextRow> rows) {
    for (TextRow row : rows) {
      if (row.text(MESSAGE_TYPE).equalsIgnoreCase("error")) {
        return Future.failedFuture(
            TableErrors.maintenanceFailed(tokens.keyword(0), part.toString(), row.text(MESSAGE)));
      }
    }
    return Future.succeededFuture();
  }
}
