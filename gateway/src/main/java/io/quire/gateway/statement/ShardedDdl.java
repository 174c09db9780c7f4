package io.quire.gateway.statement;

import static java.util.Objects.requireNonNull;

import io.quire.control.ddl.DdlPrecheck;
import io.quire.control.ddl.TableDdlRunner;
import io.quire.control.inspect.Advice;
import io.quire.control.tracker.LiveCatalog;
import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Variables;
import io.quire.router.catalog.CheckNames;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.TableRule;
import io.quire.router.engine.Execution;
import io.quire.router.engine.LogicalNames;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** CREATE, TRUNCATE and DROP TABLE on sharded tables, as the client's statement asks for them. */
final class ShardedDdl {
  private static final Logger LOG = LoggerFactory.getLogger(ShardedDdl.class);
  private static final Set<String> NOT_ON_SHARDS = Words.of("SELECT REFERENCES TABLE VALUES");

  private final Tokens tokens;
  private final LiveCatalog live;
  private final Execution execution;
  private final DdlSteps steps;

  ShardedDdl(Tokens tokens, LiveCatalog live, Execution execution) {
    this.tokens = tokens;
    this.live = live;
    this.execution = execution;
    this.steps = new DdlSteps(tokens, live, execution);
  }

  /**
   * Checks the rest of the statement, and gives the change to run once the client has committed.
   */
  Future<Supplier<Future<Ok>>> prepare(List<TableName> targets, boolean conditional, Cursor in) {
    if (tokens.is(0, "DROP")) {
      in.acceptAny(Words.of("RESTRICT CASCADE"));
      in.expectEnd();
      targets.stream().filter(this::isMapped).forEach(steps::rule);
      return Future.succeededFuture(() -> drop(targets, conditional));
    }
    TableRule rule = steps.rule(targets.get(0));
    if (targets.size() > 1
        || (conditional && tokens.is(0, "TRUNCATE"))
        || !(tokens.is(1, "TABLE") || tokens.is(0, "TRUNCATE"))) {
      throw new Cursor(tokens, 0).unexpected();
    }
    if (tokens.is(0, "TRUNCATE")) {
      in.expectEnd();
      return Future.succeededFuture(() -> truncate(rule));
    }
    Span columns = in.bracketed();
    // VALUES is also a word of partitioning, which may stay.
    boolean copies =
        tokens.is(columns.from(), "LIKE")
            || tokens.any(
                i ->
                    i >= columns.from()
                        && NOT_ON_SHARDS.contains(tokens.keyword(i))
                        && (!tokens.is(i, "VALUES") || tokens.is(i + 1, "ROW")));
    if (copies) {
      throw Errors.unsupported(
          "LIKE, AS SELECT or a foreign key in the sharded table " + rule.name());
    }
    TableName name = targets.get(0);
    Supplier<Future<Ok>> change = () -> create(rule, name, columns);
    return execution.catalog().exists(rule.name())
        ? Future.succeededFuture(change)
        : steps
            .validateFirst(
                rule, validator -> validator.create(table -> createAs(table, name, columns, "")))
            .map(change);
  }

  private Future<Ok> truncate(TableRule rule) {
    return execution.catalog().exists(rule.name())
        ? live.clearWay(List.of(rule), precheck())
            .compose(ignored -> live.empty(rule, changes -> changes.truncate(rule, precheck())))
            .map(Ok.NOTHING)
        : Future.failedFuture(
            Errors.noSuchTable(execution.catalog().map().home().name(), rule.name()));
  }

  private Future<Ok> create(TableRule rule, TableName name, Span columns) {
    AtomicReference<Ok> reply = new AtomicReference<>(Ok.NOTHING);
    TableDdlRunner.Definition definition =
        new TableDdlRunner.Definition() {
          @Override
          public void createStub() {
            reply.set(steps.await(ShardedDdl.this::sendToHome));
          }

          @Override
          public void createPhysical(PhysicalTable table, String collation) {
            createAs(table, name, columns, "COLLATE = " + collation);
          }
        };
    // If the table exists, home says so in its own words.
    return live.create(rule, definition)
        .compose(
            created ->
                created
                    ? Future.succeededFuture(warned(requireNonNull(reply.get()), rule))
                    : sendToHome())
        .onSuccess(
            ignored ->
                live.current().tables().stream()
                    .filter(table -> table.rule().equals(rule))
                    .flatMap(table -> Advice.on(table).stream())
                    .forEach(LOG::warn));
  }

