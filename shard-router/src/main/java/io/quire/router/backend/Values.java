package io.quire.router.backend;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.quire.protocol.wire.ColumnType;
import io.quire.protocol.wire.PayloadWriter;
import java.util.List;

/** What fills the gaps of a {@link StatementTemplate}: first any dates, and then integers. */
public final class Values {
  private final List<String> dates;
  private final long[] integers;

  /** The dates are the gateway's own text, with or without a time, and need no escaping. */
  public Values(List<String> dates, long... integers) {
    this.dates = dates;
    this.integers = integers;
  }

  public Values(long... integers) {
    this(List.of(), integers);
  }

  String literal(int gap) {
    return gap < dates.size()
        ? "'" + dates.get(gap) + "'"
        : Long.toString(integers[gap - dates.size()]);
  }

  /** As the end of a COM_STMT_EXECUTE. */
  void writeTo(PayloadWriter out) {
    int count = dates.size() + integers.length;
    if (count > 0) {
      out.bytes(new byte[(count + 7) / 8]).fixed(1, 1);
    }
    for (int i = 0; i < count; i++) {
      out.fixed(2, i < dates.size() ? ColumnType.VAR_STRING : ColumnType.LONGLONG);
    }
    for (String date : dates) {
      out.lengthEncodedBytes(date.getBytes(US_ASCII));
    }
    for (long integer : integers) {
      out.fixed(8, integer);
    }
  }
}
