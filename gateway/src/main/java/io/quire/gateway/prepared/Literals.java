package io.quire.gateway.prepared;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.quire.gateway.prepared.Marker.Place;
import io.quire.gateway.prepared.Value.Kind;
import io.quire.router.error.ProtocolErrors;
import io.quire.router.sql.Dialect;
import io.quire.router.wire.ColumnType;
import java.io.ByteArrayOutputStream;
import java.math.BigDecimal;
import java.nio.charset.Charset;
import java.time.YearMonth;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Writes values as literals that mean what the parameters would, in the plainest form that does:
 * only plain constants are routed by.
 */
final class Literals {
  private static final int LONGEST_NUMBER = 100;

  /** Hexadecimal doubles the length, which is worth it only for what may be a shard key. */
  private static final int LONGEST_HEX = 3072;

  private static final int WIDEST_SCALE = 30;
  private static final Pattern FITS_WIDEST = Pattern.compile("[-+]?\\d{0,35}(\\.\\d{0,30})?");
  private static final double EXACT_INTEGERS = 0x1p53;
  private static final Pattern INTEGER = Pattern.compile("[-+]?\\d{1,20}");
  private static final Pattern NUMBER =
      Pattern.compile("[-+]?(\\d+(\\.\\d*)?|\\.\\d+)([eE][-+]?\\d{1,3})?");
  private static final Pattern DATE =
      Pattern.compile(
          "(\\d{4})-(0[1-9]|1[0-2])-(\\d\\d)( ([01]\\d|2[0-3]):[0-5]\\d:[0-5]\\d"
              + "(\\.\\d{1,6})?([-+]\\d\\d:\\d\\d)?)?");
  private static final Pattern ZERO_DATE = Pattern.compile("0000-00-00( 00:00:00(\\.0+)?)?");
  private static final Pattern TIME =
      Pattern.compile("-?([0-7]?\\d\\d|8[0-2]\\d|83[0-8]):[0-5]\\d:[0-5]\\d(\\.\\d+)?");

  private final Dialect dialect;
  private final ByteArrayOutputStream out;

  Literals(Dialect dialect, ByteArrayOutputStream out) {
    this.dialect = dialect;
    this.out = out;
  }

  void write(Value value, Marker marker) {
    switch (marker.place()) {
      case ROW_COUNT -> add(rowCount(value));
      case SORT_TERM -> wrap("COALESCE(", value, marker);
      case BEFORE_STRING -> wrap("(", value, marker);
      case ALONE -> alone(value, marker);
      case OPERAND -> plain(value, marker);
    }
  }

  /** NO_ZERO_DATE forbids comparing with the zero date as a string, but not as a parameter or 0. */
  private void alone(Value value, Marker marker) {
    if (isDated(marker.declared())
        && value.bytes().length <= LONGEST_NUMBER
        && ZERO_DATE.matcher(value.text()).matches()) {
      add("0");
    } else {
      plain(value, marker);
    }
  }

  private void wrap(String opening, Value value, Marker marker) {
    add(opening);
    plain(value, marker);
    add(")");
  }

  private void plain(Value value, Marker marker) {
    switch (value.kind()) {
      case NULL -> add("NULL");
      case INTEGER -> number(value.text(), false, marker);
      case REAL -> add(real(value, marker));
      case DECIMAL -> {
        if (!isNumber(value)) {
          throw ProtocolErrors.wrongArguments("a DECIMAL is not a number");
        }
        number(new BigDecimal(value.text()).toPlainString(), true, marker);
      }
      case DATE, TIME, TIMESTAMP -> {
        // As a typed literal an invalid one is an error; as a string it is left to the SQL mode.
        add(isValidTime(value) ? value.kind().name() : "");
        String text = value.text();
        quoted(
            (marker.place() == Place.ALONE ? text.replace(".000000", "") : text)
                .getBytes(US_ASCII));
      }
      case TEXT, BYTES -> string(value, marker);
    }
  }

  /** In arithmetic a decimal parameter has the widest scale, which decides the result's digits. */
  private void number(String text, boolean decimal, Marker marker) {
    ColumnType declared = marker.declared();
    boolean widest =
        declared.code() == ColumnType.NEW_DECIMAL
            ? declared.decimals() == WIDEST_SCALE
            : decimal && declared.isInteger();
    boolean cast = widest && marker.place() == Place.OPERAND && FITS_WIDEST.matcher(text).matches();
    add(cast ? "CAST(" + text + " AS DECIMAL(65, " + WIDEST_SCALE + "))" : text);
  }

