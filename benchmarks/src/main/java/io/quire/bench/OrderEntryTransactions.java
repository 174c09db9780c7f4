package io.quire.bench;

import java.math.BigDecimal;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;

/** The five transactions of {@link OrderEntry}. Each client works for a warehouse of its own. */
final class OrderEntryTransactions implements Client.Work {
  private static final String DISTRICT = " WHERE w_id = ? AND d_id = ?";
  private static final String CUSTOMER = DISTRICT + " AND c_id = ?";
  private static final String ORDER = DISTRICT + " AND o_id = ?";
  private static final String STOCK = " WHERE w_id = ? AND i_id = ?";
  private static final String NOW = "2025-01-01 12:00:00";

  private final int items;
  private final int customers;
  private final AtomicLong orders;
  private final AtomicLong historyIds = new AtomicLong(System.currentTimeMillis() * 1_000);

  OrderEntryTransactions(int items, int customers, long orders) {
    this.items = items;
    this.customers = customers;
    this.orders = new AtomicLong(orders);
  }

  /** How many there should be by now. */
  long orders() {
    return orders.get();
  }

  @Override
  public void run(Client client, int warehouse) throws SQLException {
    int district = below(OrderEntry.DISTRICTS);
    int choice = below(100);
    if (choice < 45) {
      if (client.inTransaction(() -> newOrder(client, warehouse, district))) {
        orders.incrementAndGet();
      }
    } else if (choice < 88) {
      client.inTransaction(() -> payment(client, warehouse, district));
    } else if (choice < 92) {
      client.inTransaction(() -> orderStatus(client, warehouse, district));
    } else if (choice < 96) {
      client.inTransaction(() -> delivery(client, warehouse));
    } else {
      client.inTransaction(() -> stockLevel(client, warehouse, district));
    }
  }

  /** One line in a hundred comes from another warehouse, and one order in a hundred is undone. */
  private boolean newOrder(Client client, int warehouse, int district) throws SQLException {
    int customer = below(customers);
    // Stock is locked in the order of the items, so that orders do not deadlock.
    Set<Integer> wanted = new TreeSet<>();
    for (int count = 5 + below(11); wanted.size() < count; ) {
      wanted.add(below(items));
    }
    if (below(100) == 0) {
      wanted.add(items);
    }
    client.value("SELECT tax FROM warehouse WHERE w_id = ?", warehouse);
    client.value(
        "SELECT discount, last_name FROM customer" + CUSTOMER, warehouse, district, customer);
    int order =
        Integer.parseInt(
            client.value(
                "SELECT next_o_id, tax FROM district" + DISTRICT + " FOR UPDATE",
                warehouse,
                district));
    client.run("UPDATE district SET next_o_id = next_o_id + 1" + DISTRICT, warehouse, district);
    client.run(
        "INSERT INTO orders (w_id, d_id, o_id, c_id, entered, line_count) VALUES (?, ?, ?, ?, ?, ?)",
        warehouse,
        district,
        order,
        customer,
        NOW,
        wanted.size());
    client.run(
        "INSERT INTO new_order (w_id, d_id, o_id) VALUES (?, ?, ?)", warehouse, district, order);
    int line = 0;
    for (int item : wanted) {
      List<String> price = client.run("SELECT price FROM item WHERE i_id = ?", item);
      if (price.isEmpty()) {
        return false;
      }
      int supplier = below(100) == 0 ? another(warehouse) : warehouse;
      int quantity = 1 + below(10);
      int left =
          Integer.parseInt(
                  client.value(
                      "SELECT quantity, info FROM stock" + STOCK + " FOR UPDATE", supplier, item))
              - quantity;
      client.run(
          "UPDATE stock SET quantity = ?, sold = sold + ?, order_count = order_count + 1, remote_count = remote_count + ?"
              + STOCK,
          left < 10 ? left + 91 : left,
          quantity,
          supplier == warehouse ? 0 : 1,
          supplier,
          item);
      client.run(
          "INSERT INTO order_line (w_id, d_id, o_id, line_no, i_id, supply_w_id, quantity, amount) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
          warehouse,
          district,
          order,
          line++,
          item,
          supplier,
          quantity,
          new BigDecimal(price.get(0)).multiply(BigDecimal.valueOf(quantity)));
    }
    return true;
  }

