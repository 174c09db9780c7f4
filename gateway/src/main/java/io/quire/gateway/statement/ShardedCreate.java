package io.quire.gateway.statement;

import io.quire.control.ddl.TableDdlRunner;
import io.quire.control.inspect.Advice;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.ddl.Ddl;
import io.quire.protocol.statement.DefinitionStatement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.TableRule;
import io.quire.router.engine.Execution;
import io.vertx.core.Future;
import java.util.Map;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sends a client's CREATE TABLE to home and the physical tables, as its job asks. */
final class ShardedCreate implements TableDdlRunner.Definition {
  private static final Logger LOG = LoggerFactory.getLogger(ShardedCreate.class);

  private final DefinitionStatement statement;
  private final Ddl.CreateTable create;
  private final ShardedDdl ddl;
  private final Execution execution;
  private final DdlConnections connections;
  private int stubWarnings;

  ShardedCreate(DefinitionStatement statement, Ddl.CreateTable create, ShardedDdl ddl) {
    this.statement = statement;
    this.create = create;
    this.ddl = ddl;
    this.execution = ddl.execution();
    this.connections = new DdlConnections(execution);
  }

  Future<ShardedDdl.Checked> check() {
    TableRule rule = ddl.rule(create.table());
    if (create.orReplace()) {
      throw statement.unsupported();
    }
    if (create.closingBracket().isEmpty()) {
      throw statement.unsupported(create.body());
    }
    ShardedDdl.Checked checked = () -> run(rule);
    return execution.catalog().exists(rule.name())
        ? Future.succeededFuture(checked)
        : ddl.validateFirst(
                rule, connections, validator -> validator.create(table -> createAs(table, "")))
            .map(checked);
  }

  @Override
  public void createStub() {
    PhysicalTable stub = new PhysicalTable(execution.catalog().map().home(), create.table().name());
    stubWarnings =
        connections
            .run(
                stub,
                create.table(),
                execution.settings().variables(),
                home ->
                    home.query(ddl.text().sql(), RowSink.DISCARD)
                        .compose(
                            ok ->
                                execution.diagnostics().noteWarnings(home, ok, message -> message)))
            .warnings();
  }

  @Override
  public void createPhysical(PhysicalTable table, String collation) {
    createAs(table, "COLLATE = " + collation);
  }

  private Future<Ok> run(TableRule rule) {
    return connections
        .during(cancelled -> ddl.live().ddl().create(rule, this, cancelled))
        .compose(
            created ->
                created ? Future.succeededFuture(Ok.withWarnings(stubWarnings)) : sayThatItExists())
        .onSuccess(
            ignored ->
                Stream.ofNullable(ddl.live().current().find(rule))
                    .flatMap(table -> Advice.on(table).stream())
                    .forEach(LOG::warn));
  }

  /** Home says so in its own words. */
  private Future<Ok> sayThatItExists() {
    return execution
        .transactions()
        .aside(
            execution.home(),
            execution.settings(),
            home -> new HomeStatement(statement, true).send(home, execution, RowSink.DISCARD));
  }

  /** Blocks. The options go before the client's own. */
  private void createAs(PhysicalTable table, String options) {
    Map<Span, String> replacements = ShardedDdl.renaming(create.table(), table, create.elements());
    replacements.put(create.closingBracket(), ") " + options + " ");
    byte[] sql = ddl.sql(replacements);
    connections.run(
        table,
        create.table(),
        execution.settings().variables(),
        connection -> connection.query(sql, RowSink.DISCARD));
  }
}
