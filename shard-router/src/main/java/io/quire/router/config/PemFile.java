package io.quire.router.config;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.regex.Pattern;

/**
 * Reads the certificates and keys that a map names, from paths relative to the map. No message
 * quotes a path, since a key may have been pasted in its place.
 */
final class PemFile {
  private static final int MOST_BYTES = 4 << 20;
  private static final Pattern CERTIFICATE = Pattern.compile("-----BEGIN CERTIFICATE-----");
  private static final Pattern KEY = Pattern.compile("-----BEGIN (RSA |EC )?PRIVATE KEY-----");

  private PemFile() {}

  static String certificates(String path, SourceLocation line) {
    return read(path, line, CERTIFICATE, "certificate");
  }

  static String key(String path, SourceLocation line) {
    return read(path, line, KEY, "unencrypted private key");
  }

  private static String read(String path, SourceLocation line, Pattern start, String what) {
    String text;
    try (InputStream in = Files.newInputStream(Path.of(line.file()).resolveSibling(path))) {
      text = new String(in.readNBytes(MOST_BYTES), ISO_8859_1);
    } catch (IOException | InvalidPathException e) {
      throw line.refuse(
          "The file of the " + what + " cannot be read.",
          "Check its permissions and its path, which is relative to the map.");
    }
    if (!start.matcher(text).find()) {
      throw line.refuse("The file holds no " + what + ".", "Name a file in PEM format.");
    }
    return text;
  }
}
