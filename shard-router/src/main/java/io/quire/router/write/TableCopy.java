package io.quire.router.write;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.Dml;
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
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * An empty temporary table with a table's columns and none of its keys, in which MySQL computes and
 * converts values as it would for the table itself. It lies beside the first physical table, on a
 * connection apart from the client's transaction.
 */
public record TableCopy(ShardedTable table, Connection connection, Execution execution) {
  /** Its primary key, which keeps its rows in order. */
  public static final String ROW = OwnNames.PREFIX + "_row";

  /** The same as a column that can be read with the others. */
  public static final Column ROW_COLUMN =
      new Column(ROW, "bigint", "bigint", 19, 0, null, false, "");

  private static final String PLACE = OwnNames.PREFIX + "_place";
  private static final String SOURCE = OwnNames.PREFIX + "_source";

  /** SHOW CREATE TABLE leaves these out of a column that has the table's. */
  private static final Pattern CHARSET =
      Pattern.compile("\\n\\) .*?(DEFAULT CHARSET=\\w+( COLLATE=\\w+)?)");

  /** The columns that a statement can give values. */
  public static List<Column> storedColumns(ShardedTable table) {
    return table.schema().columns().stream().filter(column -> !column.isGenerated()).toList();
  }

  /** It has the logical name, which messages show and expressions may use. */
  public String sql() {
    return SqlBuilder.quoted(table.parts().get(0).table().database().name())
        + "."
        + SqlBuilder.quoted(table.name());
  }

  /** For LOAD DATA, which computes no generated columns here. */
  Future<?> createForLoad() {
    return create(List.of(), "", true);
  }

  /**
   * Defines anew the generated columns, which CREATE TABLE ... SELECT leaves out, and those that
   * may be NULL until a trigger sets them. LIKE cannot copy every table to a temporary one.
   *
   * @param inserts whether it is for new rows, which may lack their ids
   */
  public Future<?> create(boolean inserts) {
    List<Column> special =
        table.schema().columns().stream()
            .filter(column -> column.isGenerated() || awaitsTrigger(column))
            .toList();
    if (special.isEmpty()) {
      return create(List.of(), "", inserts);
    }
    return DictionaryQueries.definition(exact(), table.parts().get(0).sql())
        .compose(
            definition ->
                create(
                    special.stream().flatMap(column -> lineOf(column, definition)).toList(),
                    CHARSET
                        .matcher(definition)
                        .results()
                        .map(found -> found.group(1))
                        .findFirst()
                        .orElse(""),
                    inserts));
  }

  private Future<?> create(List<String> generated, String options, boolean inserts) {
    StringJoiner own =
        new StringJoiner(", ").add(ROW + " BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY");
    Column id = table.autoIncrement();
    if (id != null) {
      // An id that is left out stays NULL here, to be generated when the row is inserted.
      own.add(
          SqlBuilder.quoted(id.name())
              + " "
              + id.columnType()
              + (inserts ? " NULL" : " NOT NULL DEFAULT 0"));
    }
    generated.forEach(own::add);
    return own(
        "CREATE TEMPORARY TABLE %s (%s) %s SELECT %s FROM %s LIMIT 0"
            .formatted(
                sql(),
                own,
                options,
                RowCopier.names(
                    generated.isEmpty() ? table.schema().columns() : storedColumns(table)),
                table.parts().get(0).sql()),
        RowSink.DISCARD);
  }

  private boolean awaitsTrigger(Column column) {
    return !column.nullable()
        && !column.isAutoIncrement()
        && table.triggers().all().stream().anyMatch(each -> each.sets(column.name()));
  }

  private static Stream<String> lineOf(Column column, String definition) {
    String start = "  " + SqlBuilder.quoted(column.name()) + " ";
    return definition
        .lines()
        .filter(line -> line.startsWith(start))
        .map(line -> line.replaceFirst(",$", ""))
        .map(
            line ->
                column.isGenerated()
                    ? line
                    : start + line.substring(start.length()).replaceFirst(" NOT NULL", " NULL"));
  }

  /** Readies the connection for a statement that holds the client's text. */
  public Future<Connection> asClient() {
    return connection.assume(execution.settings().variables().with("autocommit", "1"));
  }

  /** Runs SQL that the gateway wrote. */
  public Future<Ok> own(String sql, RowSink sink) {
    return exact().query(sql.getBytes(UTF_8), sink);
  }

  private Connection exact() {
    Variables exact = RowCopier.exact(execution.settings().variables()).with("autocommit", "1");
    // It is sent at once, so that statements keep their order. A failed SET closes the connection.
    connection.assume(exact.with("sql_quote_show_create", "1"));
    return connection;
  }

  /** Runs a write of it that holds the client's expressions, and keeps its warnings. */
  public Future<Ok> evaluate(
      byte[] sql, Charset charset, List<Integer> rows, ShardWrite.LastId lastId) {
    ShardWrite statement = new ShardWrite(table.parts().get(0), () -> sql, charset, rows, lastId);
    return asClient().compose(same -> statement.send(table, same, execution));
  }

  /** Stores rows of all columns under consecutive numbers, in the place of any that have those. */
  public Future<?> store(long firstNumber, List<List<String>> rows) {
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
  public Future<Void> read(List<Column> columns, RowCopier.Destination destination) {
    return RowCopier.inAnyZone(columns, execution.catalog().facts(), destination)
        .copyTable(this::own, sql(), ROW);
  }

  /**
   * Notes the order that its rows have now, for {@link #readSorted}.
   *
   * @param orderBy the start of an ORDER BY clause, which the row's number completes
   */
  public Future<?> sort(Dml dml, byte[] orderBy) {
    byte[] sql =
        new SqlBuilder(dml.tokens())
            .add(
                "CREATE TEMPORARY TABLE %s (%s BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY) SELECT %s AS %s FROM %s AS %s "
                    .formatted(
                        orderSql(), PLACE, ROW, SOURCE, sql(), SqlBuilder.quoted(dml.alias())))
            .add(orderBy)
            .add(ROW)
            .build();
    return asClient().compose(same -> same.query(sql, RowSink.DISCARD));
  }

  /** As {@link #read}, in the order of {@link #sort}. */
  public Future<Void> readSorted(List<Column> columns, RowCopier.Destination destination) {
    return RowCopier.inAnyZone(columns, execution.catalog().facts(), destination)
        .copyTable(
            this::own,
            "%s STRAIGHT_JOIN %s ON %s = %s".formatted(orderSql(), sql(), ROW, SOURCE),
            PLACE);
  }

  private String orderSql() {
    return SqlBuilder.quoted(table.parts().get(0).table().database().name())
        + "."
        + OwnNames.PREFIX
        + "_order";
  }

  public Future<?> drop() {
    return connection.require("DROP TEMPORARY TABLE IF EXISTS " + sql() + ", " + orderSql());
  }
}
