package io.quire.router.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A query of one table. Clauses that it lacks are empty spans.
 *
 * @param hints its index hints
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
    Span where,
    Span grouping,
    Span orderBy,
    @Nullable Limit limit,
    Span locking) {

  private static final Set<String> HINTS = Words.of("USE FORCE IGNORE");
  private static final Set<String> HINT_WORDS = Words.of("INDEX KEY FOR JOIN ORDER GROUP BY");
  private static final Set<String> LOCKING =
      Words.of("FOR UPDATE SHARE LOCK IN MODE NOWAIT SKIP LOCKED");
  private static final Set<String> JOINS =
      Words.of("JOIN INNER CROSS LEFT RIGHT NATURAL STRAIGHT_JOIN");
  private static final Set<String> AFTER_GROUPING =
      Words.of("ORDER LIMIT FOR LOCK INTO UNION EXCEPT INTERSECT");
  private static final Set<String> NOT_ALIASES =
      Words.of("USE FORCE IGNORE SET USING PARTITION ON");

  public static Select parse(Tokens tokens) {
    Cursor in = new Cursor(tokens, 0);
    in.expect("SELECT");
    Set<String> options = in.acceptAny(Words.SELECT_OPTIONS);
    List<SelectItem> items = new ArrayList<>();
    for (Span item : tokens.split(in.until(Words.CLAUSES))) {
      if (item.isEmpty()) {
        throw in.unexpected();
      }
      items.add(SelectItem.parse(tokens, item));
    }
    in.expect("FROM");
    TableName table = in.tableName();
    String alias = alias(tokens, in);
    Span hints = hints(in);
    Span where = in.accept("WHERE") ? in.until(Words.CLAUSES) : Span.EMPTY;
    boolean grouped = in.sees("GROUP") || in.sees("HAVING") || in.sees("WINDOW");
    Span grouping = grouped ? in.until(AFTER_GROUPING) : Span.EMPTY;
    Span orderBy = in.accept("ORDER", "BY") ? in.until(Words.CLAUSES) : Span.EMPTY;
    Limit limit = in.accept("LIMIT") ? Limit.parse(in) : null;
    int lockingFrom = in.at();
    if ((in.sees("FOR") || in.sees("LOCK"))
        && !in.acceptAny(LOCKING).isEmpty()
        && in.accept("OF")) {
      in.name();
      in.acceptAny(LOCKING);
    }
    Span locking = new Span(lockingFrom, in.at());
    in.expectEnd();
    return new Select(
        tokens,
        options,
        items,
        table,
        alias == null ? table.name() : alias,
        hints,
        where,
        grouping,
        orderBy,
        limit,
        locking);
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
    return !isGroupedOrDistinct()
        && !tokens.any(i -> Words.AGGREGATES.contains(tokens.function(i)) || tokens.is(i, "OVER"));
  }

  /** Whether the select list is COUNTs and nothing else, which can be added up over tables. */
  public boolean isOnlyCounts() {
    return !isGroupedOrDistinct() && items.stream().allMatch(item -> item.counted(tokens) != null);
  }

  private boolean isGroupedOrDistinct() {
    return !grouping.isEmpty() || options.contains("DISTINCT") || options.contains("DISTINCTROW");
  }
}
