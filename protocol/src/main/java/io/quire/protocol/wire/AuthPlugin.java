package io.quire.protocol.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Optional;

/** The two ways of proving a password without sending it. */
public enum AuthPlugin {
  CACHING_SHA2("caching_sha2_password", "SHA-256"),
  NATIVE("mysql_native_password", "SHA-1");

  public static final int NONCE_BYTES = 20;
  public static final int SWITCH_HEADER = 0xfe;
  public static final int MORE_DATA_HEADER = 0x01;
  public static final int FAST_PATH_SUCCEEDED = 3;

  private final String wireName;
  private final String algorithm;

  AuthPlugin(String wireName, String algorithm) {
    this.wireName = wireName;
    this.algorithm = algorithm;
  }

  public static Optional<AuthPlugin> named(String wireName) {
    return Arrays.stream(values()).filter(plugin -> plugin.wireName.equals(wireName)).findFirst();
  }

  public String wireName() {
    return wireName;
  }

  /** What a client that knows the password answers to the nonce. */
  public byte[] proof(String password, byte[] nonce) {
    if (password.isEmpty()) {
      return new byte[0];
    }
    byte[] once = digest(password.getBytes(UTF_8));
    byte[] twice = digest(once);
    return masked(once, this == NATIVE ? digest(nonce, twice) : digest(twice, nonce));
  }

  /** The bytes XORed with a repeating mask. */
  public static byte[] masked(byte[] bytes, byte[] mask) {
    byte[] result = bytes.clone();
    for (int i = 0; i < result.length; i++) {
      result[i] ^= mask[i % mask.length];
    }
    return result;
  }

  private byte[] digest(byte[]... parts) {
    MessageDigest digest = Hashes.named(algorithm);
    Arrays.stream(parts).forEach(digest::update);
    return digest.digest();
  }
}
