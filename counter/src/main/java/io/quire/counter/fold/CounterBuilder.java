package io.quire.counter.fold;

import static io.quire.counter.store.CounterTable.DATA;
import static io.quire.counter.store.CounterTable.FAMILY;
import static io.quire.counter.store.CounterTable.HEADER;
import static io.quire.counter.store.CounterTable.ID;
import static io.quire.counter.store.CounterTable.KIND;
import static io.quire.counter.store.CounterTable.NODE;
import static io.quire.counter.store.CounterTable.ROWS;

import io.quire.counter.rank.Counts;
import io.quire.counter.store.CounterLayout;
import io.quire.counter.store.CounterTable;
import io.quire.counter.store.Header;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnection.Row;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.NamedLock;
import io.vertx.core.json.DecodeException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes a counter's folded counts anew, as its table's rows less its deltas in one snapshot. Later
 * writes bring their own deltas, so only folding has to stand still. The table's triggers and
 * counter tables must exist. Calls block.
 */
public final class CounterBuilder {
  private static final Logger LOG = LoggerFactory.getLogger(CounterBuilder.class);
  private static final int LOCK_SECONDS = 60;
  private static final int SAMPLED_ROWS = 20_000;
  private static final int NODES_REMOVED_AT_ONCE = 2_000;

  /** Any others get their scopes when they are next written. */
  private static final int MOST_LARGE_VALUES = 50_000;

  /** GROUP BY may sort by the start of a longer text only, and so list one value twice. */
  private static final int LONGEST_GROUPED_TEXT = 128;

  /**
   * What the snapshot showed.
   *
   * @param missed the rows that the old counts lacked, or had too many of if negative
   * @param agreed whether the old counts were right
   */
  public record Tally(long rows, long missed, boolean agreed) {}

  /**
   * The stored counts at the start.
   *
   * @param header null if there is none that fits the layout
   * @param freeId no id from this on has been used
   * @param connection the id of the one that has the lock
   */
  private record Before(@Nullable Header header, long rows, long freeId, long connection) {}

  private final StoredCounter counter;
  private final AdminConnections connections;
  private final AdminConnection shard;
  private Consumer<String> report = progress -> {};

  public CounterBuilder(PhysicalTable table, CounterLayout layout, AdminConnections connections) {
    this.counter = StoredCounter.of(table, layout);
    this.connections = connections;
    this.shard = connections.to(table.database());
  }

  /** Has a long build say how far it is every few seconds, as in "has read 5,000 rows by id". */
  public CounterBuilder reporting(Consumer<String> progress) {
    this.report = progress;
    return this;
  }

  public Tally build() {
    return inSnapshot(before -> rebuild(before, List.of()));
  }

  /** Builds with one more column scoped, unless someone has done so. */
  void scope(String column) {
    inSnapshot(
        before ->
            before.header != null
                && !before.header.scoped().contains(column)
                && rebuild(before, List.of(column)).agreed);
  }

  /** Gives scopes to those of a partial column's values that have none. */
  void promote(String name, Collection<String> values) {
    inSnapshot(
        before ->
            before.header != null
                && before.header.partial().contains(name)
                && promote(
                    before, before.header, counter.columnsNamed(List.of(name)).get(0), values));
  }

  private <T> T inSnapshot(Function<Before, T> work) {
    NamedLock.Held lock =
        CounterTable.foldLock(counter.table().name())
            .acquire(
                shard,
                LOCK_SECONDS,
                () ->
                    Errors.busy("The counter of " + counter.table() + " is being built elsewhere"));
    try {
      return work.apply(begin());
    } finally {
      try (lock) {
        shard.runAll(
            List.of("ROLLBACK", "SET SESSION sql_mode = IFNULL(@quire_mode, @@SESSION.sql_mode)"));
      } catch (SqlError lost) {
        LOG.debug("The build's transaction has ended with its connection", lost);
      }
    }
  }

