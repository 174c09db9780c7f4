package io.quire.gateway.statement;

import io.quire.control.ddl.DdlPrecheck;
import io.quire.control.foreignkey.DdlClient;
import io.quire.control.foreignkey.ForeignKeyChange;
import io.quire.control.tracker.LiveCatalog;
import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.ddl.Ddl;
import io.quire.protocol.statement.DefinitionStatement;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.config.PhysicalTable;
import io.quire.router.engine.Execution;
import io.quire.router.jobs.Scheduler;
import io.quire.router.metadata.DictionaryQueries;
import io.quire.router.txn.Settings;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.stream.Stream;

/** Lends a client's session to the {@link ForeignKeyChange} of its statement. */
final class ForeignKeyDdl implements DdlClient {
  private final DefinitionStatement statement;
  private final LiveCatalog live;
  private final Execution execution;
  private final DataStatements queries;
  private final Function<DefinitionStatement, Future<Ok>> onRealTables;
  private final DdlConnections connections;
  private final DdlPrecheck settings;

  ForeignKeyDdl(
      DefinitionStatement statement,
      ShardedDdl ddl,
      DataStatements queries,
      Function<DefinitionStatement, Future<Ok>> onRealTables) {
    this.statement = statement;
    this.live = ddl.live();
    this.execution = ddl.execution();
    this.queries = queries;
    this.onRealTables = onRealTables;
    this.connections = new DdlConnections(execution);
    this.settings = ddl.precheck(false);
  }

  /** Only an open transaction has anything to lose by a change that is refused later. */
  Future<?> validate() {
    return Steps.inTurn(
            Stream.concat(statement.ddl().targets().stream(), statement.facts().tables().stream())
                .distinct()
                .toList(),
            this::requireNotShadowed)
        .compose(
            ignored ->
                execution.transactions().isOpen()
                    ? asJob(
                        change -> {
                          change.validate();
                          return Ok.NOTHING;
                        })
                    : Future.succeededFuture(Ok.NOTHING));
  }

  Future<Ok> run() {
    return asJob(ForeignKeyChange::run);
  }

  @Override
  public boolean checksKeys() {
    return settings.checksForeignKeys();
  }

  @Override
  public long lockSeconds() {
    return settings.lockSeconds();
  }

  @Override
  public void tryInHome(Tokens sql) {
    TableName table = statement.ddl().targets().get(0);
    connections.run(
        new PhysicalTable(execution.catalog().map().home(), table.name()),
        table,
        execution.settings().variables(),
        home -> home.query(sql.sql(), RowSink.DISCARD));
  }

  @Override
  public Ok run(DefinitionStatement rest) {
    return connections.await(() -> onRealTables.apply(rest));
  }

  @Override
  public long number(String query) {
    AtomicLong number = new AtomicLong();
    Settings client = execution.settings();
    Tokens text = statement.text();
    connections.await(
        () ->
            queries.run(
                Statement.parse(new SqlBuilder(text).add(query).build(), text.dialect()),
                new Execution(
                    execution.context(),
                    live.current(),
                    execution.transactions(),
                    execution.resources(),
                    new Settings(client.variables(), true, client.characteristics())),
                row -> number.set(new TextRow(row).number(0))));
    return number.get();
  }

  @Override
  public void announce() {
    Scheduler.await(live.refreshHomeObjects());
  }

  private Future<Ok> asJob(Function<ForeignKeyChange, Ok> steps) {
    return connections.during(
        cancelled ->
            live.changeForeignKeys(
                admin ->
                    steps.apply(
                        new ForeignKeyChange(statement, execution.catalog(), admin, this))));
  }

  /** The statement would change or check the temporary table, and its keys would be the other's. */
  private Future<?> requireNotShadowed(TableName table) {
    if (statement.ddl() instanceof Ddl.CreateTable
        || !execution.resources().mayBeTemporary(table.name())) {
      return Future.succeededFuture();
    }
    return execution
        .transactions()
        .onHome(
            execution.settings(),
            home -> DictionaryQueries.isTemporary(home, SqlBuilder.quoted(table.name())))
        .otherwise(false)
        .compose(
            temporary ->
                temporary
                    ? Future.failedFuture(
                        Errors.unsupported(
                            "this statement on the temporary table " + table.name(),
                            "It has a foreign key, or hides a table that has one."))
                    : Future.succeededFuture());
  }
}
