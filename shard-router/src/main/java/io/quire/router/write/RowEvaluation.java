package io.quire.router.write;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.TableShard;
import io.quire.router.copy.RowCopier;
import io.quire.router.engine.Diagnostics;
import io.quire.router.engine.Execution;
import io.quire.router.engine.StrictMode;
import io.quire.router.schema.Column;
import io.quire.router.txn.Settings;
import io.vertx.core.Future;
import java.nio.charset.Charset;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Has MySQL work out a write's old and new rows before it is made, for the steps that need them.
 * The old rows are locked and read. The client's own statement then runs on a {@link TableCopy},
 * which gives the new rows, the warnings and the errors. Those rows are what is written.
 */
record RowEvaluation() implements WriteStep {
  /** How a refusal names it. */
  static final String CAUSE = "a constraint that the gateway keeps";

  @Override
  public Future<Ok> run(WriteBatch batch, Next next) {
    Execution execution = batch.execution();
    return batch.replacedBy(
        bare ->
            execution
                .transactions()
                .aside(
                    batch.table().parts().get(0).server(),
                    execution.settings(),
                    connection -> {
                      TableCopy copy = new TableCopy(batch.table(), connection, execution);
                      return copy.generatedDefinitions()
                          .compose(copy::create)
                          .compose(
                              ignored ->
                                  bare.statement() instanceof Dml dml
                                      ? new EvaluatedDml(dml, bare, copy, next).run()
                                      : new EvaluatedInsert(
                                              (Insert) bare.statement(), bare, copy, next)
                                          .run())
                          .eventually(copy::drop);
                    }));
  }

  /**
   * Locks the rows of a query on one physical table, and gives the number of its warnings. It reads
   * in the client's session, and raises what the write's own search would.
   */
  static Future<Integer> lock(
      WriteBatch batch, TableShard part, SqlBuilder query, RowCopier.Destination destination) {
    Execution execution = batch.execution();
    Settings settings = execution.settings();
    RowCopier copier =
        RowCopier.inAnyZone(
            batch.table().schema().columns(), execution.catalog().facts(), destination);
    Diagnostics left = new Diagnostics();
    return execution
        .transactions()
        .readOne(
            part.server(),
            settings.with(settings.variables().withExactFloats(false)),
            execution.visibility(List.of(part.table()), RowAccess.LOCKING),
            connection ->
                connection
                    .query(query.add(" FOR UPDATE").build(), copier)
                    .compose(ok -> left.noteWarnings(connection, ok, text -> text)))
        .compose(
            ok -> {
              if (!batch.statement().ignore() && StrictMode.isOn(settings)) {
                StrictMode.check(ok, left);
              }
              execution.diagnostics().absorbWarnings(left);
              return copier.finish().map(ok.warnings());
            });
  }

  /** Runs SQL that holds the client's expressions on the copy. */
  static Future<Ok> evaluate(
      TableCopy copy, Charset charset, byte[] sql, List<Integer> rows, ShardWrite.LastId lastId) {
    ShardWrite statement =
        new ShardWrite(copy.table().parts().get(0), () -> sql, charset, rows, lastId);
    return copy.asClient()
        .compose(connection -> statement.send(copy.table(), connection, copy.execution()));
  }

  /** Stores rows of all columns in the copy, under numbers that are the first constant of each. */
  static Future<?> store(TableCopy copy, List<List<String>> numbered) {
    List<Column> columns = copy.table().schema().columns();
    StringJoiner values = new StringJoiner("),(", " VALUES (", ")");
    for (List<String> row : numbered) {
      values.add(
          IntStream.rangeClosed(0, columns.size())
              .mapToObj(i -> i > 0 && columns.get(i - 1).isGenerated() ? "DEFAULT" : row.get(i))
              .collect(joining(",")));
    }
    String sql =
        "REPLACE %s (%s, %s)".formatted(copy.sql(), TableCopy.ROW, RowCopier.names(columns))
            + values;
    return copy.own(sql, RowSink.DISCARD);
  }

  static List<String> numbered(long number, List<String> row) {
    return Stream.concat(Stream.of(Long.toString(number)), row.stream()).toList();
  }

  /** Splits rows into the batches in which steps get them. */
  static List<List<RowChange>> batches(List<RowChange> rows, boolean oneAtATime) {
    return oneAtATime || rows.isEmpty() ? rows.stream().map(List::of).toList() : List.of(rows);
  }
}
