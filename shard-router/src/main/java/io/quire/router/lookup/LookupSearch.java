package io.quire.router.lookup;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.LockingClause;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.Server;
import io.quire.router.engine.Execution;
import io.quire.router.engine.MoveWatch;
import io.quire.router.engine.Scan;
import io.quire.router.schema.Column;
import io.quire.router.schema.UniqueKey;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the physical tables that can hold the rows of a condition on lookup columns. It always
 * gives at least one, which then raises the statement's errors and describes its columns.
 */
public final class LookupSearch {
  /** Each of these is a column of the query that locks their rows. */
  private static final int MOST_UNIQUE_VALUES = 100;

  private static final int MOST_MOVES = 3;

  private final ShardedTable table;
  private final List<TableShard> parts;
  private final Tokens tokens;
  private final Condition condition;
  private final LookupEntries entries;
  private final List<LookupValue> values;

  private LookupSearch(
      ShardedTable table,
      List<TableShard> parts,
      Tokens tokens,
      Condition condition,
      LookupEntries entries,
      List<LookupValue> values) {
    this.table = table;
    this.parts = parts;
    this.tokens = tokens;
    this.condition = condition;
    this.entries = entries;
    this.values = values;
  }

  /**
   * Null if no index applies.
   *
   * @param parts the tables that the shard key leaves
   */
  public static @Nullable LookupSearch of(
      ShardedTable table,
      List<TableShard> parts,
      Tokens tokens,
      Condition condition,
      Catalog catalog) {
    LookupEntries entries = parts.size() < 2 ? null : LookupEntries.of(table, catalog);
    List<LookupValue> values =
        entries == null ? List.of() : LookupValue.in(condition, entries.layout());
    return entries == null || values.isEmpty()
        ? null
        : new LookupSearch(table, parts, tokens, condition, entries, values);
  }

  public static @Nullable LookupSearch of(Scan scan, Catalog catalog) {
    return scan.table().rule().lookup().isEmpty()
        ? null
        : of(scan.table(), scan.parts(), scan.select().tokens(), scan.condition(), catalog);
  }

  /** A read over fewer tables where an index allows it. Takes the connections of that read. */
  public static Future<Scan> narrow(Scan scan, Execution execution, Connections connections) {
    LookupSearch search = scan.visibility().allowsRounds() ? of(scan, execution.catalog()) : null;
    return search == null
        ? Future.succeededFuture(scan)
        : search.inSnapshot(execution, connections).map(scan::over);
  }

  public boolean isReady() {
    return entries.coversAny(parts);
  }

  /** The line for EXPLAIN. */
  public String summary() {
    return values.stream()
        .map(value -> value.index().stream().map(Column::name).collect(joining(", ", "(", ")")))
        .distinct()
        .collect(joining(" or ", "Lookup " + table.name() + " by ", ""));
  }

  /**
   * As the snapshots on these connections show them. A transaction also sees the newer rows that it
   * has updated, whose entries its snapshot may lack, so the tables that it has written count too.
   */
  public Future<List<TableShard>> inSnapshot(Execution execution, Connections connections) {
    List<Fragment> hashes = hashes();
    Set<PhysicalTable> written = execution.transactions().written();
    return Steps.together(
            byServer(parts).entrySet(),
            each -> entries.holders(connections.to(each.getKey()), each.getValue(), hashes, "", ""))
        .map(
            found ->
                inOrder(
                    Stream.concat(
                        flat(found),
                        parts.stream()
                            .filter(
                                part -> !written.isEmpty() && written.contains(part.table())))));
  }

  /** As last committed, read outside the client's transaction. */
  public Future<List<TableShard>> committed(Execution execution) {
    return holdersAside(execution).map(found -> inOrder(found.stream()));
  }

  /**
   * Whether {@link #lock} would lock little that the statement does not. With a LIMIT, or another
   * index to go by, MySQL may lock far fewer rows than have these values.
   */
  public boolean suitsLocking(boolean limited) {
    return isUnique()
        || (!limited && Condition.conjuncts(condition).stream().noneMatch(this::leadsOtherIndex));
  }

  /**
   * As they are now, and stay until the execution's transaction ends. Rows of unique values are
   * locked themselves, which like MySQL locks no gap. Otherwise their entries are, as those of a
   * secondary index would be: that waits for writers of these values, and keeps new ones out.
   */
  public Future<List<TableShard>> lock(Execution execution, LockingClause.Mode mode) {
    return isUnique() ? lockUnique(execution, mode, MOST_MOVES) : lockEntries(execution, mode);
  }

