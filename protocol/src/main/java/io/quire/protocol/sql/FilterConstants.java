package io.quire.protocol.sql;

import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/**
 * The integers and strings in a query that only choose its rows. Its columns' labels, types and
 * widths are the same whatever their values, and so is the meaning of each name.
 */
public final class FilterConstants {
  private static final Set<String> COMPARING =
      Set.of("=", "<", ">", "<=", ">=", "<>", "!=", "LIKE", "BETWEEN");

  /** A longer one may be no BIGINT, and no valid LIMIT. */
  private static final int MOST_DIGITS = 18;

  private FilterConstants() {}

  /** The query's text with a mark of its kind for each such constant, or list of them. */
  public static Fragment masked(Tokens tokens) {
    BitSet filters = new BitSet();
    BitSet limits = new BitSet();
    BitSet results = new BitSet();
    for (QueryBlock block : tokens.queries().blocks()) {
      mark(filters, block.where().span());
      block.from().operands().keySet().forEach(on -> mark(filters, on));
      mark(limits, block.clause(QueryBlock.Clause.LIMIT));
      block.items().forEach(item -> mark(results, item.whole()));
      mark(results, block.span(QueryBlock.Clause.GROUP, QueryBlock.Clause.ORDER));
    }
    Map<Span, String> marks = new HashMap<>();
    for (int i = 0; i < tokens.size(); i++) {
      if (results.get(i) || !isConstant(tokens, i)) {
        continue;
      }
      String mark = "\0" + tokens.kind(i);
      if (limits.get(i) || (filters.get(i) && isCompared(tokens, i))) {
        marks.put(Span.at(i), mark);
      } else if (filters.get(i) && isWholeList(tokens, i)) {
        // MySQL reads a list of one as "=", which can make a column depend on its group.
        Span list = tokens.inside(i - 1);
        marks.put(list, list.size() == 1 ? mark : mark + ",");
      }
    }
    return new SqlBuilder(tokens).add(tokens.all(), marks).fragment();
  }

  private static void mark(BitSet tokens, Span span) {
    if (!span.isEmpty()) {
      tokens.set(span.from(), span.to());
    }
  }

  private static boolean isConstant(Tokens tokens, int index) {
    if (tokens.kind(index) != TokenKind.NUMBER) {
      return tokens.kind(index) == TokenKind.STRING;
    }
    String text = tokens.latin1(index);
    return text.length() <= MOST_DIGITS && text.chars().allMatch(Character::isDigit);
  }

  private static boolean isCompared(Tokens tokens, int index) {
    return index > 3
        && (COMPARING.stream().anyMatch(operator -> tokens.is(index - 1, operator))
            || (tokens.is(index - 1, "AND") && tokens.is(index - 3, "BETWEEN")));
  }

  /** Whether it begins an IN list of constants of its kind. */
  private static boolean isWholeList(Tokens tokens, int first) {
    if (!tokens.is(first - 1, "(") || !tokens.is(first - 2, "IN")) {
      return false;
    }
    Span list = tokens.inside(first - 1);
    for (int i = first + 1; i < list.to(); i += 2) {
      if (!tokens.is(i, ",")
          || tokens.kind(i + 1) != tokens.kind(first)
          || !isConstant(tokens, i + 1)) {
        return false;
      }
    }
    return true;
  }
}