  private Before begin() {
    Statements start = new Statements();
    start.add("SET @quire_mode = @@SESSION.sql_mode");
    start.add(StoredCounter.MODE_SQL);
    if (counter.hasGroups()) {
      // Those of a build that was cut short.
      start.add(
          "DELETE FROM %s WHERE %s >= %s"
              .formatted(counter.groupsSql(), FAMILY, AsideWriter.ASIDE));
    }
    start.add("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    start.add("START TRANSACTION READ ONLY");
    // The tables are held first, since MySQL crashes on rows imported after a snapshot (bug
    // 115951).
    start.add(
        "SELECT 1 FROM %s, %s WHERE FALSE".formatted(counter.tableSql(), counter.ownTablesSql()));
    int place =
        start.add(
            "SELECT HEX(MAX(%s)), IFNULL(MAX(%s), 0), %s, CONNECTION_ID() FROM %s WHERE %s"
                .formatted(
                    DATA,
                    ROWS,
                    counter.lastIdSql(),
                    counter.counterSql(),
                    StoredCounter.AT_HEADER));
    Row row = start.run(shard).get(place).rows().get(0);
    Header header = decode(row.textOrNull(0));
    return new Before(
        header != null && counter.fits(header) ? header : null,
        row.number(1),
        Math.max(header == null ? 0 : header.nextId(), row.number(2) + 1),
        row.number(3));
  }

  private static @Nullable Header decode(@Nullable String hex) {
    try {
      return hex == null ? null : Header.decode(HexFormat.of().parseHex(hex));
    } catch (DecodeException damaged) {
      return null;
    }
  }

  /** A column that was scoped stays so, or one whose values come and go would cause many builds. */
  private Tally rebuild(Before before, List<String> alsoScoped) {
    List<String> scoped = new ArrayList<>(alsoScoped);
    if (before.header != null) {
      scoped.addAll(before.header.scoped());
    }
    FoldedRows rows = new FoldedRows(shard, counter);
    try (AsideWriter writer =
        new AsideWriter(counter, connections, before.connection, before.freeId)) {
      while (true) {
        try {
          return rebuild(before, List.copyOf(scoped), rows, writer);
        } catch (Combinations.TooMany overflow) {
          // What has been written lies below the next root, and goes with the old counts.
          writer.forgetWaiting();
          scoped.add(overflow.widest());
        }
      }
    }
  }

  private Tally rebuild(Before before, List<String> scoped, FoldedRows rows, AsideWriter writer) {
    Combinations combinations = new Combinations(counter, scoped);
    if (rows.areMany() && counter.hasGroups()) {
      sample(combinations);
    }
    boolean alike = before.header != null && before.header.scoped().containsAll(scoped);
    // The lock keeps the old counts still, so they need not be read in the snapshot.
    AdminConnection free = rows.areMany() ? writer.spare() : shard;
    OldCounts old = new OldCounts(free, counter, alike ? before.header : null);
    ScopeLoader loader = new ScopeLoader(free, counter, rows, combinations, writer, old, report);
    long root = writer.allocate(counter.scopeIds());
    Counts folded = loader.loadWholeTable(root);
    List<String> partial = new ArrayList<>();
    for (CountedColumn column : counter.columnsNamed(scoped)) {
      Set<String> values = rows.values(column, StoredCounter.MOST_COMPLETE_SCOPES);
      if (values == null) {
        partial.add(column.name());
      }
      loader.loadValues(
          column, values == null ? largeValues(column) : column.firstEqual(shard, values));
    }
    loader.finish(root, folded);
    long missed = folded.total() - before.rows;
    // Counts that lack only a scope are right if their total is.
    boolean agreed = missed == 0 && (alike ? old.agreed() : before.header != null);
    Tally tally = new Tally(folded.total() + rows.unfolded(), missed, agreed);
    Header header =
        new Header(counter.signatures(), counter.countByNames(), scoped, List.of(), root, 0);
    Statements swap = beginWriting();
    if (counter.hasGroups()) {
      swap.add(
          "DELETE FROM %s WHERE %s < %s OR %s < %s"
              .formatted(counter.groupsSql(), FAMILY, AsideWriter.ASIDE, ID, root));
    }
    writer.publish(root, swap);
    commit(swap, header.next(partial, writer.nextId(), false), folded.total());
    removeNodesBelow(root);
    return tally;
  }

  /** So that a column with many values shows before the whole table has been sorted. */
  private void sample(Combinations combinations) {
    shard
        .scan(
            "SELECT DISTINCT c FROM (SELECT %s AS c FROM %s AS t LIMIT %s) AS x LIMIT %s"
                .formatted(
                    combinations.sql("t."),
                    counter.tableSql(),
                    SAMPLED_ROWS,
                    Combinations.MOST + 1))
        .forEach(row -> combinations.numberOf(row.text(0)));
  }

  private Map<String, String> largeValues(CountedColumn column) {
    String sql = column.sql("t.");
    boolean isString = column.longestValue() > LONGEST_GROUPED_TEXT;
    Map<String, String> values = new HashMap<>();
    shard
        .scan(
            "SELECT MIN(%s) FROM %s AS t WHERE %s GROUP BY %s HAVING COUNT(*) >= %s ORDER BY COUNT(*) DESC LIMIT %s"
                .formatted(
                    column.valueSql("t."),
                    counter.tableSql(),
                    isString
                        ? "IFNULL(LENGTH(%s), 0) <= %s".formatted(sql, LONGEST_GROUPED_TEXT)
                        : "TRUE",
                    sql,
                    StoredCounter.LARGE_VALUE_ROWS,
                    MOST_LARGE_VALUES))
        .forEach(row -> values.put(row.text(0), row.text(0)));
    return values;
  }

  private boolean promote(
      Before before, Header header, CountedColumn column, Collection<String> values) {
    Set<String> taken = new LinkedHashSet<>();
    shard
        .rows(
            "SELECT DISTINCT %s FROM %s AS g WHERE %s = %s AND %s"
                .formatted(
                    column.valueSql("g."),
                    counter.groupsSql(),
                    FAMILY,
                    column.family(),
                    column.amongSql("g.", values)))
        .forEach(row -> taken.add(row.text(0)));
    Set<String> all = new LinkedHashSet<>(taken);
    all.addAll(values);
    Map<String, String> lacking = column.firstEqual(shard, all);
    lacking.values().removeAll(taken);
    if (lacking.isEmpty()) {
      return false;
    }
    try (AsideWriter writer =
        new AsideWriter(counter, connections, before.connection, before.freeId)) {
      FoldedRows rows = new FoldedRows(shard, counter);
      ScopeLoader loader =
          new ScopeLoader(
              rows.areMany() ? writer.spare() : shard,
              counter,
              rows,
              Combinations.read(shard, counter, header),
              writer,
              new OldCounts(shard, counter, null),
              report);
      loader.loadValues(column, lacking);
      loader.finish(header.root(), Counts.NONE);
      Statements last = beginWriting();
      writer.publish(before.freeId, last);
      commit(last, header.next(header.partial(), writer.nextId(), header.coarse()), before.rows);
    }
    return true;
  }

  /** Not in READ COMMITTED, which a log of statements forbids. No lock falls among the deltas. */
  private static Statements beginWriting() {
    Statements transaction = new Statements();
    transaction.add("COMMIT");
    transaction.add("START TRANSACTION");
    return transaction;
  }

  private void commit(Statements transaction, Header header, long rows) {
    transaction.add(
        counter.insertSql()
            + StoredCounter.row(HEADER, 0, rows, header.encode())
            + " ON DUPLICATE KEY UPDATE %s = VALUES(%1$s), %s = VALUES(%2$s)"
                .formatted(ROWS, DATA));
    transaction.add("COMMIT");
    transaction.run(shard);
  }

  /**
   * The ids are listed first, since a DELETE with a LIMIT is unsafe in a log of statements. On
   * stale statistics MySQL would scan the table, and lock the deltas and the gaps where writers add
   * theirs.
   */
  private void removeNodesBelow(long root) {
    String range =
        " FROM %s AS n FORCE INDEX (PRIMARY) WHERE %s = %s AND %s"
            .formatted(counter.counterSql(), KIND, NODE, ID);
    long from = 0;
    while (from < root) {
      List<Row> end =
          shard.rows(
              "SELECT %s%s BETWEEN %s AND %s ORDER BY 1 LIMIT 1 OFFSET %s"
                  .formatted(ID, range, from, root, NODES_REMOVED_AT_ONCE));
      long next = end.isEmpty() ? root : end.get(0).number(0);
      shard.execute("DELETE n%s BETWEEN %s AND %s".formatted(range, from, next - 1));
      from = next;
    }
  }
}
