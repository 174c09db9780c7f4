package io.quire.counter.cache;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.wire.Hashes;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;

/**
 * The name of all that an entry depends on. The entry is signed under it, so that nothing else
 * passes for it.
 */
record Digest(String text) {
  private static final int NAME_BYTES = 18;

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
}
