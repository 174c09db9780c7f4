package io.quire.gateway.statement;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Load;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.StatementFacts;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.statement.LoadDataStatement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Execution;
import io.quire.router.guard.NameGuard;
import io.quire.router.planner.Planner;
import io.quire.router.planner.ShardCapabilities;
import io.quire.router.write.LoadData;
import io.quire.router.write.foreignkey.ForeignKeyPlanner;
import io.vertx.core.Future;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** LOAD DATA LOCAL: to home for a plain table, and through the write pipeline for any other. */
public final class LoadStatement {
  private final LoadDataStatement statement;
  private final Load load;
  private final Planner planner;
  private final Execution execution;

  public LoadStatement(LoadDataStatement statement, Planner planner, Execution execution) {
    this.statement = statement;
    this.load = statement.body();
    this.planner = planner;
    this.execution = execution;
  }

  public Future<Ok> run(RowSink client) {
    Catalog catalog = execution.catalog();
    List<TableName> tables = NameGuard.check(statement.text(), catalog);
    NameGuard.checkUse(Set.of(load.table().name().toUpperCase(Locale.ROOT)), true, catalog);
    ListingGuard.refuseChange(load.table(), catalog);
    Span set = load.set().span();
    ShardedTable table =
        catalog.isMapped(load.table().name())
            ? catalog.table(load.table().name())
            : new ForeignKeyPlanner(catalog, execution.settings()).takesFromHome(load);
    if (table == null) {
      NameGuard.requireNoneSharded(
          tables.stream().filter(each -> set.contains(each.span())).toList(), catalog, "LOAD DATA");
      HomeStatement onHome = new HomeStatement(statement, true);
      return onHome.withConnection(execution, home -> onHome.send(home, execution, client));
    }
    if (table.isUnion()) {
      throw Errors.readOnlyUnion(table.name());
    }
    StatementFacts facts = statement.facts();
    if (facts.queryStarts().stream().anyMatch(set::contains)
        || facts.hasCall(call -> call.name().equals("LAST_INSERT_ID") || call.usesNamedLock())
        || ShardCapabilities.firstStoredFunction(statement.text(), catalog).isPresent()) {
      throw Errors.unsupported(
          "subqueries, stored functions, named locks and LAST_INSERT_ID(value) in LOAD DATA into a sharded table");
    }
    UserVariables.requireTrackable(statement);
    return new LoadData(statement, table, planner, execution).run(client);
  }
}
