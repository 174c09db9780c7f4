package io.quire.router.gather;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.ColumnDefinition;
import io.quire.protocol.wire.ColumnType;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Variables;
import io.quire.router.config.Server;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.engine.SpillFile;
import io.quire.router.planner.Planner;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Settings;
import io.quire.router.txn.Steps;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Fills temporary tables on home from the shards, and has MySQL run the statement on those.
 *
 * @param tokens the statement, on the temporary tables
 * @param columns the definitions of the result's columns, as the client's own statement has them
 * @param filteredInHome for tables that home reads in place, their names and WHERE clauses
 * @param readsHome whether home reads any table in place
 * @param selectLimit the client's sql_select_limit
 */
record Gather(
    Tokens tokens,
    List<byte[]> columns,
    List<GatherInput> inputs,
    Map<From.Table, TempTable> tempTables,
    Map<From.Table, byte[]> filteredInHome,
    boolean readsHome,
    Visibility visibility,
    Limit selectLimit,
    Planner planner)
    implements Operator {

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
    Map<String, String> tables = new HashMap<>();
    tempTables
        .values()
        .forEach(
            tempTable ->
                tables.put(tempTable.name(), definition(tempTable, "DEFAULT 0", execution)));

    Execution reading = reading(execution, visibility);
    Variables clients = lenient(execution.settings().variables());
    Variables limited =
        selectLimit.equals(Limit.NONE)
            ? clients
            : clients.with("sql_select_limit", Long.toString(selectLimit.count()));
    Function<TempSession, Future<?>> stage =
        staging == null ? tempSession -> Future.succeededFuture() : staging;
    BiFunction<TempSession, Connections, Future<Integer>> load =
        (tempSession, connections) ->
            new GatherLoadPhase(this, tempSession, connections, execution, reading).run();
    BiFunction<TempSession, Integer, Future<Ok>> rest =
        (tempSession, warnings) ->
            finish(tempSession, warnings, staging != null, execution, sink)
                .compose(ok -> sequel.apply(tempSession, ok));
    if (readsHome && visibility == Visibility.SNAPSHOT) {
      // Home's tables must be in the snapshot that the shards' rows come from.
      Set<Server> servers = servers(execution);
      servers.add(execution.home());
      return TempSession.with(
          execution,
          limited,
          tempSession -> {
            tempSession.share(
                new SpillFile(
                    execution.context(), execution.catalog().map().limits().spillBytes()));
            return stage
                .apply(tempSession)
                .compose(ignored -> tempSession.create(tables))
                .compose(
                    ignored ->
                        execution
                            .transactions()
                            .reads()
                            .readWith(
                                tempSession.connection(),
                                servers,
                                reading.settings(),
                                connections -> load.apply(tempSession, connections)))
                .compose(warnings -> rest.apply(tempSession, warnings));
          });
    }
    Promise<Ok> outcome = Promise.promise();
    // The connection with the temporary tables is taken last and kept longest: the shards are let
    // go once it is
    // loaded.
    return execution
        .transactions()
        .reads()
        .read(
            servers(execution),
            reading.settings(),
            visibility,
            connections -> {
              Promise<Integer> loaded = Promise.promise();
              TempSession.with(
                      execution,
                      limited,
                      tempSession ->
                          stage
                              .apply(tempSession)
                              .compose(
                                  ignored ->
                                      Future.join(tempSession.create(tables), tempSession.begin()))
                              .compose(ignored -> load.apply(tempSession, connections))
                              .onComplete(loaded)
                              .compose(warnings -> rest.apply(tempSession, warnings)))
                  .onFailure(loaded::tryFail)
                  .onComplete(outcome);
              return loaded.future();
            })
        .compose(ignored -> outcome.future());
  }

  static String definition(TempTable tempTable, String numbering, Execution execution) {
    if (tempTable.copiesDefinitions() && execution.transactions().hasLockedTables()) {
      throw Errors.unsupported(
          "gathering an ENUM or SET with \"?\" or emoji among its values under LOCK TABLES");
    }
    return tempTable.createSql(numbering);
  }

  /** For the reads of sources. A group's other columns are meant to come from any of its rows. */
  private static Execution reading(Execution execution, Visibility visibility) {
    Settings settings = execution.settings();
    return execution
        .with(settings.with(lenient(settings.variables()).withExactFloats(false)))
        .seeing(visibility);
  }

  /**
   * MySQL has checked the client's statement against the real keys, which no temporary table has.
   */
  private static Variables lenient(Variables variables) {
    String mode =
        Stream.of(requireNonNull(variables.get("sql_mode")).split(","))
            .filter(each -> !each.equals("ONLY_FULL_GROUP_BY") && !each.equals("ANSI"))
            .collect(joining(","));
    return variables.with("sql_mode", mode);
  }

  private Set<Server> servers(Execution execution) {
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

  private Future<Ok> finish(
      TempSession tempSession,
      int earlierWarnings,
      boolean stages,
      Execution execution,
      RowSink sink) {
    // The numbers of staged rows are no ids of the client's.
    Execution last = stages ? execution.with(execution.settings()) : execution;
    return execution
        .watching(
            List.of(tempSession.connection()),
            () ->
                tempSession.asClient(
                    home -> last.resources().send(tokens, home, last, new Described(sink))))
        .onSuccess(
            ignored -> {
              if (stages) {
                execution.diagnostics().absorbWarnings(last.diagnostics());
              }
            })
        .map(
            ok ->
                new Ok(
                    ok.affectedRows(), 0, ok.status(), ok.warnings() + earlierWarnings, ok.info()));
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    List<ExplainNode> children = new ArrayList<>();
    Execution reading = reading(execution, visibility);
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
                ExplainNode.sql(
                    "home: ", source.query(tokens, List.of()).sql(), tokens.dialect().charset()))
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

  /** Gives the result's columns the tables, keys and widths that the client's statement has. */
  private final class Described implements RowSink {
    private final RowSink sink;

    Described(RowSink sink) {
      this.sink = sink;
    }

    @Override
    public void columns(List<byte[]> definitions) {
      sink.columns(
          definitions.size() != columns.size()
              ? definitions
              : IntStream.range(0, columns.size())
                  .mapToObj(i -> truer(columns.get(i), definitions.get(i)))
                  .toList());
    }

    /** A run may change a type, as when it sorts in a table of its own. */
    private byte[] truer(byte[] prepared, byte[] run) {
      ColumnType expected = ColumnType.of(prepared);
      ColumnType actual = ColumnType.of(run);
      // A sum of sums has more digits, so that FLOOR or ROUND of it would not be an integer.
      boolean widened =
          expected.code() == ColumnType.LONGLONG && actual.code() == ColumnType.NEW_DECIMAL;
      boolean same =
          (expected.code() == actual.code() && expected.unsigned() == actual.unsigned()) || widened;
      return same && expected.decimals() == actual.decimals()
          ? prepared
          : ColumnDefinition.withTable(run, ColumnDefinition.table(prepared));
    }

    @Override
    public void row(byte[] row) {
      sink.row(row);
    }

    @Override
    public @Nullable Future<Void> congestion() {
      return sink.congestion();
    }
  }
}
