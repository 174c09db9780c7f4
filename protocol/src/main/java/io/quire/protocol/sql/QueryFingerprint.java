package io.quire.protocol.sql;

import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A statement's text apart from its <em>slots</em>: the plain integers that follow an equals sign.
 * Two statements are equal in shape if all their other bytes are, and are read in one dialect.
 */
public final class QueryFingerprint {
  /** Any number of so many digits fits a long. */
  private static final int MOST_DIGITS = 18;

  private final Tokens tokens;
  private final int[] slots;
  private final int hash;

  public QueryFingerprint(Tokens tokens) {
    this.tokens = tokens;
    int[] found = new int[tokens.size()];
    int count = 0;
    for (int i = 1; i < tokens.size(); i++) {
      if (tokens.kind(i) == TokenKind.NUMBER && tokens.is(i - 1, "=") && valueOf(i) >= 0) {
        found[count++] = i;
      }
    }
    this.slots = Arrays.copyOf(found, count);
    int sum = 0;
    for (int piece = 0; piece <= count; piece++) {
      for (int at = start(piece), end = end(piece); at < end; at++) {
        sum = 31 * sum + tokens.sql()[at];
      }
    }
    this.hash = sum;
  }

  public int slots() {
    return slots.length;
  }

  /** Which slot a token is, or a negative number. */
  public int slotAt(int token) {
    return Arrays.binarySearch(slots, token);
  }

  public long[] values() {
    long[] values = new long[slots.length];
    Arrays.setAll(values, slot -> valueOf(slots[slot]));
    return values;
  }

  /** The text before, between and after its slots. */
  public List<byte[]> pieces() {
    return IntStream.rangeClosed(0, slots.length)
        .mapToObj(piece -> Arrays.copyOfRange(tokens.sql(), start(piece), end(piece)))
        .toList();
  }

  @Override
  public boolean equals(@Nullable Object given) {
    if (!(given instanceof QueryFingerprint other)
        || slots.length != other.slots.length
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
    return true;
  }

  @Override
  public int hashCode() {
    return hash;
  }

  private int start(int piece) {
    return piece == 0 ? 0 : tokens.end(slots[piece - 1]);
  }

  private int end(int piece) {
    return piece == slots.length ? tokens.sql().length : tokens.start(slots[piece]);
  }

  /** Negative unless the token is a few digits and nothing else. */
  private long valueOf(int token) {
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
}
