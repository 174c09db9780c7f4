package io.quire.protocol.sql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.error.Errors;
import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** Splits a statement's bytes into tokens, as MySQL does. */
public final class Lexer {
  private static final int MOST_TOKENS = 8_000_000;

  /** The most that a map can allow a client, and room for the brackets that the gateway adds. */
  private static final int DEEPEST_NESTING = 1050;

  private static final List<String> LONG_SYMBOLS =
      List.of("<=>", "->>", "<=", ">=", "<>", "!=", "<<", ">>", "&&", "||", ":=", "->");

  private final byte[] sql;
  private final Dialect dialect;
  private TokenKind[] kinds;
  private int[] starts;
  private int[] ends;
  private int count;
  private int at;
  private boolean setsVariable;

  // Executable comments are resolved here, so that no server can read one differently.
  private final ByteArrayOutputStream resolved = new ByteArrayOutputStream(0);
  private int resolvedUpTo;
  private boolean inExecutableComment;

  private Lexer(byte[] sql, Dialect dialect, int room) {
    this.kinds = new TokenKind[room];
    this.starts = new int[room];
    this.ends = new int[room];
    this.sql = sql;
    this.dialect = dialect;
  }

  /** The tokens of a statement, without its closing semicolons. */
  public static Tokens lex(byte[] sql, Dialect dialect) {
    return lex(sql, dialect, DEEPEST_NESTING);
  }

  /** As above, for a client's own text, whose brackets may go only so deep. */
  public static Tokens lex(byte[] sql, Dialect dialect, int nesting) {
    return new Lexer(sql, dialect, 32).run(nesting);
  }

  /** A lexer for {@link #nextToken}. */
  static Lexer from(byte[] sql, int start, Dialect dialect) {
    Lexer lexer = new Lexer(sql, dialect, 1);
    lexer.at = start;
    lexer.resolvedUpTo = start;
    return lexer;
  }

  /**
   * Where a constant ends that stands in the place of another text's, or a negative number unless
   * it is of the same kind. Both must start alike, since the token before may have looked ahead.
   */
  static int endOfConstantLike(Tokens other, int token, byte[] sql, int start) {
    Lexer lexer = from(sql, start, other.dialect());
    int first = other.sql()[other.start(token)];
    int own = lexer.peek(start);
    boolean alike = isDigit(first) ? isDigit(own) : first != '.' && own == first;
    return alike && lexer.scan() == other.kind(token) ? lexer.at : -1;
  }

  /** The next word in capitals or symbol, "" for any other token, or null at the end. */
  @Nullable String nextToken() {
    while (at < sql.length) {
      if (!skipBlankOrComment()) {
        int start = at;
        TokenKind kind = scan();
        // Scanning looks back by one token, so no others need be kept.
        count = 0;
        add(kind, start);
        return kind == TokenKind.WORD || kind == TokenKind.SYMBOL
            ? new String(sql, start, at - start, ISO_8859_1).toUpperCase(Locale.ROOT)
            : "";
      }
    }
    return null;
  }

  int position() {
    return at;
  }

  private Tokens run(int nesting) {
    while (at < sql.length) {
      if (!skipBlankOrComment()) {
        int start = at;
        add(scan(), start);
      }
    }
    if (inExecutableComment) {
      throw Errors.unsupported("a comment that is not closed");
    }
    if (resolvedUpTo > 0) {
      resolved.write(sql, resolvedUpTo, sql.length - resolvedUpTo);
      return lex(resolved.toByteArray(), dialect, nesting);
    }
    while (count > 0 && sql[starts[count - 1]] == ';') {
      count--;
    }
    return new Tokens(sql, dialect, kinds, starts, ends, count, setsVariable, nesting);
  }

