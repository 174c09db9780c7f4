package io.quire.router.gather;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.quire.router.backend.Variables;
import io.quire.router.catalog.ServerFacts;
import io.quire.router.copy.ValueCodec;
import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import java.time.YearMonth;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The types and values that JSON_TABLE gives back unchanged, in any SQL mode and time zone. It
 * stores each value in a column of the type that it is told, as a table would.
 */
final class InlineValues {
  /** MySQL warns wherever a statement names it. */
  static final String DEPRECATED_CHARSET = "utf8mb3";

  static final String EXPLICIT_TIMESTAMPS = "explicit_defaults_for_timestamp";

  /** Their text passes through JSON's utf8mb4 without loss. */
  private static final Set<String> CHARSETS =
      Set.of("utf8mb4", DEPRECATED_CHARSET, "latin1", "ascii");

  /** A member that is a number would be taken for a position. Escapes depend on the SQL mode. */
  private static final Pattern UNSAFE_MEMBER = Pattern.compile("'[\\d ]+'|[^ -~]|[\\\\?]");

  /** JSON may be 100 deep, and the rows take two of those levels. */
  private static final int MOST_BRACKETS = 98;

  private static final String UNICODE = "_utf8mb4 ";

  private InlineValues() {}

  /** Whether a session's JSON_TABLE can have a column. */
  static boolean canCarry(Column column, Variables session) {
    // Without explicit defaults a TIMESTAMP is NOT NULL, and takes the time for a NULL.
    return type(column) != null
        && (column.kind() != TypeKind.TIMESTAMP
            || "1".equals(session.inForce(EXPLICIT_TIMESTAMPS)));
  }

  /** A column's type as JSON_TABLE is told it, or null. Deprecated forms would raise warnings. */
  static @Nullable String type(Column column) {
    String type = column.columnType();
    Collation collation = column.collation();
    if (column.isZeroFilled()
        || (collation != null && !CHARSETS.contains(collation.characterSet()))) {
      return null;
    }
    String collated = collation == null ? type : type + " COLLATE " + collation.name();
    return switch (column.kind()) {
      case INTEGER -> column.dataType() + (column.isUnsigned() ? " unsigned" : "");
      case DECIMAL -> type.endsWith(")") ? type : null;
      case FLOATING -> type.equals(column.dataType()) ? type : null;
      // A BIT would get the digits of its number.
      case ORDINAL ->
          column.dataType().equals("bit") || UNSAFE_MEMBER.matcher(type).find() ? null : collated;
      case DATE, DATETIME, TIMESTAMP, TIME, TEXT, BYTES -> collated;
      case OTHER -> type.equals("json") ? type : null;
    };
  }

  /** SQL for a value that was selected by {@link ValueCodec#pattern}, or null if it has none. */
  static @Nullable String constant(Column column, byte @Nullable [] value, ServerFacts server) {
    String constant = ValueCodec.constant(column, value, server);
    if (value == null) {
      return constant;
    }
    TypeKind kind = column.kind();
    if (kind == TypeKind.OTHER) {
      return isPlainJson(constant, value) ? "CAST(" + constant + " AS JSON)" : null;
    }
    if ((kind.isDated() && !isOnCalendar(constant)) || constant.startsWith("_ascii")) {
      return null;
    }
    if (kind == TypeKind.DECIMAL) {
      // As a number, a whole one above 2^63 would be stored as negative.
      return UNICODE + "'" + constant + "'";
    }
    // Without an introducer, text would have the connection's character set.
    return constant.startsWith("'")
        ? UNICODE + constant
        : constant.replace("_" + DEPRECATED_CHARSET + " ", UNICODE);
  }

  /** The SQL mode may refuse a date with zeros, or the 30th of February. */
  private static boolean isOnCalendar(String quoted) {
    int year = Integer.parseInt(quoted, 1, 5, 10);
    int month = Integer.parseInt(quoted, 6, 8, 10);
    int day = Integer.parseInt(quoted, 9, 11, 10);
    return year > 0 && month > 0 && YearMonth.of(year, month).isValidDay(day);
  }

  /** JSON's own null would become SQL's. */
  private static boolean isPlainJson(String constant, byte[] value) {
    String text = new String(value, US_ASCII);
    return constant.startsWith(UNICODE)
        && !text.endsWith("]null")
        && text.chars().filter(each -> each == '[' || each == '{').count() < MOST_BRACKETS;
  }
}
