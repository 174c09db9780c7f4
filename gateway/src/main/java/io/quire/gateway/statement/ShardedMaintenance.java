package io.quire.gateway.statement;

import io.quire.control.tracker.LiveCatalog;
import io.quire.protocol.error.TableErrors;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.ddl.Ddl;
import io.quire.protocol.statement.DefinitionStatement;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Connection;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Database;
import io.quire.router.engine.Execution;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** ANALYZE and OPTIMIZE TABLE on physical tables. Home then answers for the stubs. */
record ShardedMaintenance(
    DefinitionStatement statement,
    Ddl.MaintainTables maintain,
    LiveCatalog live,
    Execution execution) {
  private static final int MESSAGE_TYPE = 2;
  private static final int MESSAGE = 3;

  Future<Void> run() {
    Catalog catalog = execution.catalog();
    Map<Database, List<TableShard>> byDatabase =
        maintain.targets().stream()
            .filter(table -> catalog.isMapped(table.name()) && catalog.exists(table.name()))
            .flatMap(table -> catalog.table(table.name()).parts().stream())
            .collect(
                Collectors.groupingBy(
                    part -> part.table().database(), LinkedHashMap::new, Collectors.toList()));
    return Steps.inTurn(byDatabase.entrySet(), each -> runIn(each.getKey(), each.getValue()));
  }

  /** Replicas that filter by database judge these statements by the default one. */
  private Future<Void> runIn(Database database, List<TableShard> parts) {
    return execution
        .transactions()
        .aside(
            database.server(),
            execution.settings(),
            connection -> {
              // Nothing takes a default database away again.
              connection.retire();
              return connection
                  .require("USE " + SqlBuilder.quoted(database.name()))
                  .compose(ignored -> Steps.inTurn(parts, part -> runOn(part, connection)));
            });
  }

  private Future<Void> runOn(TableShard part, Connection connection) {
    return connection
        .rows(
            new SqlBuilder(statement.text()).add(maintain.command()).add(" " + part.sql()).build())
        .compose(
            rows -> {
              for (TextRow row : rows) {
                if (row.text(MESSAGE_TYPE).equalsIgnoreCase("error")) {
                  throw TableErrors.maintenanceFailed(
                      statement.verb().name(), part.toString(), row.text(MESSAGE));
                }
              }
              return maintain.rebuilds() ? live.rebuilt(part.table()) : Future.succeededFuture();
            });
  }
}
