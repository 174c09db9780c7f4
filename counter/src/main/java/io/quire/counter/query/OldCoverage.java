package io.quire.counter.query;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Condition.Comparison;
import io.quire.protocol.sql.Literal;
import io.quire.router.engine.Scan;
import io.quire.router.schema.Column;
import io.quire.router.txn.Visibility;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What counters can say of a query's filter. Between two times, a row meets the filter exactly if
 * its {@code count_by} values do. Outside them the rows themselves must be asked, except that
 * beside either time no NULL meets it.
 *
 * @param groups conditions on {@code count_by} columns, all of which must hold
 * @param from SQL for times in whole seconds, of which the range starts at the latest
 * @param before likewise, and it ends just before the earliest
 */
record OldCoverage(List<Condition> groups, List<String> from, List<String> before) {

  /** Null unless counters, if they are there, stand for the rows that this query would see. */
  static @Nullable OldCoverage of(Scan scan) {
    if (!scan.table().rule().counter() || scan.visibility() != Visibility.SNAPSHOT) {
      return null;
    }
    OldCoverage all = new OldCoverage(List.of(), List.of(), List.of());
    List<Condition> parts = scan.isFiltered() ? Condition.conjuncts(scan.condition()) : List.of();
    boolean hasTime = parts.stream().anyMatch(part -> ofRange(scan, part) != null);
    for (Condition part : parts) {
      OldCoverage next =
          new OldFilter(scan).covers(part)
              ? new OldCoverage(List.of(part), List.of(), List.of())
              : ofTime(scan, part instanceof Condition.Row row ? row.spelledOut() : part, hasTime);
      if (next == null) {
        return null;
      }
      all = all.and(next);
    }
    return all;
  }

  /**
   * What the row constructors of a covered filter imply for the time, each with AND before it. They
   * start with that column, but MySQL would not enter its index at them.
   */
  static String rowBoundsSql(Scan scan, String timeSql) {
    StringBuilder bounds = new StringBuilder();
    for (Condition part : Condition.conjuncts(scan.condition())) {
      if (part instanceof Condition.Row row) {
        boolean less =
            row.comparison() == Comparison.LESS || row.comparison() == Comparison.AT_MOST;
        bounds.append(
            " AND %s %s '%s'".formatted(timeSql, less ? "<=" : ">=", row.values().get(0).text()));
      }
    }
    return bounds.toString();
  }

  boolean isTimed() {
    return !from.isEmpty() || !before.isEmpty();
  }

  private OldCoverage and(OldCoverage other) {
    return new OldCoverage(
        both(groups, other.groups), both(from, other.from), both(before, other.before));
  }

  private static <T> List<T> both(List<T> first, List<T> second) {
    return Stream.concat(first.stream(), second.stream()).toList();
  }

  private static @Nullable OldCoverage ofTime(Scan scan, Condition part, boolean hasTime) {
    return part instanceof Condition.Any keyset
        ? ofKeyset(scan, keyset, hasTime)
        : ofRange(scan, part);
  }

  private static @Nullable OldCoverage ofRange(Scan scan, Condition part) {
    if (part instanceof Condition.ByClock test) {
      return isOnTime(scan, test.column()) ? ofClock(scan, test) : null;
    }
    if (!(part instanceof Condition.Test test) || !isOnTime(scan, test.column())) {
      return null;
    }
    List<Literal> values = test.values();
    boolean strict =
        test.comparison() == Comparison.LESS || test.comparison() == Comparison.GREATER;
    // An index rounds such a time, so MySQL's answer depends on whether it uses one.
    if (strict
        && OldBound.fractionDigits(values.get(0))
            > requireNonNull(scan.table().timeColumn()).scale()) {
      return null;
    }
    LocalDateTime from =
        switch (test.comparison()) {
          case GREATER -> OldBound.after(values.get(0), false);
          case AT_LEAST, BETWEEN -> OldBound.after(values.get(0), true);
          default -> null;
        };
    LocalDateTime before =
        switch (test.comparison()) {
          case LESS, AT_MOST, BETWEEN -> OldBound.before(values.get(values.size() - 1));
          default -> null;
        };
    OldCoverage range = new OldCoverage(List.of(), sql(from), sql(before));
    return range.isTimed() && range.from.size() + range.before.size() == values.size()
        ? range
        : null;
  }

  private static List<String> sql(@Nullable LocalDateTime time) {
    return time == null ? List.of() : List.of(OldBound.sql(time));
  }

  private static OldCoverage ofClock(Scan scan, Condition.ByClock test) {
    String time = "(" + scan.select().tokens().text(test.time()) + ")";
    return switch (test.comparison()) {
      case GREATER -> new OldCoverage(List.of(), List.of(time + " + INTERVAL 1 SECOND"), List.of());
      case AT_LEAST -> new OldCoverage(List.of(), List.of(time), List.of());
      default -> new OldCoverage(List.of(), List.of(), List.of(time));
    };
  }

  /**
   * As in {@code time > x OR time = x AND id > y}: all holds wherever one alternative does.
   *
   * @param hasTime whether the rest of the filter keeps out rows whose time is NULL
   */
  private static @Nullable OldCoverage ofKeyset(Scan scan, Condition.Any keyset, boolean hasTime) {
    List<OldCoverage> ranges = new ArrayList<>();
    for (Condition alternative : keyset.parts()) {
      OldCoverage range = ofRange(scan, alternative);
      if (range != null) {
        ranges.add(range);
      } else if (!isPlain(scan, alternative) || !(hasTime || isAtOneTime(scan, alternative))) {
        return null;
      }
    }
    return ranges.size() == 1 ? ranges.get(0) : null;
  }

  private static boolean isAtOneTime(Scan scan, Condition alternative) {
    return Condition.conjuncts(alternative).stream()
        .anyMatch(
            part ->
                part instanceof Condition.Test test
                    && test.comparison() == Comparison.IN
                    && isOnTime(scan, test.column()));
  }

  /** Whether it raises no warning, and so need not be tried on every row. */
  private static boolean isPlain(Scan scan, Condition condition) {
    if (condition instanceof Condition.Test test) {
      Column column = OldFilter.column(scan, test.column());
      return column != null
          && test.values().stream()
              .allMatch(
                  value ->
                      column.kind().isDated()
                          ? OldBound.before(value) != null
                          : OldFilter.comparesPlainly(column, value));
    }
    return !condition.parts().isEmpty()
        && condition.parts().stream().allMatch(part -> isPlain(scan, part));
  }

  private static boolean isOnTime(Scan scan, ColumnName name) {
    Column column = OldFilter.column(scan, name);
    return column != null
        && column.equals(scan.table().timeColumn())
        && OldFilter.isStored(scan, column);
  }
}