  private boolean skipBlankOrComment() {
    int c = peek(at);
    if (isBlank(c)) {
      at++;
    } else if (c == '#' || (lookingAt("--") && (peek(at + 2) <= ' ' || peek(at + 2) == 0x7f))) {
      skipWhile(next -> next != '\n' && next != 0);
    } else if (c == '-'
        && peek(at + 2) >= 0x80
        && lookingAt("--")
        && !dialect.charset().equals(UTF_8)) {
      // Some such sets have blanks there, and the server would then see a comment.
      throw Errors.unsupported(
          "\"--\" directly before a character outside ASCII in this character set",
          "Put a space between them.");
    } else if (c == '/' && (lookingAt("/*!") || lookingAt("/*M!"))) {
      openExecutableComment();
    } else if (c == '/' && lookingAt("/*")) {
      int start = at;
      skipComment(0);
      setsVariable |=
          peek(start + 2) == '+'
              && new String(sql, start, at - start, ISO_8859_1)
                  .toUpperCase(Locale.ROOT)
                  .contains("SET_VAR");
    } else if (inExecutableComment && lookingAt("*/")) {
      at += 2;
      cut(at - 2);
      inExecutableComment = false;
    } else {
      return false;
    }
    return true;
  }

  private void openExecutableComment() {
    int start = at;
    if (inExecutableComment) {
      throw Errors.unsupported("an executable comment inside another");
    }
    at += 3;
    skipWhile(Lexer::isDigit);
    int found = at - start - 3;
    int digits = found < 5 ? 0 : found == 6 && isBlank(peek(at)) ? 6 : 5;
    int version = digits == 0 ? 0 : Integer.parseInt(new String(sql, start + 3, digits, US_ASCII));
    inExecutableComment = peek(start + 2) == '!' && version <= dialect.serverVersion();
    if (inExecutableComment) {
      at = start + 3 + digits;
    } else {
      at = start;
      skipComment(peek(start + 2) == '!' ? 1 : 0);
    }
    cut(start);
  }

  /** Leaves out the bytes from here to the current position, keeping their neighbours apart. */
  private void cut(int from) {
    resolved.write(sql, resolvedUpTo, from - resolvedUpTo);
    boolean apart = (from > resolvedUpTo && isBlank(peek(from - 1))) || isBlank(peek(at));
    if (!apart || peek(from - 1) == '-') {
      // After "--" even a blank would start a comment.
      resolved.writeBytes((peek(from - 1) == '-' ? "/**/" : " ").getBytes(US_ASCII));
    }
    resolvedUpTo = at;
  }

  private void skipComment(int nestingAllowed) {
    at += 2;
    while (!lookingAt("*/")) {
      if (at >= sql.length) {
        throw Errors.unsupported("a comment that is not closed");
      }
      if (nestingAllowed > 0 && lookingAt("/*")) {
        skipComment(nestingAllowed - 1);
      } else {
        at++;
      }
    }
    at += 2;
  }

  private TokenKind scan() {
    int c = peek(at);
    if (c == '\'' || c == '"' || c == '`') {
      return scanQuoted();
    }
    if (c == '@') {
      return scanVariable();
    }
    boolean afterDot =
        adjoinsPrevious() && kinds[count - 1] == TokenKind.SYMBOL && peek(at - 1) == '.';
    if (afterDot && isWordByte(c)) {
      skipWhile(Lexer::isWordByte);
      return TokenKind.NAME;
    }
    boolean afterName = adjoinsPrevious() && kinds[count - 1] == TokenKind.NAME;
    if (isDigit(c) || (c == '.' && isDigit(peek(at + 1)) && !afterName)) {
      return scanNumber();
    }
    if (peek(at + 1) == '\'' && "xXbB".indexOf(c) >= 0) {
      at++;
      scanQuoted();
      return TokenKind.BINARY;
    }
    return isWordByte(c) ? scanWord() : scanSymbol();
  }

  private TokenKind scanWord() {
    skipWhile(Lexer::isWordByte);
    return peek(at) == '.' && isWordByte(peek(at + 1)) ? TokenKind.NAME : TokenKind.WORD;
  }

