package io.quire.protocol.sql;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.ProtocolErrors;
import java.nio.charset.Charset;
import java.util.List;
import java.util.Map;

/**
 * What decides how a client's bytes are read as SQL.
 *
 * @param serverVersion as executable comments write it, such as 80402
 */
public record Dialect(
    Charset charset,
    boolean ansiQuotes,
    boolean backslashEscapes,
    boolean pipesAsConcat,
    boolean highNotPrecedence,
    int serverVersion) {

  /** Only sets in which no byte of a longer character looks like ASCII. */
  private static final Map<String, String> JAVA_CHARSETS =
      Map.ofEntries(
          Map.entry("utf8mb4", "UTF-8"),
          Map.entry("utf8mb3", "UTF-8"),
          Map.entry("utf8", "UTF-8"),
          Map.entry("ascii", "UTF-8"),
          Map.entry("binary", "UTF-8"),
          Map.entry("latin1", "windows-1252"),
          Map.entry("latin2", "ISO-8859-2"),
          Map.entry("cp1250", "windows-1250"),
          Map.entry("cp1251", "windows-1251"),
          Map.entry("cp850", "IBM850"),
          Map.entry("koi8r", "KOI8-R"),
          Map.entry("gb2312", "GB2312"),
          Map.entry("ujis", "EUC-JP"));

  /** Refuses a character set that cannot be lexed byte by byte. */
  public static Dialect of(String characterSet, String sqlMode, int serverVersion) {
    String charset = JAVA_CHARSETS.get(characterSet);
    if (charset == null) {
      throw Errors.unsupported("the client character set " + characterSet, "Use utf8mb4.");
    }
    List<String> modes = List.of(sqlMode.split(","));
    return new Dialect(
        Charset.forName(charset),
        modes.contains("ANSI_QUOTES"),
        !modes.contains("NO_BACKSLASH_ESCAPES"),
        modes.contains("PIPES_AS_CONCAT"),
        modes.contains("HIGH_NOT_PRECEDENCE"),
        serverVersion);
  }

  /** UTF-8 for a set that no client can have. */
  public static Charset javaCharset(String characterSet) {
    return Charset.forName(JAVA_CHARSETS.getOrDefault(characterSet, "UTF-8"));
  }

  /** Refuses text that was prepared in this dialect, if the other may read it differently. */
  public void requireReadAlike(byte[] text, Dialect now) {
    if (equals(now)) {
      return;
    }
    for (byte c : text) {
      if ((c < 0 && !now.charset.equals(charset))
          || (c == '"' && now.ansiQuotes != ansiQuotes)
          || (c == '\\' && now.backslashEscapes != backslashEscapes)
          || (c == '|' && now.pipesAsConcat != pipesAsConcat)) {
        throw ProtocolErrors.needsPreparingAgain(
            "the SQL mode or character set has changed, and its text would be read differently");
      }
    }
  }
}
