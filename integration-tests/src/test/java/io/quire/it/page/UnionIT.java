package io.quire.it.page;

import static io.quire.it.rig.Samples.scatter;
import static io.quire.it.rig.Samples.time;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Pages;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Two existing tables that differ in almost everything, read as one. */
class UnionIT {
  private static final String ACCEPT =
      """
      CREATE TABLE order_table_accept (order_id INT NOT NULL PRIMARY KEY, create_time DATETIME,
        customer VARCHAR(10), amount DECIMAL(6,2))""";
  private static final String RETURN =
      """
      CREATE TABLE order_table_return (order_id BIGINT NOT NULL PRIMARY KEY, create_time DATETIME,
        customer VARCHAR(40), amount DECIMAL(12,4))""";
  private static final String COLUMNS = "order_id, create_time, customer, amount";

  @AutoClose
  private final Deployment deployment =
      new Deployment(
          "two_tables",
          """
          all_orders:
            method: union
            physical: [s0.order_table_accept, s1.order_table_return]
            page_key: [create_time, order_id]
          """);

  @AutoClose private final Shards shards = deployment.shards();

  @Test
  void pagesAsOneTableBeforeAndAfterInstall() {
    shards.s0().run(ACCEPT);
    shards.s1().run(RETURN);
    fill(shards.s0(), shards.s1());
    try (Twin twin = deployment.serve().twin()) {
      Client oracle = twin.oracle();
      oracle.run(ACCEPT, RETURN);
      fill(oracle, oracle);
      oracle.run(
          """
          CREATE VIEW all_orders AS SELECT *, 0 AS place FROM order_table_accept
          UNION ALL SELECT *, 1 FROM order_table_return""");

      readsAgree(twin);
      assertThat(twin.gateway().plan("SELECT COUNT(*) FROM all_orders")).contains("ScanCount");
      assertThat(shards.objects())
          .as("adopted tables are left untouched")
          .filteredOn(name -> !name.startsWith("home."))
          .containsExactly("s0.order_table_accept", "s1.order_table_return");
      assertThat(deployment.command("check"))
          .contains("order_table_accept", "order_table_return")
          .containsPattern("(?i)(index|key).*create_time.*order_id");

      deployment.command("install");
      readsAgree(twin);

      for (Client accepted : List.of(shards.s0(), oracle)) {
        accepted.run("DELETE FROM order_table_accept WHERE order_id % 5 = 0");
      }
      for (Client returned : List.of(shards.s1(), oracle)) {
        returned.run(
            "INSERT INTO order_table_return VALUES (9000000000, NULL, 'new', 1), (-4, '2031-01-01', 'new', 2)",
            "UPDATE order_table_return SET create_time = '2023-01-01' WHERE order_id % 7 = 0");
      }
      readsAgree(twin);
      shards.awaitFolding();
      readsAgree(twin);
      Await.until(
          "the running gateway counts from the counter",
          () -> shards.rowsReadBy(() -> twin.agree("SELECT COUNT(*) FROM all_orders")) <= 1000);

      for (String write :
          List.of(
              "INSERT INTO all_orders VALUES (1, NULL, 'x', 1)",
              "UPDATE all_orders SET amount = 0",
              "DELETE FROM all_orders",
              "TRUNCATE TABLE all_orders",
              "DROP TABLE all_orders")) {
        assertThat(twin.gateway().failure(write).message()).contains("all_orders", "read-only");
      }
      twin.agree("SELECT COUNT(*) FROM all_orders");
    }
  }

  /** Ids 2000 to 5999 are in both tables, and every other one has the same time in both. */
  private static void fill(Client accepted, Client returned) {
    accepted.fill(
        "order_table_accept", 6000, i -> "%d, %s, 'a%d', %d.25".formatted(i, timeOf(i), i % 90, i));
    returned.fill(
        "order_table_return",
        5000,
        i ->
            "%d, %s, 'A customer with a long name %d', %d.0625"
                .formatted(i + 2000, timeOf(i % 2 == 0 ? i + 2000 : i), i % 90, i * 1000));
  }

  private static String timeOf(int id) {
    return id % 6 == 0 ? "NULL" : time(7200L * scatter(id, 300));
  }

  private static void readsAgree(Twin twin) {
    for (String filter : List.of("", " WHERE amount > 1500")) {
      String from = " FROM all_orders" + filter;
      twin.agree("SELECT COUNT(*)" + from, "SELECT COUNT(create_time)" + from);
      for (String direction : List.of("", " DESC")) {
        String order = " ORDER BY create_time%1$s, order_id%1$s".formatted(direction);
        for (int offset : Pages.offsets((int) twin.oracle().number("SELECT COUNT(*)" + from))) {
          String limit = " LIMIT " + offset + ", 21";
          twin.agreeWith(
              "SELECT *" + from + order + limit,
              "SELECT " + COLUMNS + from + order + ", place" + direction + limit);
        }
      }
    }
    twin.agree(
        "SELECT order_id, amount FROM all_orders WHERE order_id = 2400",
        "SELECT amount, customer FROM all_orders ORDER BY amount, customer LIMIT 5990, 20");
  }
}