  private TokenKind scanSymbol() {
    int length = 1;
    if ("<>-!&|:".indexOf(peek(at)) >= 0) {
      for (int i = 0; i < LONG_SYMBOLS.size() && length == 1; i++) {
        length = lookingAt(LONG_SYMBOLS.get(i)) ? LONG_SYMBOLS.get(i).length() : 1;
      }
    }
    at += length;
    return TokenKind.SYMBOL;
  }

  private TokenKind scanQuoted() {
    int quote = peek(at++);
    boolean name = quote == '`' || (quote == '"' && dialect.ansiQuotes());
    boolean escapes = !name && dialect.backslashEscapes();
    while (at < sql.length) {
      int c = peek(at++);
      if ((escapes && c == '\\') || (c == quote && peek(at) == quote)) {
        at++;
      } else if (c == quote) {
        return name ? TokenKind.NAME : TokenKind.STRING;
      }
    }
    throw Errors.unsupported("a quotation that is not closed");
  }

  private TokenKind scanVariable() {
    boolean system = lookingAt("@@");
    at += system ? 2 : 1;
    skipWhile(c -> isWordByte(c) || c == '.');
    if (peek(at) == '`' || (peek(at - 1) == '@' && (peek(at) == '\'' || peek(at) == '"'))) {
      scanQuoted();
    }
    return system ? TokenKind.SYSTEM_VARIABLE : TokenKind.USER_VARIABLE;
  }

  private TokenKind scanNumber() {
    if (lookingAt("0x") || lookingAt("0b")) {
      String digits = lookingAt("0x") ? "0123456789abcdefABCDEF" : "01";
      at += 2;
      int first = at;
      skipWhile(c -> digits.indexOf(c) >= 0);
      return at > first && !isWordByte(peek(at)) ? TokenKind.BINARY : scanWord();
    }
    skipWhile(Lexer::isDigit);
    boolean fraction = peek(at) == '.';
    if (fraction) {
      at++;
      skipWhile(Lexer::isDigit);
    }
    int sign = peek(at + 1) == '+' || peek(at + 1) == '-' ? 1 : 0;
    if ((peek(at) | ' ') == 'e' && isDigit(peek(at + 1 + sign))) {
      at += 1 + sign;
      skipWhile(Lexer::isDigit);
      return TokenKind.NUMBER;
    }
    // A name may start with digits.
    return !fraction && isWordByte(peek(at)) ? scanWord() : TokenKind.NUMBER;
  }

  private void add(TokenKind kind, int start) {
    if (count == MOST_TOKENS) {
      throw Errors.overLimit(MOST_TOKENS + " tokens in a statement", "Send fewer rows at once.");
    }
    if (count == kinds.length) {
      int room = Math.min(2 * count, MOST_TOKENS);
      kinds = Arrays.copyOf(kinds, room);
      starts = Arrays.copyOf(starts, room);
      ends = Arrays.copyOf(ends, room);
    }
    kinds[count] = kind;
    starts[count] = start;
    ends[count++] = at;
  }

  private boolean adjoinsPrevious() {
    return count > 0 && ends[count - 1] == at;
  }

  private void skipWhile(IntPredicate test) {
    while (at < sql.length && test.test(sql[at] & 0xff)) {
      at++;
    }
  }

  private boolean lookingAt(String text) {
    for (int i = 0; i < text.length(); i++) {
      if (peek(at + i) != text.charAt(i)) {
        return false;
      }
    }
    return true;
  }

  private int peek(int position) {
    return position >= 0 && position < sql.length ? sql[position] & 0xff : -1;
  }

  static boolean isBlank(int c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
  }

  private static boolean isDigit(int c) {
    return c >= '0' && c <= '9';
  }

  private static boolean isWordByte(int c) {
    return isDigit(c)
        || ((c | ' ') >= 'a' && (c | ' ') <= 'z')
        || c == '_'
        || c == '$'
        || c >= 0x80;
  }
}
