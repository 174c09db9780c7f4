package io.quire.protocol.sql;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A statement's text apart from its <em>slots</em>. In a write, these are all its numbers and
 * strings. In a query, they are those with which a WHERE or ON clause compares something, so that
 * no label, position or row count is among them. Two statements have one fingerprint if their slots
 * have the same types, all their other bytes are equal, and they are read in one dialect.
 */
public final class QueryFingerprint {
  /** Any number of so many digits fits a long. */
  private static final int MOST_DIGITS = 18;

  private static final int BYTES_OF_A_STATEMENT = 2048;
  private static final int BYTES_OF_A_TOKEN = 128;

  /** The rows of an INSERT are in no parse tree that is kept. */
  private static final int BYTES_OF_AN_INSERTED_TOKEN = 32;

  private static final Set<String> TYPES_OF_STRINGS = Words.of("DATE TIME TIMESTAMP");
  private static final List<String> COMPARISONS =
      List.of("=", "<", "<=", ">", ">=", "<>", "!=", "<=>", "BETWEEN", "LIKE");

  private enum Type {
    INTEGER,
    OTHER_NUMBER,
    STRING,
    HEX,
    OTHER
  }

  private enum Clause {
    TABLES,
    FILTER,
    OTHER
  }

  private final Tokens tokens;
  private final int[] slots;

  public QueryFingerprint(Tokens tokens) {
    this.tokens = tokens;
    this.slots =
        Words.WRITES.contains(tokens.keyword(0))
            ? IntStream.range(0, tokens.size()).filter(this::isConstant).toArray()
            : comparedConstants();
  }

  private QueryFingerprint(Tokens tokens, int[] slots) {
    this.tokens = tokens;
    this.slots = slots;
  }

  /** That of a client's own text. Null unless the plan cache knows it. */
  public static @Nullable QueryFingerprint known(Tokens text) {
    return text.fingerprint();
  }

  /**
   * A hash of a text without its numbers and strings, which needs no lexer. It is mostly, but not
   * always, the same for statements of one fingerprint.
   */
  public static int roughHash(byte[] sql) {
    int hash = 0;
    boolean inString = false;
    boolean inWord = false;
    for (byte c : sql) {
      inString ^= c == '\'';
      if (!inString && (inWord || c < '0' || c > '9')) {
        hash = 31 * hash + c;
        inWord = c >= 'A' || (c >= '0' && c <= '9');
      }
    }
    return hash ^ (hash >>> 16);
  }

  /**
   * Reads a text that has this fingerprint, and lexes only its slots. Null if it may have another.
   */
  public @Nullable QueryFingerprint match(byte[] sql, Dialect dialect) {
    if (!dialect.equals(tokens.dialect())) {
      return null;
    }
    int[] lengths = new int[slots.length];
    int at = 0;
    for (int piece = 0; piece <= slots.length; piece++) {
      int next = at + end(piece) - start(piece);
      if (next > sql.length
          || !Arrays.equals(tokens.sql(), start(piece), end(piece), sql, at, next)) {
        return null;
      }
      at = piece == slots.length ? next : Lexer.endOfConstantLike(tokens, slots[piece], sql, next);
      if (at < 0) {
        return null;
      }
      if (piece < slots.length) {
        lengths[piece] = at - next;
      }
    }
    if (at != sql.length) {
      return null;
    }
    QueryFingerprint other =
        slots.length == 0 ? this : new QueryFingerprint(tokens.with(sql, slots, lengths), slots);
    return hasTypesOf(other) ? other : null;
  }

  /** Gives its tokens, which from now on share a memo with others of this fingerprint. */
  public Tokens sharing(Memo memo) {
    tokens.share(this, memo);
    return tokens;
  }

  private int[] comparedConstants() {
    IntStream.Builder found = IntStream.builder();
    addCompared(tokens.all(), Clause.TABLES, found);
    return found.build().toArray();
  }

  /** A constant in a select list, however deep, may be part of a label. */
  private void addCompared(Span level, Clause first, IntStream.Builder found) {
    Clause clause = first;
    int latest = -1;
    for (int i = level.from(); i < level.to(); i = tokens.after(i)) {
      String word = tokens.keyword(i);
      if (word.equals("WHERE") || (word.equals("ON") && clause != Clause.OTHER)) {
        clause = Clause.FILTER;
      } else if (word.equals("SELECT") || Words.CLAUSES.contains(word)) {
        clause = word.equals("FROM") ? Clause.TABLES : Clause.OTHER;
      } else if (clause != Clause.OTHER && tokens.is(i, "(")) {
        addCompared(tokens.inside(i), clause, found);
      } else if (clause == Clause.FILTER
          && isConstant(i)
          && (isCompared(startOf(i)) || (latest >= 0 && continues(latest, startOf(i))))) {
        found.add(i);
        latest = i;
      }
    }
  }

  private boolean isConstant(int token) {
    return typeAt(token) != Type.OTHER;
  }

