package io.quire.gateway.statement;

import static java.util.Objects.requireNonNull;

import io.quire.control.ddl.DdlPrecheck;
import io.quire.control.ddl.TriggerJob;
import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Identifier;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.StatementFacts;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.ddl.Ddl;
import io.quire.protocol.sql.ddl.TriggerBody;
import io.quire.protocol.statement.DefinitionStatement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Variables;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableTriggers;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.TableRule;
import io.quire.router.engine.Execution;
import io.quire.router.guard.NameGuard;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.DictionaryQueries;
import io.quire.router.schema.Column;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/**
 * CREATE and DROP TRIGGER on a sharded table. The stub table gets the client's own statement, and
 * shows it. Each physical table gets a copy, which runs there and so may use only its own row.
 */
record ShardedTriggers(DefinitionStatement statement, ShardedDdl ddl) {
  /** On a shard they would tell of its database, or of a connection that many clients share. */
  private static final Set<String> OF_THE_SESSION =
      Set.of(
          "USER",
          "SESSION_USER",
          "SYSTEM_USER",
          "CURRENT_USER",
          "CURRENT_ROLE",
          "DATABASE",
          "SCHEMA",
          "CONNECTION_ID",
          "LAST_INSERT_ID",
          "FOUND_ROWS",
          "ROW_COUNT");

  static boolean takes(Ddl.CreateProgram program, Catalog catalog) {
    Ddl.Trigger trigger = program.trigger();
    return trigger != null
        && catalog.isMapped(trigger.table().name())
        && !catalog.isBroadcast(trigger.table().name());
  }

  ShardedDdl.Checked check(Ddl.CreateProgram program) {
    Ddl.Trigger trigger = requireNonNull(program.trigger());
    NameGuard.check(program.name(), catalog());
    NameGuard.check(trigger.table(), catalog());
    NameGuard.checkNames(ddl.text(), statement.facts().tables(), catalog());
    TableRule rule = ddl.rule(trigger.table());
    if (ddl.execution().transactions().isUnderLockTables()) {
      NameGuard.requireNoneMapped(List.of(trigger.table()), catalog(), "DDL under LOCK TABLES");
    }
    TriggerBody body = TriggerBody.parse(ddl.text(), program.body().span());
    requireOwnRow(program, body);
    if (trigger.before()) {
      requireKeysKept(catalog().table(rule.name()), trigger, body);
    }
    return () -> {
      DdlConnections connections = new DdlConnections(ddl.execution());
      Ok[] reply = {Ok.NOTHING};
      TriggerJob.Definition definition =
          new TriggerJob.Definition() {
            @Override
            public void createOnStub() {
              reply[0] =
                  connections.run(
                      new PhysicalTable(catalog().map().home(), rule.name()),
                      trigger.table(),
                      variables(),
                      home ->
                          home.query(ddl.text().sql(), RowSink.DISCARD)
                              .compose(
                                  ok ->
                                      ddl.execution()
                                          .diagnostics()
                                          .noteWarnings(home, ok, text -> text)));
            }

            @Override
            public void createOn(PhysicalTable table) {
              connections.run(
                  table,
                  trigger.table(),
                  variables(),
                  shard -> shard.query(copyFor(table, rule, program, body), RowSink.DISCARD));
            }
          };
      return connections
          .during(
              cancelled ->
                  ddl.live()
                      .ddl()
                      .changeTrigger(
                          rule,
                          precheck(),
                          cancelled,
                          job -> {
                            if (ddl.text().facts().mentions("DECLARE"::equalsIgnoreCase)) {
                              job.requireHomesCollation();
                            }
                            job.create(program.name().name(), definition);
                          }))
          .map(ignored -> reply[0]);
    };
  }

  /** The statement does not say which table the trigger is on. */
  Future<Ok> drop(TableName trigger, Supplier<Future<Ok>> inHome) {
    Execution execution = ddl.execution();
    return execution
        .transactions()
        .onHome(
            execution.settings(), home -> DictionaryQueries.tableOfTrigger(home, trigger.name()))
        .compose(
            found -> {
              TableName table = new TableName(null, found.orElse(""), Span.EMPTY);
              NameGuard.check(table, catalog());
              if (!catalog().isMapped(table.name()) || catalog().isBroadcast(table.name())) {
                return inHome.get();
              }
              if (execution.transactions().isUnderLockTables()) {
                NameGuard.requireNoneMapped(List.of(table), catalog(), "DDL under LOCK TABLES");
              }
              return new DdlConnections(execution)
                  .during(
                      cancelled ->
                          ddl.live()
                              .ddl()
                              .changeTrigger(
                                  ddl.rule(table),
                                  precheck(),
                                  cancelled,
                                  job -> job.drop(trigger.name())))
                  .map(Ok.NOTHING);
            });
  }

