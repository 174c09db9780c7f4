package io.quire.counter.fold;

import static io.quire.counter.store.CounterTable.COMBINATION;
import static io.quire.counter.store.CounterTable.DATA;
import static io.quire.counter.store.CounterTable.FAMILY;
import static io.quire.counter.store.CounterTable.ID;
import static io.quire.counter.store.CounterTable.ROWS;
import static io.quire.counter.store.CounterTable.SCOPE;
import static java.util.Objects.requireNonNull;

import io.quire.counter.rank.Counts;
import io.quire.counter.rank.RankOrder;
import io.quire.counter.store.CounterLayout;
import io.quire.counter.store.CounterTables;
import io.quire.counter.store.Header;
import io.quire.protocol.error.SqlError;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnection.Row;
import io.vertx.core.json.DecodeException;
import java.nio.BufferUnderflowException;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Compares a counter with its table's rows in one snapshot: all of it, or a part at a time. It
 * writes nothing and locks no row. Calls block.
 */
public final class Audit {
  private static final Logger LOG = LoggerFactory.getLogger(Audit.class);

  /** How many rows a part has, apart from those that fill its first and last bucket. */
  public static final int PART_ROWS = 1_000;

  private static final int GROUPS_AT_ONCE = 200;

  /** The buckets of so many rows are held in memory together. */
  private static final int ROWS_AT_ONCE = 500_000;

  /** Far more than the stored groups and the values that only deltas have. It bounds the memory. */
  private static final int MOST_OPEN_GROUPS = 1_000_000;

  private static final long ALL_ROWS = Long.MAX_VALUE;

  /** The counter is wrong. The message names what of it is. */
  public static final class Difference extends RuntimeException {
    private static final long serialVersionUID = 1;

    private Difference(String what) {
      super(what + " does not agree with the rows");
    }
  }

  /**
   * Where a walk round a counter stands.
   *
   * @param group the id of a group in that family, from which on its scopes are next
   * @param offset in rows of that order's tree
   */
  public record Position(int family, long group, int order, long offset) {
    private static final Position START = new Position(Header.WHOLE_TABLE, 0, 0, 0);
  }

  /** The rows of one value of a scoped column, or of the whole table. */
  private static final class Scope {
    final long id;
    final Set<String> values = new HashSet<>();
    Counts rows = Counts.NONE;

    /** The same rows, by their value's bytes and their combination. */
    final Map<String, Long> groups = new HashMap<>();

    Scope(long id) {
      this.id = id;
    }
  }

  private final AdminConnection shard;
  private final StoredCounter counter;
  private final Header header;
  private final Combinations combinations;
  private final Scope wholeTable;
  private final Indexes indexes;

  private Audit(AdminConnection shard, StoredCounter counter) {
    this.shard = shard;
    this.counter = counter;
    this.indexes = new Indexes(counter);
    List<Row> found =
        shard.rows(
            "SELECT HEX(%s), %s FROM %s WHERE %s"
                .formatted(DATA, ROWS, counter.counterSql(), StoredCounter.AT_HEADER));
    require(!found.isEmpty(), "its header");
    this.header = Header.decode(HexFormat.of().parseHex(found.get(0).text(0)));
    require(counter.fits(header), "its header");
    this.combinations = Combinations.read(shard, counter, header);
    this.wholeTable = new Scope(header.root());
    long rows = found.get(0).number(1);
    wholeTable.rows = counter.hasGroups() ? combinations.rowsWhenRead() : Counts.of(0, rows);
    require(wholeTable.rows.total() == rows, "its total");
    wholeTable.values.add("");
    for (int i = 0; i < wholeTable.rows.size(); i++) {
      String combination = combinations.textOf(wholeTable.rows.combination(i));
      add(wholeTable.groups, groupKey("", combination), wholeTable.rows.rows(i));
    }
  }

  /**
   * Changes the connection's {@code sql_mode}.
   *
   * @return null if the counter is no longer this incarnation
   * @throws Difference if the work finds one
   */
  public static <T> @Nullable T run(
      AdminConnection shard, PhysicalTable table, long incarnation, Function<Audit, T> work) {
    CounterTables records = new CounterTables(shard);
    CounterLayout layout = records.ready(table.name());
    if (layout == null) {
      return null;
    }
    StoredCounter counter = StoredCounter.of(table, layout);
    try {
      // The tables are held first, since MySQL crashes on rows imported after a snapshot.
      shard.runAll(
          List.of(
              StoredCounter.MODE_SQL,
              "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
              "START TRANSACTION READ ONLY",
              "SELECT 1 FROM %s, %s WHERE FALSE"
                  .formatted(counter.tableSql(), counter.ownTablesSql())));
      return records.incarnation(table.name()) == incarnation
          ? work.apply(new Audit(shard, counter))
          : null;
    } catch (BufferUnderflowException
        | ClassCastException
        | DecodeException
        | IllegalStateException
        | IndexOutOfBoundsException
        | NegativeArraySizeException
        | Combinations.TooMany damaged) {
      throw (Difference) new Difference("what is stored").initCause(damaged);
    } finally {
      end(shard);
    }
  }

