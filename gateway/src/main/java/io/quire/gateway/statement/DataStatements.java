package io.quire.gateway.statement;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.Memo;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.Explain;
import io.quire.protocol.statement.QueryStatement;
import io.quire.protocol.statement.SetVariables;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.ColumnDefinition;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.Catalog;
import io.quire.router.engine.CountedRows;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Operator;
import io.quire.router.engine.ScanPermit;
import io.quire.router.guard.NameGuard;
import io.quire.router.planner.ConstRowLock;
import io.quire.router.planner.PlanCache;
import io.quire.router.planner.PlanInputFetcher;
import io.quire.router.planner.Planner;
import io.quire.router.view.ViewExpansion;
import io.quire.router.write.foreignkey.ForeignKeyPlanner;
import io.vertx.core.Future;
import java.util.List;
import java.util.function.Predicate;

/**
 * Queries and writes, and EXPLAIN of them: to the planner if a table is sharded, or else to home.
 */
public final class DataStatements {
  /** In the memo of a statement whose names are allowed, and that goes to the planner as it is. */
  private enum Check {
    PASSED
  }

  private final Planner planner;
  private final SessionState state;
  private final ViewStatements views = new ViewStatements();

  public DataStatements(Planner planner, SessionState state) {
    this.planner = planner;
    this.state = state;
  }

  /**
   * Whether a SET gives user variables, and no others, values that it reads from sharded tables.
   */
  public static boolean takesSet(SetVariables set, Catalog catalog) {
    Tokens tokens = set.text();
    return set.facts().selects()
        && set.setsOnlyUserVariables()
        && (ViewExpansion.appliesTo(tokens, catalog)
            || readsMoreThanPlainTables(
                tokens, InformationSchema.checkQuery(tokens, catalog), catalog));
  }

  private static boolean readsMoreThanPlainTables(
      Tokens tokens, List<TableName> tables, Catalog catalog) {
    return !NameGuard.isForHome(tokens, tables, catalog) || NameGuard.namesListing(tables, catalog);
  }

  public Future<Ok> run(Statement written, Execution execution, RowSink sink) {
    Catalog catalog = execution.catalog();
    boolean caches = state.staleness().isZero() && PlanCache.serves(execution);
    Operator cached = caches ? planner.cache().find(written, execution) : null;
    CountedRows counted = new CountedRows(sink);
    if (cached != null) {
      execution.noteStrategy(cached.name());
      return noteFoundRows(run(cached, written, execution, counted), written, counted, execution);
    }
    if (written.verb().writes()) {
      state.requireWriter();
    }
    Memo memo = Memo.of(written.text(), catalog);
    if (memo == null || memo.find(Check.PASSED, Check.class) == null) {
      if (ViewExpansion.appliesTo(written.text(), catalog)) {
        return views.run(
            written,
            execution,
            sink,
            (expanded, rows) -> run(planner.cache().share(expanded, catalog), execution, rows));
      }
      List<TableName> tables = InformationSchema.checkQuery(written.text(), catalog);
      Statement statement = resolved(written, catalog);
      if (!statement.equals(written) || !needsOnlyPlanning(statement, tables, catalog)) {
        return noteFoundRows(
            admit(statement, tables, execution, counted), statement, counted, execution);
      }
      if (memo != null) {
        memo.keep(Check.PASSED, Check.PASSED);
      }
    }
    Future<Ok> reply =
        plan(written, execution)
            .compose(
                plan -> {
                  if (caches) {
                    planner.cache().learn(written, plan, execution);
                  }
                  return run(plan, written, execution, counted);
                });
    return noteFoundRows(reply, written, counted, execution);
  }

  /** Whether no session would have {@link #admit} do anything else with it. */
  private static boolean needsOnlyPlanning(
      Statement statement, List<TableName> tables, Catalog catalog) {
    return statement.facts().variables().isEmpty()
        && !NameGuard.namesListing(tables, catalog)
        && !NameGuard.isForHome(statement.text(), tables, catalog)
        && RowAccess.of(statement.text()) != RowAccess.MIXED;
  }

  private Future<Ok> admit(
      Statement statement, List<TableName> tables, Execution execution, RowSink sink) {
    return NameGuard.namesListing(tables, execution.catalog())
        ? ListingGuard.admit(statement, execution)
            .compose(admitted -> send(admitted, tables, execution, sink))
        : send(statement, tables, execution, sink);
  }

  private Future<Ok> send(
      Statement statement, List<TableName> tables, Execution execution, RowSink sink) {
    Future<?> locked =
        ConstRowLock.mayPrecede(statement, execution)
            ? lockConstRow(statement, execution)
            : Future.succeededFuture();
    return locked.compose(ignored -> route(statement, tables, execution, sink));
  }

