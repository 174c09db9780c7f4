package io.quire.gateway.demo;

import java.math.BigDecimal;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;

/** Made-up orders. Each depends only on its id, so any two loads hold the same rows. */
final class SampleOrders {
  /** Raise it when the rows or the table change, so that data kept from before is loaded anew. */
  static final int VERSION = 1;

  static final String CREATE_TABLE =
      """
      CREATE TABLE orders (
        id BIGINT NOT NULL,
        user_id BIGINT NOT NULL,
        status VARCHAR(12) NOT NULL,
        amount DECIMAL(10, 2) NOT NULL,
        address VARCHAR(80) NOT NULL,
        create_time DATETIME NOT NULL,
        PRIMARY KEY (id),
        KEY by_time (create_time, id)
      )""";

  private static final LocalDateTime OPENING = LocalDateTime.of(2018, 1, 1, 0, 0);
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss", Locale.ROOT);
  private static final int SECONDS_BETWEEN_ORDERS = 30;

  /** Wider than the gap between orders, so that times tie and do not simply follow the ids. */
  private static final int SECONDS_OF_JITTER = 600;

  private static final int USERS = 100_000;
  private static final List<String> STATUSES =
      List.of("delivered", "delivered", "delivered", "shipped", "paid", "cancelled");
  private static final List<String> STREETS =
      List.of("Harbour Road", "Station Street", "Orchard Avenue", "Old Mill Lane", "Market Square");
  private static final List<String> CITIES =
      List.of("Amsterdam", "Buenos Aires", "Cape Town", "Hangzhou", "Melbourne", "Vancouver");

  private SampleOrders() {}

  /** One INSERT of the orders with these ids, both included. */
  static String insert(long firstId, long lastId) {
    StringBuilder sql = new StringBuilder("INSERT INTO orders VALUES ");
    for (long id = firstId; id <= lastId; id++) {
      SplittableRandom random = new SplittableRandom(id);
      long second = id * SECONDS_BETWEEN_ORDERS + random.nextInt(SECONDS_OF_JITTER);
      sql.append(id == firstId ? "(" : ",(").append(id);
      sql.append(',').append(1 + random.nextInt(USERS));
      sql.append(",'").append(pick(STATUSES, random));
      sql.append("',").append(BigDecimal.valueOf(random.nextInt(100, 50_000), 2));
      sql.append(",'").append(1 + random.nextInt(400)).append(' ').append(pick(STREETS, random));
      sql.append(", ").append(pick(CITIES, random));
      sql.append("','").append(TIME.format(OPENING.plusSeconds(second))).append("')");
    }
    return sql.toString();
  }

  private static String pick(List<String> choices, SplittableRandom random) {
    return choices.get(random.nextInt(choices.size()));
  }
}