  /** Blocks. The options go before the client's own. */
  private void createAs(PhysicalTable table, TableName name, Span columns, String options) {
    byte[] sql = physicalSql(name, columns, table, options);
    steps.await(
        () ->
            steps
                .in(
                    table.database(),
                    execution.settings(),
                    connection -> connection.query(sql, RowSink.DISCARD))
                .recover(
                    failure ->
                        Future.failedFuture(
                            LogicalNames.reworded(failure, steps.names(table, name)))));
  }

  private Ok warned(Ok ok, TableRule rule) {
    return Ok.withWarnings(ok.warnings() + steps.warnOfNewUniqueKeys(rule));
  }

  private byte[] physicalSql(TableName name, Span columns, PhysicalTable table, String options) {
    Map<Span, String> replacements = new HashMap<>();
    replacements.put(
        name.span(),
        SqlBuilder.quoted(table.database().name()) + "." + SqlBuilder.quoted(table.name()));
    replacements.put(Span.at(columns.to()), ") " + options + " ");
    for (int i = columns.from(); i < columns.to(); i++) {
      // The name of a check is unique in its database.
      if (tokens.is(i, "CONSTRAINT") && tokens.is(i + 2, "CHECK")) {
        replacements.put(
            Span.at(i + 1),
            SqlBuilder.quoted(
                new CheckNames(name.name(), table.name()).physical(tokens.name(i + 1))));
      }
    }
    return new SqlBuilder(tokens).add(new Span(0, tokens.size()), replacements).build();
  }

  private Future<Ok> sendToHome() {
    return execution
        .transactions()
        .aside(
            execution.home(),
            execution.settings(),
            home -> new HomeStatement(tokens, true).send(home, execution, RowSink.DISCARD));
  }

  /** Has home refuse or note the missing tables first, so that a refusal drops nothing. */
  private Future<Ok> drop(List<TableName> targets, boolean conditional) {
    List<TableName> sharded =
        targets.stream()
            .filter(table -> isMapped(table) && execution.catalog().exists(table.name()))
            .toList();
    String rest =
        targets.stream()
            .filter(table -> !sharded.contains(table))
            .map(table -> SqlBuilder.quoted(table.name()))
            .collect(Collectors.joining(", "));

    Future<Ok> others =
        live.clearWay(sharded.stream().map(steps::rule).toList(), precheck())
            .compose(
                ignored ->
                    rest.isEmpty()
                        ? Future.succeededFuture(Ok.NOTHING)
                        : dropInHome("DROP TABLE " + (conditional ? "IF EXISTS " : "") + rest));
    return others.compose(
        ok ->
            Steps.inTurn(
                    sharded,
                    table ->
                        live.empty(
                            steps.rule(table),
                            changes -> changes.drop(steps.rule(table), precheck())))
                .map(ok));
  }

  /** MySQL's own wait for a table is a year, with all its other users queued behind. */
  private DdlPrecheck precheck() {
    Variables variables = execution.settings().variables();
    String wait = variables.get("lock_wait_timeout");
    String checks = variables.get("foreign_key_checks");
    return new DdlPrecheck(
        tokens.is(0, "DROP"),
        Math.min(
            AdminConnection.LOCK_WAIT_SECONDS,
            wait == null ? Long.MAX_VALUE : Long.parseLong(wait)),
        !"0".equals(checks) && !"OFF".equals(checks));
  }

  private Future<Ok> dropInHome(String sql) {
    HomeStatement statement =
        new HomeStatement(
            Lexer.lex(new SqlBuilder(tokens).add(sql).build(), tokens.dialect()), true);
    return execution
        .transactions()
        .onHome(execution.settings(), home -> statement.send(home, execution, RowSink.DISCARD));
  }

  private boolean isMapped(TableName table) {
    return execution.catalog().isMapped(table.name());
  }
}
