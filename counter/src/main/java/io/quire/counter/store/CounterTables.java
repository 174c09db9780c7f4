package io.quire.counter.store;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.LockRetryingDdl;
import io.quire.router.metadata.OwnNames;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The tables that hold a shard's counters, as upkeep reads and writes them. */
public final class CounterTables {
  public static final int FORMAT = 1;
  public static final String READY = OwnNames.PREFIX + "_counters";
  public static final String COUNTS = OwnNames.PREFIX + "_counts";
  public static final String DELTAS = OwnNames.PREFIX + "_deltas";

  /** Whoever changes base counts holds this, so that two such changes cannot deadlock. */
  public static final String BASE_LOCK = "counts";

  /** A version is a sum of writes modulo this, so that adding to it never overflows. */
  public static final long VERSIONS = 1L << 62;

  private static final int ROWS_PER_STATEMENT = 2_000;
  private static final String NAME =
      "table_name VARCHAR(64) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL";
  private static final String COMBINATION =
      "combination VARBINARY(" + CountBy.CUT_LENGTH + ") NOT NULL, ";
  private static final Map<String, String> COLUMNS =
      Map.of(
          FingerprintRecords.TABLE,
          FingerprintRecords.COLUMNS,
          READY,
          """
          format_version INT NOT NULL, incarnation BIGINT NOT NULL,
          time_column VARCHAR(64) CHARACTER SET utf8mb4 NOT NULL, time_is_utc INT NOT NULL,
          bucket_seconds INT NOT NULL,
          count_by MEDIUMTEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL,
          counts_writes INT NOT NULL DEFAULT 0, writes BIGINT NOT NULL DEFAULT 0,
          PRIMARY KEY (table_name)""",
          COUNTS,
          "level TINYINT UNSIGNED NOT NULL, "
              + COMBINATION
              + """
              bucket BIGINT NOT NULL, row_count BIGINT NOT NULL,
              PRIMARY KEY (table_name, level, combination, bucket)""",
          DELTAS,
          "written_at BIGINT NOT NULL, connection_id BIGINT UNSIGNED NOT NULL, "
              + COMBINATION
              + """
              bucket BIGINT NOT NULL, delta BIGINT NOT NULL, writes BIGINT NOT NULL DEFAULT 0,
              PRIMARY KEY (table_name, written_at, connection_id, combination, bucket)""");

  private final AdminConnection shard;

  public CounterTables(AdminConnection shard) {
    this.shard = shard;
  }

  public void create() {
    createSql().forEach(shard::execute);
  }

  /**
   * For those that are missing. The table of ready counters comes last, and vouches for the others.
   */
  public List<String> createSql() {
    return Stream.of(DELTAS, COUNTS, FingerprintRecords.TABLE, READY)
        .filter(table -> !shard.has(table))
        .map(
            table ->
                "CREATE TABLE IF NOT EXISTS %s (%s, %s) ENGINE=InnoDB ROW_FORMAT=DYNAMIC"
                    .formatted(table, NAME, requireNonNull(COLUMNS.get(table)).replace('\n', ' ')))
        .toList();
  }

  /** A trigger runs with its maker's rights, and one that lacks any would fail every write. */
  void requireWritable() {
    shard.execute(
        "EXPLAIN INSERT INTO %s (table_name, written_at, connection_id, combination, bucket, delta, writes) VALUES ('', 0, 0, '', 0, 0, 0) ON DUPLICATE KEY UPDATE delta = delta, writes = writes"
            .formatted(DELTAS));
  }

  void drop() {
    for (String table : List.of(READY, FingerprintRecords.TABLE, COUNTS, DELTAS)) {
      if (shard.has(table)) {
        new LockRetryingDdl(shard, table).execute("DROP TABLE IF EXISTS " + table);
      }
    }
  }

  /**
   * Starts a transaction whose next read opens one snapshot of a table and its counts. It holds the
   * tables first, since MySQL crashes on rows imported after a snapshot (its bug 115951).
   */
  public void beginReading(String table) {
    shard.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    shard.execute("START TRANSACTION READ ONLY");
    shard.execute(
        "SELECT 1 FROM %s, %s, %s, %s WHERE FALSE"
            .formatted(SqlBuilder.quoted(table), READY, COUNTS, DELTAS));
  }

  /** That of a counter which is ready, or else -1. */
  public long incarnation(String table) {
    return shard.rows("SELECT incarnation FROM " + READY + of(table)).stream()
        .mapToLong(row -> row.number(0))
        .findFirst()
        .orElse(-1);
  }

  public static String unreadySql(String table) {
    return "DELETE FROM " + READY + of(table);
  }

