package io.quire.protocol.wire;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.quire.protocol.error.Errors;

/** Dates and times between the binary protocol and the text that MySQL prints. */
public final class BinaryTimes {
  /** The most digits that a fraction of a second has. */
  public static final int MICROS = 6;

  private static final int FIELDS = 7;
  private static final int HOUR = 3;

  private BinaryTimes() {}

  /** Reads a DATE, DATETIME, TIMESTAMP or TIME, with this many digits of its fraction. */
  public static String read(PayloadReader value, int code, int decimals) {
    PayloadWriter text = new PayloadWriter();
    read(value, code, decimals, text);
    return new String(text.build(), US_ASCII);
  }

  static void read(PayloadReader value, int code, int decimals, PayloadWriter text) {
    if (code == ColumnType.TIME) {
      if (next(value, 1) != 0) {
        text.fixed(1, '-');
      }
      text.digits(next(value, 4) * 24 + next(value, 1), 2);
    } else {
      text.digits(next(value, 2), 4).fixed(1, '-');
      text.digits(next(value, 1), 2).fixed(1, '-').digits(next(value, 1), 2);
      if (code == ColumnType.DATE) {
        return;
      }
      text.fixed(1, ' ').digits(next(value, 1), 2);
    }
    text.fixed(1, ':').digits(next(value, 1), 2).fixed(1, ':').digits(next(value, 1), 2);
    long fraction = next(value, 4);
    if (fraction > 999_999) {
      throw Errors.malformedPacket();
    }
    if (decimals > 0) {
      for (int dropped = decimals; dropped < MICROS; dropped++) {
        fraction /= 10;
      }
      text.fixed(1, '.').digits(fraction, Math.min(decimals, MICROS));
    }
  }

  /** Writes a value with its length, leaving out the zeros at its end as MySQL does. */
  static void write(byte[] text, int code, PayloadWriter out) {
    boolean time = code == ColumnType.TIME;
    int[] fields = fields(text, time ? HOUR : 0);
    boolean fraction = fields[6] != 0;
    boolean clock = fraction || (fields[3] | fields[4] | fields[5]) != 0;
    if (!clock && (fields[0] | fields[1] | fields[2]) == 0) {
      out.fixed(1, 0);
    } else if (time) {
      out.fixed(1, fraction ? 12 : 8).fixed(1, text[0] == '-' ? 1 : 0).fixed(4, fields[HOUR] / 24);
    } else {
      out.fixed(1, fraction ? 11 : clock ? 7 : 4);
      out.fixed(2, fields[0]).fixed(1, fields[1]).fixed(1, fields[2]);
    }
    if (clock) {
      out.fixed(1, fields[HOUR] % 24).fixed(1, fields[4]).fixed(1, fields[5]);
    }
    if (fraction) {
      out.fixed(4, fields[6]);
    }
  }

  /** Year, month, day, hour, minute, second and microsecond. */
  private static int[] fields(byte[] text, int first) {
    int[] fields = new int[FIELDS];
    int field = first;
    int digits = 0;
    for (byte c : text) {
      if (c >= '0' && c <= '9') {
        fields[field] = fields[field] * 10 + c - '0';
        digits++;
      } else if (digits > 0) {
        field++;
        digits = 0;
      }
    }
    for (; field == FIELDS - 1 && digits < MICROS; digits++) {
      fields[field] *= 10;
    }
    return fields;
  }

  private static long next(PayloadReader value, int width) {
    return value.hasMore() ? value.wide(width) : 0;
  }
}
