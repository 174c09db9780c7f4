package io.quire.router.sequence;

import java.math.BigInteger;

/** The values that {@code auto_increment_increment} and {@code auto_increment_offset} allow. */
public record Stride(int increment, int offset) {
  public static final Stride ONE = new Stride(1, 1);

  /** The least allowed value that is not below this one. */
  BigInteger from(BigInteger least) {
    return least.add(BigInteger.valueOf(offset).subtract(least).mod(BigInteger.valueOf(increment)));
  }

  public BigInteger after(BigInteger value, long steps) {
    return value.add(BigInteger.valueOf(increment * steps));
  }
}
