package io.quire.control.discovery;

import java.math.BigInteger;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Pattern;

/**
 * A name taken apart into its numbers and the rest: {@code orders_07} is {@code orders_}, a gap and
 * 7.
 *
 * @param pattern equal for the names of one series
 */
record NumberedName(String pattern, List<BigInteger> numbers) {
  /**
   * Digits between separators, or at the end. Those of {@code oauth2_x} and {@code x_v2} are words.
   */
  private static final Pattern NUMBER =
      Pattern.compile("(?<=[_-])\\d+(?=$|[_-])|(?<=[^\\d_-])(?<!_[vV])\\d+$");

  /** The one character that MySQL allows in no name. */
  private static final String GAP = "\0";

  static final Comparator<NumberedName> BY_NUMBERS =
      Comparator.comparing(name -> name.numbers.toArray(BigInteger[]::new), Arrays::compare);

  static NumberedName of(String name) {
    return new NumberedName(
        NUMBER.matcher(name).replaceAll(GAP),
        NUMBER.matcher(name).results().map(digits -> new BigInteger(digits.group())).toList());
  }

  /** The name without its numbers. */
  String stem() {
    return pattern.replaceAll("[_-]?" + GAP, "").strip();
  }
}
