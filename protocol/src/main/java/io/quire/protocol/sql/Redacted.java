package io.quire.protocol.sql;

/** A statement's text without its literals and comments, which is where users' values are. */
public final class Redacted {
  /** In characters, before the mark that says it was cut. */
  public static final int LONGEST = 2000;

  private static final String MORE = "...";

  private Redacted() {}

  /** On one line. A list of values, or of rows of them, is cut after its first. */
  public static String text(Tokens tokens) {
    StringBuilder text = new StringBuilder();
    int i = 0;
    while (i < tokens.size() && text.length() <= LONGEST) {
      int end = endOfValue(tokens, i);
      int next = Math.max(end, i + 1);
      append(text, tokens, new Span(i, next));
      while (end > i && tokens.is(next, ",") && endOfValue(tokens, next + 1) > next + 1) {
        next = endOfValue(tokens, next + 1);
      }
      if (end > i && next > end) {
        text.append(", " + MORE);
      }
      i = next;
    }
    String cut = text.length() > LONGEST ? text.substring(0, LONGEST) + MORE : text.toString();
    return cut.replaceAll("[\\p{Cc}\\p{Zl}\\p{Zp}]", " ");
  }

  private static void append(StringBuilder text, Tokens tokens, Span span) {
    for (int i = span.from(); i < span.to() && text.length() <= LONGEST; i++) {
      if (i > 0 && tokens.start(i) > tokens.end(i - 1)) {
        text.append(' ');
      }
      text.append(isLiteral(tokens, i) ? "?" : tokens.text(Span.at(i)));
    }
  }

  /** The end of the literal, or of the row of an INSERT, that starts here. Otherwise the start. */
  private static int endOfValue(Tokens tokens, int start) {
    if (isLiteral(tokens, start)) {
      return start + 1;
    }
    boolean row =
        tokens.is(start, "(")
            && (tokens.is(start - 1, "VALUES")
                || (tokens.is(start - 1, ",")
                    && tokens.is(start - 2, ")")
                    && isLiteral(tokens, start + 1)));
    return row ? tokens.after(start) : start;
  }

  private static boolean isLiteral(Tokens tokens, int index) {
    TokenKind kind = tokens.kind(index);
    return kind == TokenKind.STRING || kind == TokenKind.NUMBER || kind == TokenKind.BINARY;
  }
}
