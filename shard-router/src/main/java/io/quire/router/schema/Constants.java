package io.quire.router.schema;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.quire.protocol.sql.SqlBuilder;
import java.util.HexFormat;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Writes stored values back as SQL constants that give the very same values. */
public final class Constants {
  private static final Pattern PLAIN = Pattern.compile("[ -~&&[^'\"\\\\]]*");
  private static final Set<String> WIDE = Set.of("ucs2", "utf16", "utf16le", "utf32", "swe7");

  private Constants() {}

  /** What to select for {@link #of}, with no character set for results. */
  public static String selectSql(Column column) {
    return pattern(column).formatted(SqlBuilder.quoted(column.name()));
  }

  /** As {@link #selectSql}, for a checksum. It leaves out the types of numbers inside JSON. */
  public static String digestSql(Column column) {
    return isJson(column)
        ? JsonConstants.DIGEST_PATTERN.formatted(SqlBuilder.quoted(column.name()))
        : selectSql(column);
  }

  /**
   * As {@link #selectSql}, for any expression of a column's type, with {@code %1$s} in its place.
   */
  public static String pattern(Column column) {
    return switch (column.kind()) {
      // A FLOAT's own text has too few digits, and a sum would lose the sign of a zero.
      case FLOATING -> "%1$s * 1e0";
      case ORDINAL -> "CAST(%1$s AS UNSIGNED)";
      default -> isJson(column) ? JsonConstants.PATTERN : "%1$s";
    };
  }

  public static String of(Column column, byte @Nullable [] value) {
    if (value == null) {
      return "NULL";
    }
    if (isJson(column)) {
      return JsonConstants.of(column, value);
    }
    String text = new String(value, ISO_8859_1);
    Collation collation = column.collation();
    String charset = collation != null ? collation.characterSet() : "binary";
    return switch (column.kind()) {
      case INTEGER, DECIMAL, ORDINAL -> text;
      case FLOATING -> text.contains("e") ? text : text + "e0";
      case DATE, DATETIME, TIMESTAMP, TIME -> "'" + text + "'";
      case BYTES -> "X'" + HexFormat.of().formatHex(value) + "'";
      case TEXT, OTHER ->
          collation != null && !WIDE.contains(charset) && PLAIN.matcher(text).matches()
              ? "'" + text + "'"
              : "_" + charset + " X'" + HexFormat.of().formatHex(value) + "'";
    };
  }

  private static boolean isJson(Column column) {
    return column.dataType().equals("json");
  }
}
