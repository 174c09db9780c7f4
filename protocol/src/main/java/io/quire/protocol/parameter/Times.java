package io.quire.protocol.parameter;

import io.quire.protocol.parameter.ParameterValue.Kind;
import io.quire.protocol.wire.ColumnType;
import java.time.YearMonth;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Tells which values are dates and times beyond doubt. MySQL judges all others. */
final class Times {
  private static final int LONGEST = 40;
  private static final int LONGEST_DAY = 10;
  private static final Pattern DATE =
      Pattern.compile(
          "(\\d{4})-(0[1-9]|1[0-2])-(\\d\\d)([ T]([01]\\d|2[0-3]):[0-5]\\d(:[0-5]\\d"
              + "(\\.\\d{1,6})?([-+]\\d\\d:\\d\\d)?)?)?");
  private static final Pattern ZERO_DATE = Pattern.compile("0000-00-00( 00:00:00(\\.0+)?)?");
  private static final Pattern TIME =
      Pattern.compile("-?([0-7]?\\d\\d|8[0-2]\\d|83[0-8]):[0-5]\\d:[0-5]\\d(\\.\\d+)?");

  private Times() {}

  static boolean isDated(ColumnType type) {
    return type.code() == ColumnType.DATE || type.code() == ColumnType.DATETIME;
  }

  static boolean isTemporal(ColumnType type) {
    return isDated(type) || type.code() == ColumnType.TIME;
  }

  static boolean isZero(ParameterValue value) {
    return (value.isString() || value.isTime())
        ? matches(ZERO_DATE, value)
        : value.kind() != Kind.NULL && value.text().matches("0(\\.0+)?");
  }

  /** Whether it is too short to have a time of day. */
  static boolean isDay(ParameterValue value) {
    return value.bytes().length <= LONGEST_DAY;
  }

  /** Whether it is a date, with or without a time, or else a time alone. */
  static boolean isValid(ParameterValue value, boolean dated) {
    if (!dated || value.bytes().length > LONGEST) {
      return matches(TIME, value);
    }
    Matcher date = DATE.matcher(value.text());
    return date.matches()
        && YearMonth.of(Integer.parseInt(date.group(1)), Integer.parseInt(date.group(2)))
            .isValidDay(Integer.parseInt(date.group(3)));
  }

  private static boolean matches(Pattern pattern, ParameterValue value) {
    return value.bytes().length <= LONGEST && pattern.matcher(value.text()).matches();
  }
}
