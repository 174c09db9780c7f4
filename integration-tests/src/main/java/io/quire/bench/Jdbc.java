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
  private Jdbc() {}

  /** Without TLS, which a server would otherwise pay for and the gateway would not. */
  static Connection connect(Account account) throws SQLException {
    return DriverManager.getConnection(
        "jdbc:mysql://" + account + "?sslMode=DISABLED&allowPublicKeyRetrieval=true",
        account.user(),
        account.password());
  }

  /** The whole result, one line of text for each row. */
  static List<String> query(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet result = statement.executeQuery(sql)) {
      List<String> rows = new ArrayList<>();
      while (result.next()) {
        rows.add(row(result));
      }
      return rows;
    }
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
