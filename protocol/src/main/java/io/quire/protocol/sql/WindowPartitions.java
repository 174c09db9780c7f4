package io.quire.protocol.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Reads what the window functions of a block are partitioned by. */
public final class WindowPartitions {
  private static final Set<String> AFTER_PARTITION = Words.of("ORDER ROWS RANGE GROUPS");

  private WindowPartitions() {}

  /** The terms of each OVER that is not in a subquery. One that cannot be followed has none. */
  public static List<List<Expression>> of(QueryBlock block) {
    Tokens tokens = block.tokens();
    List<List<Expression>> found = new ArrayList<>();
    for (int i = block.span().from(); i < block.span().to(); i++) {
      if (tokens.is(i, "(") && tokens.is(i + 1, "SELECT") && isOneBlock(tokens, tokens.inside(i))) {
        i = tokens.after(i) - 1;
      } else if (tokens.is(i, "OVER")) {
        Span window = tokens.is(i + 1, "(") ? tokens.inside(i + 1) : Span.at(i + 1);
        found.add(terms(tokens, defined(block, window)));
      }
    }
    return found;
  }

  private static boolean isOneBlock(Tokens tokens, Span span) {
    return tokens.queries().blockAt(span) != null;
  }

  /** A window that starts with a name has the partitions of the window so named. */
  private static Span defined(QueryBlock block, Span window) {
    Tokens tokens = block.tokens();
    if (tokens.isName(window.from()) && !tokens.is(window.from() + 1, "BY")) {
      for (Span each : tokens.split(block.body(QueryBlock.Clause.WINDOW))) {
        if (tokens.is(each.from() + 2, "(")
            && tokens.name(each.from()).equalsIgnoreCase(tokens.name(window.from()))) {
          return tokens.inside(each.from() + 2);
        }
      }
    }
    return window;
  }

  private static List<Expression> terms(Tokens tokens, Span window) {
    if (!tokens.is(window.from(), "PARTITION")) {
      return List.of();
    }
    Span rest = new Span(window.from() + 2, window.to());
    return new Expression(tokens, new Span(rest.from(), tokens.find(rest, AFTER_PARTITION)))
        .members();
  }
}
