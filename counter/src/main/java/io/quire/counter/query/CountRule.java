package io.quire.counter.query;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.Select;
import io.quire.protocol.sql.SelectItem;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.engine.ScanCount;
import io.quire.router.planner.SelectRule;
import io.quire.router.schema.Column;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Answers counts of rows from the counters, where those cover the filter exactly.
 *
 * <pre>ScanCount of COUNT(*), COUNT(1) or COUNT(not_null_column)  becomes  CounterCount
 * counts grouped by count_by columns                         become   CounterGroups</pre>
 */
public final class CountRule implements SelectRule {
  @Override
  public @Nullable Operator count(ScanCount plain) {
    Scan scan = plain.scan();
    Select select = scan.select();
    // Paginators leave their ORDER BY in the count. Any but a plain one is left for MySQL to judge.
    boolean plainOrder =
        select.orderBy().terms().stream().allMatch(term -> column(scan, term.expression()) != null);
    OldCoverage coverage = OldCoverage.of(scan);
    return coverage != null
            && plainOrder
            && select.items().stream().allMatch(item -> countsEveryRow(scan, item))
        ? new CounterCount(scan, coverage)
        : null;
  }

  @Override
  public @Nullable Operator groupCounts(Scan scan, List<Column> by, Operator plain) {
    OldCoverage coverage = OldCoverage.of(scan);
    return coverage != null && by.stream().allMatch(column -> OldFilter.isCounted(scan, column))
        ? new CounterGroups(scan, coverage, by, plain)
        : null;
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
