package io.quire.router.schema;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.util.Arrays;
import java.util.Comparator;
import java.util.HexFormat;

/** How the bytes that MySQL sends for sort values compare. */
public final class ValueOrder {
  /** Dates and times as text, binary strings, and weights without padding. */
  public static final Comparator<byte[]> BYTES = Arrays::compareUnsigned;

  /** Integers and decimals as text. */
  public static final Comparator<byte[]> NUMBERS = ValueOrder::compareNumbers;

  // Adding zero turns -0 into 0, which MySQL finds equal.
  static final Comparator<byte[]> DOUBLES =
      Comparator.comparingDouble(text -> Double.parseDouble(new String(text, US_ASCII)) + 0.0);

  private ValueOrder() {}

  /** Weight strings of a collation. */
  public static Comparator<byte[]> weights(Collation collation) {
    byte[] pad = HexFormat.of().parseHex(collation.padWeight());
    return pad.length == 0 ? BYTES : (left, right) -> comparePadded(left, right, pad);
  }

  private static int comparePadded(byte[] left, byte[] right, byte[] pad) {
    for (int i = 0; i < Math.max(left.length, right.length); i++) {
      int order =
          Byte.compareUnsigned(
              i < left.length ? left[i] : pad[i % pad.length],
              i < right.length ? right[i] : pad[i % pad.length]);
      if (order != 0) {
        return order;
      }
    }
    return 0;
  }

  private static int compareNumbers(byte[] left, byte[] right) {
    boolean negative = left[0] == '-';
    if (negative != (right[0] == '-')) {
      return negative ? -1 : 1;
    }
    int leftPoint = point(left);
    int rightPoint = point(right);
    int lowest = -Math.max(left.length - leftPoint, right.length - rightPoint);
    for (int place = Math.max(leftPoint, rightPoint); place > lowest; place--) {
      int order = digit(left, leftPoint - place) - digit(right, rightPoint - place);
      if (order != 0) {
        return negative ? -order : order;
      }
    }
    return 0;
  }

  private static int point(byte[] number) {
    int point = 0;
    while (point < number.length && number[point] != '.') {
      point++;
    }
    return point;
  }

  private static int digit(byte[] number, int index) {
    return index >= 0 && index < number.length && number[index] >= '0' ? number[index] - '0' : 0;
  }
}
