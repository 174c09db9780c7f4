package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.Span;
import io.quire.router.join.JoinPlan;
import io.quire.router.join.JoinStep;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A derived table that is a page of one table, under that table's own alias and column names. ORMs
 * write it so that a LIMIT counts parents and not their children. Whatever the outer block says of
 * it can be said of the table itself.
 */
record DerivedPage(From.Table reference, QueryBlock body) {
  /** Null unless a block's first table is one. */
  static @Nullable DerivedPage of(Binder binder, QueryBlock block) {
    List<From.Table> tables = block.from().tables();
    From.Table first = tables.isEmpty() ? null : tables.get(0);
    QueryBlock body = first == null ? null : binder.tokens().queries().blockAt(first.body());
    if (first == null || body == null || body.from().tables().size() != 1) {
      return null;
    }
    From.Table inner = body.from().tables().get(0);
    Limit limit = body.limit();
    return limit != null
            && limit.count() > 0
            && limit.count() <= JoinPlan.MOST_ROWS
            && binder.relation(inner) != null
            && inner.alias().equals(first.alias())
            && body.options().isEmpty()
            && body.hasOnly(
                QueryBlock.Clause.FROM,
                QueryBlock.Clause.WHERE,
                QueryBlock.Clause.ORDER,
                QueryBlock.Clause.LIMIT)
            && binder.isAbout(body, inner, body.where())
            && body.items().stream().allMatch(item -> keepsItsName(binder, body, item))
        ? new DerivedPage(first, body)
        : null;
  }

  private static boolean keepsItsName(Binder binder, QueryBlock body, SelectItem item) {
    ColumnName name = item.expression().column();
    return item.isStar()
        || (binder.resolve(body, name) != null && item.label().equals(requireNonNull(name).name()));
  }

  From.Table table() {
    return body.from().tables().get(0);
  }

  List<Span> filters() {
    return body.where().conjuncts().stream().map(Expression::span).toList();
  }

  /** What a star stands for. */
  List<JoinStep.Item> items() {
    return body.items().stream()
        .map(item -> new JoinStep.Item(item.whole(), item.isStar() ? reference.alias() : null))
        .toList();
  }
}
