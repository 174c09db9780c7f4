package io.quire.protocol.sql;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A query that is split by the physical tables of one table. Clauses that it lacks are empty spans.
 *
 * @param from all its tables, that one among them
 * @param hints that table's index hints
 * @param grouping its GROUP BY, HAVING and WINDOW clauses, with their keywords
 * @param locking its FOR UPDATE or FOR SHARE clause, with its keywords
 */
public record Select(
    Tokens tokens,
    Set<String> options,
    List<SelectItem> items,
    TableName table,
    String alias,
    Span hints,
    Expression where,
    Span grouping,
    OrderBy orderBy,
    @Nullable Limit limit,
    Span locking,
    From from) {

  private static final Set<String> HINTS = Words.of("USE FORCE IGNORE");
  private static final Set<String> HINT_WORDS = Words.of("INDEX KEY FOR JOIN ORDER GROUP BY");

  private static final Set<String> JOINS =
      Words.of("JOIN INNER CROSS LEFT RIGHT NATURAL STRAIGHT_JOIN");

  private static final Set<String> NOT_ALIASES =
      Words.of("USE FORCE IGNORE SET USING PARTITION ON");

  /** A whole statement that reads one table. */
  public static Select parse(Tokens tokens) {
    QueryBlock block = tokens.queries().rootBlock();
    List<From.Table> tables = block == null ? List.of() : block.from().tables();
    if (block == null
        || block.has(QueryBlock.Clause.INTO)
        || tables.size() != 1
        || tables.get(0).name() == null) {
      throw new Cursor(tokens, 0).unexpected();
    }
    return of(block, tables.get(0));
  }

  /** Takes a block that is a whole statement, and the table by which it is split. */
  public static Select of(QueryBlock block, From.Table table) {
    return new Select(
        block.tokens(),
        block.options(),
        block.items(),
        requireNonNull(table.name()),
        table.alias(),
        table.hints(),
        block.where(),
        block.span(QueryBlock.Clause.GROUP, QueryBlock.Clause.WINDOW),
        block.orderBy(),
        block.limit(),
        block.clause(QueryBlock.Clause.LOCK),
        block.from());
  }

  /** Steps over the alias after a table's name, if one stands there. */
  public static @Nullable String alias(Tokens tokens, Cursor in) {
    String word = tokens.keyword(in.at());
    boolean reserved =
        Words.CLAUSES.contains(word) || JOINS.contains(word) || NOT_ALIASES.contains(word);
    return in.accept("AS") || (tokens.isName(in.at()) && !reserved) ? in.name() : null;
  }

  /** Steps over index hints. */
  static Span hints(Cursor in) {
    int from = in.at();
    while (!in.acceptAny(HINTS).isEmpty()) {
      in.acceptAny(HINT_WORDS);
      in.bracketed();
    }
    return new Span(from, in.at());
  }

  /** Whether each row of the result comes from one row of the table, and from that alone. */
  public boolean isRowByRow() {
    for (int i = 0; i < tokens.size(); i++) {
      if (tokens.is(i, "(") && tokens.is(i + 1, "SELECT")) {
        // Only the gateway's own subqueries reach a shard, and they aggregate by themselves.
        i = tokens.after(i) - 1;
      } else if (Words.AGGREGATES.contains(tokens.function(i)) || tokens.is(i, "OVER")) {
        return false;
      }
    }
    return !isGroupedOrDistinct();
  }

  /** Whether the select list is COUNTs and nothing else, which can be added up over tables. */
  public boolean isOnlyCounts() {
    return !isGroupedOrDistinct() && items.stream().allMatch(item -> item.counted() != null);
  }

  public boolean isDistinct() {
    return options.contains("DISTINCT") || options.contains("DISTINCTROW");
  }

  private boolean isGroupedOrDistinct() {
    return !grouping.isEmpty() || isDistinct();
  }
}
