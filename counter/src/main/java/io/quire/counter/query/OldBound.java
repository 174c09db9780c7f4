package io.quire.counter.query;

import io.quire.protocol.sql.Literal;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads a filter's times as whole seconds, erring towards the inside of its range. */
final class OldBound {
  private static final Pattern PLAIN =
      Pattern.compile(
          "(\\d{4}-\\d\\d-\\d\\d)(?:[ T](\\d\\d:\\d\\d(?::\\d\\d)?)((?<=:\\d\\d:\\d\\d)\\.\\d{1,6})?)?");
  private static final DateTimeFormatter FORMAT =
      DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss", Locale.ROOT);

  private OldBound() {}

  /** A second from which on every time is after the constant, or equal to it if that will do. */
  static @Nullable LocalDateTime after(Literal constant, boolean orEqual) {
    LocalDateTime second = before(constant);
    int margin = orEqual && fractionDigits(constant) == 0 ? 0 : 1;
    LocalDateTime after = second == null ? null : second.plusSeconds(margin);
    return after == null || after.isAfter(LocalDateTime.of(9999, 12, 30, 0, 0)) ? null : after;
  }

  /** A second below which every time is before the constant. Null unless it is a plain time. */
  static @Nullable LocalDateTime before(Literal constant) {
    Matcher plain = PLAIN.matcher(constant.text());
    if ((constant.kind() != Literal.Kind.STRING && constant.kind() != Literal.Kind.TEMPORAL)
        || !plain.matches()
        || constant.text().startsWith("0000")) {
      return null;
    }
    try {
      return LocalDate.parse(plain.group(1))
          .atTime(plain.group(2) == null ? LocalTime.MIDNIGHT : LocalTime.parse(plain.group(2)));
    } catch (DateTimeException notOnTheCalendar) {
      return null;
    }
  }

  /** The digits after the point, without trailing zeros. */
  static int fractionDigits(Literal constant) {
    return constant.text().replaceFirst("^[^.]*\\.?", "").replaceFirst("0+$", "").length();
  }

  static String sql(LocalDateTime time) {
    return "TIMESTAMP '" + FORMAT.format(time) + "'";
  }
}
