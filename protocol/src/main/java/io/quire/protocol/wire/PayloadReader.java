package io.quire.protocol.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.error.Errors;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Reads the fields of one packet in order. Reading past its end is a protocol error. */
public final class PayloadReader {
  static final int NULL = 0xfb;

  private final byte[] payload;
  private int position;

  public PayloadReader(byte[] payload) {
    this.payload = payload;
  }

  public int position() {
    return position;
  }

  public boolean hasMore() {
    return position < payload.length;
  }

  public PayloadReader skip(long count) {
    if (count < 0 || count > payload.length - position) {
      throw Errors.malformedPacket();
    }
    position += (int) count;
    return this;
  }

  /** A little-endian integer of up to four bytes. */
  public int fixed(int width) {
    return (int) wide(width);
  }

  /** A little-endian integer of up to eight bytes, without a sign. */
  public long wide(int width) {
    skip(width);
    long value = 0;
    for (int i = 1; i <= width; i++) {
      value = value << 8 | (payload[position - i] & 0xff);
    }
    return value;
  }

  public long lengthEncoded() {
    int first = fixed(1);
    return switch (first) {
      case 0xfc -> wide(2);
      case 0xfd -> wide(3);
      case 0xfe -> wide(8);
      default -> first;
    };
  }

  public byte[] bytes(long count) {
    int start = position;
    skip(count);
    return Arrays.copyOfRange(payload, start, position);
  }

  public byte[] lengthEncodedBytes() {
    return bytes(lengthEncoded());
  }

  /** Passes on a length and so many bytes. */
  void copyValueTo(PayloadWriter out) {
    int start = position;
    skip(lengthEncoded());
    out.bytes(payload, start, position - start);
  }

  /** One value of a text row. */
  public byte @Nullable [] value() {
    return skipNull() ? null : lengthEncodedBytes();
  }

  public PayloadReader skipValues(int count) {
    for (int i = 0; i < count; i++) {
      if (!skipNull()) {
        skip(lengthEncoded());
      }
    }
    return this;
  }

  /** Text up to a zero byte or the end of the packet. */
  public String terminated() {
    return new String(terminatedBytes(), UTF_8);
  }

  public byte[] terminatedBytes() {
    int start = position;
    while (hasMore() && payload[position] != 0) {
      position++;
    }
    byte[] text = Arrays.copyOfRange(payload, start, position);
    skip(hasMore() ? 1 : 0);
    return text;
  }

  public byte[] rest() {
    return bytes(payload.length - position);
  }

  private boolean skipNull() {
    boolean isNull = hasMore() && (payload[position] & 0xff) == NULL;
    position += isNull ? 1 : 0;
    return isNull;
  }
}
