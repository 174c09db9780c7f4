package io.quire.it.rig;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.wire.ColumnType;
import io.quire.protocol.wire.PayloadWriter;
import java.util.Arrays;
import java.util.HexFormat;

/**
 * A value of the binary protocol: its type with the unsigned flag, and its bytes in hexadecimal.
 */
public record Parameter(int type, String hex) {
  public static final int UNSIGNED = 0x8000;
  public static final Parameter NULL = new Parameter(ColumnType.NULL, "");

  /** One that has been sent ahead as long data. */
  public static Parameter sentAhead(int type) {
    return new Parameter(type, "");
  }

  public static Parameter integer(int type, long value) {
    return of(type, new PayloadWriter().fixed(ColumnType.integerWidth(type & 0xff), value));
  }

  public static Parameter integer(long value) {
    return integer(ColumnType.LONGLONG, value);
  }

  public static Parameter real(double value) {
    return of(ColumnType.DOUBLE, new PayloadWriter().fixed(8, Double.doubleToLongBits(value)));
  }

  public static Parameter single(float value) {
    return of(ColumnType.FLOAT, new PayloadWriter().fixed(4, Float.floatToIntBits(value)));
  }

  public static Parameter text(String value) {
    return bytes(ColumnType.VAR_STRING, value.getBytes(UTF_8));
  }

  public static Parameter decimal(String value) {
    return bytes(ColumnType.NEW_DECIMAL, value.getBytes(UTF_8));
  }

  public static Parameter bytes(int type, byte[] value) {
    return of(type, new PayloadWriter().lengthEncodedBytes(value));
  }

  /** What follows the statement's id in an execution. */
  public static byte[] encode(int flags, boolean withTypes, Parameter... parameters) {
    PayloadWriter out = new PayloadWriter().fixed(1, flags).fixed(4, 1);
    if (parameters.length > 0) {
      byte[] nulls = new byte[(parameters.length + 7) / 8];
      for (int i = 0; i < parameters.length; i++) {
        nulls[i / 8] |= (byte) (parameters[i].equals(NULL) ? 1 << (i % 8) : 0);
      }
      out.bytes(nulls).fixed(1, withTypes ? 1 : 0);
      Arrays.stream(parameters).forEach(each -> out.fixed(withTypes ? 2 : 0, each.type));
      Arrays.stream(parameters).forEach(each -> out.bytes(HexFormat.of().parseHex(each.hex)));
    }
    return out.build();
  }

  private static Parameter of(int type, PayloadWriter value) {
    return new Parameter(type, HexFormat.of().formatHex(value.build()));
  }
}
