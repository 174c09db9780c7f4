package io.quire.bench;

import java.time.LocalDate;
import java.util.List;
import java.util.SplittableRandom;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * An application's tables in one size, and the values that its statements ask for.
 *
 * @param prefix begins each table's name, so that one gateway can serve several sizes
 */
record Shop(String prefix, int orders) {
  private static final Pattern TABLE =
      Pattern.compile("\\b(regions|merchants|users|orders|items|payments|events|old_events)\\b");
  private static final int MERCHANTS = 200;
  private static final int DAYS = 400;
  private static final int OLD_EVENTS = 1_000;
  private static final LocalDate OPENING = LocalDate.of(2024, 1, 1);

  List<Schema.Table> tables() {
    String id = "id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY, ";
    String event =
        "id BIGINT NOT NULL PRIMARY KEY, user_id BIGINT NOT NULL, kind INT NOT NULL, KEY (kind)";
    String eventValues = "n + 1, " + userOf("n") + ", n DIV " + 2 * OLD_EVENTS;
    // The last order of each ten has no items and no payment, and every other one has one of each.
    String order = "(n + n DIV 9)";
    return List.of(
        table(
            "regions",
            Schema.BROADCAST,
            "",
            "id INT PRIMARY KEY, name VARCHAR(30) NOT NULL",
            10,
            "n + 1, CONCAT('region ', n + 1)"),
        table(
            "merchants",
            Schema.PLAIN,
            "",
            "id INT PRIMARY KEY, name VARCHAR(40) NOT NULL, region_id INT NOT NULL, rating INT",
            MERCHANTS,
            "n + 1, CONCAT('merchant ', n + 1), 1 + n MOD 10, 1 + CRC32(n) MOD 5"),
        table(
            "users",
            "hash",
            "id",
            id
                + "email VARCHAR(60) NOT NULL, name VARCHAR(40), region_id INT NOT NULL, balance DECIMAL(12, 2) NOT NULL, UNIQUE KEY (email)",
            users(),
            "n + 1, CONCAT('user', n + 1, '@example.com'), CONCAT('user ', n + 1), 1 + n MOD 10, 0"),
        table(
            "orders",
            "hash",
            "user_id",
            id
                + "user_id BIGINT NOT NULL, merchant_id INT NOT NULL, order_no VARCHAR(24) NOT NULL, status SMALLINT NOT NULL, amount DECIMAL(10, 2) NOT NULL, note VARCHAR(60), create_time DATETIME NOT NULL, UNIQUE KEY (order_no), KEY (user_id, create_time), KEY (create_time, id), KEY (merchant_id)",
            orders,
            "n + 1, %s, 1 + CRC32(n) MOD 1009 MOD %s, CONCAT('no-', n + 1), CRC32(n) MOD 601 MOD 5, 1 + CRC32(n) MOD 49891 / 100, NULL, TIMESTAMP '%s 00:00:00' + INTERVAL (n * %s DIV %s) SECOND"
                .formatted(userOf("n"), MERCHANTS, OPENING, DAYS * 86_400, orders),
            "(user_id) REFERENCES users (id)",
            "(merchant_id) REFERENCES merchants (id)"),
        table(
            "items",
            "hash",
            "user_id",
            id
                + "user_id BIGINT NOT NULL, order_id BIGINT NOT NULL, sku INT NOT NULL, quantity INT NOT NULL, KEY (user_id, order_id), KEY (order_id)",
            orders / 10 * 9,
            "n + 1, %s, %s + 1, CRC32(n) MOD 5000, 1 + n MOD 4".formatted(userOf(order), order),
            "(user_id) REFERENCES users (id)"),
        table(
            "payments",
            "hash",
            "order_id",
            id
                + "order_id BIGINT NOT NULL, amount DECIMAL(10, 2) NOT NULL, method ENUM('card', 'cash', 'wire') NOT NULL, KEY (order_id)",
            orders / 10 * 9,
            "n + 1, %s + 1, 1 + CRC32(n) MOD 49891 / 100, 1 + n MOD 3".formatted(order),
            "(order_id) REFERENCES orders (id)"),
        table("events", "hash", "user_id", event, 2 * OLD_EVENTS + orders / 10, eventValues),
        table("old_events", Schema.PLAIN, "", event, OLD_EVENTS, eventValues));
  }

  /** The same SQL for this size's tables. */
  String rename(String sql) {
    return TABLE.matcher(sql).replaceAll(prefix + "$1");
  }

  /** The value of a placeholder. The same name and seed give the same value. */
  Object value(String name, int seed) {
    SplittableRandom random = new SplittableRandom(seed);
    return switch (name) {
      case "user" -> 1 + random.nextLong(users());
      case "email" -> "user" + value("user", seed) + "@example.com";
      case "order" -> 1 + random.nextLong(orders);
      case "order_no" -> "no-" + value("order", seed);
      case "new_order_no" -> "new-" + seed;
      case "merchant" -> 1 + random.nextInt(MERCHANTS);
      case "day" -> OPENING.plusDays(random.nextInt(DAYS)).toString();
      case "next_day" -> OPENING.plusDays(random.nextInt(DAYS) + 1L).toString();
      default -> throw new IllegalArgumentException("There is no placeholder {" + name + "}.");
    };
  }

  private int users() {
    return orders / 20;
  }

  private String userOf(String order) {
    return "1 + CRC32(%s) MOD 1000003 MOD %s".formatted(order, users());
  }

  private Schema.Table table(
      String name,
      String method,
      String key,
      String columns,
      int rows,
      String values,
      String... foreignKeys) {
    return new Schema.Table(
        prefix + name,
        method,
        key,
        columns,
        Stream.of(foreignKeys).map(this::rename).toList(),
        rows,
        values);
  }
}
