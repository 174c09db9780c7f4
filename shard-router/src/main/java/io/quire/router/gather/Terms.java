package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Aggregate;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.OrderBy;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.router.planner.Relation;
import io.quire.router.schema.Column;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Writes a block's GROUP BY, HAVING and ORDER BY for a query that has another select list. */
record Terms(Binder binder, QueryBlock block) {
  /**
   * One expression, free of aliases and positions.
   *
   * @param field the column, if it is no more than that
   * @param constant whether it reads no row, so that it neither groups nor sorts
   */
  record Term(Fragment sql, Binder.@Nullable Field field, boolean constant) {}

  /** The ORDER BY clause, or null if a shard cannot sort alike. It may be empty. */
  @Nullable Fragment orderBy() {
    return orderBy(block.orderBy().terms(), false);
  }

  /**
   * The same for some of its terms.
   *
   * @param merged whether the gateway will merge by them, and so ends a descending order itself
   */
  @Nullable Fragment orderBy(List<OrderBy.Term> terms, boolean merged) {
    SqlBuilder sql = new SqlBuilder(tokens());
    String separator = " ORDER BY ";
    List<Binder.Field> fields = new ArrayList<>();
    boolean descends = false;
    for (OrderBy.Term written : terms) {
      Term term = term(written.expression(), true);
      if (term == null) {
        return null;
      }
      if (!term.constant) {

        sql.add(separator).add(term.sql).add(written.descending() ? " DESC" : "");
        separator = ", ";
        descends |= written.descending();
        if (term.field != null) {
          fields.add(term.field);
        }
      }
    }
    Relation sorted =
        descends && !merged && !fields.isEmpty()
            ? binder.relation(fields.get(0).reference())
            : null;
    if (sorted != null) {
      sql.add(
          sorted.schema().endOfDescendingOrder(fields.stream().map(Binder.Field::column).toList()));
    }
    return sql.fragment();
  }

  /** A term of ORDER BY, in which an alias hides a column, or of GROUP BY, in which it does not. */
  @Nullable Term term(Expression written, boolean aliasFirst) {
    Expression term = written.unbracketed();
    Literal literal = term.literal();
    if (literal != null && literal.kind() == Literal.Kind.NUMBER) {
      return at(term.position());
    }
    ColumnName name = term.column();
    SelectItem item = name == null ? null : labelled(name);
    return item != null && (aliasFirst || binder.resolve(block, name) == null)
        ? plain(item.expression())
        : expanded(term);
  }

  /**
   * What a term of GROUP BY stands for, as the statement writes it. Null if that is not certain.
   */
  @Nullable Expression meaning(Expression written) {
    Expression term = written.unbracketed();
    int position = term.position();
    if (position > 0) {
      return position > block.items().size() || block.items().stream().anyMatch(SelectItem::isStar)
          ? null
          : block.items().get(position - 1).expression();
    }
    ColumnName name = term.column();
    SelectItem item = name == null || binder.has(block, name) ? null : labelled(name);
    Expression meant = item == null ? term : item.expression();
    return binder.isLocal(block, meant) ? meant : null;
  }

  /** An expression of the select list or inside an aggregate, where there are no aliases. */
  @Nullable Term plain(Expression expression) {
    return isFit(expression) && binder.isLocal(block, expression)
        ? of(expression, expression.sql())
        : null;
  }

  /** An expression with what its aliases stand for in their places. */
  @Nullable Term expanded(Expression expression) {
    if (!isFit(expression)) {
      return null;
    }
    List<Aggregate> calls = expression.aggregates();
    SqlBuilder sql = new SqlBuilder(tokens());
    Span rest = expression.span();
    for (Expression.Use use : expression.columns()) {
      boolean aggregated = calls.stream().anyMatch(call -> call.span().contains(use.span()));
      SelectItem item = aggregated ? null : labelled(use.column());
      Term meant = item == null ? null : plain(item.expression());
      if (binder.has(block, use.column())) {
        Binder.Field column = binder.resolve(block, use.column());
        if (item != null
            && (meant == null
                || column == null
                || (!column.equals(meant.field) && !expression.isAtom()))) {
          return null;
        }
      } else if (meant == null) {
        return null;
      } else {
        sql.add(rest.before(use.span())).add(" (").add(meant.sql).add(") ");
        rest = rest.after(use.span());
      }
    }
    return of(expression, sql.add(rest).fragment());
  }

  private Term of(Expression expression, Fragment sql) {
    boolean constant = expression.columns().isEmpty() && expression.aggregates().isEmpty();
    return new Term(sql, binder.resolve(block, expression.column()), constant);
  }

  private boolean isFit(Expression expression) {
    return binder.runsOnShards(expression) && !expression.isVolatile();
  }

  private @Nullable Term at(int position) {
    int left = position;
    for (SelectItem item : block.items()) {
      if (!item.isStar()) {
        if (--left == 0) {
          return plain(item.expression());
        }
      } else if (block.from().tables().size() != 1
          || binder.relation(block.from().tables().get(0)) == null) {
        return null;
      } else {
        From.Table reference = block.from().tables().get(0);
        for (Column column : requireNonNull(binder.relation(reference)).schema().visibleColumns()) {
          if (--left == 0) {
            Fragment sql =
                new SqlBuilder(tokens()).add(SqlBuilder.quoted(column.name())).fragment();
            return new Term(sql, new Binder.Field(reference, column), false);
          }
        }
      }
    }
    return null;
  }

  /** An alias goes before a column that has the same name by itself. */
  private @Nullable SelectItem labelled(ColumnName name) {
    return block.items().stream()
        .filter(item -> name.table() == null && !item.isStar())
        .filter(item -> item.label().equalsIgnoreCase(name.name()))
        .min(Comparator.comparing(item -> item.alias() == null))
        .orElse(null);
  }

  private Tokens tokens() {
    return binder.tokens();
  }
}
