package io.quire.counter.cache;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.wire.PayloadWriter;
import io.quire.protocol.wire.TextRow;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A key in a listing's order, and exactly how many of the listing's rows come before it.
 *
 * @param key each column's value as text, or none for the very start
 */
public record Bookmark(long rowsBefore, List<@Nullable String> key) {
  public static final Bookmark START = new Bookmark(0, List.of());

  private static final int NULL_VALUE = 0xfb;

  static Bookmark unpack(byte[] content) {
    TextRow values = new TextRow(content);
    List<@Nullable String> key = new ArrayList<>();
    for (int i = 1; i < values.size(); i++) {
      key.add(values.textOrNull(i));
    }
    return new Bookmark(values.number(0), key);
  }

  byte[] pack() {
    PayloadWriter out = new PayloadWriter().bytes(TextRow.encode(List.of(rowsBefore)));
    for (String value : key) {
      if (value == null) {
        out.fixed(1, NULL_VALUE);
      } else {
        out.lengthEncodedBytes(value.getBytes(UTF_8));
      }
    }
    return out.build();
  }
}
