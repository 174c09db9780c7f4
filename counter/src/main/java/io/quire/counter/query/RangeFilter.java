package io.quire.counter.query;

import static java.util.Objects.requireNonNull;

import io.quire.counter.query.RangeEnd.Side;
import io.quire.counter.rank.RankColumn;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Condition.Comparison;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.engine.Scan;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads conditions as a range on one ranked column: ends between which they surely hold, and raise
 * no warning. Constants that MySQL would convert are not covered.
 */
record RangeFilter(Scan scan, Column column) {
  private static final Pattern DECIMAL = Pattern.compile("[-+]?\\d{1,35}(\\.\\d{1,30})?");
  private static final int FIRST_MARIADB = 100_000;

  /** Null unless these conditions, all of which must hold, are such a range. */
  @Nullable List<RangeEnd> ends(List<Condition> conjuncts) {
    boolean bounded = conjuncts.stream().anyMatch(part -> ofRange(part) != null);
    return all(
        conjuncts,
        part -> {
          Condition spelled = part instanceof Condition.Row row ? row.spelledOut() : part;
          return spelled instanceof Condition.Any any ? ofKeyset(any, bounded) : ofRange(part);
        });
  }

  private static <T> @Nullable List<RangeEnd> all(
      List<T> parts, Function<T, @Nullable List<RangeEnd>> reader) {
    List<RangeEnd> ends = new ArrayList<>();
    for (T part : parts) {
      List<RangeEnd> own = reader.apply(part);
      if (own == null) {
        return null;
      }
      ends.addAll(own);
    }
    return ends.isEmpty() ? null : ends;
  }

  private @Nullable List<RangeEnd> ofRange(Condition part) {
    if (part instanceof Condition.Not not) {
      return ofNegated(not.negated());
    }
    if (part instanceof Condition.OnDatePart on) {
      return ofDatePart(on);
    }
    if (part instanceof Condition.ByClock test && isOwn(test.column()) && column.kind().isDated()) {
      return List.of(new RangeEnd(sides(test.comparison()).get(0), new RangeEnd.Clock(sql(test))));
    }
    // The column's own index counts one value in a single round.
    return part instanceof Condition.Test test
            && isOwn(test.column())
            && test.comparison() != Comparison.IN
        ? ofConstants(test, this::ofConstant)
        : null;
  }

  private @Nullable List<RangeEnd> ofNegated(Condition condition) {
    if (!(condition instanceof Condition.Test test) || !isOwn(test.column())) {
      return null;
    }
    Comparison opposite =
        switch (test.comparison()) {
          case LESS -> Comparison.AT_LEAST;
          case AT_MOST -> Comparison.GREATER;
          case GREATER -> Comparison.AT_MOST;
          case AT_LEAST -> Comparison.LESS;
          default -> null;
        };
    if (opposite != null) {
      return ofRange(new Condition.Test(test.column(), opposite, test.values()));
    }
    // IS NULL may also find the zero date.
    return test.comparison() == Comparison.IS_NULL && !column.isAutoIncrement()
        ? List.of(above(column.kind().isDated() ? BigInteger.ZERO : null))
        : null;
  }

  static RangeEnd above(@Nullable BigInteger stored) {
    return new RangeEnd(Side.ABOVE, new RangeEnd.Stored(stored));
  }

  private static List<Side> sides(Comparison comparison) {
    return switch (comparison) {
      case GREATER -> List.of(Side.ABOVE);
      case AT_LEAST -> List.of(Side.FROM);
      case LESS -> List.of(Side.BELOW);
      case AT_MOST -> List.of(Side.UP_TO);
      case BETWEEN, IN -> List.of(Side.FROM, Side.UP_TO);
      case IS_NULL -> List.of();
    };
  }

