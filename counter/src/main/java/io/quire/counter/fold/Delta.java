package io.quire.counter.fold;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.quire.router.metadata.AdminConnection.Row;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/**
 * A delta as {@link DeltaQueries} reads it: its kind, id, rows and combination, its key in each
 * order, and two fields for each scoped column.
 */
record Delta(Row row, int orders) {
  private static final int FIRST_KEY = 4;

  long rows() {
    return row.number(2);
  }

  String combination() {
    return row.text(3);
  }

  String key(int order) {
    return row.text(FIRST_KEY + order);
  }

  /**
   * @param place among the scoped columns
   */
  String value(int place) {
    return row.text(FIRST_KEY + orders + 2 * place);
  }

  /**
   * Null if its value has no scope. Otherwise that scope, and if these very bytes have groups, a
   * comma and the first id of their block.
   */
  @Nullable String scope(int place) {
    return row.textOrNull(FIRST_KEY + orders + 2 * place + 1);
  }

  /** Its part of its table's version. */
  long checksum() {
    CRC32 checksum = new CRC32();
    checksum.update(row.text(1).getBytes(US_ASCII));
    return checksum.getValue();
  }
}
