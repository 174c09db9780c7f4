package io.quire.control.discovery;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Writes lists of physical tables as the map's ranges, such as {@code s{0..3}.orders_{00..15}}. */
final class NameRuns {
  private static final Pattern TABLE_NUMBER = Pattern.compile("(?s)([^.]*\\..*?)(\\d{1,9})(\\D*)");
  private static final Pattern SHARD_NUMBER = Pattern.compile("(?s)(s)(\\d{1,9})(\\..*)");

  private NameRuns() {}

  static List<String> of(List<String> names) {
    return runs(runs(names, TABLE_NUMBER), SHARD_NUMBER);
  }

  private static List<String> runs(List<String> names, Pattern numbered) {
    List<String> items = new ArrayList<>();
    int start = 0;
    while (start < names.size()) {
      Matcher name = numbered.matcher(names.get(start));
      int length = 1;
      while (name.matches()
          && start + length < names.size()
          && names
              .get(start + length)
              .equals(name.group(1) + plus(name.group(2), length) + name.group(3))) {
        length++;
      }
      items.add(
          length == 1
              ? names.get(start)
              : name.group(1)
                  + "{"
                  + name.group(2)
                  + ".."
                  + plus(name.group(2), length - 1)
                  + "}"
                  + name.group(3));
      start += length;
    }
    return items;
  }

  /** Empty once padded digits would grow longer, since a range pads all to its widest. */
  private static String plus(String digits, int steps) {
    String sum = Integer.toString(Integer.parseInt(digits) + steps);
    if (digits.length() == 1 || !digits.startsWith("0")) {
      return sum;
    }
    return sum.length() > digits.length() ? "" : "0".repeat(digits.length() - sum.length()) + sum;
  }
}
