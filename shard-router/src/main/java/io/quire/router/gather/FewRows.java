package io.quire.router.gather;

import io.quire.protocol.sql.Fragment;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.Catalog;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;

/**
 * Holds a source's rows back until it is known that they are few. One query for all their keys is
 * then cheaper than the {@link FirstPartners} of each.
 */
final class FewRows {
  private static final int MOST_ROWS = 1_000;
  private static final int MOST_OF_A_TABLE = 200;
  private static final int MOST_BYTES = 1 << 20;

  private final long most;
  private final Map<Integer, List<byte[]>> byPosition = new HashMap<>();
  private long rows;
  private long bytes;
  private boolean cut;

  FewRows(Catalog catalog) {
    this.most = Math.min(MOST_ROWS, catalog.map().limits().gatherRows() / 2);
  }

  /** The query for them, which stops where it shows that they are not few. */
  static Source query(Source source) {
    return source.page(Fragment.EMPTY, MOST_OF_A_TABLE + 1);
  }

  /** For the rows of the physical table at a position. */
  RowSink sink(int position) {
    return row -> {
      rows++;
      bytes += row.length;
      if (areFew()) {
        List<byte[]> held = byPosition.computeIfAbsent(position, any -> new ArrayList<>());
        held.add(row);
        cut = held.size() > MOST_OF_A_TABLE;
      }
    };
  }

  /** Gives them all, or none and says so. */
  boolean give(IntFunction<RowSink> sinks) {
    if (areFew()) {
      byPosition.forEach((position, held) -> held.forEach(sinks.apply(position)::row));
    }
    return areFew();
  }

  private boolean areFew() {
    return !cut && rows <= most && bytes <= MOST_BYTES;
  }
}
