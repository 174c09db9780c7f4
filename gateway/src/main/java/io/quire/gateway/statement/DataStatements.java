package io.quire.gateway.statement;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.QueryFingerprint;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.Explain;
import io.quire.protocol.statement.SetVariables;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.ColumnDefinition;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.Catalog;
import io.quire.router.engine.CachedPlan;
import io.quire.router.engine.CountedRows;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Operator;
import io.quire.router.engine.ScanPermit;
import io.quire.router.gather.ConstRowLock;
import io.quire.router.gather.StatementPlanner;
import io.quire.router.guard.NameGuard;
import io.quire.router.planner.PlanCache;
import io.quire.router.planner.PushdownPlanner;
import io.vertx.core.Future;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Queries and writes, and EXPLAIN of them: to the planner if a table is sharded, or else to home.
 */
public final class DataStatements {

  private final PushdownPlanner planner;
  private final SessionState state;

  public DataStatements(PushdownPlanner planner, SessionState state) {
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
        && readsMoreThanPlainTables(tokens, InformationSchema.checkQuery(tokens, catalog), catalog);
  }

  private static boolean readsMoreThanPlainTables(
      Tokens tokens, List<TableName> tables, Catalog catalog) {
    return !NameGuard.isForHome(tokens, tables, catalog) || NameGuard.namesListing(tables, catalog);
  }

  public Future<Ok> run(Statement statement, Execution execution, RowSink sink) {
    Tokens written = statement.text();
    Catalog catalog = execution.catalog();
    QueryFingerprint shape = PlanCache.shapeOf(written, execution);
    CachedPlan kept = shape == null ? null : planner.keptPlans().find(shape, execution);
    CountedRows counted = new CountedRows(sink);
    if (shape != null && kept != null) {
      return kept.run(shape.values(), execution, counted)
          .onSuccess(ignored -> noteFoundRows(kept.offset(), counted));
    }
    if (StatementPlanner.writes(written)) {
      state.requireWriter();
    }
    List<TableName> tables = InformationSchema.checkQuery(written, catalog);
    Tokens tokens = resolved(written, catalog);
    Consumer<Operator> learn =
        plan -> {
          if (shape != null) {
            planner.keptPlans().learn(written, shape, plan, catalog);
          }
        };
    Future<Ok> reply =
        NameGuard.namesListing(tables, catalog)
            ? ListingGuard.admit(
                    tokens,
                    InformationSchema.checkQuery(tokens, catalog),
                    planner.listings(),
                    execution)
                .compose(admitted -> send(admitted, tables, execution, counted, learn))
            : send(tokens, tables, execution, counted, learn);
    return reply.onSuccess(
        ignored -> noteFoundRows(tokens, counted, execution.diagnostics().foundRows()));
  }

  private Future<Ok> send(
      Tokens tokens,
      List<TableName> tables,
      Execution execution,
      RowSink sink,
      Consumer<Operator> planned) {
    Future<?> locked =
        ConstRowLock.of(tokens, execution)
            .compose(
                lock ->
                    lock.isEmpty()
                        ? Future.succeededFuture()
                        : route(
                            lock.get(),
                            InformationSchema.checkQuery(lock.get(), execution.catalog()),
                            execution.with(execution.settings()),
                            RowSink.DISCARD,
                            plan -> {}));
    return locked.compose(ignored -> route(tokens, tables, execution, sink, planned));
  }

  private Future<Ok> route(
      Tokens tokens,
      List<TableName> tables,
      Execution execution,
      RowSink sink,
      Consumer<Operator> planned) {
    if (NameGuard.isForHome(tokens, tables, execution.catalog())) {
      return InformationSchema.narrow(tokens, new TableSizes(planner), execution)
          .compose(narrowed -> new HomeStatement(narrowed, !tables.isEmpty()).run(execution, sink));
    }
    return HomeVariables.resolve(tokens, execution)
        .compose(
            resolved ->
                plan(
                    resolved,
                    resolved == tokens
                        ? tables
                        : InformationSchema.checkQuery(resolved, execution.catalog()),
                    execution))
        .onSuccess(planned::accept)
        .compose(
            plan ->
                StatementPlanner.writes(tokens)
                    ? plan.run(execution, sink)
                    : ScanPermit.run(execution, sink, rows -> plan.run(execution, rows)));
  }

  /** Without SQL_CALC_FOUND_ROWS, MySQL counts the rows up to the end of the page. */
  private void noteFoundRows(Tokens tokens, CountedRows result, @Nullable Long calculated) {
    if (calculated != null) {
      state.found(calculated);
    } else if (result.hasColumns()) {
      noteFoundRows(Limit.skippedBy(tokens, new Span(0, tokens.size())), result);
    }
  }

  private void noteFoundRows(long offset, CountedRows result) {
    state.found(offset > 0 && result.rows() == 0 ? null : Long.valueOf(offset + result.rows()));
  }

  public Future<Ok> explain(Explain explain, Execution execution, RowSink sink) {
    Tokens written = explain.text();
    Catalog catalog = execution.catalog();
    List<TableName> tables = InformationSchema.checkQuery(written, catalog);
    if (NameGuard.isForHome(written, tables, catalog)) {
      return run(explain, execution, sink);
    }
    boolean analyzes = explain.analyze();
    Statement subject = explain.subject();
    Tokens tokens = subject.text();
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
        .onHome(execution.settings(), home -> home.validate(tokens.sql()))
        .compose(ignored -> plan(resolved(tokens, catalog), tables, execution))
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

  private Tokens resolved(Tokens tokens, Catalog catalog) {
    IntPredicate lastId = i -> tokens.function(i).equals("LAST_INSERT_ID");
    if (tokens.any(i -> lastId.test(i) && tokens.is(i + 2, ")"))
        && tokens.any(i -> lastId.test(i) && !tokens.is(i + 2, ")"))) {
      throw Errors.unsupported("setting and reading LAST_INSERT_ID() in one statement");
    }
    return SessionFunctions.resolve(tokens, state, catalog);
  }

  private Future<Operator> plan(Tokens tokens, List<TableName> tables, Execution execution) {
    if (tokens.is(0, "SELECT")) {
      execution.allowStaleness(state.staleness());
    }
    return new StatementPlanner(planner)
        .plan(tokens, tables, execution)
        .andThen(
            (plan, failure) ->
                execution.noteStrategy(plan == null ? Execution.NO_STRATEGY : plan.name()));
  }
}
