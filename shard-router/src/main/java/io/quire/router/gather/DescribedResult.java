package io.quire.router.gather;

import io.quire.protocol.wire.ColumnDefinition;
import io.quire.protocol.wire.ColumnType;
import io.quire.protocol.wire.MappedColumns;
import io.quire.protocol.wire.RowSink;
import java.util.List;

/** Gives the result's columns the tables, keys and widths that the client's statement has. */
final class DescribedResult {
  private DescribedResult() {}

  static RowSink of(List<byte[]> columns, RowSink sink) {
    return MappedColumns.merging(columns, DescribedResult::truer, sink);
  }

  /** A run may change a type, as when it sorts in a table of its own. */
  private static byte[] truer(byte[] prepared, byte[] run) {
    ColumnType expected = ColumnType.of(prepared);
    ColumnType actual = ColumnType.of(run);
    // A sum of sums has more digits, so that FLOOR or ROUND of it would not be an integer.
    boolean widened =
        expected.code() == ColumnType.LONGLONG && actual.code() == ColumnType.NEW_DECIMAL;
    boolean same =
        (expected.code() == actual.code() && expected.unsigned() == actual.unsigned()) || widened;
    return same && expected.decimals() == actual.decimals()
        ? prepared
        : ColumnDefinition.withTable(run, ColumnDefinition.table(prepared));
  }
}
