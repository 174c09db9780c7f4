package io.quire.protocol.sql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.quire.protocol.error.Errors;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** A statement's bytes and tokens. An index outside them reads as {@link TokenKind#END}. */
public final class Tokens {
  /** Planning asks for each keyword dozens of times. A long statement keeps only its first. */
  private static final int KEYWORDS_KEPT = 512;

  private final byte[] sql;
  private final Dialect dialect;
  private final TokenKind[] kinds;
  private final int[] starts;
  private final int[] ends;
  private final int[] closers;
  private final int count;
  private final boolean setsVariable;

  /** Filled in on demand. Threads that race here store equal strings. */
  private final @Nullable String[] keywords;

  private @Nullable StatementFacts facts;
  private @Nullable QueryTree queries;

  // Set for a client's own text that the plan cache knows.
  private @Nullable Tokens first;
  private @Nullable QueryFingerprint fingerprint;
  private @Nullable Memo memo;

  Tokens(
      byte[] sql,
      Dialect dialect,
      TokenKind[] kinds,
      int[] starts,
      int[] ends,
      int count,
      boolean setsVariable,
      int nesting) {
    this.sql = sql;
    this.dialect = dialect;
    this.kinds = kinds;
    this.starts = starts;
    this.ends = ends;
    this.count = count;
    this.setsVariable = setsVariable;
    this.closers = new int[count];
    this.keywords = new String[Math.min(count, KEYWORDS_KEPT)];
    pairBrackets(nesting);
  }

  private Tokens(Tokens first, byte[] sql, int[] starts, int[] ends) {
    this.sql = sql;
    this.dialect = first.dialect;
    this.kinds = first.kinds;
    this.starts = starts;
    this.ends = ends;
    this.count = first.count;
    this.setsVariable = first.setsVariable;
    this.closers = first.closers;
    this.keywords = first.keywords;
    this.first = first;
  }

  /** Those of a text that differs only in some constants, which have these lengths there. */
  Tokens with(byte[] other, int[] constants, int[] lengths) {
    int[] otherStarts = new int[count];
    int[] otherEnds = new int[count];
    int shift = 0;
    int next = 0;
    for (int i = 0; i < count; i++) {
      otherStarts[i] = starts[i] + shift;
      if (next < constants.length && constants[next] == i) {
        shift += lengths[next++] - (ends[i] - starts[i]);
      }
      otherEnds[i] = ends[i] + shift;
    }
    return new Tokens(this, other, otherStarts, otherEnds);
  }

  void share(QueryFingerprint own, Memo shared) {
    fingerprint = own;
    memo = shared;
  }

  @Nullable QueryFingerprint fingerprint() {
    return fingerprint;
  }

  @Nullable Memo memo() {
    return memo;
  }

  private void pairBrackets(int nesting) {
    int open = -1;
    int depth = 0;
    for (int i = 0; i < count && depth >= 0; i++) {
      int symbol = kinds[i] == TokenKind.SYMBOL ? sql[starts[i]] : 0;
      if (symbol == '(' || symbol == '{') {
        if (++depth > nesting) {
          throw Errors.overLimit(
              nesting + " nested brackets", "Flatten the expression, or raise limits.nesting.");
        }
        // Until a bracket is closed, its slot remembers the one around it.
        closers[i] = open;
        open = i;
      } else if ((symbol == ')' || symbol == '}') && --depth >= 0) {
        int outer = closers[open];
        closers[open] = i;
        open = outer;
      }
    }
    if (depth != 0) {
      throw Errors.unsupported("brackets that do not pair");
    }
  }

  /** The whole statement, with executable comments resolved. Not to be changed. */
  public byte[] sql() {
    return sql;
  }

  public Dialect dialect() {
    return dialect;
  }

  public int size() {
    return count;
  }

  /** The span of the whole statement. */
  public Span all() {
    return new Span(0, count);
  }

