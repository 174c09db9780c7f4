package io.quire.counter;

import static java.util.Objects.requireNonNull;

import io.quire.router.exec.Scan;
import io.quire.router.schema.Column;
import io.quire.router.sql.Condition;
import io.quire.router.sql.Condition.Comparison;
import io.quire.router.sql.Literal;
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
 * @param from included, or null if the filter has no lower end
 * @param before not included, or null if the filter has no upper end
 */
record Coverage(
    List<Condition> groups, @Nullable LocalDateTime from, @Nullable LocalDateTime before) {

  /** Null unless counters, if they are there, stand for the rows that this query would see. */
  static @Nullable Coverage of(Scan scan) {
    if (!scan.table().rule().counter() || scan.visibility() != Visibility.SNAPSHOT) {
      return null;
    }
    Coverage all = new Coverage(List.of(), null, null);
    List<Condition> parts = scan.isFiltered() ? Condition.conjuncts(scan.condition()) : List.of();
    boolean hasTime = parts.stream().anyMatch(part -> ofRange(scan, part) != null);
    for (Condition part : parts) {
      Coverage next =
          new GroupFilter(scan).covers(part)
              ? new Coverage(List.of(part), null, null)
              : ofTime(scan, part instanceof Condition.Row row ? row.spelledOut() : part, hasTime);
      if (next == null) {
        return null;
      }
      all = all.and(next);
    }
    return all;
  }

  boolean isTimed() {
    return from != null || before != null;
  }

  private Coverage and(Coverage other) {
    List<Condition> both = new ArrayList<>(groups);
    both.addAll(other.groups);
    return new Coverage(
        both,
        from == null || (other.from != null && other.from.isAfter(from)) ? other.from : from,
        before == null || (other.before != null && other.before.isBefore(before))
            ? other.before
            : before);
  }

  private static @Nullable Coverage ofTime(Scan scan, Condition part, boolean hasTime) {
    return part instanceof Condition.Any keyset
        ? ofKeyset(scan, keyset, hasTime)
        : ofRange(scan, part);
  }

  private static @Nullable Coverage ofRange(Scan scan, Condition part) {
    if (!(part instanceof Condition.Test test) || !isOnTime(scan, test)) {
      return null;
    }
    List<Literal> values = test.values();
    boolean strict =
        test.comparison() == Comparison.LESS || test.comparison() == Comparison.GREATER;
    // An index rounds such a time, so MySQL's answer depends on whether it uses one.
    if (strict
        && TimeBound.fractionDigits(values.get(0))
            > requireNonNull(scan.table().timeColumn()).scale()) {
      return null;
    }
    LocalDateTime from =
        switch (test.comparison()) {
          case GREATER -> TimeBound.after(values.get(0), false);
          case AT_LEAST, BETWEEN -> TimeBound.after(values.get(0), true);
          default -> null;
        };
    LocalDateTime before =
        switch (test.comparison()) {
          case LESS, AT_MOST, BETWEEN -> TimeBound.before(values.get(values.size() - 1));
          default -> null;
        };
    long ends = Stream.of(from != null, before != null).filter(known -> known).count();
    return ends > 0 && ends == values.size() ? new Coverage(List.of(), from, before) : null;
  }

  /**
   * As in {@code time > x OR time = x AND id > y}: all holds wherever one alternative does.
   *
   * @param hasTime whether the rest of the filter keeps out rows whose time is NULL
   */
  private static @Nullable Coverage ofKeyset(Scan scan, Condition.Any keyset, boolean hasTime) {
    List<Coverage> ranges = new ArrayList<>();
    for (Condition alternative : keyset.parts()) {
      Coverage range = ofRange(scan, alternative);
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
                    && isOnTime(scan, test));
  }

  /** Whether it raises no warning, and so need not be tried on every row. */
  private static boolean isPlain(Scan scan, Condition condition) {
    if (condition instanceof Condition.Test test) {
      Column column = GroupFilter.column(scan, test);
      return column != null
          && test.values().stream()
              .allMatch(
                  value ->
                      column.kind().isDated()
                          ? TimeBound.before(value) != null
                          : GroupFilter.comparesPlainly(column, value));
    }
    return !condition.parts().isEmpty()
        && condition.parts().stream().allMatch(part -> isPlain(scan, part));
  }

  private static boolean isOnTime(Scan scan, Condition.Test test) {
    Column column = GroupFilter.column(scan, test);
    return column != null
        && column.equals(scan.table().timeColumn())
        && GroupFilter.isStored(scan, column);
  }
}
