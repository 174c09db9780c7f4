package io.quire.counter;

import io.quire.router.admin.AdminConnection;
import io.quire.router.admin.OwnNames;
import io.quire.router.sql.SqlBuilder;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** The three tables that hold a shard's counters, as upkeep reads and writes them. */
final class CounterTables {
  static final int FORMAT = 1;
  static final String READY = OwnNames.PREFIX + "_counters";
  static final String COUNTS = OwnNames.PREFIX + "_counts";
  static final String DELTAS = OwnNames.PREFIX + "_deltas";

  /** Whoever changes base counts holds this, so that two such changes cannot deadlock. */
  static final String BASE_LOCK = "counts";

  private static final int ROWS_PER_STATEMENT = 5_000;
  private static final String NAME =
      "table_name VARCHAR(64) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL";
  private static final Map<String, String> COLUMNS =
      Map.of(
          READY,
          """
          format_version INT NOT NULL, incarnation BIGINT NOT NULL,
          time_column VARCHAR(64) CHARACTER SET utf8mb4 NOT NULL, time_is_utc INT NOT NULL,
          bucket_seconds INT NOT NULL, PRIMARY KEY (table_name)""",
          COUNTS,
          """
          level TINYINT UNSIGNED NOT NULL, bucket BIGINT NOT NULL, row_count BIGINT NOT NULL,
          PRIMARY KEY (table_name, level, bucket)""",
          DELTAS,
          """
          written_at BIGINT NOT NULL, connection_id BIGINT UNSIGNED NOT NULL, bucket BIGINT NOT NULL,
          delta BIGINT NOT NULL, PRIMARY KEY (table_name, written_at, connection_id, bucket)""");

  private final AdminConnection shard;

  CounterTables(AdminConnection shard) {
    this.shard = shard;
  }

  void create() {
    // The table of ready counters comes last, so that it vouches for the others.
    for (String table : List.of(DELTAS, COUNTS, READY)) {
      if (!shard.has(table)) {
        shard.execute(
            "CREATE TABLE IF NOT EXISTS %s (%s, %s) ENGINE=InnoDB"
                .formatted(table, NAME, COLUMNS.get(table)));
      }
    }
  }

  void drop() {
    shard.execute("DROP TABLE IF EXISTS " + String.join(", ", READY, COUNTS, DELTAS));
  }

  /** How a table is counted, or null if its counter is not ready. */
  @Nullable Buckets ready(String table) {
    List<AdminConnection.Row> rows =
        shard.has(READY)
            ? shard.rows(
                "SELECT format_version, time_column, time_is_utc, bucket_seconds FROM "
                    + READY
                    + of(table))
            : List.of();
    if (rows.isEmpty()) {
      return null;
    }
    AdminConnection.Row row = rows.get(0);
    if (row.number(0) != FORMAT) {
      throw shard
          .database()
          .line()
          .refuse(
              "The counter of " + table + " was written by a newer Quire.", "Upgrade this one.");
    }
    return new Buckets(row.text(1), row.number(2) != 0, (int) row.number(3));
  }

  void markReady(String table, Buckets buckets) {
    shard.execute(
        String.format(
            Locale.ROOT,
            "REPLACE INTO %s VALUES (%s, %d, %d, %s, %b, %d)",
            READY,
            SqlBuilder.literal(table),
            FORMAT,
            ThreadLocalRandom.current().nextLong(Long.MAX_VALUE),
            SqlBuilder.literal(buckets.column()),
            buckets.utc(),
            buckets.seconds()));
  }

  void markUnready(String table) {
    if (shard.has(READY)) {
      shard.execute("DELETE FROM " + READY + of(table));
    }
  }

  /** Removes a table's base counts. Its last deltas are left to be folded and then ignored. */
  void clear(String table) {
    if (shard.has(COUNTS)) {
      shard.execute("DELETE FROM " + COUNTS + of(table));
    }
  }

  /** Takes from the sums what the base rows and the deltas say, in the caller's snapshot. */
  void subtractCounted(String table, LevelSums sums) {
    for (AdminConnection.Row row :
        shard.scan("SELECT level, bucket, row_count FROM " + COUNTS + of(table))) {
      sums.addAt((int) row.number(0), row.number(1), -row.number(2));
    }
    for (AdminConnection.Row row :
        shard.scan(
            "SELECT bucket, CAST(SUM(delta) AS SIGNED) FROM "
                + DELTAS
                + of(table)
                + " GROUP BY bucket")) {
      sums.add(row.number(0), -row.number(1));
    }
  }

  /** Adds to the base counts, in the caller's transaction and under {@link #BASE_LOCK}. */
  void add(String table, LevelSums sums) {
    String name = SqlBuilder.literal(table);
    for (int level = 0; level <= Buckets.TOP_LEVEL; level++) {
      List<Map.Entry<Long, Long>> changes = List.copyOf(sums.at(level).entrySet());
      for (int from = 0; from < changes.size(); from += ROWS_PER_STATEMENT) {
        StringJoiner rows = new StringJoiner(",");
        StringJoiner lessened = new StringJoiner(",");
        for (Map.Entry<Long, Long> change :
            changes.subList(from, Math.min(changes.size(), from + ROWS_PER_STATEMENT))) {
          rows.add(
              "(" + name + "," + level + "," + change.getKey() + "," + change.getValue() + ")");
          if (change.getValue() < 0) {
            lessened.add(change.getKey().toString());
          }
        }
        shard.execute(
            "INSERT INTO "
                + COUNTS
                + " VALUES "
                + rows
                + " ON DUPLICATE KEY UPDATE row_count = row_count + VALUES(row_count)");
        if (lessened.length() > 0) {
          shard.execute(
              "DELETE FROM "
                  + COUNTS
                  + of(table)
                  + " AND level = "
                  + level
                  + " AND bucket IN ("
                  + lessened
                  + ") AND row_count = 0");
        }
      }
    }
  }

  private static String of(String table) {
    return " WHERE table_name = " + SqlBuilder.literal(table);
  }
}