  /** A string literal stays a string, where a parameter takes the type of what is around it. */
  private void string(Value value, Marker marker) {
    ColumnType declared = marker.declared();
    boolean exact = declared.isInteger() || declared.code() == ColumnType.NEW_DECIMAL;
    if (exact && declared.code() != ColumnType.YEAR && isNumber(value)) {
      number(value.text(), value.text().contains("."), marker);
    } else if (declared.bytes() && value.bytes().length <= LONGEST_HEX) {
      add("X'" + HexFormat.of().formatHex(value.bytes()) + "'");
    } else {
      add(prefix(value, marker));
      quoted(value.bytes());
    }
  }

  private String prefix(Value value, Marker marker) {
    ColumnType declared = marker.declared();
    boolean alone = marker.place() == Place.ALONE;
    if (declared.bytes()) {
      return "_binary";
    }
    if (value.kind() == Kind.BYTES) {
      // Beside a column, a binary string is taken to be in that column's character set.
      return !alone && declared.code() == ColumnType.VAR_STRING && isText(value) ? "" : "_binary";
    }

    if (alone
        || !isDated(declared)
        || value.bytes().length > LONGEST_NUMBER
        || !isValidTime(value)) {
      return "";
    }
    return value.text().contains(" ") ? "TIMESTAMP" : "DATE";
  }

  private static boolean isDated(ColumnType type) {
    return type.code() == ColumnType.DATE || type.code() == ColumnType.DATETIME;
  }

  private boolean isText(Value value) {
    Charset charset = dialect.charset();
    return Arrays.equals(value.bytes(), new String(value.bytes(), charset).getBytes(charset));
  }

  /**
   * Safe byte by byte, since no served character set has a quote or backslash inside a character.
   */
  private void quoted(byte[] bytes) {
    out.write('\'');
    int from = 0;
    for (int i = 0; i < bytes.length; i++) {
      if (bytes[i] == '\'' || (bytes[i] == '\\' && dialect.backslashEscapes())) {
        out.write(bytes, from, i + 1 - from);
        from = i;
      }
    }
    out.write(bytes, from, bytes.length - from);
    out.write('\'');
  }

  private void add(String sql) {
    out.writeBytes(sql.getBytes(US_ASCII));
  }

  private static String real(Value value, Marker marker) {
    String text = value.text();
    double number = Double.parseDouble(text);
    if (!Double.isFinite(number)) {
      throw ProtocolErrors.wrongArguments("MySQL has no " + text);
    }
    // JavaScript drivers send every number as a double, shard keys among them.
    if (marker.place() == Place.ALONE
        && marker.declared().isInteger()
        && number == Math.rint(number)
        && Math.abs(number) < EXACT_INTEGERS) {
      return Long.toString((long) number);
    }
    return text.contains("E") ? text : text + "e0";
  }

  private static String rowCount(Value value) {
    if (value.kind() == Kind.NULL) {
      return "0";
    }
    if (value.kind() == Kind.INTEGER && value.text().startsWith("-")) {
      throw ProtocolErrors.negativeRowCount();
    }
    if (isNumber(value)) {
      BigDecimal count = new BigDecimal(value.text()).stripTrailingZeros();
      if (count.signum() >= 0
          && count.scale() <= 0
          && INTEGER.matcher(count.toPlainString()).matches()) {
        return count.toPlainString();
      }
    }
    throw ProtocolErrors.wrongArguments("LIMIT takes whole numbers from 0");
  }

  private static boolean isNumber(Value value) {
    return value.bytes().length <= LONGEST_NUMBER && NUMBER.matcher(value.text()).matches();
  }

  private static boolean isValidTime(Value value) {
    if (value.kind() == Kind.TIME) {
      return TIME.matcher(value.text()).matches();
    }
    Matcher date = DATE.matcher(value.text());
    return date.matches()
        && YearMonth.of(Integer.parseInt(date.group(1)), Integer.parseInt(date.group(2)))
            .isValidDay(Integer.parseInt(date.group(3)));
  }
}
