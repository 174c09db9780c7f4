package io.quire.counter.store;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.LockRetryingDdl;
import io.quire.router.metadata.MetadataStore;
import io.quire.router.metadata.MetadataTable;
import io.quire.router.metadata.NamedLock;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The tables that hold a shard's counters, as maintenance reads and writes them. */
public final class CounterTables {
  public static final int FORMAT = MetadataTable.COUNTERS.format();
  public static final String READY = MetadataTable.COUNTERS.toString();
  public static final String COUNTS = MetadataTable.COUNTS.toString();
  public static final String DELTAS = MetadataTable.DELTAS.toString();

  /** Whoever changes base counts holds this, so that two such changes cannot deadlock. */
  public static final NamedLock BASE_LOCK = NamedLock.inDatabase("counts");

  /** A version is a sum of writes modulo this, so that adding to it never overflows. */
  public static final long VERSIONS = 1L << 62;

  private static final int LOCK_SECONDS = 60;
  private static final int ROWS_PER_STATEMENT = 2_000;

  /** The table of ready counters is made last and dropped first, so it vouches for the others. */
  private static final List<MetadataTable> ALL =
      List.of(
          MetadataTable.DELTAS,
          MetadataTable.COUNTS,
          MetadataTable.FINGERPRINTS,
          MetadataTable.COUNTERS);

  /** A counter that has seen every row of its table. */
  public record Ready(String table, CounterLayout layout, CounterFingerprint fingerprint) {}

  private final AdminConnection shard;
  private final MetadataStore store;

  public CounterTables(AdminConnection shard) {
    this.shard = shard;
    this.store = new MetadataStore(shard);
  }

  public void create() {
    store.create(ALL);
  }

  /** For those that are missing. */
  public List<String> createSql() {
    return store.createSql(ALL);
  }

  /** A trigger runs with its maker's rights, and one that lacks any would fail every write. */
  void requireWritable() {
    shard.execute(
        "EXPLAIN INSERT INTO %s (table_name, written_at, connection_id, combination, bucket, delta, writes) VALUES ('', 0, 0, '', 0, 0, 0) ON DUPLICATE KEY UPDATE delta = delta, writes = writes"
            .formatted(DELTAS));
  }

  void drop() {
    for (int i = ALL.size() - 1; i >= 0; i--) {
      MetadataTable table = ALL.get(i);
      if (store.has(table)) {
        new LockRetryingDdl(shard, table.toString()).execute(table.dropSql());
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
    return ready(List.of(table)).get(table);
  }

  /** How those of these tables are counted whose counters are ready. */
  public Map<String, CounterLayout> ready(List<String> tables) {
    Map<String, CounterLayout> layouts = new HashMap<>();
    for (AdminConnection.Row row :
        store.read(
            MetadataTable.COUNTERS,
            "table_name, time_column, time_is_utc, bucket_seconds, count_by, counts_writes",
            MetadataTable.COUNTERS.where(tables))) {
      layouts.put(
          row.text(0),
          new CounterLayout(
              new Buckets(row.text(1), row.number(2) != 0, (int) row.number(3)),
              CountBy.parse(row.text(4)),
              row.number(5) != 0));
    }
    return layouts;
  }

  /** Runs a change in one transaction, under {@link #BASE_LOCK}. */
  public void changeBase(Runnable change) {
    BASE_LOCK.acquire(
        shard,
        LOCK_SECONDS,
        () -> Errors.busy("Another install or recount is at work in " + shard.database().label()));
    shard.execute("START TRANSACTION");
    change.run();
    shard.execute("COMMIT");
    BASE_LOCK.release(shard);
  }

  /** In the caller's transaction. Each gets a new incarnation. */
  public void markReady(List<Ready> counters) {
    List<String> fingerprints = new ArrayList<>();
    StringJoiner rows = new StringJoiner(", ");
    for (Ready counter : counters) {
      long incarnation = ThreadLocalRandom.current().nextLong(Long.MAX_VALUE);
      Buckets buckets = counter.layout.buckets();
      fingerprints.add(FingerprintRecords.row(counter.table, incarnation, counter.fingerprint, ""));
      rows.add(
          "(%s, %s, %s, %s, %b, %s, %s, %b)"
              .formatted(
                  SqlBuilder.literal(counter.table),
                  FORMAT,
                  incarnation,
                  SqlBuilder.literal(buckets.column()),
                  buckets.utc(),
                  buckets.seconds(),
                  SqlBuilder.literal(counter.layout.countBy().stored()),
                  counter.layout.countsWrites()));
    }
    FingerprintRecords.write(shard, fingerprints);
    shard.execute(
        "REPLACE INTO %s (table_name, format_version, incarnation, time_column, time_is_utc, bucket_seconds, count_by, counts_writes) VALUES %s"
            .formatted(READY, rows));
  }

  public void markUnready(List<String> tables) {
    if (store.has(MetadataTable.COUNTERS)) {
      shard.execute("DELETE FROM " + READY + MetadataTable.COUNTERS.where(tables));
    }
  }

  /**
   * Removes base counts, in a transaction for each table. The last deltas are left to be compacted
   * and then ignored.
   */
  public void clear(List<String> tables) {
    for (AdminConnection.Row row :
        store.rows(MetadataTable.COUNTS, namesSql(MetadataTable.COUNTS, tables))) {
      changeBase(() -> shard.execute("DELETE FROM " + COUNTS + of(row.text(0))));
    }
  }

  /** Those of these tables that, in one snapshot, have any row, count or delta. */
  public Set<String> withRowsOrCounts(List<String> tables) {
    String sql =
        Stream.concat(
                Stream.of(
                    namesSql(MetadataTable.COUNTS, tables), namesSql(MetadataTable.DELTAS, tables)),
                tables.stream()
                    .map(
                        table ->
                            "(SELECT %s FROM %s LIMIT 1)"
                                .formatted(SqlBuilder.literal(table), SqlBuilder.quoted(table))))
            .collect(joining(" UNION ALL "));
    shard.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    return shard.rows(sql).stream().map(row -> row.text(0)).collect(Collectors.toSet());
  }

  private static String namesSql(MetadataTable source, List<String> tables) {
    return "SELECT DISTINCT table_name FROM " + source + source.where(tables);
  }

  /** A table's rows, as far as they have been compacted. */
  public long compactedRows(String table) {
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
