package io.quire.protocol.sql;

import java.util.BitSet;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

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

  /**
   * The insertions that label the result's bare columns in capitals, as {@code information_schema}
   * does. There are none if a derived table may have named them.
   */
  public static Map<Span, String> labelsInCapitals(Tokens tokens, Set<String> columns) {
    Map<Span, String> aliases = new HashMap<>();
    boolean derived =
        tokens.any(i -> (tokens.is(i, "FROM") || tokens.is(i, "JOIN")) && tokens.is(i + 1, "("));
    if (!tokens.is(0, "SELECT") || derived) {
      return aliases;
    }
    for (Span item : tokens.split(selectList(tokens, 0))) {
      int last = item.to() - 1;
      boolean bare = item.size() == 1 || (item.size() == 3 && tokens.is(last - 1, "."));
      String label = bare && tokens.isName(last) ? tokens.name(last).toUpperCase(Locale.ROOT) : "";
      if (columns.contains(label)) {
        aliases.put(new Span(item.to(), item.to()), " AS " + label);
      }
    }
    return aliases;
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
