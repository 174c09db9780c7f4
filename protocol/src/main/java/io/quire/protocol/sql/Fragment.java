package io.quire.protocol.sql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

/**
 * A piece of SQL that may hold a client's text.
 *
 * @param bytes one character for each, since a binary string need be no valid text
 */
public record Fragment(String bytes) {
  public static final Fragment EMPTY = new Fragment("");

  public byte[] toBytes() {
    return bytes.getBytes(ISO_8859_1);
  }
}
