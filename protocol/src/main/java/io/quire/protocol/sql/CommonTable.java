package io.quire.protocol.sql;

import java.util.ArrayList;
import java.util.List;

/**
 * One common table expression.
 *
 * @param whole from its name to the end of its query
 * @param scope where its name means it
 */
public record CommonTable(String name, Span whole, Span scope) {
  /** Those of a statement, each before any that could hide it. */
  public static List<CommonTable> in(Tokens tokens) {
    List<CommonTable> found = new ArrayList<>();
    for (int i = 0; i < tokens.size(); i++) {
      if (tokens.is(i, "WITH") && !tokens.is(i + 1, "ROLLUP")) {
        int end = i;
        while (end < tokens.size() && !tokens.is(end, ")")) {
          end = tokens.after(end);
        }
        Cursor in = new Cursor(tokens, i + 1);
        boolean recursive = in.accept("RECURSIVE");
        do {
          int from = in.at();
          String name = in.name();
          if (in.sees("(")) {
            in.bracketed();
          }
          in.expect("AS");
          in.bracketed();
          found.add(
              new CommonTable(
                  name, new Span(from, in.at()), new Span(recursive ? from : in.at(), end)));
        } while (in.accept(","));
      }
    }
    return found;
  }
}
