package io.quire.router.write.foreignkey;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.ReferenceErrors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Dialect;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.ForeignKeyGraph;
import io.quire.router.catalog.ForeignKeyGraph.Change;
import io.quire.router.catalog.ForeignKeys;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Execution;
import io.quire.router.planner.Planner;
import io.quire.router.planner.WritePlanner;
import io.quire.router.schema.Column;
import io.quire.router.schema.ForeignKey;
import io.quire.router.schema.TypeKind;
import io.quire.router.txn.Steps;
import io.quire.router.write.Row;
import io.quire.router.write.RowChange;
import io.vertx.core.Future;
import java.math.BigInteger;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Sees to the children of rows that are locked, and about to be deleted or to lose a referenced
 * value. As in InnoDB it goes depth first, and children change before their parent.
 *
 * <p>The changes are ordinary writes, so counters, copies and unique keys stay right. Where the key
 * is InnoDB's, its children are only locked and followed, and change when their parent does.
 *
 * @param writes a planner that adds no step for foreign keys
 * @param inOrder see {@link ForeignKeyGraph#dependsOnOrder}
 */
public record Cascade(
    WritePlanner writes, Planner planner, Execution execution, Dialect dialect, boolean inOrder) {
  /** InnoDB's limit, which counts the statement's own table. */
  private static final int MAX_DEPTH = 15;

  /**
   * Rows of one table that change alike: any number that are deleted or set to NULL, or those that
   * get one new value.
   */
  record Level(ShardedTable table, Change change, List<RowChange> rows, @Nullable Level parent) {
    Stream<Level> path() {
      return Stream.iterate(this, Objects::nonNull, Level::parent);
    }
  }

  /** Takes deletes, or one update. */
  Future<Void> before(ShardedTable table, List<RowChange> rows) {
    return follow(new Level(table, changeOf(table, rows.get(0)), rows, null));
  }

  static Change changeOf(ShardedTable table, RowChange row) {
    Row after = row.after();
    return after == null
        ? Change.delete(table.name())
        : Change.update(
            table.name(),
            after.columns().stream()
                .filter(column -> ParentCheck.changes(row, List.of(column)))
                .map(Column::name)
                .toList());
  }

  /**
   * Takes the reply to a delete of rows that were read before the cascades of other rows. One whose
   * shard key those have set to NULL is no longer where it was, and would be left behind.
   *
   * @param deleted the table whose deletes came first
   * @param key the columns by which the rows were looked for
   */
  public static Ok requireNoneMoved(
      Ok reply, int rows, String deleted, String table, List<Column> key, Execution execution) {
    if (reply.affectedRows() < rows
        && ForeignKeyGraph.of(execution.catalog())
            .deleteMayChange(deleted, table, key.stream().map(Column::name).toList())) {
      throw Errors.unsupported(
          "a DELETE whose own SET NULL changes rows of " + table + " that it has yet to delete",
          "Delete the children first.");
    }
    return reply;
  }

  /** The same for the deletes of one table. */
  public static Ok requireNoneMoved(Ok reply, int rows, ShardedTable table, Execution execution) {
    return requireNoneMoved(
        reply, rows, table.name(), table.name(), KeyedTables.identity(table), execution);
  }

  private Future<Void> follow(Level level) {
    List<ForeignKey> keys =
        graph().affectedKeys(level.change).stream()
            .filter(key -> graph().reachesGatewayKey(level.change, key) || deletesEarly(level, key))
            .toList();
    return Steps.inTurn(
        KeyedTables.inIndexOrder(keys, level.table, ForeignKey::parentColumns),
        key -> follow(level, key));
  }

  /**
   * Whether the gateway makes one of InnoDB's deletes itself. Until they are gone, those rows would
   * restrict what the same statement does to their other parents.
   */
  private boolean deletesEarly(Level level, ForeignKey key) {
    Change next = level.change.through(key);
    return inOrder
        && next != null
        && next.deletes()
        && graph().checkedKeys(key.child()).stream()
            .anyMatch(other -> !other.onDelete().changesChildren())
        && !KeyedTables.identity(new KeyedTables(execution.catalog()).get(key.child())).isEmpty()
        && !ForeignKeyTriggers.cannotBeSkipped(next, execution.catalog())
        && level.path().noneMatch(each -> graph().isSame(each.table.name(), key.child()));
  }

  private Future<?> follow(Level level, ForeignKey key) {
    KeySearch parents = new KeySearch(level.table, key.parentColumns(), planner, execution);
    List<Column> referenced = KeyedTables.columns(level.table, key.parentColumns());
    List<RowChange> rows =
        level.rows.stream().filter(row -> ParentCheck.changes(row, referenced)).toList();
    List<List<String>> values =
        rows.stream()
            .map(row -> parents.valueOf(requireNonNull(row.before())))
            .filter(Objects::nonNull)
            .distinct()
            .toList();
    if (values.isEmpty()) {
      return Future.succeededFuture();
    }
    ShardedTable child = new KeyedTables(execution.catalog()).get(key.child());
    KeySearch children = new KeySearch(child, key.childColumns(), planner, execution);
    return (key.keptByGateway() ? parents.lockIndexEntries(rows) : Future.succeededFuture())
        .compose(
            ignored -> {
              SqlError obstacle = obstacle(level, key, child);
              if (obstacle != null) {
                return children
                    .findsAny(values)
                    .compose(any -> any ? Future.failedFuture(obstacle) : Future.succeededFuture());
              }
              return level.change.deletes() || key.onUpdate() == ForeignKey.Action.SET_NULL
                  ? change(level, key, children, values, null)
                  : Steps.inTurn(rows, row -> passOn(level, key, children, row, referenced));
            });
  }

  /** What stops the statement if the key has any child. */
  private @Nullable SqlError obstacle(Level level, ForeignKey key, ShardedTable child) {
    Change next = level.change.through(key);
    // InnoDB never updates a table from which an update has cascaded.
    if (next == null
        || (!next.deletes()
            && level
                .path()
                .anyMatch(
                    each ->
                        !each.change.deletes()
                            && graph().isSame(each.table.name(), key.child())))) {
      return restricted(key);
    }
    if (level.path().count() >= MAX_DEPTH) {
      return ReferenceErrors.cascadeTooDeep(MAX_DEPTH);
    }
    if (key.keptByGateway() && ForeignKeyTriggers.cannotBeSkipped(next, execution.catalog())) {
      return Errors.unsupported(
          "a cascade of %s into %s, whose trigger it would set off"
              .formatted(key.name(), key.child()),
          "Change those rows first, or drop the trigger.");
    }
    return KeyedTables.identity(child).isEmpty()
        ? Errors.unsupported(
            "a cascade of %s into %s, which has no primary key of whole columns"
                .formatted(key.name(), key.child()))
        : null;
  }

  /** ON UPDATE CASCADE, for one parent. */
  private Future<?> passOn(
      Level level, ForeignKey key, KeySearch children, RowChange row, List<Column> referenced) {
    List<String> old = KeySearch.valueOf(requireNonNull(row.before()), referenced);
    return old == null ? Future.succeededFuture() : change(level, key, children, List.of(old), row);
  }

  /**
   * Changes the children that have some values.
   *
   * @param source the parent whose new values they get, if any
   */
  private Future<Void> change(
      Level level,
      ForeignKey key,
      KeySearch children,
      List<List<String>> values,
      @Nullable RowChange source) {
    ShardedTable child = children.table();
    boolean deletes = requireNonNull(level.change.through(key)).deletes();
    Map<Column, String> assigned = deletes ? Map.of() : assignments(level, key, child, source);
    int[] pages = {0};
    Function<List<RowChange>, Future<?>> changePage =
        page -> {
          pages[0]++;
          List<RowChange> rows =
              page.stream()
                  .filter(row -> !isBeingDeleted(level, child, row))
                  .map(row -> deletes ? row : assign(row, assigned))
                  .toList();
          if (!rows.isEmpty()
              && assigned.entrySet().stream()
                  .anyMatch(each -> each.getValue().equals("NULL") && !each.getKey().nullable())) {
            throw restricted(key);
          }
          Change change =
              deletes
                  ? Change.delete(child.name())
                  : Change.update(
                      child.name(), assigned.keySet().stream().map(Column::name).toList());
          boolean singly = inOrder && !graph().affectedKeys(change).isEmpty();
          return Steps.inTurn(
              KeySearch.chunks(
                  singly ? sorted(child, rows) : rows, singly ? 1 : KeySearch.MOST_VALUES),
              some -> apply(new Level(child, change, some, level), key, assigned));
        };
    // One page's SET NULL may move a later page's row behind the search. It cannot move twice.
    return children
        .forEachPage(values, keyColumns(child), changePage)
        .compose(
            ignored ->
                deletes && key.keptByGateway() && pages[0] > 1 && deleteMayMove(child)
                    ? children.forEachPage(values, keyColumns(child), changePage)
                    : Future.succeededFuture());
  }

  private boolean deleteMayMove(ShardedTable table) {
    return graph()
        .deleteMayChange(
            table.name(),
            table.name(),
            KeyedTables.identity(table).stream().map(Column::name).toList());
  }

  private Future<?> apply(Level level, ForeignKey key, Map<Column, String> assigned) {
    ParentCheck check =
        new ParentCheck(
            level.table,
            graph().checkedKeys(key.child()).stream().filter(other -> !other.equals(key)).toList(),
            planner,
            execution);
    boolean own = key.keptByGateway() || deletesEarly(requireNonNull(level.parent), key);
    return follow(level)
        .compose(
            ignored ->
                check.lock(level.rows.stream().flatMap(row -> check.locked(row).stream()).toList()))
        .compose(
            missing ->
                check.require(
                    level.rows.stream()
                        .flatMap(row -> check.checked(row).stream())
                        .filter(missing::contains)
                        .toList(),
                    dialect.charset()))
        .compose(
            ignored ->
                own
                    ? new CascadeWriter(writes, planner, execution, dialect)
                        .write(level, key, assigned)
                    : Future.succeededFuture());
  }

  /** ON UPDATE CASCADE sets only the columns that have changed. */
  private static Map<Column, String> assignments(
      Level level, ForeignKey key, ShardedTable child, @Nullable RowChange source) {
    List<Column> from = KeyedTables.columns(level.table, key.parentColumns());
    List<Column> to = KeyedTables.columns(child, key.childColumns());
    Map<Column, String> assigned = new LinkedHashMap<>();
    for (int i = 0; i < to.size(); i++) {
      if (source == null) {
        assigned.put(to.get(i), "NULL");
      } else if (ParentCheck.changes(source, List.of(from.get(i)))) {
        assigned.put(to.get(i), requireNonNull(source.after()).constant(from.get(i)));
      }
    }
    return assigned;
  }

  private static RowChange assign(RowChange row, Map<Column, String> assigned) {
    Row before = requireNonNull(row.before());
    return new RowChange(
        row.part(),
        before,
        new Row(
            before.columns(),
            before.columns().stream()
                .map(column -> assigned.getOrDefault(column, before.constant(column)))
                .toList()));
  }

  /** A cycle of rows ends at the first that is on its way out already. */
  private boolean isBeingDeleted(Level level, ShardedTable table, RowChange row) {
    List<Column> identity = KeyedTables.identity(table);
    return level
        .path()
        .filter(each -> each.change.deletes() && graph().isSame(each.table.name(), table.name()))
        .flatMap(each -> each.rows.stream())
        .anyMatch(
            other ->
                !ParentCheck.changes(
                    new RowChange(row.part(), other.before(), row.before()), identity));
  }

  /** InnoDB meets the children of one parent in the order of their primary key. */
  private static List<RowChange> sorted(ShardedTable table, List<RowChange> rows) {
    Comparator<RowChange> order =
        KeyedTables.columns(table, table.schema().primaryKey()).stream()
            .map(Cascade::orderOf)
            .reduce(Comparator::thenComparing)
            .orElseThrow();
    return rows.stream().sorted(order).toList();
  }

  private static Comparator<RowChange> orderOf(Column column) {
    return column.kind() == TypeKind.INTEGER
        ? Comparator.comparing(row -> new BigInteger(constant(row, column)))
        : Comparator.comparing(row -> constant(row, column), String.CASE_INSENSITIVE_ORDER);
  }

  private static String constant(RowChange row, Column column) {
    return requireNonNull(row.before()).constant(column);
  }

  /** All that the cascade needs to know of a table's rows. */
  private List<Column> keyColumns(ShardedTable table) {
    ForeignKeys keys = execution.catalog().foreignKeys();
    List<String> names =
        Stream.concat(
                keys.ofChild(table.name()).stream().map(ForeignKey::childColumns),
                keys.toParent(table.name()).stream().map(ForeignKey::parentColumns))
            .flatMap(List::stream)
            .toList();
    return Stream.concat(
            KeyedTables.identity(table).stream(), KeyedTables.columns(table, names).stream())
        .distinct()
        .toList();
  }

  private SqlError restricted(ForeignKey key) {
    return ReferenceErrors.rowIsReferenced(ParentCheck.describe(key, execution), dialect.charset());
  }

  private ForeignKeyGraph graph() {
    return ForeignKeyGraph.of(execution.catalog());
  }
}
