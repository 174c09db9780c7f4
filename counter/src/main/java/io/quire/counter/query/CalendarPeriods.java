package io.quire.counter.query;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.counter.query.TreeTotals.Period;
import io.quire.counter.rank.Node;
import io.quire.counter.rank.RankColumn;
import io.quire.counter.rank.RankKey;
import io.quire.protocol.wire.TextRow;
import io.quire.router.schema.TypeKind;
import java.math.BigInteger;
import java.time.LocalDate;
import java.time.YearMonth;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * The hours, days or months of a ranked time. Where a zone comes into it, only MySQL knows the
 * offsets, and is asked for those at midnight in UTC. A day on which the offset changes is no
 * period's, and neither is the end of a month, where dates such as 2024-02-00 sort.
 */
final class CalendarPeriods implements TreeTotals.Periods {
  private static final int HOUR = 3_600;
  private static final int DAY = 86_400;

  /** The least and the greatest time of some keys, in seconds since 1970 as if in UTC. */
  private record Times(long first, long last) {}

  private final RankColumn ranked;
  private final ChronoUnit unit;
  private final BigInteger second;
  private final @Nullable UnaryOperator<String> localTime;

  /** By the day since 1970, and empty where MySQL gave none. */
  private final Map<Long, OptionalLong> offsets = new HashMap<>();

  private final Map<Long, Period> periods = new HashMap<>();

  /**
   * Takes HOURS, DAYS or MONTHS.
   *
   * @param localTime from SQL for seconds since 1970, makes SQL for the time that the query sees;
   *     null if that is the stored time itself
   */
  CalendarPeriods(RankColumn ranked, ChronoUnit unit, @Nullable UnaryOperator<String> localTime) {
    this.ranked = ranked;
    this.unit = unit;
    this.second = BigInteger.TEN.pow(ranked.column().scale());
    this.localTime = localTime;
  }

  /** The days whose offsets it must be told before it is asked about this node's entries. */
  Set<Long> unknownDays(TreeTotals.Branch branch, Node node) {
    Set<Long> days = new HashSet<>();
    List<Node.Entry> entries = node.entries();
    for (int i = 0; localTime != null && i < entries.size(); i++) {
      Times times =
          times(
              i == 0 ? branch.from() : entries.get(i).from(),
              i + 1 < entries.size() ? entries.get(i + 1).from() : branch.until());
      if (times != null) {
        midnightsAround(times).filter(day -> !offsets.containsKey(day)).forEach(days::add);
      }
    }
    return days;
  }

  private static LongStream midnightsAround(Times times) {
    return LongStream.rangeClosed(
        Math.floorDiv(times.first, DAY), Math.floorDiv(times.last, DAY) + 1);
  }

  /** A select list for {@link #learn}. */
  String offsetsSql(List<Long> days) {
    return days.stream()
        .map(day -> requireNonNull(localTime).apply(Long.toString(day * DAY)))
        .map(time -> "TIMESTAMPDIFF(SECOND, '1970-01-01', " + time + ")")
        .collect(joining(", "));
  }

  void learn(List<Long> days, TextRow answer) {
    for (int i = 0; i < days.size(); i++) {
      offsets.put(
          days.get(i),
          answer.bytes(i) == null
              ? OptionalLong.empty()
              : OptionalLong.of(answer.number(i) - days.get(i) * DAY));
    }
  }

  @Override
  public @Nullable Period of(RankKey from, @Nullable RankKey until) {
    if (until == null || from.equals(RankKey.START)) {
      return null;
    }
    Times times = times(from, until);
    OptionalLong offset = times == null ? OptionalLong.empty() : offset(times);
    if (times != null && offset.isPresent()) {
      long start = startOf(times.first + offset.getAsLong());
      if (start == startOf(times.last + offset.getAsLong())) {
        return periods.computeIfAbsent(start, ignored -> at(least(from)));
      }
    }
    return from.floor(1).compareTo(until.floor(1)) == 0 && !from.floor(1).isAfter()
        ? at(from.values().get(0))
        : null;
  }

  private Period at(@Nullable BigInteger value) {
    return new Period(value == null ? null : ranked.text(value));
  }

  private OptionalLong offset(Times times) {
    if (localTime == null) {
      return OptionalLong.of(0);
    }
    List<OptionalLong> all =
        midnightsAround(times)
            .mapToObj(day -> offsets.getOrDefault(day, OptionalLong.empty()))
            .distinct()
            .toList();
    return all.size() == 1 ? all.get(0) : OptionalLong.empty();
  }

  /** The start of the unit that holds a time, both in seconds since 1970. */
  long startOf(long time) {
    return switch (unit) {
      case HOURS -> time - Math.floorMod(time, HOUR);
      case DAYS -> time - Math.floorMod(time, DAY);
      default ->
          LocalDate.ofEpochDay(Math.floorDiv(time, DAY)).withDayOfMonth(1).toEpochDay() * DAY;
    };
  }

  /** Null unless all values between the boundaries are real times, and could fit in a unit. */
  private @Nullable Times times(RankKey from, @Nullable RankKey until) {
    BigInteger low = least(from);
    List<@Nullable BigInteger> end = until == null ? List.of() : until.values();
    BigInteger high = end.isEmpty() ? null : end.get(0);
    if (low == null || high == null) {
      return null;
    }
    if (end.size() == 1 && !requireNonNull(until).isAfter()) {
      high = high.subtract(BigInteger.ONE);
    }
    Long first = seconds(low);
    Long last = seconds(high);
    long longest = unit == ChronoUnit.MONTHS ? 31 * DAY : unit.getDuration().toSeconds();
    return first == null || last == null || last - first >= longest || month(low) != month(high)
        ? null
        : new Times(first, last);
  }

  /** Behind a value it is that value still, which at worst makes one more bucket straddle. */
  private static @Nullable BigInteger least(RankKey from) {
    List<@Nullable BigInteger> values = from.values();
    return values.isEmpty() ? null : values.get(0);
  }

  /**
   * Since 1970, or null for a value that is not on the calendar. Digits such as 09:99:99, which lie
   * just before a boundary, stand for 09:59:59.
   */
  @Nullable Long seconds(BigInteger value) {
    long digits = value.divide(second).longValue();
    TypeKind kind = ranked.column().kind();
    if (kind == TypeKind.TIMESTAMP) {
      return digits <= 0 ? null : digits;
    }
    long date = kind == TypeKind.DATE ? digits : digits / 1_000_000;
    long time = kind == TypeKind.DATE ? 0 : digits % 1_000_000;
    int year = (int) (date / 10_000);
    int month = (int) (date / 100 % 100);
    int day = (int) (date % 100);
    if (year < 1 || month < 1 || month > 12 || !YearMonth.of(year, month).isValidDay(day)) {
      return null;
    }
    return LocalDate.of(year, month, day).toEpochDay() * DAY
        + Math.min(23, time / 10_000) * HOUR
        + Math.min(59, time / 100 % 100) * 60
        + Math.min(59, time % 100);
  }

  private long month(BigInteger value) {
    return switch (ranked.column().kind()) {
      case TIMESTAMP -> 0;
      case DATE -> value.longValue() / 100;
      default -> value.divide(second).longValue() / 100_000_000;
    };
  }
}
