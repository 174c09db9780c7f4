package io.quire.bench;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** An order-entry load in the manner of TPC-C: its tables, its run and its consistency checks. */
final class OrderEntry {
  static final int WAREHOUSES = Sysbench.CLIENTS;
  static final int DISTRICTS = 10;
  static final int LOADED_ORDERS = 30;
  static final int CUSTOMERS_OF_A_NAME = 3;

  private static final int DELIVERED_ORDERS = 20;
  private static final int LOADED_LINES = 10;

  /** On two cores that this load fills, a JVM is still compiling after a minute. */
  private static final Duration WARM_UP = Duration.ofSeconds(100);

  private static final Duration TURN = Duration.ofSeconds(2);
  private static final String BY_DISTRICT = " GROUP BY w_id, d_id";

  /** Two queries that must give the same rows, in any order. */
  private record Check(String one, String other) {}

  private static final List<Check> CHECKS =
      List.of(
          new Check(
              "SELECT w_id, ytd FROM warehouse",
              "SELECT w_id, SUM(ytd) FROM district GROUP BY w_id"),
          new Check(
              "SELECT w_id, d_id, ytd FROM district",
              "SELECT w_id, d_id, SUM(amount) FROM history" + BY_DISTRICT),
          new Check(
              "SELECT w_id, d_id, next_o_id - 1 FROM district",
              // For the bare column, Spider gives the groups of one warehouse only.
              "SELECT w_id, d_id, MAX(o_id + 0) FROM orders" + BY_DISTRICT),
          new Check(
              "SELECT w_id, d_id, next_o_id - 1 FROM district",
              "SELECT w_id, d_id, COUNT(*) FROM orders" + BY_DISTRICT),
          new Check(
              "SELECT w_id, d_id, o_id FROM new_order",
              "SELECT w_id, d_id, o_id FROM orders WHERE carrier IS NULL"),
          new Check(
              "SELECT w_id, d_id, SUM(line_count) FROM orders" + BY_DISTRICT,
              "SELECT w_id, d_id, COUNT(*) FROM order_line" + BY_DISTRICT),
          new Check(
              "SELECT w_id, SUM(balance + paid) FROM customer GROUP BY w_id",
              "SELECT w_id, SUM(amount) FROM order_line WHERE delivered IS NOT NULL GROUP BY w_id"),
          // The last two hold only if commits across servers are atomic.
          new Check(
              "SELECT w_id, SUM(paid) FROM customer GROUP BY w_id",
              "SELECT c_w_id, SUM(amount) FROM history GROUP BY c_w_id"),
          new Check(
              "SELECT w_id, SUM(sold) FROM stock WHERE sold > 0 GROUP BY w_id",
              "SELECT supply_w_id, SUM(quantity) FROM order_line WHERE o_id > "
                  + LOADED_ORDERS
                  + " GROUP BY supply_w_id"));

  private OrderEntry() {}

  static List<Target> measure(Settings settings)
      throws IOException, InterruptedException, SQLException {
    int items = (int) Math.max(100, Math.min(5_000, settings.rows() / 200));
    int customers = items < 1_000 ? LOADED_ORDERS : 4 * LOADED_ORDERS;
    Schema schema = schema(items, customers);
    try (Testbed bed = Testbed.start(settings, 2);
        Network network = new Network(settings.latency());
        Contenders contenders = Contenders.start(settings, bed, schema, network)) {
      Map<Contenders.Contender, OrderEntryTransactions> work = new HashMap<>();
      for (Contenders.Contender contender : contenders.all()) {
        work.put(contender, new OrderEntryTransactions(items, customers, orders(contender)));
      }
      Function<Contenders.Contender, Throughput.Load> load =
          each -> Client.load(each.connector(), requireNonNull(work.get(each)));
      contenders.warmUp(load, WARM_UP);
      List<Rate> rates =
          Throughput.compare(
              contenders.all().stream().map(load).toList(), settings.longRounds(), TURN);
      List<Target> targets = new ArrayList<>(contenders.missing());
      targets.addAll(Contenders.judge("order entry", contenders.all(), rates, 0.5));
      try {
        for (Contenders.Contender contender : contenders.all()) {
          check(contender, requireNonNull(work.get(contender)).orders());
        }
      } catch (IllegalStateException inconsistent) {
        bed.forget(schema);
        throw inconsistent;
      }
      return targets;
    }
  }

