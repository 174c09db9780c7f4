package io.quire.router.gather;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Variables;
import io.quire.router.config.Server;
import io.quire.router.engine.Diagnostics;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.engine.StrictMode;
import io.quire.router.planner.PlanInputFetcher;
import io.quire.router.planner.Planner;
import io.quire.router.txn.Settings;
import io.quire.router.txn.Steps;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import java.nio.charset.CharsetEncoder;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Brings rows from the shards to home, and has MySQL run the statement on those.
 *
 * @param written the statement whose table references these are
 * @param tokens the statement, on the temporary tables
 * @param columns the definitions of the result's columns, as the client's own statement has them
 * @param filteredInHome for tables that home reads in place, their names and WHERE clauses
 * @param readsHome whether home reads any table in place
 * @param mayWrite whether it may call a stored function, by itself or through a view
 * @param selectLimit the client's sql_select_limit
 */
record Gather(
    Tokens written,
    Tokens tokens,
    List<byte[]> columns,
    List<GatherInput> inputs,
    Map<From.Table, TempTable> tempTables,
    Map<From.Table, byte[]> filteredInHome,
    boolean readsHome,
    boolean mayWrite,
    Visibility visibility,
    Limit selectLimit,
    Planner planner)
    implements Operator {
  private static final int DUPLICATE_COLUMN = 1060;

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    return run(execution, null, sink, (tempSession, ok) -> Future.succeededFuture(ok));
  }

  /**
   * Runs the statement, and then something more on the same connection.
   *
   * @param staging makes a further temporary table, which numbers its own rows
   */
  Future<Ok> run(
      Execution execution,
      @Nullable Function<TempSession, Future<?>> staging,
      RowSink sink,
      BiFunction<TempSession, Ok, Future<Ok>> sequel) {
    return new GatherRun(this, execution, staging, sink, sequel)
        .run()
        .recover(failure -> Future.failedFuture(explained(failure, execution)));
  }

  /** A star or a key may bring a column that the session's character set cannot name. */
  private Throwable explained(Throwable failure, Execution execution) {
    if (!SqlError.is(failure, SqlError.UNKNOWN_COLUMN, DUPLICATE_COLUMN)) {
      return failure;
    }
    String client = execution.settings().variables().inForce("character_set_client");
    CharsetEncoder encoder =
        ("ascii".equals(client) ? US_ASCII : tokens.dialect().charset()).newEncoder();
    return tempTables.values().stream()
            .flatMap(table -> table.columns().stream())
            .allMatch(column -> encoder.canEncode(column.name()))
        ? failure
        : Errors.unsupported(
            "gathering a column whose name the session's character set cannot hold",
            "Use utf8mb4.");
  }

  static String definition(TempTable tempTable, String numbering, Execution execution) {
    if (tempTable.copiesDefinitions() && execution.transactions().hasLockedTables()) {
      throw Errors.unsupported(
          "gathering an ENUM or SET with \"?\" or emoji among its values under LOCK TABLES");
    }
    return tempTable.createSql(numbering);
  }

  /** For the reads of sources. A group's other columns are meant to come from any of its rows. */
  Execution reading(Execution execution) {
    Settings settings = execution.settings();
    return execution
        .with(settings.with(lenient(settings.variables()).withExactFloats(false)))
        .seeing(visibility);
  }

  /** Those with which home runs the statement. */
  Variables variables(Execution execution) {
    Variables clients = lenient(execution.settings().variables());
    return selectLimit.equals(Limit.NONE)
        ? clients
        : clients.with("sql_select_limit", Long.toString(selectLimit.count()));
  }

  /**
   * MySQL has checked the client's statement against the real keys, which no temporary table has.
   * One that cannot group keeps its mode, which saves each connection two SETs.
   */
  private Variables lenient(Variables variables) {
    if (!mayGroup()) {
      return variables;
    }
    String mode =
        Stream.of(requireNonNull(variables.get("sql_mode")).split(","))
            .filter(each -> !each.equals("ONLY_FULL_GROUP_BY") && !each.equals("ANSI"))
            .collect(joining(","));
    return variables.with("sql_mode", mode);
  }

  private boolean mayGroup() {
    return inputs.stream().anyMatch(input -> input.source().kind() == Source.Kind.GROUPS)
        || !new Expression(tokens, tokens.all()).aggregates().isEmpty()
        || tokens.queries().blocks().stream()
            .anyMatch(
                block ->
                    block.isDistinct()
                        || !block
                            .span(QueryBlock.Clause.GROUP, QueryBlock.Clause.WINDOW)
                            .isEmpty());
  }

  /** Home sees only the rows that have passed, so a write would miss the errors of the others. */
  void checkStrictly(Ok reply, Diagnostics left, Execution execution) {
    if (StrictMode.appliesTo(tokens, execution.settings())) {
      StrictMode.check(reply, left);
    }
  }

  /** Plans other queries of an input's table, which ask no other physical tables than it does. */
  Future<List<GatherInput>> replan(GatherInput input, List<Source> queries, Execution execution) {
    Scan planned = input.scan();
    if (planned == null || queries.equals(List.of(input.source()))) {
      return Future.succeededFuture(
          queries.stream().map(query -> new GatherInput(query, planned, null)).toList());
    }
    return PlanInputFetcher.run(
        planner,
        execution,
        context -> {
          List<GatherInput> inputs = new ArrayList<>();
          context.forEach(
              queries,
              query -> {
                Scan scan = GatherInput.scan(query.query(tokens), visibility, context);
                inputs.add(new GatherInput(query, scan.within(planned.parts()), null));
              });
          return inputs;
        });
  }

  Set<Server> servers(Execution execution) {
    Set<Server> servers = new HashSet<>();
    for (GatherInput input : inputs) {
      Scan scan = input.scan();
      if (scan == null) {
        servers.add(execution.home());
      } else {
        scan.parts().forEach(part -> servers.add(part.server()));
      }
    }
    return servers;
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    List<ExplainNode> children = new ArrayList<>();
    Execution reading = reading(execution);
    return Steps.inTurn(inputs, input -> describe(input, reading).map(children::add))
        .map(
            ignored -> {
              children.add(ExplainNode.sql("home: ", tokens.sql(), tokens.dialect().charset()));
              return new ExplainNode("Gather", children);
            });
  }

  private Future<ExplainNode> describe(GatherInput input, Execution reading) {
    Source source = input.source();
    Operator operator = input.operator();
    Future<ExplainNode> read =
        operator == null
            ? Future.succeededFuture(
                ExplainNode.sql("home: ", source.query(tokens).sql(), tokens.dialect().charset()))
            : reading.describe(operator);
    String keys =
        source.links().stream()
            .filter(
                link ->
                    tempTables.containsKey(link.other().reference())
                        || filteredInHome.containsKey(link.other().reference()))
            .map(
                link ->
                    ", "
                        + link.column().name()
                        + " matched with "
                        + link.other().reference().alias()
                        + "."
                        + link.other().column().name())
            .collect(joining());
    String names = source.tempTables().stream().map(TempTable::name).collect(joining(", "));
    return read.map(
        child ->
            new ExplainNode(
                "Load " + source.kind().name().toLowerCase(Locale.ROOT) + " into " + names + keys,
                List.of(child)));
  }
}
