package io.quire.router.gather;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.OrderBy;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.Span;
import io.quire.router.planner.Relation;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import java.math.BigDecimal;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A view's quotient has more digits than its type shows, and MySQL computes with them. A temporary
 * table cannot keep them, so a statement that would miss them is refused.
 */
record QuotientPrecisionCheck(Binder binder, QueryBlock block) {
  private static final Pattern SCALED = Pattern.compile("(?:decimal|double)\\(\\d+,(\\d+)\\).*");
  private static final String ALL_DIGITS = " + 0." + "0".repeat(30);

  /** The slot for a column of a table in home, which may be a view. */
  TempTable.Slot guarded(TempTable.Slot slot) {
    Column column = slot.column();
    if (!SCALED.matcher(column.columnType()).matches() || isOnlyShown(column)) {
      return slot;
    }
    Fragment sql =
        new Fragment(slot.sql().bytes() + (column.kind() == TypeKind.DECIMAL ? ALL_DIGITS : ""));
    return new TempTable.Slot(column, sql, slot.origin(), true);
  }

  static void requireFits(Relation relation, Column column, byte[] value) {
    int scale = Integer.parseInt(SCALED.matcher(column.columnType()).replaceFirst("$1"));
    if (new BigDecimal(new String(value, US_ASCII)).stripTrailingZeros().scale() > scale) {
      throw Errors.unsupported(
          "computing with the quotient %s.%s beside a sharded table, in a transaction, write or locking read"
              .formatted(relation.name(), column.name()),
          "It would be rounded first. Use ROUND() in the view, or read its tables.");
    }
  }

  /** Whether the column is only sent to the client and sorted by, both of which round it. */
  private boolean isOnlyShown(Column column) {
    List<Expression> terms =
        block.orderBy().terms().stream().map(OrderBy.Term::expression).toList();
    List<Span> bare =
        Stream.concat(
                terms.stream().map(Expression::span),
                block.items().stream()
                    .filter(item -> item.expression().column() != null)
                    .map(SelectItem::whole))
            .toList();
    return binder.isWholeStatement(block)
        && !block.has(QueryBlock.Clause.HAVING)
        && !block.from().natural()
        && terms.stream().allMatch(term -> term.isAtom() || term.column() != null)
        && binder.tokens().facts().identifiers().stream()
            .filter(each -> column.isNamed(each.name()))
            .allMatch(each -> bare.stream().anyMatch(span -> span.contains(each.span())));
  }
}
