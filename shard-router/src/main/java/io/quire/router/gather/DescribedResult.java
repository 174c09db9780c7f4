package io.quire.router.gather;

import io.quire.protocol.wire.ColumnDefinition;
import io.quire.protocol.wire.ColumnType;
import io.quire.protocol.wire.RowSink;
import io.vertx.core.Future;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Gives the result's columns the tables, keys and widths that the client's statement has. */
record DescribedResult(List<byte[]> columns, RowSink sink) implements RowSink {
  @Override
  public void columns(List<byte[]> definitions) {
    sink.columns(
        definitions.size() != columns.size()
            ? definitions
            : IntStream.range(0, columns.size())
                .mapToObj(i -> truer(columns.get(i), definitions.get(i)))
                .toList());
  }

  /** A run may change a type, as when it sorts in a table of its own. */
  private byte[] truer(byte[] prepared, byte[] run) {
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

  @Override
  public void row(byte[] row) {
    sink.row(row);
  }

  @Override
  public @Nullable Future<Void> congestion() {
    return sink.congestion();
  }
}
