package io.quire.counter.store;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.LockRetryingDdl;
import io.quire.router.metadata.MetadataStore;
import io.quire.router.metadata.MetadataTable;
import io.quire.router.metadata.NamedLock;
import io.quire.router.metadata.OwnNames;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The tables in which a shard records its counters. No trigger touches them. */
public final class CounterTables {
  public static final int FORMAT = MetadataTable.COUNTERS.format();
  public static final String READY = MetadataTable.COUNTERS.toString();

  /** A version is a sum of writes modulo this, so that adding to it never overflows. */
  public static final long VERSIONS = 1L << 62;

  private static final int LOCK_SECONDS = 120;

  /** Held to make triggers, and to drop tables that other counters may need. */
  private static final NamedLock LOCK = NamedLock.inDatabase("counter tables");

  /** The table of ready counters is made last and dropped first, so it vouches for the others. */
  private static final List<MetadataTable> ALL =
      List.of(MetadataTable.INSTALLS, MetadataTable.FINGERPRINTS, MetadataTable.COUNTERS);

  /** A counter that has seen every row of its table. */
  public record Ready(String table, CounterLayout layout, CounterFingerprint fingerprint) {}

  private final AdminConnection shard;
  private final MetadataStore store;
  private final Dictionary dictionary;

  public CounterTables(AdminConnection shard) {
    this.shard = shard;
    this.store = new MetadataStore(shard);
    this.dictionary = new Dictionary(shard);
  }

  public void create() {
    store.create(ALL);
  }

  /** For those that are missing. */
  public List<String> createSql() {
    return store.createSql(ALL);
  }

  /** Runs statements that make counters, once these tables are there to stay. */
  public void creating(Runnable statements) {
    NamedLock.Held lock = lock();
    try (lock) {
      create();
      statements.run();
    }
  }

  /** Drops all that counters left, unless some table still has one. Says whether it did. */
  public boolean dropIfUnused() {
    NamedLock.Held lock = lock();
    try (lock) {
      if (anyTriggerNames(CounterTable.name(""), MetadataTable.DELTAS.toString())) {
        return false;
      }
      drop(MetadataTable.COUNTERS, MetadataTable.FINGERPRINTS, MetadataTable.INSTALLS);
      drop(MetadataTable.COUNTS, MetadataTable.DELTAS);
      for (String prefix : CounterDefinition.namesOf("")) {
        dictionary.tablesStartingWith(prefix).forEach(this::drop);
      }
      return true;
    }
  }

  /** Drops the tables of format 1 once no trigger writes to them. */
  public void dropFirstFormatIfUnused() {
    if (store.has(MetadataTable.DELTAS) && !anyTriggerNames(MetadataTable.DELTAS.toString())) {
      forgetFirstFormat();
      drop(MetadataTable.COUNTS, MetadataTable.DELTAS);
    }
  }

  /** So that the first release, if it ran again, would not believe what is left of its counters. */
  public void forgetFirstFormat() {
    if (store.has(MetadataTable.COUNTERS)) {
      shard.execute("DELETE FROM " + READY + " WHERE format_version < " + FORMAT);
    }
  }

  /** A trigger that this account may not see might name any table. */
  private boolean anyTriggerNames(String... tables) {
    String database = shard.database().name();
    return dictionary.triggersIn(database).stream()
            .map(trigger -> trigger.body().toLowerCase(Locale.ROOT))
            .anyMatch(body -> Stream.of(tables).anyMatch(body::contains))
        || dictionary.tablesIn(database).stream()
            .anyMatch(table -> !OwnNames.isOwn(table) && new Triggers(shard, table).anyHidden());
  }

  private void drop(MetadataTable... tables) {
    for (MetadataTable table : tables) {
      if (store.has(table)) {
        drop(table.toString());
      }
    }
  }

  private void drop(String table) {
    new LockRetryingDdl(shard, table).execute("DROP TABLE IF EXISTS " + SqlBuilder.quoted(table));
  }

  private NamedLock.Held lock() {
    return LOCK.acquire(
        shard,
        LOCK_SECONDS,
        () ->
            Errors.busy("Another install or uninstall is at work on " + shard.database().label()));
  }

