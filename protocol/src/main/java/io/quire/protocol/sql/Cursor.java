package io.quire.protocol.sql;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import java.math.BigInteger;
import java.util.HashSet;
import java.util.Set;
import java.util.regex.Pattern;

/** Walks the tokens of one statement. What it does not expect is unsupported. */
public final class Cursor {
  private static final Pattern DIGITS = Pattern.compile("\\d{1,20}");

  private final Tokens tokens;
  private int at;

  public Cursor(Tokens tokens, int at) {
    this.tokens = tokens;
    this.at = at;
  }

  public int at() {
    return at;
  }

  public void skipTo(int index) {
    at = index;
  }

  public boolean atEnd() {
    return at >= tokens.size();
  }

  public boolean sees(String text) {
    return tokens.is(at, text);
  }

  /** Steps over these keywords or symbols if they all come next. */
  public boolean accept(String... sequence) {
    for (int i = 0; i < sequence.length; i++) {
      if (!tokens.is(at + i, sequence[i])) {
        return false;
      }
    }
    at += sequence.length;
    return true;
  }

  public void expect(String... sequence) {
    if (!accept(sequence)) {
      throw unexpected();
    }
  }

  public void expectEnd() {
    if (!atEnd()) {
      throw unexpected();
    }
  }

  /** Steps over any run of these keywords, and gives those that were there. */
  public Set<String> acceptAny(Set<String> keywords) {
    Set<String> found = new HashSet<>();
    while (keywords.contains(tokens.keyword(at))) {
      found.add(tokens.keyword(at++));
    }
    return found;
  }

  public String name() {
    if (!tokens.isName(at)) {
      throw unexpected();
    }
    return tokens.name(at++);
  }

  /** A name that ends the statement. */
  public String lastName() {
    String name = name();
    expectEnd();
    return name;
  }

  public TableName tableName() {
    int from = at;
    String first = name();
    return accept(".")
        ? new TableName(first, name(), new Span(from, at))
        : new TableName(null, first, new Span(from, at));
  }

  /** A row count, of which any beyond the largest long means the same. */
  public long rowCount() {
    if (tokens.kind(at) != TokenKind.NUMBER
        || !DIGITS.matcher(tokens.latin1(at)).matches()
        || new BigInteger(tokens.latin1(at)).bitLength() > Long.SIZE) {
      throw unexpected();
    }
    return new BigInteger(tokens.latin1(at++)).min(BigInteger.valueOf(Long.MAX_VALUE)).longValue();
  }

  /** Steps over a pair of round brackets, and gives what they hold. */
  public Span bracketed() {
    if (!sees("(")) {
      throw unexpected();
    }
    Span inside = tokens.inside(at);
    at = tokens.after(at);
    return inside;
  }

  /** Steps up to one of these keywords on this level, or to the end, over at least one token. */
  public Span until(Set<String> keywords) {
    int from = at;
    at = tokens.find(new Span(at, tokens.size()), keywords);
    if (at == from) {
      throw unexpected();
    }
    return new Span(from, at);
  }

  /** Steps over all that is left. */
  public Span rest() {
    Span rest = new Span(at, tokens.size());
    at = tokens.size();
    return rest;
  }

  public SqlError unexpected() {
    String near = tokens.text(new Span(at, Math.min(at + 4, tokens.size())));
    return Errors.unsupported(
        atEnd()
            ? "a statement that ends this way"
            : "this statement, near '" + near.substring(0, Math.min(near.length(), 80)) + "'");
  }
}
