package io.quire.router.config;

import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads lengths of time, such as {@code 30s}. */
final class Durations {
  private static final Pattern FORM = Pattern.compile("([0-9]{1,9}) ?(ms|s|m|h|d)");
  private static final Duration LONGEST = Duration.ofDays(3650);

  private Durations() {}

  static Duration read(ConfigValue value) {
    Matcher written = FORM.matcher(value.text());
    if (!written.matches()) {
      throw value.refuse("This is not a length of time.", "Write it as in 30s, 5m or 1h.");
    }
    long number = Long.parseLong(written.group(1));
    Duration length =
        switch (written.group(2)) {
          case "ms" -> Duration.ofMillis(number);
          case "s" -> Duration.ofSeconds(number);
          case "m" -> Duration.ofMinutes(number);
          case "h" -> Duration.ofHours(number);
          default -> Duration.ofDays(number);
        };
    if (length.isZero() || length.compareTo(LONGEST) > 0) {
      throw value.refuse("This time is out of range.", "Write 1ms to 3650d, or leave the key out.");
    }
    return length;
  }
}