  private static @Nullable List<RangeEnd> ofConstants(
      Condition.Test test, BiFunction<Side, Literal, @Nullable RangeEnd> reader) {
    List<Literal> values = test.values();
    if (test.comparison() == Comparison.IN && values.size() != 1) {
      return null;
    }
    return all(
        sides(test.comparison()),
        side -> {
          RangeEnd end = reader.apply(side, values.get(side.isLower() ? 0 : values.size() - 1));
          return end == null ? null : List.of(end);
        });
  }

  private @Nullable RangeEnd ofConstant(Side side, Literal constant) {
    RangeEnd.Value value = value(constant);
    // An index rounds such a time, so MySQL's answer depends on whether it uses one.
    boolean rounded =
        value instanceof RangeEnd.Time time
            && (side == Side.ABOVE || side == Side.BELOW)
            && TimeConstants.fraction(time.time()).scale() > column.scale();
    return value == null || rounded ? null : new RangeEnd(side, value);
  }

  private RangeEnd.@Nullable Value value(Literal constant) {
    if (column.kind().isDated()) {
      LocalDateTime time = TimeConstants.parse(constant);
      return time == null ? null : new RangeEnd.Time(time);
    }
    return isPlainNumber(constant)
        ? new RangeEnd.Stored(new RankColumn(column).parse(constant.text()))
        : null;
  }

  private boolean isPlainNumber(Literal constant) {
    if (constant.kind() != Literal.Kind.NUMBER || !DECIMAL.matcher(constant.text()).matches()) {
      return column.kind() == TypeKind.INTEGER && GroupFilter.comparesPlainly(column, constant);
    }
    BigDecimal number = new BigDecimal(constant.text());
    // An index takes a constant that the column cannot hold for the nearest that it can.
    boolean fits =
        column.kind() == TypeKind.INTEGER
            ? number.scale() == 0 && number.toBigInteger().bitLength() < Long.SIZE
            : column.kind() == TypeKind.DECIMAL
                && number.stripTrailingZeros().scale() <= column.scale()
                && number.precision() - number.scale() <= column.length() - column.scale();
    return fits && (number.signum() >= 0 || !column.columnType().contains("unsigned"));
  }

  private @Nullable List<RangeEnd> ofDatePart(Condition.OnDatePart on) {
    boolean year = on.part() == Condition.DatePart.YEAR;
    boolean instant = column.kind() == TypeKind.TIMESTAMP;
    // MariaDB's DATE() may give NULL for 2024-02-00, which lies between real dates.
    if (!column.kind().isDated()
        || (!year
            && !instant
            && scan.select().tokens().dialect().serverVersion() >= FIRST_MARIADB)) {
      return null;
    }
    List<RangeEnd> ends =
        all(
            Condition.conjuncts(on.test()),
            part -> {
              if (part instanceof Condition.ByClock test && isOwn(test.column()) && !year) {
                return List.of(ofClocksDay(sides(test.comparison()).get(0), sql(test)));
              }
              return part instanceof Condition.Test test && isOwn(test.column())
                  ? ofConstants(test, year ? RangeFilter::ofYear : RangeFilter::ofDay)
                  : null;
            });
    return ends == null || !instant
        ? ends
        : Stream.concat(ends.stream(), Stream.of(above(BigInteger.ZERO))).toList();
  }

  private static RangeEnd ofClocksDay(Side side, String time) {
    String passed = side == Side.ABOVE || side == Side.UP_TO ? time : time + " - INTERVAL 1 SECOND";
    return new RangeEnd(
        side.isLower() ? Side.FROM : Side.DAYS_BEFORE,
        new RangeEnd.Clock("(DATE(" + passed + ") + INTERVAL 1 DAY)"));
  }

  private static @Nullable RangeEnd ofDay(Side side, Literal constant) {
    LocalDateTime day = TimeConstants.parse(constant);
    return day == null
            || !day.toLocalTime().equals(LocalTime.MIDNIGHT)
            || day.getYear() < 1000
            || day.getYear() == 9999
        ? null
        : ofUnit(side, day, ChronoUnit.DAYS);
  }

