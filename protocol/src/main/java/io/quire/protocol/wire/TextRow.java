package io.quire.protocol.wire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The values of one row, for the few rows that the gateway reads rather than relays. */
public final class TextRow {
  private final List<byte @Nullable []> values = new ArrayList<>();

  public TextRow(byte[] payload) {
    PayloadReader in = new PayloadReader(payload);
    while (in.hasMore()) {
      values.add(in.value());
    }
  }

  /** The payload of a row with these values. */
  public static byte[] encode(List<?> values) {
    PayloadWriter out = new PayloadWriter();
    values.forEach(value -> out.lengthEncodedBytes(value.toString().getBytes(UTF_8)));
    return out.build();
  }

  public int size() {
    return values.size();
  }

  public byte @Nullable [] bytes(int column) {
    return values.get(column);
  }

  public @Nullable String textOrNull(int column) {
    byte[] value = values.get(column);
    return value == null ? null : new String(value, UTF_8);
  }

  public String text(int column) {
    return requireNonNull(textOrNull(column));
  }

  public long number(int column) {
    return Long.parseLong(text(column));
  }
}