  /**
   * Starts a transaction whose next read opens one snapshot of a table and its counts. It holds the
   * tables first, since MySQL crashes on rows imported after a snapshot (its bug 115951).
   */
  public void beginReading(String table) {
    shard.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    shard.execute("START TRANSACTION READ ONLY");
    shard.execute(
        "SELECT 1 FROM %s, %s, %s WHERE FALSE"
            .formatted(
                SqlBuilder.quoted(table), READY, SqlBuilder.quoted(CounterTable.name(table))));
  }

  /** That of a counter which is ready, or else -1. */
  public long incarnation(String table) {
    return shard
        .rows(
            "SELECT incarnation FROM %s%s AND format_version = %s"
                .formatted(READY, MetadataTable.COUNTERS.where(table), FORMAT))
        .stream()
        .mapToLong(row -> row.number(0))
        .findFirst()
        .orElse(-1);
  }

  public static String unreadySql(String table) {
    return "DELETE FROM " + READY + MetadataTable.COUNTERS.where(table);
  }

  /** How a table is counted, or null if its counter is not ready. */
  public @Nullable CounterLayout ready(String table) {
    return ready(List.of(table)).get(table);
  }

  /** How those of these tables are counted whose counters are ready. A later format is refused. */
  public Map<String, CounterLayout> ready(List<String> tables) {
    List<String> ready =
        store
            .read(
                MetadataTable.COUNTERS,
                "table_name",
                MetadataTable.COUNTERS.where(tables) + " AND format_version >= " + FORMAT)
            .stream()
            .map(row -> row.text(0))
            .toList();
    return ready.isEmpty() ? new HashMap<>() : new InstallRecords(shard).layouts(ready);
  }

  /** Those of these tables whose counters are still in format 1. */
  public List<String> inFirstFormat(List<String> tables) {
    if (!store.has(MetadataTable.DELTAS)) {
      return List.of();
    }
    TriggerList triggers = TriggerList.in(shard, List.of(shard.database()));
    return tables.stream()
        .filter(
            table ->
                triggers.writingFor(new PhysicalTable(shard.database(), table)).stream()
                    .anyMatch(TriggerList.Listed::isFirstFormat))
        .toList();
  }

  /** In one transaction. Each gets a new incarnation. */
  public void markReady(List<Ready> counters) {
    List<String> fingerprints = new ArrayList<>();
    StringJoiner rows = new StringJoiner(", ");
    for (Ready counter : counters) {
      long incarnation = ThreadLocalRandom.current().nextLong(Long.MAX_VALUE);
      fingerprints.add(FingerprintRecords.row(counter.table, incarnation, counter.fingerprint, ""));
      rows.add(
          "(%s, %s, %s, '', 0, 0, '', %b)"
              .formatted(
                  SqlBuilder.literal(counter.table),
                  FORMAT,
                  incarnation,
                  counter.layout.countsWrites()));
    }
    shard.execute("START TRANSACTION");
    FingerprintRecords.write(shard, fingerprints);
    shard.execute(
        "REPLACE INTO %s (table_name, format_version, incarnation, time_column, time_is_utc, bucket_seconds, count_by, counts_writes) VALUES %s"
            .formatted(READY, rows));
    shard.execute("COMMIT");
  }

  public void markUnready(List<String> tables) {
    if (store.has(MetadataTable.COUNTERS)) {
      shard.execute("DELETE FROM " + READY + MetadataTable.COUNTERS.where(tables));
    }
  }

  /** Those of these tables that, in one snapshot, have any row or delta. */
  public Set<String> withRowsOrDeltas(List<String> tables) {
    return namesFrom(
        tables.stream()
            .map(
                table ->
                    anyRowSql(table)
                        + " UNION ALL (SELECT %s FROM %s WHERE %s <> 0 LIMIT 1)"
                            .formatted(
                                SqlBuilder.literal(table),
                                SqlBuilder.quoted(CounterTable.name(table)),
                                CounterTable.ROWS))
            .toList());
  }

  public Set<String> withRows(List<String> tables) {
    return namesFrom(tables.stream().map(CounterTables::anyRowSql).toList());
  }

  private static String anyRowSql(String table) {
    return "(SELECT %s FROM %s LIMIT 1)"
        .formatted(SqlBuilder.literal(table), SqlBuilder.quoted(table));
  }

  private Set<String> namesFrom(List<String> queries) {
    shard.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    return shard.rows(String.join(" UNION ALL ", queries)).stream()
        .map(row -> row.text(0))
        .collect(Collectors.toSet());
  }
}
