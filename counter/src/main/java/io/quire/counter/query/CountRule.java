package io.quire.counter.query;

import static java.util.Objects.requireNonNull;

import io.quire.counter.rank.RankOrder;
import io.quire.protocol.sql.CalendarUse;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.Select;
import io.quire.protocol.sql.SelectItem;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Grouping;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.engine.ScanCount;
import io.quire.router.planner.SelectRule;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Answers counts of rows from the counters, where those cover the filter exactly.
 *
 * <pre>ScanCount of COUNT(*), COUNT(1) or COUNT(not_null_column)  becomes  CounterCount
 * counts grouped by count_by columns or the calendar   become   CounterGroups</pre>
 */
public final class CountRule implements SelectRule {
  private final RankHints hints = new RankHints();

  @Override
  public @Nullable Operator count(ScanCount plain) {
    Scan scan = plain.scan();
    Select select = scan.select();
    // Paginators leave their ORDER BY in the count. Any but a plain one is left for MySQL to judge.
    boolean plainOrder =
        select.orderBy().terms().stream().allMatch(term -> column(scan, term.expression()) != null);
    Coverage coverage = Coverage.of(scan);
    return coverage != null
            && plainOrder
            && !coverage.isNarrow()
            && select.items().stream().allMatch(item -> countsEveryRow(scan, item))
        ? new CounterCount(scan, coverage, hints)
        : null;
  }

  @Override
  public @Nullable Operator groupCounts(Scan scan, Grouping by, Operator plain) {
    Coverage coverage = Coverage.of(scan);
    Grouping grouping = withDays(scan, by);
    if (coverage == null
        || coverage.isNarrow()
        || !grouping.byValue().stream().allMatch(column -> GroupFilter.isCounted(scan, column))) {
      return null;
    }
    Column time = grouping.time();
    Column range = coverage.rangeColumn();
    if (time == null && range == null) {
      return new CounterGroups(scan, coverage, grouping, null, plain);
    }
    RankOrder order = time == null ? coverage.rangeOrder() : Coverage.orderOn(scan, time);
    return order != null
            && (range == null || range.equals(order.first()))
            && canReadRanges(scan, grouping, order)
        ? new CounterGroups(scan, coverage, grouping, order, plain)
        : null;
  }

  /** To group by a DATE column that is not in {@code count_by} is to group by its days. */
  private static Grouping withDays(Scan scan, Grouping by) {
    List<Column> others =
        by.byValue().stream().filter(column -> !GroupFilter.isCounted(scan, column)).toList();
    return by.time() == null && others.size() == 1 && others.get(0).kind() == TypeKind.DATE
        ? new Grouping(by.columns(), others.get(0), new CalendarUse(ChronoUnit.DAYS, List.of()))
        : by;
  }

  private static boolean canReadRanges(Scan scan, Grouping grouping, RankOrder order) {
    CalendarUse calendar = grouping.calendar();
    boolean instants =
        order.columns().stream().anyMatch(each -> each.column().kind() == TypeKind.TIMESTAMP);
    // A union shows a TIMESTAMP only as local time, and so does CONVERT_TZ.
    if (instants && (scan.table().isUnion() || (calendar != null && calendar.converts()))) {
      return false;
    }
    // Without an index, each statement that reads some periods' ends would scan its table.
    return calendar == null || isIndexed(scan.parts(), order.first());
  }

  /** Whether each table has an index with this column, be it behind others. */
  static boolean isIndexed(List<TableShard> parts, Column column) {
    return parts.stream()
        .allMatch(
            part ->
                part.schema().indexes().stream()
                    .flatMap(index -> index.keys().stream())
                    .anyMatch(key -> column.isNamed(key.column())));
  }

  private static boolean countsEveryRow(Scan scan, SelectItem item) {
    Expression argument = requireNonNull(item.counted());
    Literal constant = argument.literal();
    Column column = column(scan, argument);
    return argument.isStar()
        || (constant != null && constant.kind() != Literal.Kind.NULL)
        || (column != null && !column.nullable());
  }

  private static @Nullable Column column(Scan scan, Expression expression) {
    ColumnName name = expression.column();
    return name == null || !name.belongsTo(scan.select().alias())
        ? null
        : scan.table().schema().column(name.name());
  }
}