  /** A result that is given up half way takes its connection along, which hides no difference. */
  private static void end(AdminConnection shard) {
    try {
      shard.execute("ROLLBACK");
    } catch (SqlError lost) {
      LOG.debug("The audit's transaction has ended with its connection", lost);
    }
  }

  /** Gives true, since any difference is thrown. */
  public boolean compareAll() {
    Position position = Position.START;
    do {
      position = compare(position, ALL_ROWS);
    } while (!position.equals(Position.START));
    return true;
  }

  /** Both ends of the first order and a part between them, or all of a small table. */
  public boolean compareSample() {
    long rows = wholeTable.rows.total();
    if (rows <= 3 * PART_ROWS) {
      return compareAll();
    }
    if (indexedSource(null, 0, rows) == null) {
      compare(Position.START, ALL_ROWS);
      return true;
    }
    for (long offset : List.of(0L, anyOffset(), rows - PART_ROWS)) {
      compare(new Position(Header.WHOLE_TABLE, 0, 0, offset), PART_ROWS);
    }
    return true;
  }

  /**
   * Compares one part, and gives the place of the next. After the last comes the first.
   *
   * @param position null to start anywhere, so that gateways that restart often reach every part
   */
  public Position comparePart(@Nullable Position position) {
    int anyOrder = ThreadLocalRandom.current().nextInt(counter.scopeIds());
    return compare(
        position != null ? position : new Position(Header.WHOLE_TABLE, 0, anyOrder, anyOffset()),
        PART_ROWS);
  }

  private long anyOffset() {
    return ThreadLocalRandom.current().nextLong(Math.max(1, wholeTable.rows.total()));
  }

  private Position compare(Position at, long mostRows) {
    CountedColumn column =
        counter.columnsNamed(header.scoped()).stream()
            .filter(each -> each.family() == at.family)
            .findFirst()
            .orElse(null);
    Map<Long, Scope> scopes = new LinkedHashMap<>();
    long nextGroup = -1;
    if (column == null) {
      scopes.put(wholeTable.id, wholeTable);
    } else {
      nextGroup = readScopes(column, at.group, Math.min(mostRows, ROWS_AT_ONCE), scopes);
    }
    long rows = scopes.values().stream().mapToLong(scope -> scope.rows.total()).sum();
    String source = mostRows == ALL_ROWS ? null : indexedSource(column, at.order, rows);
    boolean indexed = mostRows == ALL_ROWS || source != null;
    if (indexed && rows > mostRows) {
      compareRows(scopes.values(), column, at.order, source, at.offset, mostRows);
      if (at.offset + mostRows < rows) {
        return new Position(at.family, at.group, at.order, at.offset + mostRows);
      }
    } else if (!scopes.isEmpty() && (indexed || (column == null && at.order == 0))) {
      // Without an index any part takes a scan. One for each walk compares the table's first order.
      compareRows(scopes.values(), column, at.order, source, 0, ALL_ROWS);
    }
    if (at.order + 1 < counter.orders().size()) {
      return new Position(at.family, at.group, at.order + 1, 0);
    }
    return nextGroup >= 0
        ? new Position(at.family, nextGroup, 0, 0)
        : counter.columnsNamed(header.scoped()).stream()
            .filter(each -> each.family() > at.family)
            .findFirst()
            .map(next -> new Position(next.family(), 0, 0, 0))
            .orElse(Position.START);
  }

  private @Nullable String indexedSource(@Nullable CountedColumn column, int order, long rows) {
    if (counter.orders().isEmpty()) {
      return column != null && rows <= PART_ROWS ? indexes.sourceFor(shard, column) : null;
    }
    Tree tree = new Tree(0, counter.orders().get(order), column, "");
    return indexes.sourceFor(shard, tree, rows, wholeTable.rows.total());
  }

  /**
   * Reads the scopes of some groups from an id on: one, or as many as have so many rows together.
   * Gives the id of the next group, or -1 after the last.
   */
  private long readScopes(CountedColumn column, long from, long mostRows, Map<Long, Scope> scopes) {
    String groups =
        " FROM %s AS g WHERE %s = %s".formatted(counter.groupsSql(), FAMILY, column.family());
    if (from == 0 && !header.isPartial(column.family())) {
      long rows = shard.scan("SELECT IFNULL(SUM(" + ROWS + "), 0)" + groups).get(0).number(0);
      require(rows == wholeTable.rows.total(), "its count by " + column.name());
    }
    List<Row> listed =
        shard.rows(
            "SELECT %s, %s, %s%s AND %1$s >= %s ORDER BY 1 LIMIT %s"
                .formatted(ID, SCOPE, column.valueSql("g."), groups, from, GROUPS_AT_ONCE));
    if (listed.isEmpty()) {
      return -1;
    }
    Map<Long, Scope> found =
        scopesOf(column, groups, listed.stream().map(row -> row.text(2)).distinct().toList());
    long rows = 0;
    for (Row row : listed) {
      Scope scope = found.get(row.number(1));
      require(scope != null, "its count by " + column.name());
      if (!scopes.containsKey(row.number(1))) {
        rows += Math.abs(requireNonNull(scope).rows.total());
        if (rows > mostRows && !scopes.isEmpty()) {
          return row.number(0);
        }
        scopes.put(row.number(1), scope);
      }
    }
    return listed.get(listed.size() - 1).number(0) + 1;
  }

