package io.quire.bench;

import java.time.Duration;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/**
 * A table of made-up orders, hashed by id over eight physical tables. Each row depends only on its
 * id, so the servers can compute it and any two loads agree.
 *
 * @param rows its ids run from 1 to this
 * @param span the time between its first row and its last
 */
record OrderTable(String name, long rows, Duration span, boolean counter) {
  static final int PHYSICAL_TABLES = 8;

  /** Matches a quarter of the rows. An index serves it, and the counters know nothing of it. */
  static final String FILTER = " WHERE region = 1";

  private static final String CACHED = "cached";
  private static final LocalDateTime OPENING = LocalDateTime.of(2018, 1, 1, 0, 0);
  private static final Duration BETWEEN_ORDERS = Duration.ofSeconds(30);

  private static final String COLUMNS =
      """
      (id BIGINT NOT NULL, user_id BIGINT NOT NULL, status VARCHAR(12) NOT NULL,
       amount DECIMAL(10, 2) NOT NULL, address VARCHAR(80) NOT NULL, create_time DATETIME NOT NULL,
       region TINYINT NOT NULL DEFAULT 0,
       PRIMARY KEY (id), KEY by_time (create_time, id), KEY by_region (region, create_time, id))""";

  static OrderTable orders(long rows) {
    return new OrderTable("orders", rows, BETWEEN_ORDERS.multipliedBy(rows), true);
  }

  /** The first tenth of the orders. */
  static OrderTable tenth(long rows) {
    return new OrderTable("tenth", tenthOf(rows), BETWEEN_ORDERS.multipliedBy(tenthOf(rows)), true);
  }

  /** The one table with {@code cache: true}. A full run gives it 4 million rows. */
  static OrderTable cached(long rows) {
    long own = 4 * tenthOf(rows);
    return new OrderTable(CACHED, own, BETWEEN_ORDERS.multipliedBy(own), true);
  }

  /** A table that is there to be written to. */
  static OrderTable empty(boolean counter) {
    return new OrderTable(counter ? "counted" : "uncounted", 0, Duration.ZERO, counter);
  }

  /** All tables of a run with so many orders, the orders first. */
  static List<OrderTable> all(long rows) {
    return List.of(orders(rows), tenth(rows), cached(rows), empty(true), empty(false));
  }

  static String create(String table) {
    return "CREATE TABLE " + table + " " + COLUMNS;
  }

  /** Has a server compute these rows and put them into one of its tables. */
  String fill(String table, long[] ids) {
    long jitter = Math.min(599, 1 + span.toSeconds() / 600);
    // Remainders by different primes are independent. Times tie, and do not just follow the ids.
    return String.format(
        Locale.ROOT,
        """
      INSERT INTO %s SELECT id, 1 + CRC32(id) MOD 100003 MOD 100000,
        ELT(1 + CRC32(id) MOD 601 MOD 6, 'delivered', 'delivered', 'delivered', 'shipped', 'paid', 'cancelled'),
        (100 + CRC32(id) MOD 49891) / 100,
        CONCAT(1 + CRC32(id) MOD 397,
          ELT(1 + CRC32(id) MOD 5, ' Harbour Road', ' Station Street', ' Orchard Avenue', ' Old Mill Lane', ' Market Square'),
          ELT(1 + CRC32(id) MOD 3, ', Amsterdam', ', Buenos Aires', ', Hangzhou')),
        TIMESTAMP '%s' + INTERVAL (id * %d DIV %d + CRC32(id) MOD %d) SECOND,
        CRC32(id) MOD 1009 MOD 4
      FROM JSON_TABLE('%s', '$[*]' COLUMNS (id BIGINT PATH '$')) AS ids""",
        table,
        text(OPENING),
        span.toSeconds(),
        rows,
        jitter,
        Arrays.toString(ids));
  }

  /** A time that sorts after all loaded rows. */
  String timeAfter(long seconds) {
    return text(OPENING.plus(span).plusHours(1).plusSeconds(seconds));
  }

  String physical(int number) {
    return name + "_" + number;
  }

  String mapEntry() {
    return """
      %1$s:
        method: hash
        shard_key: id
        physical: ["s0.%1$s_{0..3}", "s1.%1$s_{4..7}"]
        counter: %2$s
        cache: %3$s
    """
        .formatted(name, counter, name.equals(CACHED));
  }

  private static long tenthOf(long rows) {
    return Math.max(1, rows / 10);
  }

  private static String text(LocalDateTime time) {
    return DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(time).replace('T', ' ');
  }
}
