package io.quire.it.rig;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** One Connector/J connection that reports raw values, so that the driver hides no difference. */
public final class Client implements AutoCloseable {
  private static final String OPTIONS =
      "allowPublicKeyRetrieval=true&useAffectedRows=true&jdbcCompliantTruncation=false"
          + "&tinyInt1isBit=false&socketTimeout=120000";

  /** The option with which every statement is prepared on the server, and rows come in binary. */
  public static final String BINARY = "useServerPrepStmts=true";

  private static final int ROWS_PER_INSERT = 4000;

  private final Connection connection;
  private final boolean binary;

  Client(MySql server, String database, String... options) {
    String url =
        "jdbc:mysql://127.0.0.1:%d/%s?%s&sslMode=%s&%s"
            .formatted(
                server.port(),
                database,
                OPTIONS,
                server.needsTls() ? "REQUIRED" : "DISABLED",
                String.join("&", options));
    binary = List.of(options).contains(BINARY);
    try {
      connection = DriverManager.getConnection(url, server.user(), server.password());
    } catch (SQLException e) {
      throw new IllegalStateException("Cannot connect to " + url, e);
    }
  }

  public Connection jdbc() {
    return connection;
  }

  /** Sends a statement that may fail. */
  public Answer answer(String sql) {
    try (Statement statement =
        binary ? connection.prepareStatement(sql) : connection.createStatement()) {
      statement.setEscapeProcessing(false);
      return (statement instanceof PreparedStatement prepared
              ? prepared.execute()
              : statement.execute(sql))
          ? read(statement.getResultSet())
          : new Answer.Affected(statement.getLargeUpdateCount());
    } catch (SQLException e) {
      return failureOf(e);
    }
  }

  /** Sends a query that may fail, with text for its one parameter. */
  public Answer answerWith(String query, String parameter) {
    try (PreparedStatement statement = connection.prepareStatement(query)) {
      statement.setString(1, parameter);
      return read(statement.executeQuery());
    } catch (SQLException e) {
      return failureOf(e);
    }
  }

  private static Answer failureOf(SQLException e) {
    String message = e.getMessage().replaceFirst("^Data truncation: ", "");
    return new Answer.Failure(e.getErrorCode(), e.getSQLState(), message);
  }

  /** Sends statements that must succeed. */
  public void run(String... statements) {
    for (String sql : statements) {
      if (answer(sql) instanceof Answer.Failure failure) {
        throw unexpected(sql, failure);
      }
    }
  }

  /** Sends a statement that must fail. */
  public Answer.Failure failure(String sql) {
    Answer answer = answer(sql);
    if (answer instanceof Answer.Failure failure) {
      return failure;
    }
    throw unexpected(sql, answer);
  }

  public List<List<String>> rows(String query) {
    Answer answer = answer(query);
    if (answer instanceof Answer.Rows result) {
      return result.rows();
    }
    throw unexpected(query, answer);
  }

  /** The first value of each row. */
  public List<String> column(String query) {
    return rows(query).stream().map(row -> row.get(0)).toList();
  }

  /** The last value of the first row. */
  public long number(String query) {
    List<String> row = rows(query).get(0);
    return Long.parseLong(row.get(row.size() - 1));
  }

  /** The gateway's plan for a statement, as lines of text. */
  public String plan(String sql) {
    return String.join("\n", column("EXPLAIN " + sql));
  }

  /** Inserts rows 0 to {@code count - 1}, each given as its values without the parentheses. */
  public void fill(String table, int count, IntFunction<String> row) {
    for (int first = 0; first < count; first += ROWS_PER_INSERT) {
      run(
          IntStream.range(first, Math.min(count, first + ROWS_PER_INSERT))
              .mapToObj(row)
              .collect(joining("),(", "INSERT INTO " + table + " VALUES (", ")")));
    }
  }

  @Override
  public void close() {
    try {
      connection.close();
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  static String shorten(Object text) {
    String whole = text.toString();
    return whole.length() <= 500 ? whole : whole.substring(0, 500) + "...";
  }

  private static AssertionError unexpected(String sql, Answer answer) {
    return new AssertionError(shorten(sql) + "\n  gave " + shorten(answer));
  }

  private Answer.Rows read(ResultSet result) throws SQLException {
    ResultSetMetaData metadata = result.getMetaData();
    List<String> columns = new ArrayList<>();
    for (int i = 1; i <= metadata.getColumnCount(); i++) {
      columns.add(metadata.getColumnLabel(i) + " " + metadata.getColumnTypeName(i));
    }
    List<List<String>> rows = new ArrayList<>();
    while (result.next()) {
      List<String> row = new ArrayList<>(columns.size());
      for (int i = 1; i <= columns.size(); i++) {
        row.add(text(binary ? binaryValue(result, i) : result.getBytes(i)));
      }
      rows.add(row);
    }
    return new Answer.Rows(columns, rows);
  }

  /** An integer as its digits, so that only its type tells how many bytes it came in. */
  private static byte[] binaryValue(ResultSet result, int column) throws SQLException {
    byte[] raw = result.getBytes(column);
    String type = result.getMetaData().getColumnTypeName(column);
    if (raw == null || !type.matches("(TINY|SMALL|MEDIUM|BIG)?INT( UNSIGNED)?|YEAR")) {
      return raw;
    }
    return (type.equals("YEAR")
            ? Long.toString(result.getLong(column))
            : result.getBigDecimal(column).toString())
        .getBytes(UTF_8);
  }

  private static String text(byte[] value) {
    if (value == null) {
      return Answer.NULL;
    }
    String text = new String(value, UTF_8);
    return Arrays.equals(text.getBytes(UTF_8), value)
        ? text
        : "\\x" + HexFormat.of().formatHex(value);
  }
}
