package io.quire.protocol.sql;

import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;

/** Replaces spans of a statement and keeps the labels of its result's columns as they were. */
public final class Substitution {
  private static final int LONGEST_LABEL = 255;

  private Substitution() {}

  public static Tokens apply(Tokens tokens, Map<Span, String> replacements) {
    if (replacements.isEmpty()) {
      return tokens;
    }
    byte[] sql =
        new SqlBuilder(tokens)
            .add(new Span(0, tokens.size()), keepingLabels(tokens, replacements))
            .build();
    return Lexer.lex(sql, tokens.dialect());
  }

  /** The replacements, and an alias for each column whose label they would change. */
  public static Map<Span, String> keepingLabels(Tokens tokens, Map<Span, String> replacements) {
    BitSet touched = new BitSet();
    replacements.keySet().forEach(span -> touched.set(span.from()));
    Map<Span, String> all = new HashMap<>(replacements);
    for (int i = 0; i < tokens.size(); i++) {
      if (tokens.is(i, "SELECT")) {
        for (Span span : tokens.split(selectList(tokens, i))) {
          int next = touched.nextSetBit(span.from());
          if (next >= 0 && next < span.to() && isLabelledByItsText(tokens, span)) {
            String label = tokens.text(span);
            all.put(
                new Span(span.to(), span.to()),
                " AS "
                    + SqlBuilder.quoted(
                        label.substring(0, Math.min(label.length(), LONGEST_LABEL))));
          }
        }
      }
    }
    return all;
  }

  private static Span selectList(Tokens tokens, int select) {
    Cursor in = new Cursor(tokens, select + 1);
    in.acceptAny(Words.SELECT_OPTIONS);
    int end = in.at();
    while (end < tokens.size()
        && !tokens.is(end, ")")
        && !tokens.is(end, "ON")
        && !tokens.is(end, "SELECT")
        && !Words.CLAUSES.contains(tokens.keyword(end))) {
      end = tokens.after(end);
    }
    return new Span(in.at(), end);
  }

  private static boolean isLabelledByItsText(Tokens tokens, Span span) {
    boolean dottedColumn =
        span.size() == 5 && tokens.is(span.from() + 1, ".") && tokens.is(span.from() + 3, ".");
    return !dottedColumn && SelectItem.parse(tokens, span).alias() == null;
  }
}