  private Map<Long, Scope> scopesOf(CountedColumn column, String groups, List<String> values) {
    Map<Long, Scope> scopes = new HashMap<>();
    for (Row row :
        shard.scan(
            "SELECT %s, %s, %s, %s, %s%s AND %s"
                .formatted(
                    SCOPE,
                    COMBINATION,
                    ROWS,
                    column.valueSql("g."),
                    combinations.sql("g."),
                    groups,
                    column.amongSql("g.", values)))) {
      require(combinations.textOf((int) row.number(1)).equals(row.text(4)), "a group");
      Scope scope = scopes.computeIfAbsent(row.number(0), Scope::new);
      scope.rows = scope.rows.plus(Counts.of((int) row.number(1), row.number(2)));
      scope.values.add(row.text(3));
      add(scope.groups, groupKey(row.text(3), row.text(4)), row.number(2));
    }
    return scopes;
  }

  /** Several scopes are small, and go in one run. Groups are compared when all rows are read. */
  private void compareRows(
      Collection<Scope> scopes,
      @Nullable CountedColumn column,
      int number,
      @Nullable String source,
      long offset,
      long mostRows) {
    RankOrder order = counter.orders().isEmpty() ? null : counter.orders().get(number);
    Map<String, Long> groups = new HashMap<>();
    scopes.forEach(scope -> groups.putAll(scope.groups));
    Map<String, TreeComparison> byValue = order == null ? Map.of() : trees(scopes, number);
    Set<TreeComparison> trees = Set.copyOf(byValue.values());
    String among =
        column == null
            ? "TRUE"
            : column.amongSql(
                "t.", scopes.stream().flatMap(scope -> scope.values.stream()).toList());
    KeyRange keys = KeyRange.ALL;
    do {
      for (TreeComparison tree : trees) {
        keys = tree.begin(offset, trees.size() > 1 ? ALL_ROWS : Math.min(mostRows, ROWS_AT_ONCE));
      }
      String range = order == null ? "" : order.rangeSql("t.", keys.from(), keys.before());
      String condition = range.isEmpty() ? among : among + " AND " + range;
      new FoldedRows(shard, counter, source, condition)
          .forEach(
              order,
              combinations.sql("t."),
              column == null ? "''" : column.valueSql("t."),
              condition,
              row -> take(row, groups, byValue));
      trees.forEach(TreeComparison::end);
    } while (mostRows == ALL_ROWS && keys.before() != null);
    boolean readAll = mostRows == ALL_ROWS || keys.equals(KeyRange.ALL);
    require(!readAll || groups.isEmpty(), counter.hasGroups() ? "a group" : "its total");
  }

  /** By each value of each scope. */
  private Map<String, TreeComparison> trees(Collection<Scope> scopes, int order) {
    Map<Long, byte[]> roots =
        counter.readNodes(shard, scopes.stream().map(scope -> scope.id + order).toList());
    Function<Long, byte @Nullable []> nodes =
        id ->
            roots.containsKey(id)
                ? roots.remove(id)
                : counter.readNodes(shard, List.of(id)).get(id);
    Map<String, TreeComparison> trees = new HashMap<>();
    for (Scope scope : scopes) {
      TreeComparison tree = new TreeComparison(nodes, combinations, scope.id + order, scope.rows);
      scope.values.forEach(value -> trees.put(value, tree));
    }
    return trees;
  }

  private static void take(
      FoldedRows.Signed row, Map<String, Long> groups, Map<String, TreeComparison> trees) {
    add(groups, groupKey(row.value(), row.combination()), -row.rows());
    require(groups.size() <= MOST_OPEN_GROUPS, "a group");
    TreeComparison tree = trees.get(row.value());
    if (tree != null) {
      tree.add(row);
    }
  }

  private static String groupKey(String value, String combination) {
    return value + " " + combination;
  }

  /** A sum of 0 is left out. */
  static void add(Map<String, Long> sums, String key, long rows) {
    if (sums.merge(key, rows, Long::sum) == 0) {
      sums.remove(key);
    }
  }

  static void require(boolean agrees, String what) {
    if (!agrees) {
      throw new Difference(what);
    }
  }
}
