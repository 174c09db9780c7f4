package io.quire.router.engine;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.QueryFingerprint;
import io.quire.router.backend.Values;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import java.math.BigInteger;
import java.time.YearMonth;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.IntUnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Tells whether markers can stand for the slots of one table's filter, so that the servers can keep
 * its statement prepared. MySQL converts a parameter by other rules than a literal, so only values
 * that their columns could hold as they are go that way.
 */
final class FilterMarkers {
  /** A longer list comes in too many lengths, and parsing is a small part of its cost. */
  private static final int MOST_IN_A_TEST = 2;

  /**
   * These do not store ASCII as it is. A parameter is converted to them, but the literal of a
   * binary connection is not.
   */
  private static final Set<String> UNLIKE_ASCII =
      Set.of("swe7", "ucs2", "utf16", "utf16le", "utf32");

  private static final Pattern DATE =
      Pattern.compile(
          "([1-9]\\d{3})-(0[1-9]|1[0-2])-(\\d\\d)( (?:[01]\\d|2[0-3]):[0-5]\\d:[0-5]\\d)?");

  /**
   * What a slot is compared with.
   *
   * @param bound from this integer on, MySQL decides for a literal without reading or locking rows
   */
  private record Slot(Column column, TypeKind kind, long bound) {}

  private final Slot[] slots;

  private FilterMarkers(Slot[] slots) {
    this.slots = slots;
  }

  /** Null unless the filter only compares columns with slots of their own types. */
  static @Nullable FilterMarkers of(Scan scan, QueryFingerprint sample) {
    Map<Integer, Slot> found = new TreeMap<>();
    return (!scan.isFiltered() || collect(scan.condition(), scan, sample, found))
            && found.size() == sample.slots()
        ? new FilterMarkers(found.values().toArray(Slot[]::new))
        : null;
  }

  private static boolean collect(
      Condition condition, Scan scan, QueryFingerprint sample, Map<Integer, Slot> found) {
    if (condition instanceof Condition.Not not) {
      return collect(not.negated(), scan, sample, found);
    }
    if (!(condition instanceof Condition.Test test)) {
      return !condition.parts().isEmpty()
          && condition.parts().stream().allMatch(part -> collect(part, scan, sample, found));
    }
    Column column = scan.table().schema().column(test.column().name());
    if (column == null || test.values().size() > MOST_IN_A_TEST) {
      return false;
    }
    for (Literal value : test.values()) {
      int slot = sample.slotAt(value.span().from());
      boolean suits =
          slot >= 0
              && switch (column.kind()) {
                case INTEGER -> sample.integer(slot) >= 0;
                case TEXT, DATE, DATETIME -> value.kind() == Literal.Kind.STRING;
                default -> false;
              };
      if (!suits) {
        return false;
      }
      long bound = column.greatestInteger().min(BigInteger.valueOf(Long.MAX_VALUE)).longValue();
      found.put(slot, new Slot(column, column.kind(), bound));
    }
    return true;
  }

  /**
   * One query's values for a statement's gaps. Null if it must be sent as text.
   *
   * @param slotOf gives the slot that a gap stands for
   */
  @Nullable Values valuesOf(QueryFingerprint query, int gaps, IntUnaryOperator slotOf) {
    long[] integers = new long[gaps];
    @Nullable String[] strings = new String[gaps];
    for (int gap = 0; gap < gaps; gap++) {
      int at = slotOf.applyAsInt(gap);
      Slot slot = slots[at];
      if (slot.kind == TypeKind.INTEGER) {
        integers[gap] = query.integer(at);
        if (integers[gap] >= slot.bound) {
          return null;
        }
      } else {
        byte[] quoted = query.written(at);
        String text = new String(quoted, 1, quoted.length - 2, ISO_8859_1);
        if (!(slot.kind == TypeKind.TEXT ? isPlain(text, slot.column) : isDate(text, slot.kind))) {
          return null;
        }
        strings[gap] = text;
      }
    }
    return new Values(integers, strings);
  }

  private static boolean isPlain(String text, Column column) {
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      if (c < ' ' || c > '~' || c == '\'' || c == '\\') {
        return false;
      }
    }
    return text.length() <= column.length()
        && column.collation() != null
        && !UNLIKE_ASCII.contains(column.collation().characterSet());
  }

  private static boolean isDate(String text, TypeKind kind) {
    Matcher date = DATE.matcher(text);
    return date.matches()
        && (kind == TypeKind.DATETIME || date.group(4) == null)
        && YearMonth.of(Integer.parseInt(date.group(1)), Integer.parseInt(date.group(2)))
            .isValidDay(Integer.parseInt(date.group(3)));
  }
}
