package io.quire.protocol.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;

/** Builds one packet's payload, field by field. */
public final class PayloadWriter {
  // A ByteArrayOutputStream would take a lock for each byte.
  private byte[] out;
  private int length;

  public PayloadWriter() {
    this(64);
  }

  PayloadWriter(int likelyBytes) {
    out = new byte[likelyBytes];
  }

  /** A little-endian integer of up to eight bytes. */
  public PayloadWriter fixed(int width, long value) {
    makeRoom(width);
    for (int i = 0; i < width; i++) {
      out[length++] = (byte) (value >>> (8 * i));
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
    return bytes(bytes, 0, bytes.length);
  }

  PayloadWriter bytes(byte[] bytes, int from, int count) {
    makeRoom(count);
    System.arraycopy(bytes, from, out, length, count);
    length += count;
    return this;
  }

  /** A number that is not negative, in decimal, with zeros before it up to this width. */
  PayloadWriter digits(long number, int width) {
    int count = 1;
    for (long rest = number / 10; rest > 0 || count < width; rest /= 10) {
      count++;
    }
    makeRoom(count);
    length += count;
    long rest = number;
    for (int i = 1; i <= count; i++, rest /= 10) {
      out[length - i] = (byte) ('0' + rest % 10);
    }
    return this;
  }

  /** Starts a value of at most 250 bytes whose length is not known yet, and gives its place. */
  int startValue() {
    return fixed(1, 0).length;
  }

  void endValue(int start) {
    out[start - 1] = (byte) (length - start);
  }

  public PayloadWriter lengthEncodedBytes(byte[] bytes) {
    return lengthEncoded(bytes.length).bytes(bytes);
  }

  public PayloadWriter terminated(String text) {
    return bytes(text.getBytes(UTF_8)).fixed(1, 0);
  }

  public byte[] build() {
    return Arrays.copyOf(out, length);
  }

  private void makeRoom(int more) {
    if (more > out.length - length) {
      out = Arrays.copyOf(out, Math.max(Math.addExact(length, more), 2 * out.length));
    }
  }
}
