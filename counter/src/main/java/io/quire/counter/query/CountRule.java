package io.quire.counter.query;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.Select;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.Tokens;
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
    boolean plainOrder =
        select.tokens().split(select.orderBy()).stream()
            .allMatch(term -> isKnownColumn(scan, term));
    Coverage coverage = Coverage.of(scan);
    return coverage != null
            && plainOrder
            && select.items().stream().allMatch(item -> countsEveryRow(scan, item))
        ? new CounterCount(scan, coverage)
        : null;
  }

  @Override
  public @Nullable Operator groupCounts(Scan scan, List<Column> by, Operator plain) {
    Coverage coverage = Coverage.of(scan);
    return coverage != null && by.stream().allMatch(column -> GroupFilter.isCounted(scan, column))
        ? new CounterGroups(scan, coverage, by, plain)
        : null;
  }

  private static boolean countsEveryRow(Scan scan, SelectItem item) {
    Tokens tokens = scan.select().tokens();
    Span argument = requireNonNull(item.counted(tokens));
    Literal constant = Literal.parse(tokens, argument);
    Column column = column(scan, argument);
    return (argument.size() == 1 && tokens.is(argument.from(), "*"))
        || (constant != null && constant.kind() != Literal.Kind.NULL)
        || (column != null && !column.nullable());
  }

  /**
   * Paginators leave their ORDER BY in the count. Any but a plain one is left for MySQL to judge.
   */
  private static boolean isKnownColumn(Scan scan, Span term) {
    Tokens tokens = scan.select().tokens();
    boolean directed = tokens.is(term.to() - 1, "ASC") || tokens.is(term.to() - 1, "DESC");
    return column(scan, new Span(term.from(), term.to() - (directed ? 1 : 0))) != null;
  }

  private static @Nullable Column column(Scan scan, Span span) {
    ColumnName name = ColumnName.parse(scan.select().tokens(), span);
    return name == null || !name.belongsTo(scan.select().alias())
        ? null
        : scan.table().schema().column(name.name());
  }
}
