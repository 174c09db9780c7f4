package io.quire.protocol.parameter;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.ProtocolErrors;
import io.quire.protocol.parameter.Marker.Place;
import io.quire.protocol.parameter.ParameterValue.Kind;
import io.quire.protocol.sql.Dialect;
import io.quire.protocol.wire.ColumnType;
import java.io.ByteArrayOutputStream;
import java.math.BigDecimal;
import java.nio.charset.Charset;
import java.util.Arrays;
import java.util.HexFormat;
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
  private static final String WIDEST = "DECIMAL(65, " + WIDEST_SCALE + ")";
  private static final Pattern FITS_WIDEST = Pattern.compile("[-+]?\\d{0,35}(\\.\\d{0,30})?");
  private static final double EXACT_INTEGERS = 0x1p53;
  private static final Pattern INTEGER = Pattern.compile("[-+]?\\d{1,20}");
  private static final Pattern NUMBER =
      Pattern.compile("[-+]?(\\d+(\\.\\d*)?|\\.\\d+)([eE][-+]?\\d{1,3})?");
  private static final Pattern FULL_YEAR = Pattern.compile("19(0[1-9]|[1-9]\\d)|20\\d\\d");

  private final Dialect dialect;
  private final ByteArrayOutputStream out;

  Literals(Dialect dialect, ByteArrayOutputStream out) {
    this.dialect = dialect;
    this.out = out;
  }

  void write(ParameterValue value, Marker marker) {
    switch (marker.place()) {
      case ROW_COUNT -> add(rowCount(value));
      case SORT_TERM -> wrap("COALESCE(", () -> typed(value, marker), ")");
      case BEFORE_STRING -> wrap("(", () -> typed(value, marker), ")");
      case DIGITS -> {
        if (marker.derived()) {
          unknownUntilRun(() -> typed(value, marker));
        } else {
          plain(value, marker);
        }
      }
      case STORED -> stored(value, marker);
      case COMPARED, INSTANT, AUGEND, ARITHMETIC, CHOSEN_TEXT, CHOSEN, OPERAND ->
          typed(value, marker);
    }
  }

  private void stored(ParameterValue value, Marker marker) {
    if (Times.isDated(marker.declared()) && Times.isZero(value)) {
      add("0");
    } else {
      plain(value, marker);
    }
  }

  /** A literal keeps its own type, where a parameter takes that of what is around it. */
  private void typed(ParameterValue value, Marker marker) {
    ColumnType declared = marker.declared();
    if (declared.code() == ColumnType.YEAR) {
      year(value, marker);
    } else if (Times.isTemporal(declared) && marker.place() != Place.ARITHMETIC) {
      time(value, marker);
    } else if (marker.isAlone() || !marker.derived()) {
      plain(value, marker);
    } else {
      operand(value, marker);
    }
  }

  /** Beside a YEAR, MySQL reads the literal 24 as 2024, and the parameter as 24. */
  private void year(ParameterValue value, Marker marker) {
    if (value.isTime()) {
      throw Errors.unsupported("a date or time as a parameter for a YEAR", "Send the year alone.");
    }
    if (value.kind() == Kind.NULL
        || (isNumber(value) && FULL_YEAR.matcher(value.text()).matches())) {
      plain(value, marker);
    } else {
      unknownUntilRun(() -> operand(value, marker));
    }
  }

  private void time(ParameterValue value, Marker marker) {
    ColumnType declared = marker.declared();
    boolean dated = declared.code() != ColumnType.TIME;
    if (value.kind() == (dated ? Kind.TIME : Kind.DATE)) {
      throw Errors.unsupported(
          dated ? "a TIME as a parameter for a date" : "a DATE as a parameter for a time",
          "Send a DATETIME.");
    }
    if (value.kind() == Kind.REAL && Double.parseDouble(value.text()) % 1 != 0) {
      throw Errors.unsupported("a fraction as a parameter for a date or time", "Send it as text.");
    }
    if (marker.place() == Place.INSTANT && !Times.isValid(value, true)) {
      plain(value, marker);
    } else if (dated && Times.isZero(value)) {
      // NO_ZERO_DATE forbids comparing with it as a string, but not as a parameter or 0.
      add(marker.isAlone() ? "0" : "'0000-00-00'");
    } else if (marker.isAlone() && (value.kind() == Kind.NULL || Times.isValid(value, dated))) {
      plain(value, marker);
    } else {
      boolean day = declared.code() == ColumnType.DATE && !marker.isAlone() && Times.isDay(value);
      boolean timeAlone =
          !dated
              && (marker.place() != Place.AUGEND
                  || Times.isDay(value)
                  || !Times.isValid(value, true));
      cast(value, marker, timeAlone ? "TIME(6)" : day ? "DATE" : "DATETIME(6)");
    }
  }

  private void operand(ParameterValue value, Marker marker) {
    ColumnType declared = marker.declared();
    boolean string = value.isString() && !isNumber(value);
    boolean exact = declared.isInteger() || declared.code() == ColumnType.NEW_DECIMAL;
    boolean fraction =
        (value.kind() == Kind.DECIMAL && declared.code() != ColumnType.DOUBLE)
            || (exact && value.isString() && !string && value.text().contains("."));
    boolean widest =
        declared.code() == ColumnType.NEW_DECIMAL && declared.decimals() == WIDEST_SCALE;
    if (string && marker.place() == Place.CHOSEN_TEXT) {
      plain(value, marker);
    } else if (string
        && marker.place() == Place.CHOSEN
        && (exact || declared.code() == ColumnType.DOUBLE)) {
      throw Errors.unsupported(
          "text as a parameter for a result of IF or CASE whose other results are numbers",
          "Write CAST(? AS CHAR), or send a number.");
    } else if (string && declared.isInteger()) {
      cast(value, marker, declared.unsigned() ? "UNSIGNED" : "SIGNED");
    } else if (value.isString() && declared.code() == ColumnType.DOUBLE) {
      cast(value, marker, "DOUBLE");
    } else if (widest && value.kind() == Kind.NULL) {
      cast(value, marker, WIDEST);
    } else if (widest && string) {
      widened(() -> cast(value, marker, value.text().contains(".") ? WIDEST : "DECIMAL(65)"));
    } else if ((fraction || widest)
        && isNumber(value)
        && FITS_WIDEST.matcher(value.text()).matches()
        && value.kind() != Kind.REAL) {
      widened(() -> plain(value, marker));
    } else if (value.kind() == Kind.UNSIGNED && marker.place() == Place.ARITHMETIC) {
      cast(value, marker, "UNSIGNED");
    } else {
      plain(value, marker);
    }
  }

  /** The type decides how many digits a result shows. A CAST would also add some to a quotient. */
  private void widened(Runnable value) {
    wrap("IF(TRUE, ", value, ", CAST(NULL AS " + WIDEST + "))");
  }

  private void cast(ParameterValue value, Marker marker, String type) {
    wrap("CAST(", () -> plain(value, marker), " AS " + type + ")");
  }

  /**
   * MySQL converts a constant while it resolves a statement, but leaves what depends on a variable
   * until it runs. This variable is 10 on every server.
   */
  private void unknownUntilRun(Runnable value) {
    wrap("IF(@@protocol_version, ", value, ", NULL)");
  }

  private void wrap(String opening, Runnable inside, String closing) {
    add(opening);
    inside.run();
    add(closing);
  }

  private void plain(ParameterValue value, Marker marker) {
    switch (value.kind()) {
      case NULL -> add("NULL");
      case INTEGER, UNSIGNED -> add(value.text());
      case REAL -> add(real(value, marker));
      case DECIMAL -> {
        if (!isNumber(value)) {
          throw ProtocolErrors.wrongArguments("a DECIMAL is not a number");
        }
        add(new BigDecimal(value.text()).toPlainString());
      }
      case DATE, TIME, TIMESTAMP -> {
        // As a typed literal an invalid one is an error; as a string it is left to the SQL mode.
        add(Times.isValid(value, value.kind() != Kind.TIME) ? value.kind().name() : "");
        String text = value.text();
        boolean shortened =
            marker.place() == Place.STORED
                || (marker.isAlone() && Times.isTemporal(marker.declared()));
        quoted((shortened ? text.replace(".000000", "") : text).getBytes(US_ASCII));
      }
      case TEXT, BYTES -> string(value, marker);
    }
  }

  private void string(ParameterValue value, Marker marker) {
    ColumnType declared = marker.declared();
    boolean exact = declared.isInteger() || declared.code() == ColumnType.NEW_DECIMAL;
    boolean yearAsText = declared.code() == ColumnType.YEAR && marker.place() == Place.STORED;
    if (exact && !yearAsText && isNumber(value)) {
      add(value.text());
    } else if (value.charset() != null) {
      add("_" + value.charset() + " " + hex(value));
    } else if (declared.bytes() && marker.isAlone() && value.bytes().length <= LONGEST_HEX) {
      add(hex(value));
    } else {
      // Beside a column, a binary string is taken to be in that column's character set.
      boolean binary =
          declared.bytes()
              || (value.kind() == Kind.BYTES
                  && ((marker.isAlone() && !isAscii(value))
                      || declared.code() != ColumnType.VAR_STRING
                      || !isText(value)));
      add(binary ? "_binary" : "");
      quoted(value.bytes());
    }
  }

  private static String hex(ParameterValue value) {
    return "X'" + HexFormat.of().formatHex(value.bytes()) + "'";
  }

  private static boolean isAscii(ParameterValue value) {
    return US_ASCII.newEncoder().canEncode(value.text());
  }

  private boolean isText(ParameterValue value) {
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

  private static String real(ParameterValue value, Marker marker) {
    String text = value.text();
    double number = Double.parseDouble(text);
    if (!Double.isFinite(number)) {
      throw ProtocolErrors.wrongArguments("MySQL has no " + text);
    }
    // JavaScript drivers send every number as a double, shard keys among them.
    if (marker.isAlone()
        && marker.declared().isInteger()
        && number == Math.rint(number)
        && Math.abs(number) < EXACT_INTEGERS) {
      return Long.toString((long) number);
    }
    return text.contains("E") || text.contains("e") ? text : text + "e0";
  }

  private static String rowCount(ParameterValue value) {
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

  private static boolean isNumber(ParameterValue value) {
    return value.bytes().length <= LONGEST_NUMBER && NUMBER.matcher(value.text()).matches();
  }
}
