package io.quire.protocol.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * One common table expression.
 *
 * @param whole from its name to the end of its query
 * @param body its query, unless a list renames its columns
 * @param query its query in any case
 * @param scope where its name means it
 */
public record CommonTable(String name, Span whole, Span body, Span query, Span scope) {
  /** Those of a statement, each before any that could hide it. */
  static List<CommonTable> in(Tokens tokens) {
    return IntStream.range(0, tokens.size())
        .filter(
            i ->
                tokens.is(i, "WITH")
                    && !tokens.is(i + 1, "ROLLUP")
                    && FullTextSearch.modifierLength(tokens, i) == 0)
        .boxed()
        .flatMap(i -> after(tokens, i).stream())
        .toList();
  }

  /** Those of one WITH clause. */
  static List<CommonTable> after(Tokens tokens, int with) {
    int end = with;
    while (end < tokens.size() && !tokens.is(end, ")")) {
      end = tokens.after(end);
    }
    List<CommonTable> found = new ArrayList<>();
    Cursor in = new Cursor(tokens, with + 1);
    boolean recursive = in.accept("RECURSIVE");
    do {
      int from = in.at();
      String name = in.name();
      boolean renames = in.sees("(") && !in.bracketed().isEmpty();
      in.expect("AS");
      Span query = in.bracketed();
      found.add(
          new CommonTable(
              name,
              new Span(from, in.at()),
              renames ? Span.EMPTY : query,
              query,
              new Span(recursive ? from : in.at(), end)));
    } while (in.accept(","));
    return List.copyOf(found);
  }

  public Span nameSpan() {
    return Span.at(whole.from());
  }
}
