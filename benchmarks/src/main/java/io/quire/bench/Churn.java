package io.quire.bench;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;

/**
 * Writers that add, change and remove new orders two at a time, mostly on two servers, and the
 * check that a snapshot's count and last page agree with the orders that it holds.
 */
final class Churn {
  private static final int WRITERS = 8;
  private static final int MOST_PAIRS = 4;

  private final Stage stage;
  private final NewOrders orders;

  /** For each writer, the first id of each pair that it has not yet removed. */
  private final List<Deque<Long>> held =
      Stream.<Deque<Long>>generate(ArrayDeque::new).limit(WRITERS).toList();

  Churn(Stage stage, NewOrders orders) {
    this.stage = stage;
    this.orders = orders;
  }

  Throughput.Load writers() {
    return new Throughput.Load(stage.quire(), WRITERS, this::write);
  }

  /** Checks the snapshot of the transaction that is open on this connection. */
  void check(Connection connection) throws SQLException {
    List<String> added =
        Jdbc.query(connection, "SELECT * FROM orders WHERE id > " + stage.rows() + Pages.ORDER);
    Answers.requireEqual("The number of new orders without their partner", added.size() % 2, 0);
    Answers.requireEqual(
        PagesAndCounts.COUNT,
        Jdbc.number(connection, PagesAndCounts.COUNT),
        stage.rows() + added.size());
    new Answers(stage.rows(), 1, Pages.ROWS, added)
        .check("Quire", stage.rows(), Jdbc.query(connection, PagesAndCounts.page(stage.rows())));
  }

  void checkNewSnapshot(Statement statement) throws SQLException {
    statement.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT");
    check(statement.getConnection());
    statement.execute("COMMIT");
  }

  private void write(Statement statement, int writer) throws SQLException {
    Deque<Long> pairs = held.get(writer);
    if (pairs.size() <= ThreadLocalRandom.current().nextInt(MOST_PAIRS)) {
      long id = orders.take(2);
      statement.execute(orders.insert(id, id + 1));
      pairs.add(id);
      statement.execute("UPDATE orders SET status = 'shipped' WHERE id = " + id);
    } else {
      long id = pairs.remove();
      statement.execute("BEGIN");
      statement.execute("DELETE FROM orders WHERE id = " + id);
      statement.execute("DELETE FROM orders WHERE id = " + (id + 1));
      statement.execute("COMMIT");
    }
  }
}