  /** Where a constant starts, which is before its token in {@code DATE '2024-01-01'}. */
  private int startOf(int token) {
    return tokens.kind(token) == TokenKind.STRING
            && TYPES_OF_STRINGS.contains(tokens.keyword(token - 1))
        ? token - 1
        : token;
  }

  /** A name must come first, since planning tells {@code 1 = 1} from {@code 1 = 0}. */
  private boolean isCompared(int token) {
    if (tokens.is(token - 1, "(")) {
      return tokens.is(token - 2, "IN");
    }
    for (String comparison : COMPARISONS) {
      if (tokens.is(token - 1, comparison)) {
        return tokens.isName(token - 2);
      }
    }
    return false;
  }

  /** Whether a constant is the next of a list, or the end of a range. */
  private boolean continues(int slot, int token) {
    return token == slot + 2
        && (tokens.is(slot + 1, ",")
            || (tokens.is(startOf(slot) - 1, "BETWEEN") && tokens.is(slot + 1, "AND")));
  }

  private Type typeOf(int slot) {
    return typeAt(slots[slot]);
  }

  private Type typeAt(int token) {
    return switch (tokens.kind(token)) {
      case NUMBER -> integerAt(token) < 0 ? Type.OTHER_NUMBER : Type.INTEGER;
      case STRING -> tokens.sql()[tokens.start(token)] == '\'' ? Type.STRING : Type.OTHER;
      case BINARY -> Literal.parse(tokens, Span.at(token)) == null ? Type.OTHER : Type.HEX;
      default -> Type.OTHER;
    };
  }

  private boolean hasTypesOf(QueryFingerprint other) {
    for (int slot = 0; slot < slots.length; slot++) {
      if (typeOf(slot) != other.typeOf(slot)) {
        return false;
      }
    }
    return true;
  }

  public Tokens tokens() {
    return tokens;
  }

  /** About how much memory it takes, with its statement's parse tree. */
  public long bytes() {
    long each =
        tokens.is(0, "INSERT") && !tokens.facts().selects()
            ? BYTES_OF_AN_INSERTED_TOKEN
            : BYTES_OF_A_TOKEN;
    return BYTES_OF_A_STATEMENT + tokens.sql().length + each * tokens.size();
  }

  public int slots() {
    return slots.length;
  }

  /** Which slot a token is, or a negative number. */
  public int slotAt(int token) {
    return Arrays.binarySearch(slots, token);
  }

  /** What stands in a slot, as it is written. */
  public byte[] written(int slot) {
    return Arrays.copyOfRange(tokens.sql(), tokens.start(slots[slot]), tokens.end(slots[slot]));
  }

  /** Negative unless the slot holds a few digits and nothing else. */
  public long integer(int slot) {
    return integerAt(slots[slot]);
  }

  private long integerAt(int token) {
    if (tokens.end(token) - tokens.start(token) > MOST_DIGITS) {
      return -1;
    }
    long value = 0;
    for (int at = tokens.start(token); at < tokens.end(token); at++) {
      int digit = tokens.sql()[at] - '0';
      if (digit < 0 || digit > 9) {
        return -1;
      }
      value = 10 * value + digit;
    }
    return value;
  }

  /** The constant that this query has where another of its fingerprint has the given one. */
  public Literal inPlaceOf(Literal other) {
    return slotAt(other.span().to() - 1) < 0
        ? other
        : requireNonNull(Literal.parse(tokens, other.span()));
  }

  /** The text before, between and after its slots. */
  public List<byte[]> pieces() {
    return IntStream.rangeClosed(0, slots.length)
        .mapToObj(piece -> Arrays.copyOfRange(tokens.sql(), start(piece), end(piece)))
        .toList();
  }

  @Override
  public boolean equals(@Nullable Object object) {
    if (!(object instanceof QueryFingerprint other)
        || !Arrays.equals(slots, other.slots)
        || !tokens.dialect().equals(other.tokens.dialect())) {
      return false;
    }
    for (int piece = 0; piece <= slots.length; piece++) {
      if (!Arrays.equals(
          tokens.sql(),
          start(piece),
          end(piece),
          other.tokens.sql(),
          other.start(piece),
          other.end(piece))) {
        return false;
      }
    }
    return hasTypesOf(other);
  }

  @Override
  public int hashCode() {
    int hash = 0;
    for (int piece = 0; piece <= slots.length; piece++) {
      hash += piece < slots.length ? typeOf(piece).hashCode() : 0;
      for (int at = start(piece), end = end(piece); at < end; at++) {
        hash = 31 * hash + tokens.sql()[at];
      }
    }
    return hash;
  }

  private int start(int piece) {
    return piece == 0 ? 0 : tokens.end(slots[piece - 1]);
  }

  private int end(int piece) {
    return piece == slots.length ? tokens.sql().length : tokens.start(slots[piece]);
  }
}
