package io.quire.counter.cache;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.router.wire.Hashes;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The name of all that an entry depends on. It also seals the entry, so that nothing else passes
 * for it.
 */
record Digest(String text) {
  private static final int NAME_BYTES = 18;
  private static final int SEAL_BYTES = 12;

  static Digest of(List<String> parts) {
    MessageDigest sum = Hashes.sha256();
    for (String part : parts) {
      byte[] bytes = part.getBytes(UTF_8);
      sum.update(ByteBuffer.allocate(Integer.BYTES).putInt(bytes.length).array());
      sum.update(bytes);
    }
    return new Digest(
        Base64.getUrlEncoder().encodeToString(Arrays.copyOf(sum.digest(), NAME_BYTES)));
  }

  Digest and(String... more) {
    return of(Stream.concat(Stream.of(text), Stream.of(more)).toList());
  }

  byte[] seal(byte[] content) {
    MessageDigest sum = Hashes.sha256();
    sum.update(text.getBytes(US_ASCII));
    return ByteBuffer.allocate(SEAL_BYTES + content.length)
        .put(sum.digest(content), 0, SEAL_BYTES)
        .put(content)
        .array();
  }

  /** Null unless this very digest sealed it. */
  byte @Nullable [] open(byte[] sealed) {
    byte[] content = Arrays.copyOfRange(sealed, Math.min(SEAL_BYTES, sealed.length), sealed.length);
    return MessageDigest.isEqual(seal(content), sealed) ? content : null;
  }
}
