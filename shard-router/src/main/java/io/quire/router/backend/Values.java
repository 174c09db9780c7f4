package io.quire.router.backend;

import io.quire.protocol.wire.ColumnType;
import io.quire.protocol.wire.PayloadWriter;

/** The integers that fill the gaps of a {@link StatementTemplate}. */
public final class Values {
  private final long[] integers;

  public Values(long... integers) {
    this.integers = integers;
  }

  String literal(int gap) {
    return Long.toString(integers[gap]);
  }

  /** As the end of a COM_STMT_EXECUTE. */
  void writeTo(PayloadWriter out) {
    int count = integers.length;
    if (count > 0) {
      out.bytes(new byte[(count + 7) / 8]).fixed(1, 1);
    }
    for (int i = 0; i < count; i++) {
      out.fixed(2, ColumnType.LONGLONG);
    }
    for (long integer : integers) {
      out.fixed(8, integer);
    }
  }
}
