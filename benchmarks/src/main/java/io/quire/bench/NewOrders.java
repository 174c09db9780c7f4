package io.quire.bench;

import io.quire.gateway.demo.Account;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.StringJoiner;
import java.util.concurrent.atomic.AtomicLong;

/** Orders that come in during a run. They sort after the loaded ones, and closing removes them. */
final class NewOrders implements AutoCloseable {
  private final Account quire;
  private final OrderTable table;
  private final AtomicLong lastId;
  private final long started = System.nanoTime();

  NewOrders(Account quire, OrderTable table) {
    this.quire = quire;
    this.table = table;
    this.lastId = new AtomicLong(table.rows());
  }

  /** Gives the first of so many unused ids. */
  long take(int count) {
    return lastId.getAndAdd(count) + 1;
  }

  /** One INSERT of the orders with these ids. */
  String insert(long... ids) {
    String time = table.timeAfter(Duration.ofNanos(System.nanoTime() - started).toSeconds());
    StringJoiner sql = new StringJoiner(", ", "INSERT INTO " + table.name() + " VALUES ", "");
    for (long id : ids) {
      sql.add(
          "("
              + id
              + ", "
              + id % 100_000
              + ", 'paid', 19.90, '1 Harbour Road, Amsterdam', '"
              + time
              + "', "
              + id % 4
              + ")");
    }
    return sql.toString();
  }

  /** Clients that each insert one row at a time. */
  Throughput.Load singly(int clients) {
    return new Throughput.Load(
        quire, clients, (statement, client) -> statement.execute(insert(take(1))));
  }

  /** Fails unless the table's count has grown by one for each id that was taken. */
  void requireAllCounted() throws SQLException {
    String count = "SELECT COUNT(*) FROM " + table.name();
    try (Connection connection = Jdbc.connect(quire)) {
      Answers.requireEqual(count, Jdbc.number(connection, count), lastId.get());
    }
  }

  @Override
  public void close() throws SQLException {
    Jdbc.execute(quire, "DELETE FROM " + table.name() + " WHERE id > " + table.rows());
  }
}