  /** Of a hundred customers, 15 belong to another warehouse. */
  private boolean payment(Client client, int warehouse, int district) throws SQLException {
    BigDecimal amount = BigDecimal.valueOf(100 + below(499_901), 2);
    boolean remote = below(100) < 15;
    int theirWarehouse = remote ? another(warehouse) : warehouse;
    int theirDistrict = remote ? below(OrderEntry.DISTRICTS) : district;
    client.run("UPDATE warehouse SET ytd = ytd + ? WHERE w_id = ?", amount, warehouse);
    client.value("SELECT name FROM warehouse WHERE w_id = ?", warehouse);
    client.run("UPDATE district SET ytd = ytd + ?" + DISTRICT, amount, warehouse, district);
    client.value("SELECT name FROM district" + DISTRICT, warehouse, district);
    int customer = findCustomer(client, theirWarehouse, theirDistrict);
    client.value(
        "SELECT balance, first_name, last_name, info FROM customer" + CUSTOMER + " FOR UPDATE",
        theirWarehouse,
        theirDistrict,
        customer);
    client.run(
        "UPDATE customer SET balance = balance - ?, paid = paid + ?, payments = payments + 1"
            + CUSTOMER,
        amount,
        amount,
        theirWarehouse,
        theirDistrict,
        customer);
    client.run(
        "INSERT INTO history (w_id, d_id, h_id, c_w_id, c_d_id, c_id, paid_at, amount) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        warehouse,
        district,
        historyIds.incrementAndGet(),
        theirWarehouse,
        theirDistrict,
        customer,
        NOW,
        amount);
    return true;
  }

  private boolean orderStatus(Client client, int warehouse, int district) throws SQLException {
    int customer = findCustomer(client, warehouse, district);
    client.value(
        "SELECT balance, first_name, last_name FROM customer" + CUSTOMER,
        warehouse,
        district,
        customer);
    for (String newest :
        client.run(
            "SELECT o_id, line_count, entered, carrier FROM orders"
                + CUSTOMER
                + " ORDER BY o_id DESC LIMIT 1",
            warehouse,
            district,
            customer)) {
      String[] order = newest.split("\t", -1);
      client.read(
          Integer.parseInt(order[1]),
          "SELECT i_id, supply_w_id, quantity, amount, delivered FROM order_line" + ORDER,
          warehouse,
          district,
          Integer.parseInt(order[0]));
    }
    return true;
  }

  /** The oldest waiting order of each district. */
  private static boolean delivery(Client client, int warehouse) throws SQLException {
    for (int district = 0; district < OrderEntry.DISTRICTS; district++) {
      for (String oldest :
          client.run(
              "SELECT o_id FROM new_order" + DISTRICT + " ORDER BY o_id LIMIT 1 FOR UPDATE",
              warehouse,
              district)) {
        int order = Integer.parseInt(oldest);
        client.run("DELETE FROM new_order" + ORDER, warehouse, district, order);
        int customer =
            Integer.parseInt(
                client.value("SELECT c_id FROM orders" + ORDER, warehouse, district, order));
        client.run(
            "UPDATE orders SET carrier = ?" + ORDER, 1 + below(10), warehouse, district, order);
        client.run("UPDATE order_line SET delivered = ?" + ORDER, NOW, warehouse, district, order);
        BigDecimal total =
            new BigDecimal(
                client.value(
                    "SELECT SUM(amount) FROM order_line" + ORDER, warehouse, district, order));
        client.run(
            "UPDATE customer SET balance = balance + ?, deliveries = deliveries + 1" + CUSTOMER,
            total,
            warehouse,
            district,
            customer);
      }
    }
    return true;
  }

  private static boolean stockLevel(Client client, int warehouse, int district)
      throws SQLException {
    int next =
        Integer.parseInt(
            client.value("SELECT next_o_id FROM district" + DISTRICT, warehouse, district));
    client.value(
        "SELECT COUNT(DISTINCT s.i_id) FROM order_line l JOIN stock s ON s.w_id = l.w_id AND s.i_id = l.i_id"
            + " WHERE l.w_id = ? AND l.d_id = ? AND l.o_id >= ? AND l.o_id < ? AND s.w_id = ? AND s.quantity < ?",
        warehouse,
        district,
        next - 20,
        next,
        warehouse,
        10 + below(11));
    return true;
  }

  /** Six in ten are found by name, as the middle one of those who share it. */
  private int findCustomer(Client client, int warehouse, int district) throws SQLException {
    int customer = below(customers);
    if (below(10) >= 6) {
      return customer;
    }
    List<String> named =
        client.read(
            OrderEntry.CUSTOMERS_OF_A_NAME,
            "SELECT c_id FROM customer" + DISTRICT + " AND last_name = ? ORDER BY first_name",
            warehouse,
            district,
            "name " + customer / OrderEntry.CUSTOMERS_OF_A_NAME);
    return Integer.parseInt(named.get(named.size() / 2));
  }

  private static int another(int warehouse) {
    return (warehouse + 1 + below(OrderEntry.WAREHOUSES - 1)) % OrderEntry.WAREHOUSES;
  }

  private static int below(int bound) {
    return ThreadLocalRandom.current().nextInt(bound);
  }
}
