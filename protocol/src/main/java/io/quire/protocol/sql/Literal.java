package io.quire.protocol.sql;

import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/**
 * A constant simple enough to route by.
 *
 * @param text a number with its sign, or a string between its quotes, one character for each byte
 *     and with escapes left as written
 */
public record Literal(Kind kind, String text, Span span) {
  /** What sort of constant it is. */
  public enum Kind {
    NULL,
    NUMBER,
    STRING,
    /** A string after DATE or TIMESTAMP. */
    TEMPORAL,
    /** The text is the digits alone. */
    HEX
  }

  /** The constant, if the span is one and nothing else. */
  static @Nullable Literal parse(Tokens tokens, Span span) {
    int last = span.to() - 1;
    TokenKind kind = tokens.kind(last);
    if (span.size() == 2) {
      int first = span.from();
      if (kind == TokenKind.NUMBER && (tokens.is(first, "-") || tokens.is(first, "+"))) {
        return new Literal(Kind.NUMBER, tokens.latin1(first) + tokens.latin1(last), span);
      }
      boolean typed = tokens.is(first, "DATE") || tokens.is(first, "TIMESTAMP");
      return typed && kind == TokenKind.STRING
          ? new Literal(Kind.TEMPORAL, unquoted(tokens.latin1(last)), span)
          : null;
    }
    if (span.size() != 1) {
      return null;
    }
    return switch (kind) {
      case NUMBER -> new Literal(Kind.NUMBER, tokens.latin1(last), span);
      case STRING -> new Literal(Kind.STRING, unquoted(tokens.latin1(last)), span);
      case BINARY -> hex(tokens.latin1(last), span);
      default -> tokens.is(last, "NULL") ? new Literal(Kind.NULL, "", span) : null;
    };
  }

  private static @Nullable Literal hex(String token, Span span) {
    String digits =
        token.startsWith("0x")
            ? token.substring(2)
            : (token.charAt(0) | ' ') == 'x' ? unquoted(token.substring(1)) : null;
    return digits != null
            && digits.length() % 2 == 0
            && digits.chars().allMatch(HexFormat::isHexDigit)
        ? new Literal(Kind.HEX, digits, span)
        : null;
  }

  private static String unquoted(String token) {
    return token.substring(1, token.length() - 1);
  }
}