  /** How a table is counted, or null if its counter is not ready. */
  public @Nullable CounterLayout ready(String table) {
    List<AdminConnection.Row> rows =
        shard.has(READY)
            ? shard.rows(
                "SELECT format_version, time_column, time_is_utc, bucket_seconds, count_by, counts_writes FROM "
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
    return new CounterLayout(
        new Buckets(row.text(1), row.number(2) != 0, (int) row.number(3)),
        CountBy.parse(row.text(4)),
        row.number(5) != 0);
  }

  /** In the caller's transaction. */
  public void markReady(String table, CounterLayout layout, CounterFingerprint seal) {
    long incarnation = ThreadLocalRandom.current().nextLong(Long.MAX_VALUE);
    new FingerprintRecords(shard, table).seal(incarnation, seal);
    Buckets buckets = layout.buckets();
    shard.execute(
        String.format(
            Locale.ROOT,
            "REPLACE INTO %s (table_name, format_version, incarnation, time_column, time_is_utc, bucket_seconds, count_by, counts_writes) VALUES (%s, %d, %d, %s, %b, %d, %s, %b)",
            READY,
            SqlBuilder.literal(table),
            FORMAT,
            incarnation,
            SqlBuilder.literal(buckets.column()),
            buckets.utc(),
            buckets.seconds(),
            SqlBuilder.literal(layout.countBy().stored()),
            layout.countsWrites()));
  }

  public void markUnready(String table) {
    if (shard.has(READY)) {
      shard.execute(unreadySql(table));
    }
  }

  /** Removes a table's base counts. Its last deltas are left to be folded and then ignored. */
  public void clear(String table) {
    if (shard.has(COUNTS)) {
      shard.execute("DELETE FROM " + COUNTS + of(table));
    }
  }

  /** A table's rows, as far as they have been folded. */
  public long foldedRows(String table) {
    return onLevel("COALESCE(SUM(row_count), 0)", table, Buckets.TOP_LEVEL);
  }

  public long buckets(String table, int level) {
    return onLevel("COUNT(*)", table, level);
  }

  private long onLevel(String aggregate, String table, int level) {
    return Long.parseLong(
        shard
            .scan(
                "SELECT %s FROM %s%s AND level = %s AND combination = X''"
                    .formatted(aggregate, COUNTS, of(table), level))
            .get(0)
            .text(0));
  }

  public long baseRows(String table) {
    return shard.scan("SELECT COUNT(*) FROM " + COUNTS + of(table)).get(0).number(0);
  }

  /** Takes from the sums what the base rows and the deltas say, in the caller's snapshot. */
  public void subtractCounted(String table, CountSubset share, LevelSums sums) {
    String key = share.keySql("combination");
    for (AdminConnection.Row row :
        shard.scan(
            "SELECT level, combination, bucket, row_count FROM %s%s AND combination = %s AND %s"
                .formatted(COUNTS, of(table), key, share.condition("combination")))) {
      sums.addAt(
          new LevelSums.Cell((int) row.number(0), row.text(1), row.number(2)), -row.number(3));
    }
    for (AdminConnection.Row row :
        shard.scan(
            "SELECT %s, bucket, CAST(SUM(delta) AS SIGNED) FROM %s%s AND %s GROUP BY 1, 2"
                .formatted(key, DELTAS, of(table), share.condition("combination")))) {
      sums.add(row.text(0), row.number(1), -row.number(2));
    }
  }

  /** Adds to the base counts, in the caller's transaction and under {@link #BASE_LOCK}. */
  public void add(String table, LevelSums sums) {
    String name = SqlBuilder.literal(table);
    List<Map.Entry<LevelSums.Cell, Long>> changes = List.copyOf(sums.cells().entrySet());
    for (int from = 0; from < changes.size(); from += ROWS_PER_STATEMENT) {
      StringJoiner rows = new StringJoiner(",");
      StringJoiner lessened = new StringJoiner(",");
      for (Map.Entry<LevelSums.Cell, Long> change :
          changes.subList(from, Math.min(changes.size(), from + ROWS_PER_STATEMENT))) {
        LevelSums.Cell cell = change.getKey();
        String key =
            cell.level() + "," + CountBy.constant(cell.combination()) + "," + cell.bucket();
        rows.add("(" + name + "," + key + "," + change.getValue() + ")");
        if (change.getValue() < 0) {
          lessened.add("(" + key + ")");
        }
      }
      shard.execute(
          "INSERT INTO %s (table_name, level, combination, bucket, row_count) VALUES %s ON DUPLICATE KEY UPDATE row_count = row_count + VALUES(row_count)"
              .formatted(COUNTS, rows));
      if (lessened.length() > 0) {
        shard.execute(
            "DELETE FROM %s%s AND (level, combination, bucket) IN (%s) AND row_count = 0"
                .formatted(COUNTS, of(table), lessened));
      }
    }
  }

  /** Keeps the sum of a table's writes whole while the deltas that held some of it go. */
  public void addWrites(String table, long writes) {
    if (writes != 0) {
      shard.execute(
          "UPDATE %s SET writes = (writes + %s) MOD %s%s"
              .formatted(READY, writes, VERSIONS, of(table)));
    }
  }

  private static String of(String table) {
    return " WHERE table_name = " + SqlBuilder.literal(table);
  }
}
