package io.quire.router.planner;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Aggregate;
import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Comparison;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.OrderBy;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.Catalog;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.engine.ScanTotals;
import io.quire.router.engine.Total;
import io.quire.router.metadata.OwnNames;
import io.quire.router.schema.Column;
import io.quire.router.schema.SortKey;
import io.quire.router.schema.TypeKind;
import io.quire.router.schema.ValueOrder;
import io.vertx.core.Future;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Works out a {@link ScanTotals} for one block, or finds a part of it that only MySQL can do. */
final class TotalsPlanner {
  private static final Set<String> DEFAULTING = Set.of("COALESCE", "IFNULL");
  private static final Pattern EXACT_NUMBER = Pattern.compile("-?\\d{1,18}(\\.\\d{1,18})?");

  private final Scan scan;
  private final QueryBlock block;
  private final Catalog catalog;
  private final List<SelectItem> items;
  private final OrderResolver resolver;
  private final SqlBuilder hidden;
  private final List<Total> hiddenTotals = new ArrayList<>();
  private final Map<Column, ScanTotals.Key> keys = new LinkedHashMap<>();

  /** How to sort by each of the client's columns that can be sorted by. */
  private final Map<Integer, ScanTotals.Sort> ascending = new HashMap<>();

  TotalsPlanner(Scan scan, QueryBlock block, Catalog catalog) {
    this.catalog = catalog;
    this.scan = scan;
    this.block = block;
    this.items = block.items();
    this.resolver = new OrderResolver(scan);
    this.hidden = new SqlBuilder(block.tokens());
  }

  @Nullable ScanTotals plan(Function<Execution, Future<Operator>> otherwise) {
    if (items.stream().anyMatch(SelectItem::isStar)
        || hasAmbiguousLabels()
        || !block.groupBy().stream().allMatch(this::addKey)
        || isBetterGathered()) {
      return null;
    }
    List<Total> totals = new ArrayList<>();
    for (int place = 0; place < items.size(); place++) {
      Total total = total(place);
      if (total == null) {
        return null;
      }
      totals.add(total);
    }
    List<ScanTotals.Sort> order = new ArrayList<>();
    for (OrderBy.Term term : block.orderBy().terms()) {
      ScanTotals.Sort sort = sort(term.expression());
      if (sort == null) {
        return null;
      }
      order.add(
          term.descending()
              ? new ScanTotals.Sort(sort.place(), sort.comparator().reversed())
              : sort);
    }
    List<ScanTotals.Bound> having = new ArrayList<>();
    for (Expression test :
        block.has(QueryBlock.Clause.HAVING) ? block.having().conjuncts() : List.<Expression>of()) {
      ScanTotals.Bound bound = bound(test.unbracketed().comparison(), totals);
      if (bound == null) {
        return null;
      }
      having.add(bound);
    }
    totals.addAll(hiddenTotals);
    return new ScanTotals(
        scan, hidden.fragment(), totals, List.copyOf(keys.values()), having, order, otherwise);
  }

  private boolean hasAmbiguousLabels() {
    return items.stream().map(item -> item.label().toLowerCase(Locale.ROOT)).distinct().count()
        < items.size();
  }

  /** A gather asks the counters where they can help, and is made for many groups. */
  private boolean isBetterGathered() {
    List<Column> columns = List.copyOf(keys.keySet());
    String shardKey = scan.table().rule().shardKey();
    boolean mayBeCounted =
        items.stream().allMatch(item -> item.countsRows() || item.expression().column() != null)
            && columns.stream()
                .allMatch(each -> each.kind().isDated() || scan.table().countBy().contains(each));
    return mayBeCounted
        || scan.parts().get(0).isUnique(columns)
        || columns.stream()
            .anyMatch(
                each ->
                    each.kind() == TypeKind.DATETIME
                        || (shardKey != null && each.isNamed(shardKey)));
  }

