package io.quire.router.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;

/** Builds one packet's payload, field by field. */
public final class PayloadWriter {
  private final ByteArrayOutputStream out = new ByteArrayOutputStream(64);

  /** A little-endian integer of up to eight bytes. */
  public PayloadWriter fixed(int width, long value) {
    for (int i = 0; i < width; i++) {
      out.write((int) (value >>> (8 * i)));
    }
    return this;
  }

  public PayloadWriter lengthEncoded(long value) {
    if (value < 0 || value >= 1 << 24) {
      return fixed(1, 0xfe).fixed(8, value);
    }
    if (value >= 1 << 16) {
      return fixed(1, 0xfd).fixed(3, value);
    }
    return value > 250 ? fixed(1, 0xfc).fixed(2, value) : fixed(1, value);
  }

  public PayloadWriter bytes(byte[] bytes) {
    out.writeBytes(bytes);
    return this;
  }

  public PayloadWriter lengthEncodedBytes(byte[] bytes) {
    return lengthEncoded(bytes.length).bytes(bytes);
  }

  public PayloadWriter terminated(String text) {
    return bytes(text.getBytes(UTF_8)).fixed(1, 0);
  }

  public byte[] build() {
    return out.toByteArray();
  }
}
