package io.quire.protocol.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.Arrays;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/** Signs values by HMAC-SHA256, each under a name, so that none passes for another. */
public final class Signer {
  /** Cut short, so that Redis keeps its compact encodings. */
  public static final int SIGNATURE_BYTES = 12;

  private static final String ALGORITHM = "HmacSHA256";

  private final SecretKeySpec key;

  /** Each purpose gets a key of its own from the secret. */
  public Signer(byte[] secret, String purpose) {
    key =
        new SecretKeySpec(
            mac(new SecretKeySpec(secret, ALGORITHM), purpose, new byte[0]), ALGORITHM);
  }

  public byte[] signature(String name, byte[] content) {
    return Arrays.copyOf(mac(key, name, content), SIGNATURE_BYTES);
  }

  /** The signature, followed by the content. */
  public byte[] sign(String name, byte[] content) {
    return ByteBuffer.allocate(SIGNATURE_BYTES + content.length)
        .put(signature(name, content))
        .put(content)
        .array();
  }

  /** The content, or null unless it was signed with this key under this name. */
  public byte @Nullable [] verify(String name, byte[] signed) {
    byte[] content =
        Arrays.copyOfRange(signed, Math.min(SIGNATURE_BYTES, signed.length), signed.length);
    return MessageDigest.isEqual(sign(name, content), signed) ? content : null;
  }

  private static byte[] mac(SecretKeySpec key, String name, byte[] content) {
    try {
      Mac mac = Mac.getInstance(ALGORITHM);
      mac.init(key);
      byte[] label = name.getBytes(UTF_8);
      mac.update(ByteBuffer.allocate(Integer.BYTES).putInt(label.length).array());
      mac.update(label);
      return mac.doFinal(content);
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("This Java has no " + ALGORITHM, e);
    }
  }
}
