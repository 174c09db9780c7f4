package io.quire.router.write;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Variables;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.copy.RowCopier;
import io.quire.router.engine.Execution;
import io.quire.router.metadata.DictionaryQueries;
import io.quire.router.metadata.OwnNames;
import io.quire.router.schema.Column;
import io.vertx.core.Future;
import java.nio.charset.Charset;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.IntStream;

/**
 * An empty temporary table with a table's columns and none of its keys, in which MySQL computes and
 * converts values as it would for the table itself. It lies beside the first physical table, on a
 * connection apart from the client's transaction.
 */
record TableCopy(ShardedTable table, Connection connection, Execution execution) {
  /** Its primary key, which keeps its rows in order. */
  static final String ROW = OwnNames.PREFIX + "_row";

  /** The columns that a statement can give values. */
  static List<Column> storedColumns(ShardedTable table) {
    return table.schema().columns().stream().filter(column -> !column.isGenerated()).toList();
  }

  /** It has the logical name, which messages show and expressions may use. */
  String sql() {
    return SqlBuilder.quoted(table.parts().get(0).table().database().name())
        + "."
        + SqlBuilder.quoted(table.name());
  }

  /** Takes the definitions of the generated columns, if it is to compute them. */
  Future<?> create(List<String> generated) {
    StringJoiner own =
        new StringJoiner(", ").add(ROW + " BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY");
    Column id = table.autoIncrement();
    if (id != null) {
      // An id that is left out stays NULL here, to be generated when the row is inserted.
      own.add(SqlBuilder.quoted(id.name()) + " " + id.columnType() + " NULL");
    }
    generated.forEach(own::add);
    return own(
        "CREATE TEMPORARY TABLE %s (%s) SELECT %s FROM %s LIMIT 0"
            .formatted(
                sql(),
                own,
                RowCopier.names(
                    generated.isEmpty() ? table.schema().columns() : storedColumns(table)),
                table.parts().get(0).sql()),
        RowSink.DISCARD);
  }

  /**
   * CREATE TABLE ... SELECT leaves them out, and LIKE cannot copy every table to a temporary one.
   */
  Future<List<String>> generatedDefinitions() {
    List<String> starts =
        table.schema().columns().stream()
            .filter(Column::isGenerated)
            .map(each -> "  " + SqlBuilder.quoted(each.name()) + " ")
            .toList();
    if (starts.isEmpty()) {
      return Future.succeededFuture(List.of());
    }
    return DictionaryQueries.definition(exact(), table.parts().get(0).sql())
        .map(
            definition ->
                definition
                    .lines()
                    .filter(line -> starts.stream().anyMatch(line::startsWith))
                    .map(line -> line.replaceFirst(",$", ""))
                    .toList());
  }

  /** Readies the connection for a statement that holds the client's text. */
  Future<Connection> asClient() {
    return connection.assume(execution.settings().variables().with("autocommit", "1"));
  }

  /** Runs SQL that the gateway wrote. */
  Future<Ok> own(String sql, RowSink sink) {
    return exact().query(sql.getBytes(UTF_8), sink);
  }

  private Connection exact() {
    Variables exact = RowCopier.exact(execution.settings().variables()).with("autocommit", "1");
    // It is sent at once, so that statements keep their order. A failed SET closes the connection.
    connection.assume(exact.with("sql_quote_show_create", "1"));
    return connection;
  }

  /** Runs a write of it that holds the client's expressions, and keeps its warnings. */
  Future<Ok> evaluate(byte[] sql, Charset charset, List<Integer> rows, ShardWrite.LastId lastId) {
    ShardWrite statement = new ShardWrite(table.parts().get(0), () -> sql, charset, rows, lastId);
    return asClient().compose(same -> statement.send(table, same, execution));
  }

  /** Stores rows of all columns under consecutive numbers, in the place of any that have those. */
  Future<?> store(long firstNumber, List<List<String>> rows) {
    List<Column> columns = table.schema().columns();
    StringJoiner values = new StringJoiner("),(", " VALUES (", ")");
    long number = firstNumber;
    for (List<String> row : rows) {
      values.add(
          IntStream.range(0, columns.size())
              .mapToObj(i -> columns.get(i).isGenerated() ? "DEFAULT" : row.get(i))
              .collect(joining(",", number++ + ",", "")));
    }
    return own(
        "REPLACE %s (%s, %s)".formatted(sql(), ROW, RowCopier.names(columns)) + values,
        RowSink.DISCARD);
  }

  /** Hands on all its rows, in their order. */
  Future<Void> read(List<Column> columns, RowCopier.Destination destination) {
    return RowCopier.inAnyZone(columns, execution.catalog().facts(), destination)
        .copyTable(this::own, sql(), ROW);
  }

  Future<?> drop() {
    return connection.require("DROP TEMPORARY TABLE IF EXISTS " + sql());
  }
}
