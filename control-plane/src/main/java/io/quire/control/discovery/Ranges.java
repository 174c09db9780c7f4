package io.quire.control.discovery;

import static java.util.Objects.requireNonNull;

import io.quire.router.config.TableRule;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.quire.router.sharding.Key;
import io.quire.router.sharding.KeyType;
import io.quire.router.sharding.Placement;
import java.math.BigInteger;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Tests {@code range} on one indexed column, whose least and greatest value in each table are cheap
 * to know. Tables that do not overlap leave open where between them a bound lies, so it takes one
 * round value, and only one, in every gap.
 */
record Ranges(Family family, Samples samples, Column key) {
  private static final int LEAST_KEYS = 32;
  private static final int DATE_LENGTH = 10;
  private static final int SECONDS_LENGTH = 19;
  private static final BigInteger LEAST_STEP = BigInteger.valueOf(100);

  /** The last value of one table and the first of the next. */
  private record Gap(String below, String above) {}

  @Nullable Fit fit() {
    if (!(key.kind() == TypeKind.INTEGER || key.kind().isDated()) || !samples.isIndexed(key)) {
      return null;
    }
    Map<FamilyMember, List<Key>> extremes = new HashMap<>();
    family.members().forEach(member -> extremes.put(member, samples.extremes(member, key)));
    for (List<FamilyMember> order : family.orders()) {
      List<List<Key>> filled =
          order.stream()
              .map(member -> requireNonNull(extremes.get(member)))
              .filter(ends -> ends.size() == 2)
              .toList();
      List<Gap> gaps =
          IntStream.range(1, filled.size())
              .mapToObj(i -> new Gap(filled.get(i - 1).get(1).text(), filled.get(i).get(0).text()))
              .toList();
      if (!gaps.isEmpty() && gaps.stream().allMatch(this::ascends)) {
        return judge(order, gaps);
      }
    }
    return null;
  }

  private Fit judge(List<FamilyMember> order, List<Gap> gaps) {
    List<String> bounds =
        gaps.size() < order.size() - 1 || samples.distinctKeys(key) < LEAST_KEYS
            ? List.of()
            : pinned(gaps);
    KeyType type = new KeyType(key);
    List<Key> keys = bounds.stream().map(type::parse).filter(Objects::nonNull).toList();
    if (keys.size() == order.size() - 1
        && HashRuleInference.fits(
            new Placement(TableRule.Method.RANGE, type, order.size(), keys), order, samples)) {
      return new Fit.Proof(
          TableRule.Method.RANGE,
          key,
          order,
          bounds,
          "The least and greatest %s of each table show that the tables do not overlap, and each bound is the only value so round between two of them. The last table takes all higher keys."
              .formatted(key.name()));
    }
    Gap first = gaps.get(0);
    return new Fit.Hint(
        "The tables do not overlap in %s, but their rows do not show the exact bounds: the first gap is from %s to %s. If you know them, use method: range."
            .formatted(key.name(), shown(first.below), shown(first.above)));
  }

  private List<String> pinned(List<Gap> gaps) {
    return switch (key.kind()) {
      case INTEGER -> roundNumbers(gaps);
      // An application's day starts in a time zone that the rows do not tell.
      case TIMESTAMP -> List.of();
      default -> roundDates(gaps);
    };
  }

  /** Ranges are 0 to 999 or 1 to 1000, and some row must tell which. */
  private static List<String> roundNumbers(List<Gap> gaps) {
    BigInteger first = new BigInteger(gaps.get(0).above);
    for (BigInteger step = BigInteger.TEN.pow(first.toString().length());
        step.compareTo(LEAST_STEP) >= 0;
        step = step.divide(BigInteger.TEN)) {
      List<String> fromZero = multiples(gaps, step, BigInteger.ZERO);
      List<String> fromOne = multiples(gaps, step, BigInteger.ONE);
      if (!fromZero.isEmpty() || !fromOne.isEmpty()) {
        return fromZero.isEmpty() ? fromOne : fromOne.isEmpty() ? fromZero : List.of();
      }
    }
    return List.of();
  }

  private static List<String> multiples(List<Gap> gaps, BigInteger step, BigInteger offset) {
    UnaryOperator<BigInteger> floor = value -> value.subtract(value.subtract(offset).mod(step));
    return gaps.stream()
            .allMatch(
                gap ->
                    floor
                        .apply(new BigInteger(gap.below))
                        .add(step)
                        .equals(floor.apply(new BigInteger(gap.above))))
        ? gaps.stream().map(gap -> floor.apply(new BigInteger(gap.above)).toString()).toList()
        : List.of();
  }

  /** A month's start stands for a year's too, since a gap of months does not prove January. */
  private static List<String> roundDates(List<Gap> gaps) {
    try {
      if (gaps.stream()
          .allMatch(
              gap ->
                  day(gap.below)
                      .withDayOfMonth(1)
                      .plusMonths(1)
                      .equals(day(gap.above).withDayOfMonth(1)))) {
        return gaps.stream().map(gap -> day(gap.above).withDayOfMonth(1).toString()).toList();
      }
      return gaps.stream().allMatch(gap -> day(gap.below).plusDays(1).equals(day(gap.above)))
          ? gaps.stream().map(gap -> day(gap.above).toString()).toList()
          : List.of();
    } catch (DateTimeException notOnTheCalendar) {
      return List.of();
    }
  }

  private static LocalDate day(String key) {
    return LocalDate.parse(key.substring(0, DATE_LENGTH));
  }

  private boolean ascends(Gap gap) {
    return (key.kind() == TypeKind.INTEGER
            ? new BigInteger(gap.below).compareTo(new BigInteger(gap.above))
            : gap.below.compareTo(gap.above))
        < 0;
  }

  private String shown(String value) {
    return key.kind().isDated() ? value.substring(0, SECONDS_LENGTH) : value;
  }
}
