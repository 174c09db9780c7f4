package io.quire.protocol.wire;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.util.ArrayList;
import java.util.List;

/** Turns the rows of one result from the text protocol into the binary one, or back. */
public final class BinaryRows {
  /** A row's bitmap of NULLs leaves its first two bits unused. */
  private static final int FIRST_BIT = 2;

  /** About how much longer a value can be in the other protocol. */
  private static final int BYTES_GAINED = 8;

  private final List<ColumnType> types;
  private final int bitmapBytes;

  public BinaryRows(List<byte[]> definitions) {
    this.types = new ArrayList<>(definitions.size());
    definitions.forEach(each -> types.add(ColumnType.of(each)));
    this.bitmapBytes = (types.size() + FIRST_BIT + 7) / 8;
  }

  /** Whether some column's values are rounded in the text rows that a server writes. */
  public boolean isRoundedInText() {
    for (ColumnType type : types) {
      if (type.isRoundedInText()) {
        return true;
      }
    }
    return false;
  }

  /** Whether {@link #toText} gives the very bytes that a server would. */
  public boolean givesTheServersText() {
    for (ColumnType type : types) {
      if (type.zeroFilled()
          || type.code() == ColumnType.FLOAT
          || type.code() == ColumnType.DOUBLE
          || type.code() == ColumnType.YEAR) {
        return false;
      }
    }
    return true;
  }

  public byte[] fromText(byte[] row) {
    PayloadReader in = new PayloadReader(row);
    byte[] head = new byte[1 + bitmapBytes];
    PayloadWriter out = new PayloadWriter(row.length + BYTES_GAINED * types.size()).bytes(head);
    for (int i = 0; i < types.size(); i++) {
      byte[] value = in.value();
      if (value == null) {
        head[1 + (i + FIRST_BIT) / 8] |= (byte) (1 << ((i + FIRST_BIT) % 8));
      } else {
        write(value, types.get(i).code(), out);
      }
    }
    byte[] binary = out.build();
    System.arraycopy(head, 0, binary, 0, head.length);
    return binary;
  }

  /** A text row in which floating-point numbers have all their digits. */
  public byte[] toText(byte[] row) {
    PayloadReader in = new PayloadReader(row).skip(1);
    byte[] nulls = in.bytes(bitmapBytes);
    PayloadWriter out = new PayloadWriter(row.length + BYTES_GAINED * types.size());
    for (int i = 0; i < types.size(); i++) {
      if ((nulls[(i + FIRST_BIT) / 8] & (1 << ((i + FIRST_BIT) % 8))) != 0) {
        out.fixed(1, PayloadReader.NULL);
      } else {
        read(in, types.get(i), out);
      }
    }
    return out.build();
  }

  /** Reads an integer of so many bytes, and gives its digits. */
  public static String readInteger(PayloadReader in, int width, boolean unsigned) {
    long bits = in.wide(width);
    int unused = Long.SIZE - 8 * width;
    return unsigned ? Long.toUnsignedString(bits) : Long.toString((bits << unused) >> unused);
  }

  /** Reads a FLOAT or a DOUBLE. */
  public static double readReal(PayloadReader in, int code) {
    return code == ColumnType.FLOAT
        ? Float.intBitsToFloat(in.fixed(4))
        : Double.longBitsToDouble(in.wide(8));
  }

  private static void read(PayloadReader in, ColumnType type, PayloadWriter out) {
    int code = type.code();
    if (type.isInteger()) {
      int width = ColumnType.integerWidth(code);
      out.lengthEncodedBytes(readInteger(in, width, type.unsigned()).getBytes(US_ASCII));
      return;
    }
    switch (code) {
      case ColumnType.FLOAT, ColumnType.DOUBLE ->
          out.lengthEncodedBytes(Double.toString(readReal(in, code)).getBytes(US_ASCII));
      case ColumnType.DATE, ColumnType.DATETIME, ColumnType.TIMESTAMP, ColumnType.TIME -> {
        int start = out.startValue();
        BinaryTimes.read(new PayloadReader(in.lengthEncodedBytes()), code, type.decimals(), out);
        out.endValue(start);
      }
      default -> in.copyValueTo(out);
    }
  }

  private static void write(byte[] text, int code, PayloadWriter out) {
    int width = ColumnType.integerWidth(code);
    if (width > 0) {
      String digits = new String(text, US_ASCII);
      out.fixed(
          width, digits.startsWith("-") ? Long.parseLong(digits) : Long.parseUnsignedLong(digits));
      return;
    }
    switch (code) {
      case ColumnType.FLOAT -> out.fixed(4, Float.floatToRawIntBits((float) real(text)));
      case ColumnType.DOUBLE -> out.fixed(8, Double.doubleToRawLongBits(real(text)));
      case ColumnType.DATE, ColumnType.DATETIME, ColumnType.TIMESTAMP, ColumnType.TIME ->
          BinaryTimes.write(text, code, out);
      default -> out.lengthEncodedBytes(text);
    }
  }

  private static double real(byte[] text) {
    return Double.parseDouble(new String(text, US_ASCII));
  }
}