  private boolean addKey(Expression term) {
    int place = placeOf(term);
    ColumnName name = term.column();
    Column column = resolver.own(place < 0 ? name : items.get(place).expression().column());
    // GROUP BY prefers a table's column to a label, and warns if they differ.
    boolean ambiguous =
        place >= 0
            && name != null
            && !(column != null && column.isNamed(name.name()))
            && (!scan.joins().isEmpty() || scan.table().schema().column(name.name()) != null);
    SortKey key = column == null || ambiguous ? null : resolver.groupKey(column, false);
    if (key != null && !keys.containsKey(key.column())) {
      int value = hide(new SqlBuilder(block.tokens()).add(key.valueSql()), Total.Same::new);
      keys.put(key.column(), new ScanTotals.Key(key, value));
    }
    return key != null;
  }

  private @Nullable Total total(int place) {
    Expression expression = items.get(place).expression();
    ScanTotals.Key key = keys.get(resolver.own(expression.column()));
    if (key != null) {
      ascending.put(place, new ScanTotals.Sort(key.place(), key.key()::compare));
      return new Total.Same(place);
    }
    Aggregate call = withoutZeroDefault(expression).aggregate();
    if (call == null || !splitsByTable(call)) {
      return null;
    }
    return switch (call.function()) {
      case "COUNT" -> sum(place);
      case "SUM" -> mayBeExact(call.argument()) ? sum(place) : null;
      case "AVG" ->
          mayBeExact(call.argument())
              ? new Total.Average(place, hiddenSum("SUM", call), hiddenSum("COUNT", call))
              : null;
      case "MIN", "MAX" -> extreme(place, call);
      default -> null;
    };
  }

  /** No two tables have the same shard key, so their counts of distinct keys add up. */
  private boolean splitsByTable(Aggregate call) {
    return call.call().hasBareName()
        && (!call.isDistinct() || WholeGroups.countsKeys(block, call, catalog));
  }

  /** A test in HAVING of a count or sum against a number. */
  private ScanTotals.@Nullable Bound bound(@Nullable Comparison test, List<Total> totals) {
    Literal number = test == null ? null : test.right().literal();
    if (test == null
        || number == null
        || number.kind() != Literal.Kind.NUMBER
        || !EXACT_NUMBER.matcher(number.text()).matches()) {
      return null;
    }
    ColumnName name = test.left().column();
    // HAVING prefers a column of GROUP BY to a label.
    int place =
        name == null
            ? hiddenPlaceOf(test.left().unbracketed())
            : keys.keySet().stream().anyMatch(key -> key.isNamed(name.name()))
                ? -1
                : placeOf(test.left());
    return place < 0 || (name != null && !(totals.get(place) instanceof Total.Sum))
        ? null
        : new ScanTotals.Bound(place, test.operator(), new BigDecimal(number.text()));
  }

  /** Has the tables compute a COUNT or SUM of HAVING or ORDER BY. Gives its place, or -1. */
  private int hiddenPlaceOf(Expression term) {
    Aggregate call = term.aggregate();
    // A mistake would get the error of another clause, and there a label could hide a column.
    boolean adds =
        call != null
            && splitsByTable(call)
            && !term.hasQuery()
            && term.columns().stream()
                .allMatch(use -> resolver.own(use.column()) != null && !isAlias(use))
            && (call.function().equals("COUNT")
                || (call.function().equals("SUM") && mayBeExact(call.argument())));
    return adds ? hide(new SqlBuilder(block.tokens()).add(term), Total.Sum::new) : -1;
  }

  /** The SUM of {@code COALESCE(SUM(x), 0)}, since the zeros of empty tables add up as well. */
  private static Expression withoutZeroDefault(Expression expression) {
    Call call = expression.call();
    if (call == null || !call.hasBareName() || !DEFAULTING.contains(call.name())) {
      return expression;
    }
    List<Expression> arguments = new Expression(call.tokens(), call.argumentList()).members();
    Aggregate first = arguments.size() == 2 ? arguments.get(0).aggregate() : null;
    return first != null && first.function().equals("SUM") && arguments.get(1).text().equals("0")
        ? arguments.get(0)
        : expression;
  }

