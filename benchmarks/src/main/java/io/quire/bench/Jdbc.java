package io.quire.bench;

import io.quire.gateway.demo.Account;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/** Connector/J, with the same settings for every contender. */
final class Jdbc {
  /** Opens a new connection to a contender. */
  interface Connector {
    Connection connect() throws SQLException;
  }

  private Jdbc() {}

  static Connection connect(Account account) throws SQLException {
    return DriverManager.getConnection(url(account), account.user(), account.password());
  }

  /** Its prepared statements use the binary protocol. */
  static Connection connectPreparing(Account account) throws SQLException {
    return DriverManager.getConnection(
        url(account) + "&useServerPrepStmts=true&useLocalSessionState=true",
        account.user(),
        account.password());
  }

  /** Without TLS, which a server would otherwise pay for and the gateway would not. */
  static String url(Account account) {
    return "jdbc:mysql://"
        + account
        + "?sslMode=DISABLED&allowPublicKeyRetrieval=true&openTelemetry=DISABLED";
  }

  /** The whole result, one line of text for each row. */
  static List<String> query(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet result = statement.executeQuery(sql)) {
      return rows(result);
    }
  }

  static long number(Connection connection, String sql) throws SQLException {
    return Long.parseLong(query(connection, sql).get(0));
  }

  static List<String> rows(ResultSet result) throws SQLException {
    List<String> rows = new ArrayList<>();
    while (result.next()) {
      rows.add(row(result));
    }
    return rows;
  }

  static void execute(Account account, String... statements) throws SQLException {
    try (Connection connection = connect(account);
        Statement statement = connection.createStatement()) {
      for (String sql : statements) {
        statement.execute(sql);
      }
    }
  }

  static String row(ResultSet result) throws SQLException {
    StringBuilder row = new StringBuilder();
    int columns = result.getMetaData().getColumnCount();
    for (int column = 1; column <= columns; column++) {
      row.append(column == 1 ? "" : "\t").append(result.getString(column));
    }
    return row.toString();
  }
}
