package io.quire.pager.listing;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TokenKind;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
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
  static StoredOrder of(Tokens query) {
    Span whole = new Span(0, query.size());
    int select = query.find(whole, Set.of("SELECT"));
    int order = 0;
    while (order < query.size() && !startsOrder(query, order)) {
      order = query.after(order);
    }
    if (order >= query.size()) {
      return new StoredOrder(List.of());
    }
    // The ORDER BY of a UNION knows only the result's own names.
    QueryBlock first = select < query.size() ? QueryBlock.parse(query, select) : null;
    QueryBlock block = first != null && first.span().to() == query.size() ? first : null;
    Span body = new Span(order + 2, query.find(new Span(order, query.size()), Set.of("LIMIT")));
    List<Term> terms = new ArrayList<>();
    for (Span term : query.split(body)) {
      String column = columnOf(query, block, expression(query, term));
      if (column == null) {
        break;
      }
      terms.add(new Term(column, isDescending(query, term)));
    }
    return new StoredOrder(terms);
  }

  static Span expression(Tokens tokens, Span term) {
    boolean directed = isDescending(tokens, term) || tokens.is(term.to() - 1, "ASC");
    return new Span(term.from(), term.to() - (directed ? 1 : 0));
  }

  static boolean isDescending(Tokens tokens, Span term) {
    return tokens.is(term.to() - 1, "DESC");
  }

  /** The item that a term such as {@code 2} stands for, unless a star comes before it. */
  static @Nullable SelectItem numbered(QueryBlock block, Span expression) {
    Tokens tokens = block.tokens();
    String text = tokens.text(expression);
    int place = text.matches("[1-9]\\d{0,3}") ? Integer.parseInt(text) : Integer.MAX_VALUE;
    return place <= block.items().size()
            && block.items().stream().limit(place).noneMatch(item -> item.isStar())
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

  private static boolean startsOrder(Tokens query, int at) {
    return query.is(at, "ORDER") && query.is(at + 1, "BY") && !query.is(at - 1, "FOR");
  }

  private static @Nullable String columnOf(
      Tokens query, @Nullable QueryBlock block, Span expression) {
    ColumnName name = ColumnName.parse(query, expression);
    if (name != null && name.table() == null) {
      return name.name();
    }
    if (block == null) {
      return null;
    }
    SelectItem item =
        query.kind(expression.from()) == TokenKind.NUMBER && expression.size() == 1
            ? numbered(block, expression)
            : sameAs(block, expression);
    if (item != null) {
      return item.label();
    }
    return name != null && isInStar(block, name) ? name.name() : null;
  }

  /** The item that is this very expression, where no alias could give a name another meaning. */
  private static @Nullable SelectItem sameAs(QueryBlock block, Span expression) {
    Tokens query = block.tokens();
    boolean aggregate =
        Words.AGGREGATES.contains(query.function(expression.from()))
            && query.after(expression.from() + 1) == expression.to();
    for (int i = expression.from(); i < expression.to(); i++) {
      boolean bare = query.isName(i) && !query.is(i - 1, ".") && !query.is(i + 1, ".");
      if (Words.VOLATILE.contains(query.function(i))
          || (bare && !aggregate && isAlias(block, query.name(i)))) {
        return null;
      }
    }
    return block.items().stream()
        .filter(item -> item.expression().text().equals(query.text(expression)))
        .findFirst()
        .orElse(null);
  }

  private static boolean isInStar(QueryBlock block, ColumnName name) {
    Tokens query = block.tokens();
    return block.items().stream()
            .noneMatch(item -> !item.isStar() && item.label().equalsIgnoreCase(name.name()))
        && block.items().stream()
            .filter(item -> item.isStar())
            .anyMatch(
                star ->
                    star.whole().size() == 1
                        ? block.from().tables().size() == 1
                        : name.belongsTo(query.name(star.whole().from())));
  }

  private static boolean isAlias(QueryBlock block, String name) {
    return block.items().stream().anyMatch(item -> name.equalsIgnoreCase(item.alias()));
  }
}