  /** YEAR() has the type YEAR, to which MySQL may convert any other constant. */
  private static @Nullable RangeEnd ofYear(Side side, Literal constant) {
    boolean plain =
        constant.kind() == Literal.Kind.NUMBER || constant.kind() == Literal.Kind.STRING;
    int year = plain && constant.text().matches("\\d{4}") ? Integer.parseInt(constant.text()) : 0;
    return year < 1901 || year > 2155
        ? null
        : ofUnit(side, LocalDateTime.of(year, 1, 1, 0, 0), ChronoUnit.YEARS);
  }

  private static RangeEnd ofUnit(Side side, LocalDateTime start, ChronoUnit unit) {
    return new RangeEnd(
        side.isLower() ? Side.FROM : Side.DAYS_BEFORE,
        new RangeEnd.Time(side == Side.ABOVE || side == Side.UP_TO ? start.plus(1, unit) : start));
  }

  /**
   * As in {@code time > x OR time = x AND id > y}: all holds wherever one alternative does.
   *
   * @param bounded whether the rest of the filter keeps the other alternatives to a range
   */
  private @Nullable List<RangeEnd> ofKeyset(Condition.Any keyset, boolean bounded) {
    List<RangeEnd> range = null;
    List<Condition> others = new ArrayList<>();
    for (Condition alternative : keyset.parts()) {
      List<RangeEnd> ends =
          alternative instanceof Condition.OnDatePart ? null : ofRange(alternative);
      if (ends != null && range == null) {
        range = ends;
      } else if (ends == null && isPlain(alternative) && (bounded || isAtOneValue(alternative))) {
        others.add(alternative);
      } else {
        return null;
      }
    }
    return range == null || range.size() > 1 ? range : List.of(withTies(range.get(0), others));
  }

  private RangeEnd withTies(RangeEnd end, List<Condition> alternatives) {
    boolean exact =
        end.value() instanceof RangeEnd.Time time
            ? RangeEnd.holds(column, time.time())
            : end.value() instanceof RangeEnd.Stored stored && stored.number() != null;
    if (!exact || (end.side() != Side.ABOVE && end.side() != Side.BELOW)) {
      return end;
    }
    List<Condition> ties = new ArrayList<>();
    for (Condition alternative : alternatives) {
      List<Condition> rest =
          Condition.conjuncts(alternative).stream().filter(part -> !isAt(part, end)).toList();
      ties.add(rest.size() == 1 ? rest.get(0) : new Condition.All(rest));
    }
    return new RangeEnd(
        end.side(), end.value(), ties.size() == 1 ? ties.get(0) : new Condition.Any(ties));
  }

  private boolean isAt(Condition part, RangeEnd end) {
    return part instanceof Condition.Test test
        && isEquality(test)
        && test.values().size() == 1
        && end.value().equals(value(test.values().get(0)));
  }

  private boolean isAtOneValue(Condition alternative) {
    return Condition.conjuncts(alternative).stream()
        .anyMatch(part -> part instanceof Condition.Test test && isEquality(test));
  }

  private boolean isEquality(Condition.Test test) {
    return test.comparison() == Comparison.IN && isOwn(test.column());
  }

  /** Whether it raises no warning, and so need not be tried on every row. */
  private boolean isPlain(Condition condition) {
    if (condition instanceof Condition.Test test) {
      Column tested = GroupFilter.column(scan, test.column());
      return tested != null
          && test.values().stream()
              .allMatch(
                  value ->
                      new RangeFilter(scan, tested).value(value) != null
                          || GroupFilter.comparesPlainly(tested, value));
    }
    return !condition.parts().isEmpty() && condition.parts().stream().allMatch(this::isPlain);
  }