  public StatementFacts facts() {
    StatementFacts found = facts;
    if (found == null) {
      found = first == null ? new StatementFacts(this) : new StatementFacts(this, first.facts());
      facts = found;
    }
    return found;
  }

  public QueryTree queries() {
    QueryTree found = queries;
    if (found == null) {
      found = new QueryTree(this);
      queries = found;
    }
    return found;
  }

  /** Whether an optimizer hint changes a variable for this statement. */
  public boolean setsVariable() {
    return setsVariable;
  }

  public TokenKind kind(int index) {
    return index >= 0 && index < count ? kinds[index] : TokenKind.END;
  }

  /** Whether the token is this symbol, or this keyword in any case. Give keywords in capitals. */
  public boolean is(int index, String text) {
    TokenKind kind = kind(index);
    if ((kind != TokenKind.WORD && kind != TokenKind.SYMBOL)
        || ends[index] - starts[index] != text.length()) {
      return false;
    }
    for (int i = 0; i < text.length(); i++) {
      int c = sql[starts[index] + i];
      if ((c >= 'a' && c <= 'z' ? c - ' ' : c) != text.charAt(i)) {
        return false;
      }
    }
    return true;
  }

  /** A bare word in capitals, or the empty string for any other token. */
  public String keyword(int index) {
    if (kind(index) != TokenKind.WORD) {
      return "";
    }
    String word = index < keywords.length ? keywords[index] : null;
    if (word == null) {
      word = latin1(index).toUpperCase(Locale.ROOT);
      if (index < keywords.length) {
        keywords[index] = word;
      }
    }
    return word;
  }

  /** The name in capitals of the function that is called here, or the empty string. */
  public String function(int index) {
    return isName(index) && is(index + 1, "(") ? name(index).toUpperCase(Locale.ROOT) : "";
  }

  public boolean isName(int index) {
    return kind(index) == TokenKind.WORD || kind(index) == TokenKind.NAME;
  }

  /** A name or string without its quotes. Backslash escapes stay as written. */
  public String name(int index) {
    String text = text(Span.at(index));
    String quote = text.substring(0, 1);
    return "`\"'".contains(quote)
        ? text.substring(1, text.length() - 1).replace(quote + quote, quote)
        : text;
  }

  /** The token as written, one character for each byte. */
  public String latin1(int index) {
    return new String(sql, starts[index], ends[index] - starts[index], ISO_8859_1);
  }

  public String text(Span span) {
    int start = start(span.from());
    return span.isEmpty()
        ? ""
        : new String(sql, start, end(span.to() - 1) - start, dialect.charset());
  }

  /** The index of the next token on the same level: past its closing bracket if this opens one. */
  public int after(int index) {
    return (index < count && closers[index] > 0 ? closers[index] : index) + 1;
  }

  /** What stands between the bracket at this index and its partner. */
  public Span inside(int bracket) {
    return new Span(bracket + 1, after(bracket) - 1);
  }

  /** The parts of a span between its own commas. An empty span has none. */
  public List<Span> split(Span span) {
    List<Span> parts = new ArrayList<>();
    int from = span.from();
    for (int i = from; i < span.to(); i = after(i)) {
      if (is(i, ",")) {
        parts.add(new Span(from, i));
        from = i + 1;
      }
    }
    if (!span.isEmpty()) {
      parts.add(new Span(from, span.to()));
    }
    return parts;
  }

  /** The first of these keywords on the span's own level, or the span's end. */
  public int find(Span span, Set<String> keywords) {
    int i = span.from();
    while (i < span.to() && !keywords.contains(keyword(i))) {
      i = after(i);
    }
    return Math.min(i, span.to());
  }

  /** Whether any token of the statement, on any level, passes the test. */
  public boolean any(IntPredicate test) {
    for (int i = 0; i < count; i++) {
      if (test.test(i)) {
        return true;
      }
    }
    return false;
  }

  int start(int index) {
    return index < count ? starts[index] : sql.length;
  }

  int end(int index) {
    return ends[index];
  }
}
