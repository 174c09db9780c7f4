package io.quire.pager.advice;

import io.quire.counter.query.CountedTotal;
import io.quire.counter.query.RankIndex;
import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Select;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.ListOrders;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.TableRule;
import io.quire.router.engine.Scan;
import io.quire.router.schema.Column;
import io.quire.router.schema.Index;
import io.quire.router.schema.SortKey;
import io.quire.router.schema.TypeKind;
import io.quire.router.txn.Visibility;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What would make a list or a count fast. Each part may be empty.
 *
 * @param index a statement that adds one
 * @param map keys for the table's entry, with their whole new values
 */
record Remedy(String index, String map, String note) {
  /** An index alone serves the pages that start within so many rows. */
  private static final int SHALLOW_ROWS = 1_000;

  /** InnoDB's longest key, in characters of four bytes. */
  private static final int LONGEST_KEY = 768;

  private static final String INSTALL = "Change the map, run quire install, and reload the map.";
  private static final String UNCOVERED_LIST =
      "No counter can cover this filter in this order. Page by the last row's key, or set cache: true.";
  private static final String UNCOVERED_COUNT =
      "No counter can cover this count. cache: true keeps it until the table is written.";
  private static final String NO_SNAPSHOT =
      "Counters serve no locking read, nor any under this isolation level. Use REPEATABLE READ.";
  private static final String NOTHING_MISSING =
      "The map and the indexes suit it. EXPLAIN shows whether the counters are in use.";

  /** Null unless the query is a sorted page or a count. */
  static @Nullable Remedy of(Scan scan) {
    Select select = scan.select();
    if (scan.table().isBroadcast()) {
      return null;
    }
    if (select.isRowByRow()) {
      return scan.order().isEmpty() || scan.limit().count() == Long.MAX_VALUE ? null : ofList(scan);
    }
    boolean counts =
        select.items().stream().anyMatch(SelectItem::countsRows)
            && select.items().stream()
                .allMatch(item -> item.countsRows() || item.expression().aggregates().isEmpty());
    return counts ? ofCount(scan) : null;
  }

  private static Remedy ofList(Scan scan) {
    String index = index(scan, scan.order());
    if (scan.limit().offset() <= SHALLOW_ROWS) {
      return new Remedy(index, "", index.isEmpty() ? NOTHING_MISSING : "");
    }
    Column first = scan.order().get(0).column();
    List<Column> groups = filtered(scan).filter(column -> !column.equals(first)).toList();
    Scan covered = covered(scan, List.of(first), groups, first);
    if (covered == null) {
      // A filter that pins the sorted column is one of its groups.
      covered = covered(scan, List.of(first), filtered(scan).toList(), first);
    }
    return with(
        scan,
        index,
        covered != null && RankIndex.cover(covered) != null ? covered : null,
        UNCOVERED_LIST);
  }

  private static Remedy ofCount(Scan scan) {
    List<Column> grouped =
        scan.select().items().stream()
            .filter(item -> !item.countsRows())
            .flatMap(item -> columns(scan, item.expression()))
            .toList();
    Column range =
        Stream.concat(ranged(scan), grouped.stream().filter(column -> !column.isCountable()))
            .filter(ListOrders::canRank)
            .findFirst()
            .orElse(null);
    List<Column> groups =
        Stream.concat(filtered(scan), grouped.stream())
            .filter(column -> !column.equals(range))
            .toList();
    Scan covered =
        groupsByBareColumns(scan)
            ? covered(scan, range == null ? List.of() : List.of(range), groups, range)
            : null;
    SortKey key = range == null ? null : Scan.sortKey(scan.select(), scan.table(), range, false);
    return with(
        scan, index(scan, key == null ? List.of() : List.of(key)), covered, UNCOVERED_COUNT);
  }

  /** Times are grouped by the calendar, so any expression over them is let through. */
  private static boolean groupsByBareColumns(Scan scan) {
    Select select = scan.select();
    return select.grouping().isEmpty()
        || select.items().stream()
            .filter(item -> !item.countsRows())
            .flatMap(item -> columns(scan, item.expression()))
            .allMatch(
                column ->
                    column.kind().isDated()
                        || select.tokens().facts().callsIn(select.grouping()).isEmpty());
  }

  private static Remedy with(Scan scan, String index, @Nullable Scan covered, String uncovered) {
    if (covered == null) {
      return new Remedy(index, "", uncovered);
    }
    TableRule now = scan.table().rule();
    TableRule then = covered.table().rule();
    List<String> keys = new ArrayList<>();
    if (!now.counter()) {
      keys.add("counter: true");
    }
    if (!then.sortBy().equals(now.sortBy())) {
      keys.add("sort_by: " + then.sortBy());
    }
    if (!then.countBy().equals(now.countBy())) {
      keys.add("count_by: " + then.countBy());
    }
    String note =
        scan.visibility() != Visibility.SNAPSHOT
            ? NO_SNAPSHOT
            : !keys.isEmpty() ? INSTALL : index.isEmpty() ? NOTHING_MISSING : "";
    return new Remedy(index, String.join(", ", keys), note);
  }

