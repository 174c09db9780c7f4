package io.quire.router.sharding;

import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import java.math.BigDecimal;
import java.time.LocalDateTime;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import java.util.function.IntUnaryOperator;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The canonical text of dates: {@code 2024-01-31 23:59:59.000000}. */
final class DateKeys {
  private static final String ZERO = "0000-00-00 00:00:00.000000";
  private static final int DATE_LENGTH = 10;
  private static final int FRACTION_START = 20;
  private static final Pattern PLAIN =
      Pattern.compile("[1-9]\\d{3}-\\d\\d-\\d\\d([ T]\\d\\d:\\d\\d:\\d\\d(\\.\\d{1,6})?)?");
  private static final DateTimeFormatter FORMAT =
      DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSSSS", Locale.ROOT);

  private DateKeys() {}

  /** The key of a value as MySQL prints it. */
  static Key of(String printed) {
    return Key.ascii(printed + ZERO.substring(printed.length()));
  }

  static Key ofEpoch(String seconds) {
    BigDecimal exact = new BigDecimal(seconds);
    int nanos = exact.remainder(BigDecimal.ONE).movePointRight(9).intValue();
    return exact.signum() == 0
        ? Key.ascii(ZERO)
        : Key.ascii(
            FORMAT.format(LocalDateTime.ofEpochSecond(exact.longValue(), nanos, ZoneOffset.UTC)));
  }

  /** The key of a real date in the usual form that the column holds without rounding, or null. */
  static @Nullable Key parse(String text, Column column) {
    if (!PLAIN.matcher(text).matches()) {
      return null;
    }
    Key key = of(text.replace('T', ' '));
    int kept = column.kind() == TypeKind.DATE ? DATE_LENGTH : FRACTION_START + column.scale();
    return isReal(key.text()) && key.text().endsWith(ZERO.substring(kept)) ? key : null;
  }

  static Key plusDays(Key key, int days) {
    LocalDateTime moved = LocalDateTime.parse(key.text(), FORMAT).plusDays(days);
    return moved.getYear() > 9999 ? of("9999-99-99") : Key.ascii(FORMAT.format(moved));
  }

  private static boolean isReal(String text) {
    IntUnaryOperator pair = at -> Integer.parseInt(text, at, at + 2, 10);
    int month = pair.applyAsInt(5);
    return month >= 1
        && month <= 12
        && YearMonth.of(Integer.parseInt(text, 0, 4, 10), month).isValidDay(pair.applyAsInt(8))
        && pair.applyAsInt(11) < 24
        && pair.applyAsInt(14) < 60
        && pair.applyAsInt(17) < 60;
  }
}