  /** A row that is not where its entry said has most likely just moved. */
  private Future<List<TableShard>> lockUnique(
      Execution execution, LockingClause.Mode mode, int attempts) {
    return holdersAside(execution)
        .compose(
            holders -> {
              if (holders.isEmpty() || holders.size() > values.size()) {
                return lockEntries(execution, mode);
              }
              List<TableShard> likely = inOrder(holders.stream());
              return lockRows(likely, execution, mode)
                  .compose(
                      found ->
                          found == values.size()
                              ? Future.succeededFuture(likely)
                              : found < likely.size() && attempts > 1
                                  ? lockUnique(execution, mode, attempts - 1)
                                  : lockEntries(execution, mode));
            });
  }

  /** Gives how many of the values these tables have. */
  private Future<Integer> lockRows(
      List<TableShard> likely, Execution execution, LockingClause.Mode mode) {
    BitSet found = new BitSet();
    RowSink noting =
        payload -> {
          TextRow row = new TextRow(payload);
          IntStream.range(0, row.size()).filter(i -> row.text(i).equals("1")).forEach(found::set);
        };
    return Steps.inTurn(
            likely,
            part ->
                execution.readOne(
                    part.server(),
                    Visibility.LOCKED,
                    connection -> connection.query(rowsSql(part, mode), noting)))
        .map(ignored -> found.cardinality());
  }

  /** Gives a column for each value, which says whether the row has it. */
  private byte[] rowsSql(TableShard part, LockingClause.Mode mode) {
    SqlBuilder sql = new SqlBuilder(tokens);
    for (int i = 0; i < values.size(); i++) {
      values.get(i).addTest(sql.add(i == 0 ? "SELECT IF(" : ", IF(")).add(", X'31', X'30') AS v");
    }
    for (int i = 0; i < values.size(); i++) {
      values.get(i).addTest(sql.add(i == 0 ? " FROM " + part.sql() + " WHERE " : " OR "));
    }
    return sql.add(" " + mode.sql()).build();
  }

  private Future<List<TableShard>> lockEntries(Execution execution, LockingClause.Mode mode) {
    return MoveWatch.locking(table, parts, execution, () -> lockEntriesOnce(execution, mode));
  }

  /** In the map's order, as writes take their locks. */
  private Future<List<TableShard>> lockEntriesOnce(Execution execution, LockingClause.Mode mode) {
    List<Fragment> hashes = hashes();
    List<TableShard> found = new ArrayList<>();
    // The lock on the version keeps the triggers in place, and so the gaps closed.
    String versionLock = LockingClause.Mode.LOCK_IN_SHARE_MODE.sql();
    return Steps.inTurn(
            byServer(parts).entrySet(),
            each ->
                execution
                    .readOne(
                        each.getKey(),
                        Visibility.LOCKED,
                        connection ->
                            entries.holders(
                                connection, each.getValue(), hashes, versionLock, mode.sql()))
                    .map(found::addAll))
        .map(ignored -> inOrder(found.stream()));
  }

  /** A plain read on the transaction's own connections would open its snapshot too early. */
  private Future<List<TableShard>> holdersAside(Execution execution) {
    List<Fragment> hashes = hashes();
    List<TableShard> found = new ArrayList<>();
    return Steps.inTurn(
            byServer(parts).entrySet(),
            each ->
                execution
                    .transactions()
                    .aside(
                        each.getKey(),
                        execution.settings(),
                        connection -> entries.holders(connection, each.getValue(), hashes, "", ""))
                    .map(found::addAll))
        .map(found);
  }

  private boolean isUnique() {
    List<UniqueKey> keys = table.spanningKeys();
    return values.size() <= MOST_UNIQUE_VALUES
        && values.stream()
            .map(LookupValue::index)
            .distinct()
            .allMatch(index -> keys.stream().anyMatch(key -> isOn(key, index)));
  }

  private static boolean isOn(UniqueKey key, List<Column> columns) {
    return key.visible() && columns.stream().filter(key::holds).count() == key.parts().size();
  }

  private boolean leadsOtherIndex(Condition conjunct) {
    if (!(conjunct instanceof Condition.Test test)) {
      return false;
    }
    String name = test.column().name();
    return values.get(0).index().stream().noneMatch(column -> column.isNamed(name))
        && table.schema().indexes().stream()
            .anyMatch(index -> index.keys().get(0).column().equalsIgnoreCase(name));
  }

  private List<Fragment> hashes() {
    return values.stream().map(value -> value.hashSql(tokens)).toList();
  }

  private List<TableShard> inOrder(Stream<TableShard> found) {
    List<TableShard> ordered =
        found
            .mapToInt(TableShard::position)
            .sorted()
            .distinct()
            .mapToObj(table.parts()::get)
            .toList();
    return ordered.isEmpty() ? parts.subList(0, 1) : ordered;
  }

  private static Stream<TableShard> flat(List<List<TableShard>> lists) {
    return lists.stream().flatMap(List::stream);
  }

  private static Map<Server, List<TableShard>> byServer(List<TableShard> parts) {
    return parts.stream()
        .collect(
            Collectors.groupingBy(TableShard::server, LinkedHashMap::new, Collectors.toList()));
  }
}
