package io.quire.router.session;

import io.quire.router.catalog.Catalog;
import io.quire.router.error.Errors;
import io.quire.router.exec.Execution;
import io.quire.router.exec.Operator;
import io.quire.router.plan.Planner;
import io.quire.router.sql.Lexer;
import io.quire.router.sql.Span;
import io.quire.router.sql.SqlBuilder;
import io.quire.router.sql.TableName;
import io.quire.router.sql.Tokens;
import io.quire.router.sql.Words;
import io.quire.router.wire.ColumnDefinition;
import io.quire.router.wire.Ok;
import io.quire.router.wire.RowSink;
import io.quire.router.wire.TextRow;
import io.vertx.core.Future;
import java.util.List;
import java.util.Set;
import java.util.function.IntPredicate;

/**
 * Queries and writes, and EXPLAIN of them: to the planner if a table is sharded, or else to home.
 */
final class DataStatements {
  static final Set<String> VERBS =
      Words.of("SELECT WITH TABLE VALUES DO INSERT REPLACE UPDATE DELETE");

  private final Planner planner;
  private final SessionState state;

  DataStatements(Planner planner, SessionState state) {
    this.planner = planner;
    this.state = state;
  }

  static boolean takes(Tokens tokens) {
    return VERBS.contains(tokens.keyword(0)) || tokens.is(0, "(");
  }

  Future<Ok> run(Tokens written, Execution execution, RowSink sink) {
    Catalog catalog = execution.catalog();
    if (Words.WRITES.contains(written.keyword(0))) {
      state.requireWriter();
    }
    List<TableName> tables = NameGuard.checkQuery(written, catalog);
    Tokens tokens = resolved(written, catalog);
    return !NameGuard.isForHome(tokens, tables, catalog)
        ? plan(tokens, tables, execution).compose(plan -> plan.run(execution, sink))
        : InformationSchema.narrow(tokens, new TableSizes(planner), execution)
            .compose(
                narrowed -> new HomeStatement(narrowed, !tables.isEmpty()).run(execution, sink));
  }

  Future<Ok> explain(Tokens written, Execution execution, RowSink sink) {
    Catalog catalog = execution.catalog();
    List<TableName> tables = NameGuard.checkQuery(written, catalog);
    if (NameGuard.isForHome(written, tables, catalog)) {
      return run(written, execution, sink);
    }
    if (!VERBS.contains(written.keyword(1))) {
      throw Errors.unsupported("options of EXPLAIN on a sharded table");
    }
    Tokens tokens =
        Lexer.lex(
            new SqlBuilder(written).add(new Span(1, written.size())).build(), written.dialect());
    return plan(resolved(tokens, catalog), tables, execution)
        .compose(
            plan ->
                execution
                    .transactions()
                    .onHome(execution.settings(), home -> home.validate(tokens.sql()))
                    .map(plan))
        .compose(plan -> plan.describe(execution))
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
    if (tables.size() > 1) {
      NameGuard.requireNoneMapped(
          tables, execution.catalog(), "a join, subquery or other statement on several tables");
    }
    return planner.plan(tokens, execution.catalog().table(tables.get(0).name()), execution);
  }
}
