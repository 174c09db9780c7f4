package io.quire.gateway.statement;

import io.quire.control.ddl.DdlJobs;
import io.quire.control.ddl.DdlPrecheck;
import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.ddl.Ddl;
import io.quire.protocol.statement.DefinitionStatement;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.Catalog;
import io.quire.router.config.TableRule;
import io.quire.router.engine.Execution;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;

/** DROP TABLE and TRUNCATE on tables of the map. */
record ShardedDrop(DefinitionStatement statement, ShardedDdl ddl) {
  ShardedDdl.Checked check(Ddl.TruncateTable truncate) {
    TableRule rule = ddl.rule(truncate.table());
    requireEmpty(truncate.rest());
    return () ->
        catalog().exists(rule.name())
            ? new DdlConnections(ddl.execution())
                .during(
                    cancelled ->
                        ddl.live()
                            .ddl()
                            .truncate(rule, ddl.precheck(false), cancelled)
                            .map(Ok.NOTHING))
            : Future.failedFuture(Errors.noSuchTable(catalog().map().home().name(), rule.name()));
  }

  ShardedDdl.Checked check(Ddl.DropTables drop) {
    requireEmpty(drop.rest());
    List<TableRule> sharded = new ArrayList<>();
    List<String> others = new ArrayList<>();
    for (TableName table : drop.targets()) {
      TableRule rule = catalog().isMapped(table.name()) ? ddl.rule(table) : null;
      if (rule != null && catalog().exists(rule.name())) {
        sharded.add(rule);
      } else {
        others.add(SqlBuilder.quoted(table.name()));
      }
    }
    return () -> drop(sharded, others, drop.ifExists());
  }

  /** Has home refuse or note the missing tables first, so that a refusal drops nothing. */
  private Future<Ok> drop(List<TableRule> sharded, List<String> others, boolean ifExists) {
    DdlJobs jobs = ddl.live().ddl();
    DdlPrecheck precheck = ddl.precheck(true);
    Future<?> idle =
        sharded.isEmpty()
            ? Future.succeededFuture()
            : new DdlConnections(ddl.execution())
                .during(cancelled -> jobs.awaitIdle(sharded, precheck, cancelled));
    return idle.compose(
            ignored ->
                others.isEmpty()
                    ? Future.succeededFuture(Ok.NOTHING)
                    : dropInHome(others, ifExists))
        .compose(ok -> Steps.inTurn(sharded, rule -> jobs.drop(rule, precheck)).map(ok));
  }

  private Future<Ok> dropInHome(List<String> tables, boolean ifExists) {
    Execution execution = ddl.execution();
    String sql = "DROP TABLE " + (ifExists ? "IF EXISTS " : "") + String.join(", ", tables);
    Dialect dialect = ddl.text().dialect();
    HomeStatement drop =
        new HomeStatement(Statement.parse(sql.getBytes(dialect.charset()), dialect), true);
    return execution
        .transactions()
        .onHome(execution.settings(), home -> drop.send(home, execution, RowSink.DISCARD));
  }

  private void requireEmpty(Span rest) {
    if (!rest.isEmpty()) {
      throw statement.unsupported(rest);
    }
  }

  private Catalog catalog() {
    return ddl.execution().catalog();
  }
}
