package io.quire.router.sharding;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;

import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/**
 * A shard key's value in canonical bytes, which are the same for all values that MySQL finds equal.
 */
public final class Key {
  public static final Key NULL = new Key(null);

  private final byte @Nullable [] bytes;

  Key(byte @Nullable [] bytes) {
    this.bytes = bytes;
  }

  public static Key of(long integer) {
    return ascii(Long.toString(integer));
  }

  static Key ascii(String text) {
    return new Key(text.getBytes(US_ASCII));
  }

  public boolean isNull() {
    return bytes == null;
  }

  byte[] bytes() {
    return requireNonNull(bytes);
  }

  public String hex() {
    return HexFormat.of().formatHex(bytes());
  }

  /** The bytes as text, for integers and dates. */
  public String text() {
    return new String(bytes(), US_ASCII);
  }
}
