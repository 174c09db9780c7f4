package io.quire.counter.query;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.counter.rank.RankColumn;
import io.quire.counter.rank.RankKey;
import io.quire.counter.rank.RankOrder;
import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Condition.Comparison;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.TextRow;
import io.quire.router.engine.Scan;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What counters can say of a query's filter. It is an AND of conditions on {@code count_by}
 * columns, and of at most a range on one ranked column.
 */
final class Coverage {
  /**
   * The keys between which a row meets the filter exactly if its group does. Rows outside must be
   * asked with the client's filter. A side that is null is open.
   */
  record Window(@Nullable RankKey from, @Nullable RankKey before) {
    static final Window WHOLE = new Window(null, null);
    static final Window EMPTY = new Window(RankKey.START, RankKey.START);

    boolean isEmpty() {
      return before != null && before.compareTo(from == null ? RankKey.START : from) <= 0;
    }

    private Window narrowed(boolean lower, RankKey key) {
      if (lower) {
        return from == null || key.compareTo(from) > 0 ? new Window(key, before) : this;
      }
      return before == null || key.compareTo(before) < 0 ? new Window(from, key) : this;
    }
  }

  /** A range of fewer unique values than this is counted sooner than any tree is read. */
  private static final BigInteger FEW_VALUES = BigInteger.valueOf(500);

  private record Range(
      RankOrder order, RangeFilter filter, List<Condition> conjuncts, List<RangeEnd> ends) {}

  private final Scan scan;
  private final List<Expression> groups;
  private final @Nullable Range range;

  private Coverage(Scan scan, List<Expression> groups, @Nullable Range range) {
    this.scan = scan;
    this.groups = groups;
    this.range = range;
  }

  /** Null unless counters, if they are there, stand for the rows that this query would see. */
  static @Nullable Coverage of(Scan scan) {
    if (!scan.table().rule().counter() || scan.visibility() != Visibility.SNAPSHOT) {
      return null;
    }
    if (!scan.isFiltered()) {
      return new Coverage(scan, List.of(), null);
    }
    if (Condition.conjuncts(scan.condition()).contains(Condition.OPAQUE)) {
      return null;
    }
    List<Expression> groups = new ArrayList<>();
    List<Condition> rest = new ArrayList<>();
    for (Expression conjunct : scan.select().where().conjuncts()) {
      if (new GroupFilter(scan).covers(conjunct.condition())) {
        groups.add(conjunct);
      } else if (!conjunct.isAlwaysTrue()) {
        rest.addAll(Condition.conjuncts(conjunct.condition()));
      }
    }
    if (rest.isEmpty()) {
      return new Coverage(scan, groups, null);
    }
    for (List<Column> order : scan.table().rankedOrders()) {
      RangeFilter filter = new RangeFilter(scan, order.get(0));
      List<RangeEnd> ends = filter.ends(rest);
      RankOrder ranked = ends == null ? null : orderOn(scan, order.get(0));
      if (ends != null && ranked != null) {
        return new Coverage(scan, groups, new Range(ranked, filter, rest, ends));
      }
    }
    return null;
  }

  /** A ranked order that starts with this column, and of which the query sees the stored values. */
  static @Nullable RankOrder orderOn(Scan scan, Column first) {
    for (List<Column> columns : scan.table().rankedOrders()) {
      RankOrder order = columns.get(0).equals(first) ? RankOrder.of(columns) : null;
      if (order != null
          && order.columns().stream().allMatch(each -> GroupFilter.isStored(scan, each.column()))) {
        return order;
      }
    }
    return null;
  }

  /** The {@code count_by} columns that the filter tests. */
  List<Column> groupColumns() {
    return groups.stream()
        .flatMap(conjunct -> new GroupFilter(scan).columns(conjunct.condition()))
        .distinct()
        .toList();
  }

  /** Adds the client's conditions on them, for a counter's table under the client's alias. */
  SqlBuilder addGroups(SqlBuilder sql) {
    String before = "(";
    for (Expression conjunct : groups) {
      sql.add(before).add(conjunct).add(")");
      before = " AND (";
    }
    return groups.isEmpty() ? sql.add("TRUE") : sql;
  }

  /** How many values the filter names as all that this column may have, or else 0. */
  int pinnedValues(Column column) {
    Expression pinning = pinning(column);
    return pinning == null ? 0 : values(pinning);
  }

  /** Adds the one condition that names the {@link #pinnedValues}. */
  SqlBuilder addPinned(SqlBuilder sql, Column column) {
    return sql.add("(").add(requireNonNull(pinning(column))).add(")");
  }

