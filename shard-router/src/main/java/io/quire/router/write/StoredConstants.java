package io.quire.router.write;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Literal;
import io.quire.router.backend.Variables;
import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.schema.Constants;
import io.quire.router.sharding.Key;
import io.quire.router.sharding.KeyType;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Tells what a column will store for a client's constant, where no server need be asked.
 *
 * @param session the client's
 */
public record StoredConstants(Variables session) {
  private static final Pattern UNESCAPED = Pattern.compile("[^'\"\\\\]*");
  private static final Pattern DIGITS = Pattern.compile("0|-?[1-9]\\d{0,18}");
  private static final Pattern DECIMAL = Pattern.compile("-?\\d{1,65}(\\.\\d{1,30})?");
  private static final Set<String> UTF8 = Set.of("utf8mb4", "utf8mb3", "utf8");
  private static final Set<String> WIDE = Set.of("ucs2", "utf16", "utf16le", "utf32", "swe7");

  /** The value as a {@link Row} has it, or null unless it is surely stored as written. */
  public @Nullable String of(Column column, Expression value) {
    String charset = value.introducer();
    Literal literal = charset == null ? value.literal() : value.introduced();
    if (literal == null || column.isGenerated()) {
      return null;
    }
    if (literal.kind() == Literal.Kind.NULL) {
      return column.nullable() ? "NULL" : null;
    }
    return switch (column.kind()) {
      case TEXT -> text(column, literal, charset);
      case BYTES -> bytes(column, literal, charset);
      case DECIMAL -> charset == null ? decimal(column, literal) : null;
      case INTEGER -> {
        Key key = charset == null ? new KeyType(column).stored(literal) : null;
        yield key == null ? null : key.text();
      }
      case DATE, DATETIME ->
          charset != null || new KeyType(column).stored(literal) == null
              ? null
              : "'" + literal.text() + "'";
      default -> null;
    };
  }

  private @Nullable String text(Column column, Literal literal, @Nullable String charset) {
    Collation collation = column.collation();
    boolean number =
        literal.kind() == Literal.Kind.NUMBER && DIGITS.matcher(literal.text()).matches();
    byte[] bytes = number ? literal.text().getBytes(ISO_8859_1) : bytesOf(literal);
    if (collation == null
        || bytes == null
        || WIDE.contains(collation.characterSet())
        || (charset != null && WIDE.contains(charset))
        // CHAR drops trailing spaces, which count under NO PAD.
        || (column.dataType().equals("char")
            && bytes.length > 0
            && bytes[bytes.length - 1] == ' ')) {
      return null;
    }
    String text = new String(bytes, UTF_8);
    boolean same =
        text.chars().allMatch(c -> c < 0x80)
            || (UTF8.contains(collation.characterSet())
                && (charset == null
                    ? speaksUtf8mb4()
                    : charset.equals("utf8mb4") || charset.equals(collation.characterSet()))
                && Arrays.equals(text.getBytes(UTF_8), bytes)
                && (collation.characterSet().equals("utf8mb4")
                    || text.codePoints().allMatch(Character::isBmpCodePoint)));
    long length = column.dataType().endsWith("char") ? text.codePoints().count() : bytes.length;
    return same && length <= column.length() ? Constants.of(column, bytes) : null;
  }

  private @Nullable String bytes(Column column, Literal literal, @Nullable String charset) {
    byte[] bytes = bytesOf(literal);
    if (bytes == null) {
      return null;
    }
    boolean unconverted =
        charset == null
            ? literal.kind() == Literal.Kind.HEX || speaksUtf8mb4()
            : charset.equals("binary");
    boolean fits =
        column.dataType().equals("binary")
            ? bytes.length == column.length()
            : bytes.length <= column.length();
    return unconverted && fits ? Constants.of(column, bytes) : null;
  }

  private static @Nullable String decimal(Column column, Literal literal) {
    if (literal.kind() == Literal.Kind.HEX || !DECIMAL.matcher(literal.text()).matches()) {
      return null;
    }
    BigDecimal number = new BigDecimal(literal.text());
    return number.scale() <= column.scale()
            && number.precision() - number.scale() <= column.length() - column.scale()
            && (number.signum() >= 0 || !column.columnType().contains("unsigned"))
        ? number.setScale(column.scale()).toPlainString()
        : null;
  }

  private static byte @Nullable [] bytesOf(Literal literal) {
    return literal.kind() == Literal.Kind.HEX
        ? HexFormat.of().parseHex(literal.text())
        : literal.kind() == Literal.Kind.STRING && UNESCAPED.matcher(literal.text()).matches()
            ? literal.text().getBytes(ISO_8859_1)
            : null;
  }

  private boolean speaksUtf8mb4() {
    return "utf8mb4".equals(session.get("character_set_client"))
        && String.valueOf(session.get("collation_connection")).startsWith("utf8mb4_");
  }
}
