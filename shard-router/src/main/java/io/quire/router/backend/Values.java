package io.quire.router.backend;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.quire.protocol.wire.ColumnType;
import io.quire.protocol.wire.PayloadWriter;
import org.jspecify.annotations.Nullable;

/** The integers and strings that fill the gaps of a {@link StatementTemplate}. */
public final class Values {
  private final long[] integers;
  private final @Nullable String[] strings;

  public Values(long... integers) {
    this(integers, new String[integers.length]);
  }

  /** A gap has its string, which must be ASCII and need no escaping, or else its integer. */
  public Values(long[] integers, @Nullable String[] strings) {
    this.integers = integers;
    this.strings = strings;
  }

  String literal(int gap) {
    return strings[gap] == null ? Long.toString(integers[gap]) : "'" + strings[gap] + "'";
  }

  /** As the end of a COM_STMT_EXECUTE. */
  void writeTo(PayloadWriter out) {
    int count = integers.length;
    if (count > 0) {
      out.bytes(new byte[(count + 7) / 8]).fixed(1, 1);
    }
    for (String string : strings) {
      out.fixed(2, string == null ? ColumnType.LONGLONG : ColumnType.VAR_STRING);
    }
    for (int gap = 0; gap < count; gap++) {
      String string = strings[gap];
      if (string == null) {
        out.fixed(8, integers[gap]);
      } else {
        out.lengthEncodedBytes(string.getBytes(US_ASCII));
      }
    }
  }
}
