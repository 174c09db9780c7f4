package io.quire.counter.rank;

import java.io.ByteArrayOutputStream;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A row's key in a ranked order, or a boundary between rows, as bytes that sort as MySQL sorts the
 * values. A key with fewer columns lies before all that start with it, and its {@link #after} lies
 * behind them.
 *
 * <p>Each value is a whole number: one byte for its sign and length, and then its magnitude, which
 * is inverted if it is negative.
 */
public final class RankKey implements Comparable<RankKey> {
  /** Lies before every row. */
  public static final RankKey START = new RankKey(new byte[0]);

  private static final int NULL = 0x01;
  private static final int ZERO = 0x80;
  private static final int AFTER = 0xff;

  private final byte[] bytes;

  RankKey(byte[] bytes) {
    this.bytes = bytes;
  }

  public static RankKey of(List<@Nullable BigInteger> values) {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    for (BigInteger value : values) {
      if (value == null) {
        out.write(NULL);
        continue;
      }
      BigInteger magnitude = value.abs();
      byte[] digits = magnitude.toByteArray();
      int length = (magnitude.bitLength() + 7) / 8;
      out.write(ZERO + value.signum() * length);
      for (int i = digits.length - length; i < digits.length; i++) {
        out.write(value.signum() < 0 ? ~digits[i] : digits[i]);
      }
    }
    return new RankKey(out.toByteArray());
  }

  public List<@Nullable BigInteger> values() {
    List<@Nullable BigInteger> values = new ArrayList<>();
    for (int at = 0; isValueAt(at); at = next(at)) {
      int head = bytes[at] & 0xff;
      byte[] digits = Arrays.copyOfRange(bytes, at + 1, next(at));
      for (int i = 0; head < ZERO && i < digits.length; i++) {
        digits[i] = (byte) ~digits[i];
      }
      values.add(head == NULL ? null : new BigInteger(Integer.signum(head - ZERO), digits));
    }
    return values;
  }

  /** The boundary just behind all rows whose keys start with these values. */
  public RankKey after() {
    if (isAfter()) {
      return this;
    }
    byte[] longer = Arrays.copyOf(bytes, bytes.length + 1);
    longer[bytes.length] = (byte) AFTER;
    return new RankKey(longer);
  }

  public boolean isAfter() {
    return endOf(Integer.MAX_VALUE) < bytes.length;
  }

  /** The nearest boundary at or before this one that looks at no more than so many columns. */
  public RankKey floor(int columns) {
    int end = endOf(columns);
    return isValueAt(end) ? new RankKey(Arrays.copyOf(bytes, end)) : this;
  }

  /** The same at or behind this one. */
  public RankKey ceiling(int columns) {
    return isValueAt(endOf(columns)) ? floor(columns).after() : this;
  }

  private int endOf(int columns) {
    int at = 0;
    for (int column = 0; column < columns && isValueAt(at); column++) {
      at = next(at);
    }
    return at;
  }

  private boolean isValueAt(int at) {
    return at < bytes.length && (bytes[at] & 0xff) != AFTER;
  }

  private int next(int at) {
    int head = bytes[at] & 0xff;
    return at + 1 + (head == NULL ? 0 : Math.abs(head - ZERO));
  }

  /** Not to be changed. */
  byte[] bytes() {
    return bytes;
  }

  @Override
  public int compareTo(RankKey other) {
    return Arrays.compareUnsigned(bytes, other.bytes);
  }

  @Override
  public boolean equals(@Nullable Object given) {
    return given instanceof RankKey other && Arrays.equals(bytes, other.bytes);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(bytes);
  }

  @Override
  public String toString() {
    return HexFormat.of().formatHex(bytes);
  }
}
