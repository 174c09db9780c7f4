package io.quire.bench;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.math.BigDecimal;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;
import java.util.zip.CRC32;

/**
 * Made-up orders of 100,000 merchants, one of which has a tenth of them. A row depends only on its
 * id, so the servers can compute it for loading, and the benchmark can tell each right answer
 * without a copy on one MySQL.
 */
final class Sales {
  static final int LARGE_MERCHANT = 1;
  static final String COLUMNS =
      """
      (id BIGINT NOT NULL PRIMARY KEY, merchant_id BIGINT NOT NULL, status VARCHAR(12) NOT NULL,
       amount DECIMAL(10, 2) NOT NULL, create_time DATETIME NOT NULL, address VARCHAR(80) NOT NULL)""";
  static final String INDEXES =
      "ADD KEY by_time (create_time, id), ADD KEY by_amount (amount, id),"
          + " ADD KEY by_merchant (merchant_id, create_time, id)";

  private static final LocalDateTime OPENING = LocalDateTime.of(2018, 1, 1, 0, 0);
  private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss");
  private static final List<String> STATUSES =
      List.of("delivered", "delivered", "delivered", "shipped", "paid", "cancelled");
  private static final String STREET = " Harbour Road, Amsterdam";

  private Sales() {}

  /** Has a server compute these rows, as {@link #values} does. */
  static String fill(String table, long[] ids) {
    return """
      INSERT INTO %s SELECT id, IF(CRC32(id) MOD 1009 MOD 10 = 0, %s, 2 + CRC32(id) MOD 99999),
        ELT(1 + CRC32(id) MOD 601 MOD 6, '%s'), (100 + CRC32(id) MOD 49891) / 100,
        TIMESTAMP '%s' + INTERVAL (id * 3 + CRC32(id) MOD 59) SECOND,
        CONCAT(1 + CRC32(id) MOD 397, '%s')
      FROM JSON_TABLE('%s', '$[*]' COLUMNS (id BIGINT PATH '$')) AS ids"""
        .formatted(
            table,
            LARGE_MERCHANT,
            String.join("', '", STATUSES),
            TIME.format(OPENING),
            STREET,
            Arrays.toString(ids));
  }

  static String insert(String table, long firstId, int rows) {
    StringJoiner sql = new StringJoiner("'), (", "INSERT INTO " + table + " VALUES (", "')");
    for (long id = firstId; id < firstId + rows; id++) {
      List<String> row = values(id);
      sql.add(
          id
              + ", "
              + row.get(1)
              + ", '"
              + row.get(2)
              + "', "
              + row.get(3)
              + ", '"
              + row.get(4)
              + "', '"
              + row.get(5));
    }
    return sql.toString();
  }

  static List<String> values(long id) {
    long noise = noise(id);
    return List.of(
        Long.toString(id),
        Long.toString(merchant(id)),
        STATUSES.get((int) (noise % 601 % 6)),
        BigDecimal.valueOf(cents(id), 2).toPlainString(),
        TIME.format(OPENING.plusSeconds(second(id))),
        (1 + noise % 397) + STREET);
  }

  static long merchant(long id) {
    long noise = noise(id);
    return noise % 1009 % 10 == 0 ? LARGE_MERCHANT : 2 + noise % 99_999;
  }

  static long cents(long id) {
    return 100 + noise(id) % 49_891;
  }

  /** Times tie, and do not just follow the ids. */
  static long second(long id) {
    return id * 3 + noise(id) % 59;
  }

  private static long noise(long id) {
    CRC32 crc = new CRC32();
    crc.update(Long.toString(id).getBytes(US_ASCII));
    return crc.getValue();
  }
}