  /** A quotient has more digits than it shows. The type itself is known only from the reply. */
  private boolean mayBeExact(Expression argument) {
    Column whole = resolver.own(argument.column());
    if (whole != null) {
      return whole.kind() == TypeKind.INTEGER || whole.kind() == TypeKind.DECIMAL;
    }
    // Any column of a derived table may be a quotient.
    return !argument.hasDivision()
        && (!scan.joins().hasDerived() || scan.joins().members().size() == 1)
        && argument.columns().stream()
            .map(use -> resolver.own(use.column()))
            .noneMatch(
                column ->
                    column != null && (column.kind() == TypeKind.FLOATING || column.isUnsettled()));
  }

  private Total sum(int place) {
    ascending.put(place, new ScanTotals.Sort(place, Comparator.nullsFirst(ValueOrder.NUMBERS)));
    return new Total.Sum(place);
  }

  private Total.Sum hiddenSum(String function, Aggregate call) {
    SqlBuilder sql =
        new SqlBuilder(block.tokens()).add(function + "(").add(call.argument()).add(")");
    return new Total.Sum(hide(sql, Total.Sum::new));
  }

  private @Nullable Total extreme(int place, Aggregate call) {
    Column column = resolver.own(call.argument().column());
    // MIN compares an ENUM by its text and a TIMESTAMP by its local time, unlike ORDER BY.
    SortKey plain =
        column == null || column.kind() == TypeKind.ORDINAL
            ? null
            : column.kind() == TypeKind.TIMESTAMP
                ? Scan.sortKey(scan.select(), scan.table(), column, false)
                : resolver.groupKey(column, false);
    if (plain == null) {
      return null;
    }
    String sql = call.function() + "(" + plain.columnSql() + ")";
    boolean greatest = call.function().equals("MAX");
    SortKey key =
        plain.column().kind() == TypeKind.TIMESTAMP
            ? new SortKey(plain.column(), greatest, sql, sql, ValueOrder.BYTES)
            : requireNonNull(SortKey.of(plain.column(), greatest, sql, sql));
    int value =
        key.valueSql().equals(sql)
            ? place
            : hide(
                new SqlBuilder(block.tokens()).add(key.valueSql()),
                own -> new Total.Extreme(own, own, key));
    ascending.put(place, new ScanTotals.Sort(value, Comparator.nullsFirst(key.order())));
    return new Total.Extreme(place, value, key);
  }

  private ScanTotals.@Nullable Sort sort(Expression term) {
    int place = placeOf(term);
    if (place >= 0) {
      return ascending.get(place);
    }
    ScanTotals.Key key = keys.get(resolver.own(term.column()));
    if (key != null) {
      return new ScanTotals.Sort(key.place(), key.key()::compare);
    }
    // Inside an aggregate of ORDER BY, a label could hide a column.
    boolean plain = term.aggregate() != null && term.columns().stream().noneMatch(this::isAlias);
    Fragment written = term.sql();
    for (int i = 0; plain && i < items.size(); i++) {
      if (items.get(i).expression().sql().equals(written)) {
        return ascending.get(i);
      }
    }
    // Without GROUP BY, an aggregate in ORDER BY may be an error.
    int own = keys.isEmpty() ? -1 : hiddenPlaceOf(term);
    return own < 0 ? null : new ScanTotals.Sort(own, Comparator.nullsFirst(ValueOrder.NUMBERS));
  }

  private boolean isAlias(Expression.Use use) {
    return items.stream().anyMatch(item -> use.column().name().equalsIgnoreCase(item.alias()));
  }

  /** The client's column that a term means by its position or label, or -1. */
  private int placeOf(Expression term) {
    ColumnName name = term.column();
    if (name == null || name.table() != null) {
      return term.position() <= items.size() ? term.position() - 1 : -1;
    }
    return IntStream.range(0, items.size())
        .filter(place -> items.get(place).label().equalsIgnoreCase(name.name()))
        .findFirst()
        .orElse(-1);
  }

  /** Has the tables select one more value, and gives its place. */
  private int hide(SqlBuilder sql, IntFunction<Total> total) {
    int place = items.size() + hiddenTotals.size();
    hidden.add(", ").add(sql.fragment()).add(" " + OwnNames.PREFIX + "_" + place);
    hiddenTotals.add(total.apply(place));
    return place;
  }
}