  /**
   * A range on the bare column that holds wherever a covered condition does, or empty if MySQL
   * enters an index at the condition by itself.
   */
  List<String> impliedSql(Condition part) {
    if (part instanceof Condition.Row row) {
      boolean lower = sides(row.comparison()).get(0).isLower();
      Literal first = row.values().get(0);
      List<String> bounds =
          value(first) instanceof RangeEnd.Time time
              ? compared(lower, time.time())
              : List.of(columnSql() + (lower ? " >= " : " <= ") + first.text());
      return Stream.concat(
              bounds.stream(), impliedByTies((Condition.Any) row.spelledOut()).stream())
          .toList();
    }
    if (part instanceof Condition.Any keyset
        && keyset.parts().stream().noneMatch(this::isAtOneValue)) {
      return impliedByTies(keyset);
    }
    List<String> bounds = new ArrayList<>();
    if (part instanceof Condition.OnDatePart on) {
      for (RangeEnd end : requireNonNull(ofDatePart(on))) {
        boolean lower = end.side().isLower();
        // The second before a day lets in 2024-02-00 too.
        if (end.value() instanceof RangeEnd.Time time) {
          bounds.addAll(compared(lower, time.time().minusSeconds(lower ? 1 : 0)));
        } else if (end.value() instanceof RangeEnd.Clock clock) {
          bounds.add(compared(lower, clock.sql() + (lower ? " - INTERVAL 1 SECOND" : "")));
        }
      }
    }
    return bounds;
  }

  /**
   * For a row, or for {@code time <= x AND (time < x OR id < y)}, MySQL would read all rows at x.
   */
  private List<String> impliedByTies(Condition.Any keyset) {
    RangeEnd end = requireNonNull(ofKeyset(keyset, true)).get(0);
    if (!(end.ties() instanceof Condition.Test ties)
        || ties.values().size() != 1
        || requireNonNull(GroupFilter.column(scan, ties.column())).kind() != TypeKind.INTEGER
        || ties.comparison() == Comparison.IN
        || (column.kind().isDated() && end.value() instanceof RangeEnd.Stored)) {
      return List.of();
    }
    String value =
        end.value() instanceof RangeEnd.Stored stored
            ? new RankColumn(column).text(requireNonNull(stored.number()))
            : TimeConstants.sql(((RangeEnd.Time) end.value()).time());
    String tied =
        "%s.%s %s %s"
            .formatted(
                SqlBuilder.quoted(scan.select().alias()),
                SqlBuilder.quoted(ties.column().name()),
                ties.comparison().sql(),
                ties.values().get(0).text());
    return List.of(
        "(%1$s < %2$s OR %1$s > %2$s OR %1$s = %2$s AND %3$s)".formatted(columnSql(), value, tied));
  }

  private List<String> compared(boolean lower, LocalDateTime time) {
    return column.kind() == TypeKind.TIMESTAMP && (time.getYear() <= 1970 || time.getYear() >= 2038)
        ? List.of()
        : List.of(compared(lower, TimeConstants.sql(time)));
  }

  /** An index takes a local time for one instant. MySQL folds the other conditions away. */
  private String compared(boolean lower, String time) {
    String bound = columnSql() + (lower ? " >= " : " <= ") + time;
    if (column.kind() == TypeKind.TIMESTAMP) {
      return "(%s OR (%s) IS NOT TRUE)".formatted(bound, RangeEnd.OFFSET_IS_STEADY.formatted(time));
    }
    return time.startsWith("(") ? "(%s OR %s IS NULL)".formatted(bound, time) : bound;
  }

  private String columnSql() {
    return SqlBuilder.quoted(scan.select().alias()) + "." + SqlBuilder.quoted(column.name());
  }

  private String sql(Condition.ByClock test) {
    return "(" + scan.select().tokens().text(test.time()) + ")";
  }

  private boolean isOwn(ColumnName name) {
    Column named = GroupFilter.column(scan, name);
    return named != null && named.isNamed(column.name()) && GroupFilter.isStored(scan, named);
  }
}