  /** One constant may equal several members of an ENUM. */
  private @Nullable Expression pinning(Column column) {
    return groups.stream()
        .filter(
            conjunct ->
                conjunct.condition() instanceof Condition.Test test
                    && column.isNamed(test.column().name())
                    && !column.dataType().equals("enum")
                    && (test.comparison() == Comparison.IN
                        || test.comparison() == Comparison.IS_NULL))
        .min(Comparator.comparingInt(Coverage::values))
        .orElse(null);
  }

  private static int values(Expression pinning) {
    List<Literal> values = ((Condition.Test) pinning.condition()).values();
    return Math.max(1, (int) values.stream().map(Literal::text).distinct().count());
  }

  /**
   * The first column of a ranked order on which the rest of the filter is a range, if it has one.
   */
  @Nullable Column rangeColumn() {
    return range == null ? null : range.filter.column();
  }

  /** The order that starts with the {@link #rangeColumn}. */
  @Nullable RankOrder rangeOrder() {
    return range == null ? null : range.order;
  }

  /** Whether the range is one of a few unique integers. */
  boolean isNarrow() {
    Column column = rangeColumn();
    if (range == null
        || column == null
        || column.kind() != TypeKind.INTEGER
        || !scan.parts().stream().allMatch(part -> part.isUnique(List.of(column)))) {
      return false;
    }
    BigInteger least = BigInteger.ZERO;
    BigInteger most = null;
    for (RangeEnd end : range.ends) {
      if (end.value() instanceof RangeEnd.Stored stored && stored.number() != null) {
        least = end.side().isLower() ? stored.number() : least;
        most = end.side().isLower() ? most : stored.number();
      }
    }
    return most != null && most.signum() > 0 && most.subtract(least).compareTo(FEW_VALUES) < 0;
  }

  /**
   * A range on the bare column that the filter implies, where MySQL would not enter an index at the
   * filter itself. It is a condition under the client's alias, or empty. Use it only where the
   * {@link #window} is not empty.
   */
  String impliedRangeSql() {
    if (range == null) {
      return "";
    }
    RangeFilter filter = range.filter;
    return range.conjuncts.stream()
        .flatMap(part -> filter.impliedSql(part).stream())
        .collect(joining(" AND "));
  }

  /**
   * Immediate, unless a server must tell the clock or a TIMESTAMP's zone. The window is empty where
   * that cannot be told, or the range is on another column than the order's first.
   */
  Future<Window> window(Connections connections, RankOrder order) {
    if (range == null) {
      return Future.succeededFuture(Window.WHOLE);
    }
    Column column = range.filter.column();
    if (!order.first().isNamed(column.name())) {
      return Future.succeededFuture(Window.EMPTY);
    }
    List<RangeEnd> ends = range.ends;
    List<String> questions =
        ends.stream().map(end -> end.questionSql(column)).filter(Objects::nonNull).toList();
    if (questions.isEmpty()) {
      return Future.succeededFuture(window(order, ends, new TextRow(new byte[0])));
    }
    return connections
        .to(scan.parts().get(0).server())
        .rows(scan.selecting(String.join(", ", questions)).add(" LIMIT 1").build())
        .map(rows -> window(order, ends, rows.get(0)));
  }

  private Window window(RankOrder order, List<RangeEnd> ends, TextRow answers) {
    Column column = requireNonNull(rangeColumn());
    RankKey afterNull = RankKey.of(Collections.singletonList(null)).after();
    Window window = new Window(column.nullable() ? afterNull : null, null);
    int next = 0;
    for (RangeEnd end : ends) {
      String answer = end.questionSql(column) == null ? null : answers.textOrNull(next++);
      RankKey key = end.key(order.columns().get(0), answer);
      if (key == null) {
        return Window.EMPTY;
      }
      window = window.narrowed(end.side().isLower(), amongTies(order, key, end));
    }
    return window.isEmpty() ? Window.EMPTY : window;
  }

  /** Moves the end of a keyset condition out among its ties, as far as it follows the order. */
  private RankKey amongTies(RankOrder order, RankKey key, RangeEnd end) {
    List<@Nullable BigInteger> values = new ArrayList<>(key.values());
    if (end.ties() == null || values.size() == order.columns().size()) {
      return key;
    }
    RankColumn next = order.columns().get(values.size());
    Column column = next.column();
    List<RangeEnd> ends = new RangeFilter(scan, column).ends(Condition.conjuncts(end.ties()));
    RangeEnd further = ends == null || ends.size() != 1 ? null : ends.get(0);
    if (further == null
        || further.side().isLower() != end.side().isLower()
        || further.questionSql(column) != null
        || column.nullable()) {
      return key;
    }
    RankKey own = requireNonNull(further.key(next, null));
    values.addAll(own.values());
    RankKey longer = RankKey.of(values);
    return amongTies(order, own.isAfter() ? longer.after() : longer, further);
  }
}
