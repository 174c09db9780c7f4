package io.quire.bench;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** One connection that keeps its prepared statements, as an application's pool would. */
final class Client {
  private static final int ATTEMPTS = 50;

  /** A deadlock, a lock wait that timed out, and the same two from an XA transaction. */
  private static final Set<Integer> CONFLICTS = Set.of(1213, 1205, 1613, 1614);

  /** One unit of a load. Clients are numbered from 0. */
  interface Work {
    void run(Client client, int number) throws SQLException;
  }

  /** The statements of a transaction. */
  interface Transaction {
    /** Gives false to roll back. */
    boolean run() throws SQLException;
  }

  private final Connection connection;
  private final Map<String, PreparedStatement> prepared = new HashMap<>();

  Client(Connection connection) {
    this.connection = connection;
  }

  static Throughput.Load load(Jdbc.Connector connector, Work work) {
    Map<Integer, Client> clients = new ConcurrentHashMap<>();
    return new Throughput.Load(
        connector,
        Sysbench.CLIENTS,
        (statement, number) -> {
          Client client = clients.get(number);
          // Each turn of a load has new connections.
          if (client == null || !client.connection.equals(statement.getConnection())) {
            client = new Client(statement.getConnection());
            clients.put(number, client);
          }
          work.run(client, number);
        });
  }

  /** The rows of a prepared statement, or the number of those that it changed. */
  List<String> run(String sql, Object... values) throws SQLException {
    PreparedStatement statement = prepared.get(sql);
    if (statement == null) {
      statement = connection.prepareStatement(sql);
      prepared.put(sql, statement);
    }
    for (int i = 0; i < values.length; i++) {
      statement.setObject(i + 1, values[i]);
    }
    return answer(statement, statement.execute());
  }

  /** As {@link #run}, through the text protocol. */
  List<String> runText(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      return answer(statement, statement.execute(sql));
    }
  }

  /** Fails unless the query finds so many rows. */
  List<String> read(int rows, String sql, Object... values) throws SQLException {
    List<String> found = run(sql, values);
    Answers.requireEqual(sql, found.size(), rows);
    return found;
  }

  /** The first column of the only row. */
  String value(String sql, Object... values) throws SQLException {
    return read(1, sql, values).get(0).split("\t", -1)[0];
  }

  /** Runs it again after a conflict. Gives whether it committed, and leaves autocommit off. */
  boolean inTransaction(Transaction transaction) throws SQLException {
    for (int attempt = 1; ; attempt++) {
      // ShardingSphere begins each XA transaction here. Connector/J sends only a change.
      connection.setAutoCommit(false);
      try {
        if (transaction.run()) {
          connection.commit();
          return true;
        }
        connection.rollback();
        return false;
      } catch (SQLException e) {
        if (!CONFLICTS.contains(e.getErrorCode()) || attempt == ATTEMPTS) {
          throw e;
        }
        connection.rollback();
      }
    }
  }

  private static List<String> answer(Statement statement, boolean hasRows) throws SQLException {
    if (!hasRows) {
      return List.of(Integer.toString(statement.getUpdateCount()));
    }
    try (ResultSet result = statement.getResultSet()) {
      return Jdbc.rows(result);
    }
  }
}
