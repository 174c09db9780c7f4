package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Expressions;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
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
    SqlBuilder sql = new SqlBuilder(tokens());
    String separator = " ORDER BY ";
    List<Binder.Field> fields = new ArrayList<>();
    boolean descends = false;
    for (Span written : tokens().split(block.body(QueryBlock.Clause.ORDER))) {
      Term term = term(Expressions.undirected(tokens(), written), true);
      if (term == null) {
        return null;
      }
      if (!term.constant) {
        boolean descending = tokens().is(written.to() - 1, "DESC");
        sql.add(separator).add(term.sql).add(descending ? " DESC" : "");
        separator = ", ";
        descends |= descending;
        if (term.field != null) {
          fields.add(term.field);
        }
      }
    }
    Relation sorted =
        descends && !fields.isEmpty() ? binder.relation(fields.get(0).reference()) : null;
    if (sorted != null) {
      sql.add(
          sorted.schema().endOfDescendingOrder(fields.stream().map(Binder.Field::column).toList()));
    }
    return sql.fragment();
  }

  /** A term of ORDER BY, in which an alias hides a column, or of GROUP BY, in which it does not. */
  @Nullable Term term(Span span, boolean aliasFirst) {
    Tokens tokens = tokens();
    if (tokens.is(span.from(), "(")
        && tokens.after(span.from()) == span.to()
        && binder.runsOnShards(span)) {
      return term(tokens.inside(span.from()), aliasFirst);
    }
    Literal literal = Literal.parse(tokens, span);
    if (literal != null && literal.kind() == Literal.Kind.NUMBER) {
      return literal.text().matches("\\d{1,9}") ? at(Integer.parseInt(literal.text())) : null;
    }
    ColumnName name = ColumnName.parse(tokens, span);
    SelectItem item = name == null ? null : labelled(name);
    return item != null && (aliasFirst || binder.resolve(block, name) == null)
        ? plain(item.expression())
        : expanded(span);
  }

  /** An expression of the select list or inside an aggregate, where there are no aliases. */
  @Nullable Term plain(Span span) {
    return isFit(span) && binder.isLocal(block, span)
        ? of(span, new SqlBuilder(tokens()).add(span).fragment())
        : null;
  }

  /** An expression with what its aliases stand for in their places. */
  @Nullable Term expanded(Span span) {
    if (!isFit(span)) {
      return null;
    }
    List<Span> calls = Expressions.aggregates(tokens(), span);
    SqlBuilder sql = new SqlBuilder(tokens());
    int copied = span.from();
    for (Expressions.Use use : Expressions.uses(tokens(), span)) {
      boolean aggregated = calls.stream().anyMatch(call -> call.contains(use.span()));
      SelectItem item = aggregated ? null : labelled(use.column());
      Term meant = item == null ? null : plain(item.expression());
      if (binder.has(block, use.column())) {
        Binder.Field column = binder.resolve(block, use.column());
        if (item != null
            && (meant == null
                || column == null
                || (!column.equals(meant.field) && span.size() > 1))) {
          return null;
        }
      } else if (meant == null) {
        return null;
      } else {
        sql.add(new Span(copied, use.span().from())).add(" (").add(meant.sql).add(") ");
        copied = use.span().to();
      }
    }
    return of(span, sql.add(new Span(copied, span.to())).fragment());
  }

  private Term of(Span span, Fragment sql) {
    boolean constant =
        Expressions.uses(tokens(), span).isEmpty()
            && Expressions.aggregates(tokens(), span).isEmpty();
    return new Term(sql, binder.resolve(block, ColumnName.parse(tokens(), span)), constant);
  }

  private boolean isFit(Span span) {
    return binder.runsOnShards(span) && !binder.isVolatile(span);
  }

  private @Nullable Term at(int position) {
    int left = position;
    for (SelectItem item : block.items()) {
      if (!item.isStar(tokens())) {
        if (--left == 0) {
          return plain(item.expression());
        }
      } else if (block.from().tables().size() > 1) {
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
        .filter(item -> name.table() == null && !item.isStar(tokens()))
        .filter(item -> item.label(tokens()).equalsIgnoreCase(name.name()))
        .min(Comparator.comparing(item -> item.alias() == null))
        .orElse(null);
  }

  private Tokens tokens() {
    return binder.tokens();
  }
}
