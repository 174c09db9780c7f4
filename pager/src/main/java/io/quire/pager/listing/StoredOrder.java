package io.quire.pager.listing;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.OrderBy;
import io.quire.protocol.sql.Query;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * The start of a query's ORDER BY, as far as it can be said in columns of its result. A refresh
 * numbers the rows by these and then as the query gave them.
 */
record StoredOrder(List<StoredOrder.Term> terms) {
  /** One column and its direction. The name is in lower case. */
  record Term(String column, boolean descending) {
    Term {
      column = column.toLowerCase(Locale.ROOT);
    }

    Term reversed() {
      return new Term(column, !descending);
    }
  }

  /**
   * A bare name stands for the result's column. If it has none, the order ends before that term.
   */
  static StoredOrder of(Tokens text) {
    if (!text.facts().hasOrderBy()) {
      return new StoredOrder(List.of());
    }
    Query root = text.queries().root();
    Query query = root instanceof Query.With with ? with.body() : root;
    // The ORDER BY of a UNION knows only the result's own names.
    QueryBlock block = query instanceof QueryBlock single ? single : null;
    List<Term> terms = new ArrayList<>();
    for (OrderBy.Term term : query.orderBy().terms()) {
      String column = columnOf(block, term.expression());
      if (column == null) {
        break;
      }
      terms.add(new Term(column, term.descending()));
    }
    return new StoredOrder(terms);
  }

  /** The item that a term such as {@code 2} stands for, unless a star comes before it. */
  static @Nullable SelectItem numbered(QueryBlock block, Expression expression) {
    int place = expression.position();
    return place > 0
            && place <= block.items().size()
            && block.items().stream().limit(place).noneMatch(SelectItem::isStar)
        ? block.items().get(place - 1)
        : null;
  }

  boolean startsWith(List<Term> wanted) {
    return wanted.size() <= terms.size() && terms.subList(0, wanted.size()).equals(wanted);
  }

  /** Each term with a comma after it, for a result with these columns. */
  String sql(List<String> columns) {
    return terms.stream()
        .takeWhile(
            term ->
                columns.stream()
                    .anyMatch(each -> each.toLowerCase(Locale.ROOT).equals(term.column)))
        .map(term -> SqlBuilder.quoted(term.column) + (term.descending ? " DESC, " : ", "))
        .collect(joining());
  }

  private static @Nullable String columnOf(@Nullable QueryBlock block, Expression expression) {
    ColumnName name = expression.column();
    if (name != null && name.table() == null) {
      return name.name();
    }
    if (block == null) {
      return null;
    }
    SelectItem item =
        expression.isNumber() ? numbered(block, expression) : sameAs(block, expression);
    if (item != null) {
      return item.label();
    }
    return name != null && isInStar(block, name) ? name.name() : null;
  }

  /** The item that is this very expression, where no alias could give a name another meaning. */
  private static @Nullable SelectItem sameAs(QueryBlock block, Expression expression) {
    boolean usesAlias =
        expression.aggregate() == null
            && expression.names().stream()
                .map(Expression.Use::column)
                .anyMatch(name -> name.table() == null && isAlias(block, name.name()));
    if (usesAlias || expression.isVolatile()) {
      return null;
    }
    return block.items().stream()
        .filter(item -> item.expression().text().equals(expression.text()))
        .findFirst()
        .orElse(null);
  }

  private static boolean isInStar(QueryBlock block, ColumnName name) {

    return block.items().stream()
            .noneMatch(item -> !item.isStar() && item.label().equalsIgnoreCase(name.name()))
        && block.items().stream()
            .filter(SelectItem::isStar)
            .anyMatch(
                star ->
                    star.starTable() == null
                        ? block.from().tables().size() == 1
                        : name.belongsTo(star.starTable()));
  }

  private static boolean isAlias(QueryBlock block, String name) {
    return block.items().stream().anyMatch(item -> name.equalsIgnoreCase(item.alias()));
  }
}
