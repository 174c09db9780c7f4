package io.quire.router.config;

import java.util.Locale;
import java.util.Map;

/**
 * How connections to one server are encrypted.
 *
 * @param authorities the certificates to trust as PEM text, or empty if nothing is verified
 */
public record ServerTls(Mode mode, String authorities) {
  public static final ServerTls DISABLED = new ServerTls(Mode.DISABLED, "");

  static final String MODE = "ssl-mode";
  static final String AUTHORITY = "ssl-ca";

  /** As MySQL's own clients name them. */
  public enum Mode {
    DISABLED,
    PREFERRED,
    REQUIRED,
    VERIFY_CA,
    VERIFY_IDENTITY
  }

  /** From a URL's options. */
  static ServerTls of(Map<String, String> options, SourceLocation line) {
    String file = options.get(AUTHORITY);
    Mode mode = mode(options.getOrDefault(MODE, file == null ? "preferred" : "verify_ca"), line);
    boolean verifies = mode == Mode.VERIFY_CA || mode == Mode.VERIFY_IDENTITY;
    if (verifies != (file != null)) {
      throw line.refuse(
          verifies ? "This ssl-mode needs ssl-ca." : "This ssl-mode would ignore ssl-ca.",
          "Give ssl-ca=FILE with verify_ca and verify_identity, and only with those.");
    }
    return new ServerTls(mode, file == null ? "" : PemFile.certificates(file, line));
  }

  private static Mode mode(String name, SourceLocation line) {
    try {
      return Mode.valueOf(name.toUpperCase(Locale.ROOT).replace('-', '_'));
    } catch (IllegalArgumentException e) {
      throw line.refuse(
          "The URL's ssl-mode is unknown.",
          "Use disabled, preferred, required, verify_ca or verify_identity.");
    }
  }
}