  private static long orders(Contenders.Contender contender) throws SQLException {
    try (Connection connection = contender.connector().connect()) {
      return Jdbc.number(connection, "SELECT COUNT(*) FROM orders");
    }
  }

  private static void check(Contenders.Contender contender, long committed) throws SQLException {
    Answers.requireEqual(contender.name() + "'s count of orders", orders(contender), committed);
    try (Connection connection = contender.connector().connect()) {
      for (Check check : CHECKS) {
        Answers.requireEqual(
            contender.name() + "'s " + check.one,
            Jdbc.query(connection, check.one).stream().sorted().toList(),
            Jdbc.query(connection, check.other).stream().sorted().toList());
      }
    }
    System.out.println("  " + contender.name() + " passed the consistency checks");
  }

  private static Schema schema(int items, int customers) {
    int districts = WAREHOUSES * DISTRICTS;
    int waiting = LOADED_ORDERS - DELIVERED_ORDERS;
    int lines = LOADED_ORDERS * LOADED_LINES;
    String toCustomer = " REFERENCES customer (w_id, d_id, c_id)";
    String toDistrict = "(w_id, d_id) REFERENCES district (w_id, d_id)";
    String toOrder = "(w_id, d_id, o_id) REFERENCES orders (w_id, d_id, o_id)";
    String toWarehouse = "(w_id) REFERENCES warehouse (w_id)";
    String time = "TIMESTAMP '2024-01-01 00:00:00'";
    return new Schema(
        "entry",
        List.of(
            new Schema.Table(
                "item",
                Schema.BROADCAST,
                "",
                "i_id INT PRIMARY KEY, name VARCHAR(24) NOT NULL, price DECIMAL(5, 2) NOT NULL, info VARCHAR(50) NOT NULL",
                List.of(),
                items,
                "n, CONCAT('item ', n), 1 + CRC32(n) MOD 9900 / 100, SHA1(n)"),
            table(
                "warehouse",
                "name VARCHAR(20) NOT NULL, tax DECIMAL(4, 4) NOT NULL, ytd DECIMAL(14, 2) NOT NULL, PRIMARY KEY (w_id)",
                WAREHOUSES,
                "n, CONCAT('warehouse ', n), 0.1, " + 10 * customers * DISTRICTS),
            table(
                "district",
                "d_id INT NOT NULL, name VARCHAR(20) NOT NULL, tax DECIMAL(4, 4) NOT NULL, ytd DECIMAL(14, 2) NOT NULL, next_o_id INT NOT NULL, PRIMARY KEY (w_id, d_id)",
                districts,
                district(1)
                    + "CONCAT('district ', n), 0.05, %s, %s"
                        .formatted(10 * customers, LOADED_ORDERS + 1),
                toWarehouse),
            table(
                "customer",
                "d_id INT NOT NULL, c_id INT NOT NULL, first_name VARCHAR(16) NOT NULL, last_name VARCHAR(16) NOT NULL, discount DECIMAL(4, 4) NOT NULL, balance DECIMAL(14, 2) NOT NULL, paid DECIMAL(14, 2) NOT NULL, payments INT NOT NULL, deliveries INT NOT NULL, info VARCHAR(500) NOT NULL, PRIMARY KEY (w_id, d_id, c_id), KEY by_name (w_id, d_id, last_name, first_name)",
                districts * customers,
                district(customers)
                    + "n MOD %1$s, LEFT(SHA1(n), 12), CONCAT('name ', n MOD %1$s DIV %2$s), 0.02, -10, 10, 1, 0, REPEAT(SHA1(n), 8)"
                        .formatted(customers, CUSTOMERS_OF_A_NAME),
                toDistrict),
            table(
                "history",
                "d_id INT NOT NULL, h_id BIGINT NOT NULL, c_w_id INT NOT NULL, c_d_id INT NOT NULL, c_id INT NOT NULL, paid_at DATETIME NOT NULL, amount DECIMAL(6, 2) NOT NULL, PRIMARY KEY (w_id, d_id, h_id)",
                districts * customers,
                district(customers)
                    + "n, "
                    + district(customers)
                    + "n MOD %s, %s, 10".formatted(customers, time),
                toDistrict,
                "(c_w_id, c_d_id, c_id)" + toCustomer),
            table(
                "stock",
                "i_id INT NOT NULL, quantity INT NOT NULL, sold INT NOT NULL, order_count INT NOT NULL, remote_count INT NOT NULL, info VARCHAR(50) NOT NULL, PRIMARY KEY (w_id, i_id)",
                WAREHOUSES * items,
                "n DIV %1$s, n MOD %1$s, 10 + CRC32(n) MOD 91, 0, 0, 0, SHA1(n)".formatted(items),
                toWarehouse,
                "(i_id) REFERENCES item (i_id)"),
            table(
                "orders",
                "d_id INT NOT NULL, o_id INT NOT NULL, c_id INT NOT NULL, entered DATETIME NOT NULL, carrier INT, line_count INT NOT NULL, PRIMARY KEY (w_id, d_id, o_id), KEY by_customer (w_id, d_id, c_id, o_id)",
                districts * LOADED_ORDERS,
                district(LOADED_ORDERS)
                    + "1 + n MOD %1$s, n MOD %1$s, %2$s, IF(n MOD %1$s < %3$s, 1, NULL), %4$s"
                        .formatted(LOADED_ORDERS, time, DELIVERED_ORDERS, LOADED_LINES),
                "(w_id, d_id, c_id)" + toCustomer),
            table(
                "new_order",
                "d_id INT NOT NULL, o_id INT NOT NULL, PRIMARY KEY (w_id, d_id, o_id)",
                districts * waiting,
                district(waiting) + "%s + n MOD %s".formatted(DELIVERED_ORDERS + 1, waiting),
                toOrder),
            table(
                "order_line",
                "d_id INT NOT NULL, o_id INT NOT NULL, line_no INT NOT NULL, i_id INT NOT NULL, supply_w_id INT NOT NULL, delivered DATETIME, quantity INT NOT NULL, amount DECIMAL(8, 2) NOT NULL, PRIMARY KEY (w_id, d_id, o_id, line_no)",
                districts * lines,
                district(lines)
                    + "1 + n MOD %1$s DIV %2$s, n MOD %2$s, CRC32(n) MOD %3$s, n DIV %4$s, IF(n MOD %1$s DIV %2$s < %5$s, %6$s, NULL), 5, IF(n MOD %1$s DIV %2$s < %5$s, 0, 25)"
                        .formatted(
                            lines, LOADED_LINES, items, lines * DISTRICTS, DELIVERED_ORDERS, time),
                toOrder,
                "(supply_w_id, i_id) REFERENCES stock (w_id, i_id)")));
  }

  /** The warehouse and the district of a row, where each district has so many. */
  private static String district(int rows) {
    return "n DIV %s, n DIV %s MOD %s, ".formatted(rows * DISTRICTS, rows, DISTRICTS);
  }

  private static Schema.Table table(
      String name, String columns, int rows, String values, String... foreignKeys) {
    return new Schema.Table(
        name, "mod", "w_id", "w_id INT NOT NULL, " + columns, List.of(foreignKeys), rows, values);
  }
}
