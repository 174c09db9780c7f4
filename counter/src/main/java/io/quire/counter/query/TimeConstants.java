package io.quire.counter.query;

import io.quire.protocol.sql.Literal;
import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoField;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads and writes the times that mean the same to every server. */
final class TimeConstants {
  private static final Pattern PLAIN =
      Pattern.compile("(\\d{4}-\\d\\d-\\d\\d)(?:[ T](\\d\\d:\\d\\d(?::\\d\\d(?:\\.\\d{1,6})?)?))?");
  private static final DateTimeFormatter FORMAT =
      DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss", Locale.ROOT);

  private TimeConstants() {}

  /** Null unless it is a plain time. */
  static @Nullable LocalDateTime parse(Literal constant) {
    return constant.kind() == Literal.Kind.STRING || constant.kind() == Literal.Kind.TEMPORAL
        ? parse(constant.text())
        : null;
  }

  static @Nullable LocalDateTime parse(String text) {
    Matcher plain = PLAIN.matcher(text);
    if (!plain.matches() || text.startsWith("0000")) {
      return null;
    }
    try {
      return LocalDate.parse(plain.group(1))
          .atTime(plain.group(2) == null ? LocalTime.MIDNIGHT : LocalTime.parse(plain.group(2)));
    } catch (DateTimeException notOnTheCalendar) {
      return null;
    }
  }

  /** The fraction of its second, without trailing zeros. */
  static BigDecimal fraction(LocalDateTime time) {
    return BigDecimal.valueOf(time.get(ChronoField.NANO_OF_SECOND), 9).stripTrailingZeros();
  }

  static String text(LocalDateTime time) {
    return FORMAT.format(time) + fraction(time).toPlainString().substring(1);
  }

  static String sql(LocalDateTime time) {
    return "TIMESTAMP '" + text(time) + "'";
  }
}
