package io.quire.gateway.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.wire.Signer;
import io.vertx.core.json.JsonObject;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.Arrays;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * Encrypts and signs messages with the key in home. Hazelcast's connections are not encrypted, and
 * only those who can read home may list or kill clients.
 */
final class MessageCipher {
  private static final int NONCE_BYTES = 12;
  private static final int TAG_BITS = 128;

  private final SecretKeySpec key;
  private final SecureRandom random = new SecureRandom();

  MessageCipher(byte[] key) {
    this.key = new SecretKeySpec(key, "AES");
  }

  Signer signer(String purpose) {
    return new Signer(key.getEncoded(), purpose);
  }

  byte[] close(JsonObject message) {
    byte[] nonce = new byte[NONCE_BYTES];
    random.nextBytes(nonce);
    try {
      byte[] packet = cipher(Cipher.ENCRYPT_MODE, nonce).doFinal(message.encode().getBytes(UTF_8));
      return ByteBuffer.allocate(NONCE_BYTES + packet.length).put(nonce).put(packet).array();
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("This Java has no AES-GCM", e);
    }
  }

  /** Null unless it was sealed with the same key. */
  @Nullable JsonObject open(byte[] packet) {
    if (packet.length < NONCE_BYTES + TAG_BITS / Byte.SIZE) {
      return null;
    }
    try {
      Cipher cipher = cipher(Cipher.DECRYPT_MODE, Arrays.copyOf(packet, NONCE_BYTES));
      return new JsonObject(
          new String(cipher.doFinal(packet, NONCE_BYTES, packet.length - NONCE_BYTES), UTF_8));
    } catch (GeneralSecurityException foreign) {
      return null;
    }
  }

  private Cipher cipher(int mode, byte[] nonce) throws GeneralSecurityException {
    Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
    cipher.init(mode, key, new GCMParameterSpec(TAG_BITS, nonce));
    return cipher;
  }
}