  private Future<Ok> lockConstRow(Statement query, Execution execution) {
    return PlanInputFetcher.run(
            planner, execution, context -> ConstRowLock.plan(query.text(), context))
        .compose(
            lock ->
                lock.isEmpty()
                    ? Future.succeededFuture(Ok.NOTHING)
                    : route(
                        lock.get(),
                        InformationSchema.checkQuery(lock.get().text(), execution.catalog()),
                        execution.with(execution.settings()),
                        RowSink.DISCARD));
  }

  private Future<Ok> route(
      Statement statement, List<TableName> tables, Execution execution, RowSink sink) {
    Tokens tokens = statement.text();
    if (NameGuard.isForHome(tokens, tables, execution.catalog())
        && !new ForeignKeyPlanner(execution.catalog(), execution.settings())
            .takesFromHome(statement)) {
      return InformationSchema.narrow(statement, new TableSizes(planner), execution)
          .compose(narrowed -> new HomeStatement(narrowed, !tables.isEmpty()).run(execution, sink));
    }
    return HomeVariables.resolve(statement, execution)
        .compose(resolved -> plan(resolved, execution))
        .compose(plan -> run(plan, statement, execution, sink));
  }

  private static Future<Ok> run(
      Operator plan, Statement statement, Execution execution, RowSink sink) {
    return statement.verb().writes()
        ? plan.run(execution, sink)
        : ScanPermit.run(execution, sink, rows -> plan.run(execution, rows));
  }

  /** Without SQL_CALC_FOUND_ROWS, MySQL counts the rows up to the end of the page. */
  private Future<Ok> noteFoundRows(
      Future<Ok> reply, Statement statement, CountedRows result, Execution execution) {
    return reply.onSuccess(
        ignored -> {
          Long calculated = execution.diagnostics().foundRows();
          if (calculated != null) {
            state.found(calculated);
          } else if (result.hasColumns()) {
            long offset = offsetOf(statement.text(), execution.catalog());
            state.found(
                offset > 0 && result.rows() == 0 ? null : Long.valueOf(offset + result.rows()));
          }
        });
  }

  private static long offsetOf(Tokens query, Catalog catalog) {
    return Memo.get(
        query, catalog, Limit.class, Long.class, () -> Limit.skippedBy(query, query.all()));
  }

  public Future<Ok> explain(Explain explain, Execution execution, RowSink sink) {
    Tokens written = explain.text();
    Catalog catalog = execution.catalog();
    if (ViewExpansion.appliesTo(written, catalog)) {
      return views.run(
          explain.subject(),
          execution,
          RowSink.DISCARD,
          (expanded, ignored) -> explain(explain.of(expanded), execution, sink));
    }
    List<TableName> tables = InformationSchema.checkQuery(written, catalog);
    if (NameGuard.isForHome(written, tables, catalog)) {
      return run(explain, execution, sink);
    }
    boolean analyzes = explain.analyze();
    Statement subject = explain.subject();

    if (!subject.verb().isData()
        || (explain.format() != null && !explain.format().equals("TREE"))
        || (analyzes && subject.verb().writes())) {
      throw Errors.unsupported(
          "this form of EXPLAIN on a sharded table", "Use EXPLAIN, or EXPLAIN ANALYZE of a query.");
    }
    if (analyzes) {
      execution.startMeter();
    }
    return execution
        .transactions()
        .onHome(execution.settings(), home -> home.validate(subject.text().sql()))
        .compose(ignored -> plan(resolved(subject, catalog), execution))
        .compose(
            plan ->
                analyzes
                    ? ScanPermit.run(execution, RowSink.DISCARD, rows -> execution.run(plan, rows))
                        .map(plan)
                    : Future.succeededFuture(plan))
        .compose(execution::describe)
        .map(
            description -> {
              sink.columns(List.of(ColumnDefinition.text("EXPLAIN")));
              description.lines().forEach(line -> sink.row(TextRow.encode(List.of(line))));
              return Ok.NOTHING;
            });
  }

  private Statement resolved(Statement statement, Catalog catalog) {
    Predicate<Call> lastId = call -> call.name().equals("LAST_INSERT_ID");
    if (statement.facts().hasCall(lastId.and(Call::hasArguments))
        && statement.facts().hasCall(lastId.and(call -> !call.hasArguments()))) {
      throw Errors.unsupported("setting and reading LAST_INSERT_ID() in one statement");
    }
    return SessionFunctions.resolve(statement, state, catalog);
  }

  private Future<Operator> plan(Statement statement, Execution execution) {
    if (statement instanceof QueryStatement query && query.startsWithSelect()) {
      execution.allowStaleness(state.staleness());
    }
    return PlanInputFetcher.plan(planner, statement, execution)
        .andThen(
            (plan, failure) ->
                execution.noteStrategy(plan == null ? Execution.NO_STRATEGY : plan.name()));
  }
}
