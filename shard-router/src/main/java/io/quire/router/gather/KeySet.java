package io.quire.router.gather;

import io.quire.protocol.wire.PayloadReader;
import io.quire.router.copy.ValueCodec;
import io.quire.router.schema.Column;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** The distinct values that some rows have in one column, as constants, while they are few. */
final class KeySet {
  static final int MOST_KEYS = 10_000;
  private static final int MOST_BYTES = 1 << 20;

  private final Column column;
  private final int position;
  private final Set<String> constants = new LinkedHashSet<>();
  private long bytes;
  private boolean givenUp;

  /** Takes the column's position in the rows. */
  KeySet(Column column, int position) {
    this.column = column;
    this.position = position;
  }

  /** Says whether that changed it. */
  boolean add(byte[] row) {
    byte[] value = new PayloadReader(row).skipValues(position).value();
    if (givenUp || value == null || !constants.add(ValueCodec.constant(column, value))) {
      return false;
    }
    bytes += value.length;
    givenUp = constants.size() > MOST_KEYS || bytes > MOST_BYTES;
    return true;
  }

  /** From here on it stands for any value. */
  void giveUp() {
    givenUp = true;
  }

  /** Empty if they are too many. */
  Optional<List<String>> constants() {
    return givenUp ? Optional.empty() : Optional.of(List.copyOf(constants));
  }
}