  private void requireOwnRow(Ddl.CreateProgram program, TriggerBody body) {
    StatementFacts facts = statement.facts();
    List<Span> forbidden = new ArrayList<>(body.queries());
    forbidden.addAll(program.body().commands());
    facts.variables().forEach(use -> forbidden.add(use.span()));
    facts.callsIn(body.span()).stream()
        .filter(
            call ->
                call.usesNamedLock()
                    || call.isSeededRandom()
                    || call.database() != null
                    || OF_THE_SESSION.contains(call.name())
                    || catalog().homeObjects().routines().contains(call.name()))
        .forEach(call -> forbidden.add(call.nameSpan()));
    facts.bareCalls().stream()
        .filter(call -> OF_THE_SESSION.contains(call.name()))
        .forEach(call -> forbidden.add(call.span()));
    String remedy =
        "It runs on a shard, so it may use only its own row, local variables and built-in functions.";
    if (!forbidden.isEmpty()) {
      Span first = Collections.min(forbidden, Comparator.comparingInt(Span::from));
      throw Errors.unsupported(
          "'" + ddl.text().text(first) + "' in a trigger on a sharded table", remedy);
    }
    if (program.body().setsSystemVariable()) {
      throw Errors.unsupported("setting a system variable in a trigger", remedy);
    }
  }

  private static void requireKeysKept(ShardedTable table, Ddl.Trigger trigger, TriggerBody body) {
    Column key = requireNonNull(table.placement()).keyType().column();
    if (body.assigned().stream().anyMatch(key::isNamed)) {
      throw Errors.unsupported(
          "a trigger that sets %s, the shard key of %s".formatted(key.name(), table.name()),
          "The row would lie in the wrong physical table. Set it in the statement.");
    }
    for (Column column : table.schema().columns()) {
      if (body.assigned().stream().anyMatch(column::isNamed)
          && table.spanningKeys().stream().anyMatch(unique -> unique.dependsOn(column))) {
        throw Errors.unsupported(
            "a trigger that sets %s, which is in a unique key of %s that lacks the shard key"
                .formatted(column.name(), table.name()),
            "Quire checks that key before the trigger runs. Set the column in the statement.");
      }
    }
    Column id = table.globalId();
    Set<String> used =
        trigger.event() == Ddl.Trigger.Event.INSERT ? body.newColumns() : body.assigned();
    if (id != null && used.stream().anyMatch(id::isNamed)) {
      throw Errors.unsupported(
          "NEW.%s in this BEFORE trigger on %s".formatted(id.name(), table.name()),
          "Quire generates ids before the trigger runs, and MySQL after it.");
    }
  }

  private byte[] copyFor(
      PhysicalTable table, TableRule rule, Ddl.CreateProgram program, TriggerBody body) {
    Map<Span, String> replacements =
        ShardedDdl.renaming(requireNonNull(program.trigger()).table(), table, List.of());
    replacements.put(
        program.name().span(),
        " " + SqlBuilder.quoted(TriggerJob.nameOn(table, rule, program.name().name())) + " ");
    Identifier neighbour = body.neighbour();
    if (neighbour != null) {
      replacements.put(
          neighbour.span(),
          " " + SqlBuilder.quoted(TriggerJob.nameOn(table, rule, neighbour.name())));
    }
    return new SqlBuilder(ddl.text())
        .add(ddl.text().all().before(body.span()), replacements)
        .add(" " + TableTriggers.UNLESS_SKIPPED + " ")
        .add(body.span())
        .add("; END IF")
        .build();
  }

  private Variables variables() {
    return ddl.execution()
        .settings()
        .variables()
        .with("lock_wait_timeout", Long.toString(precheck().lockSeconds()));
  }

  private DdlPrecheck precheck() {
    String wait = ddl.execution().settings().variables().get("lock_wait_timeout");
    return new DdlPrecheck(
        false,
        Math.min(
            AdminConnection.LOCK_WAIT_SECONDS,
            wait == null ? Long.MAX_VALUE : Long.parseLong(wait)),
        false);
  }

  private Catalog catalog() {
    return ddl.execution().catalog();
  }
}
