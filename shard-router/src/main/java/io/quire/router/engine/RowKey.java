package io.quire.router.engine;

import io.quire.protocol.wire.PayloadReader;
import io.quire.router.schema.SortKey;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A row's sort values, as the servers sent them. */
public final class RowKey {
  private final byte[] @Nullable [] values;

  /** Reads as many values as the order has columns. */
  public RowKey(PayloadReader row, int columns) {
    values = new byte[columns][];
    for (int i = 0; i < columns; i++) {
      values[i] = row.value();
    }
  }

  public int compareTo(RowKey other, List<SortKey> order) {
    for (int i = 0; i < values.length; i++) {
      int result = order.get(i).compare(values[i], other.values[i]);
      if (result != 0) {
        return result;
      }
    }
    return 0;
  }
}