  /**
   * The query under a map that ranks and counts these columns too, if counters would cover it then.
   *
   * @param range the only column on which its filter may then be a range
   */
  private static @Nullable Scan covered(
      Scan scan, List<Column> ranked, List<Column> counted, @Nullable Column range) {
    ShardedTable table = scan.table();
    List<Column> unranked =
        ranked.stream()
            .filter(
                column ->
                    table.rankedOrders().stream().noneMatch(order -> order.get(0).equals(column)))
            .toList();
    List<String> sortBy = joined(table.rule().sortBy(), unranked);
    if (!unranked.stream().allMatch(ListOrders::canRank)
        || sortBy.size() >= TableRule.MOST_ORDERS
        || !counted.stream().allMatch(Column::isCountable)
        || ranged(scan)
            .anyMatch(column -> !column.equals(range) && !table.countBy().contains(column))) {
      return null;
    }
    ShardedTable advised =
        new ShardedTable(
            table.rule().withCounters(sortBy, joined(table.rule().countBy(), counted)),
            table.schema(),
            table.parts(),
            table.placement(),
            table.pageKey(),
            table.adopted(),
            table.change());
    Scan then =
        new Scan(
            scan.select(),
            advised,
            scan.parts(),
            scan.order(),
            scan.limit(),
            Visibility.SNAPSHOT,
            scan.joins());
    return CountedTotal.mayBeKnown(then) ? then : null;
  }

  private static List<String> joined(List<String> listed, List<Column> more) {
    return Stream.concat(
            listed.stream(),
            more.stream()
                .filter(column -> listed.stream().noneMatch(column::isNamed))
                .map(Column::name))
        .distinct()
        .toList();
  }

  /** Empty if every table has an index on the fixed columns and then the order, or none can. */
  private static String index(Scan scan, List<SortKey> order) {
    List<Column> fixed =
        scan.fixedColumns().stream().distinct().filter(Remedy::isIndexable).toList();
    List<SortKey> rest = order.stream().filter(key -> !fixed.contains(key.column())).toList();
    if (!rest.stream().allMatch(key -> isIndexable(key.column()))
        || (fixed.isEmpty() && rest.isEmpty())
        || scan.parts().stream()
            .allMatch(part -> part.isUnique(fixed) || serves(part, fixed, rest))) {
      return "";
    }
    String columns =
        Stream.concat(
                fixed.stream().map(column -> SqlBuilder.quoted(column.name())),
                rest.stream()
                    .map(
                        key ->
                            SqlBuilder.quoted(key.column().name())
                                + (key.descending() == rest.get(0).descending() ? "" : " DESC")))
            .collect(Collectors.joining(", "));
    // A union cannot be altered, so one of its tables stands for all.
    String table =
        scan.table().isUnion() ? scan.parts().get(0).sql() : SqlBuilder.quoted(scan.table().name());
    return "ALTER TABLE %s ADD INDEX (%s)".formatted(table, columns);
  }

  private static boolean serves(TableShard part, List<Column> fixed, List<SortKey> order) {
    List<String> names =
        fixed.stream().map(column -> column.name().toLowerCase(Locale.ROOT)).toList();
    return part.schema().indexes().stream()
        .anyMatch(
            index ->
                index.keys().stream()
                        .limit(names.size())
                        .map(Index.Key::column)
                        .toList()
                        .containsAll(names)
                    && part.schema().gives(index, order, fixed));
  }

  private static boolean isIndexable(Column column) {
    return column.kind() != TypeKind.OTHER
        && !column.dataType().matches(".*(text|blob)")
        && column.length() <= LONGEST_KEY;
  }

  private static Stream<Column> filtered(Scan scan) {
    return columns(scan, scan.select().where()).distinct();
  }

  /** The columns that the filter bounds, which counting by value would serve badly. */
  private static Stream<Column> ranged(Scan scan) {
    return scan.select().where().conjuncts().stream()
        .filter(conjunct -> isRange(conjunct.condition()))
        .flatMap(conjunct -> columns(scan, conjunct).limit(1))
        .filter(column -> !scan.table().countBy().contains(column));
  }

  private static boolean isRange(Condition condition) {
    if (condition instanceof Condition.Test test) {
      return test.comparison() != Condition.Comparison.IN
          && test.comparison() != Condition.Comparison.IS_NULL;
    }
    return condition instanceof Condition.Row
        || condition instanceof Condition.ByClock
        || condition instanceof Condition.OnDatePart
        || condition.parts().stream().anyMatch(Remedy::isRange);
  }

  private static Stream<Column> columns(Scan scan, Expression expression) {
    return expression.columns().stream()
        .map(Expression.Use::column)
        .filter(name -> name.belongsTo(scan.select().alias()))
        .map(name -> scan.table().schema().column(name.name()))
        .filter(Objects::nonNull);
  }
}
