package io.quire.protocol.sql;

import static java.util.stream.Collectors.joining;

import java.util.Locale;
import java.util.Set;
import java.util.stream.IntStream;

/** How a query reads its rows, which decides whether it opens its transaction's snapshot. */
public enum RowAccess {
  NO_TABLE,

  /** MySQL can tell that it has no rows without reading any. */
  NONE,
  CONSISTENT,
  LOCKING,
  /** It locks some tables' rows, and reads the others' from the snapshot. */
  MIXED;

  private static final Set<String> NEVER = Set.of("0", "FALSE", "0=1", "1=0", "1=2");
  private static final Set<String> WHERE = Set.of("WHERE");
  private static final Set<String> LIMIT = Set.of("LIMIT");
  private static final Set<String> AFTER_WHERE = Words.of("ORDER LIMIT");

  public static RowAccess of(Tokens query) {
    int selects = 0;
    int locks = 0;
    boolean listsTables = false;
    for (int i = 0; i < query.size(); i++) {
      if (query.is(i, "SELECT") || query.is(i, "TABLE")) {
        selects++;
      } else if (QueryBlock.startsLock(query, i)) {
        locks++;
        listsTables |= query.is(i + 2, "OF");
      }
    }
    if (locks > 0) {
      return listsTables || locks < selects ? MIXED : LOCKING;
    }
    return selects == 1 && asksOnlyForColumns(query) ? NONE : CONSISTENT;
  }

  /** The forms in which drivers and ORMs learn a result's columns. */
  private static boolean asksOnlyForColumns(Tokens query) {
    int last = query.size() - 1;
    Span all = new Span(0, query.size());
    if (query.find(all, LIMIT) == last - 1 && query.latin1(last).equals("0")) {
      return !query.any(i -> query.is(i, "SQL_CALC_FOUND_ROWS"));
    }
    int from = query.find(all, WHERE) + 1;
    if (from > last) {
      return false;
    }
    int to = query.find(new Span(from, query.size()), AFTER_WHERE);
    return to - from <= 5
        && NEVER.contains(
            IntStream.range(from, to)
                .mapToObj(query::latin1)
                .filter(token -> !token.equals("(") && !token.equals(")"))
                .collect(joining())
                .toUpperCase(Locale.ROOT));
  }
}
