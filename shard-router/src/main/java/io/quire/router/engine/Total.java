package io.quire.router.engine;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.quire.protocol.wire.ColumnType;
import io.quire.protocol.wire.TextRow;
import io.quire.router.schema.SortKey;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * How one column of a group's row follows from the rows that the physical tables have for that
 * group. Numbers are places in those rows.
 */
public sealed interface Total {
  /** The most digits after the point that a DECIMAL shows. It may then have more inside. */
  int MOST_DECIMALS = 30;

  /**
   * A DECIMAL has at most 65 digits, and a UNION cuts a larger sum down to that without a warning.
   * Parts with no more than these were not cut, and nor would MySQL cut their total.
   */
  int MOST_DIGITS = 60;

  byte @Nullable [] of(List<TextRow> partials, List<ColumnType> types);

  /** Whether, with these types, {@link #of} gives the very bytes that one MySQL would. */
  default boolean isExact(List<ColumnType> types) {
    return true;
  }

  /** Whether one table's numbers are far enough from the greatest that MySQL can hold. */
  default boolean fits(TextRow partial) {
    return true;
  }

  /** A value that the group has in common. */
  record Same(int column) implements Total {
    @Override
    public byte @Nullable [] of(List<TextRow> partials, List<ColumnType> types) {
      return partials.get(0).bytes(column);
    }
  }

  /** COUNT or SUM. */
  record Sum(int column) implements Total {
    @Override
    public byte @Nullable [] of(List<TextRow> partials, List<ColumnType> types) {
      return text(add(partials));
    }

    @Override
    public boolean isExact(List<ColumnType> types) {
      ColumnType type = types.get(column);
      return type.code() == ColumnType.LONGLONG
          || (type.code() == ColumnType.NEW_DECIMAL && type.decimals() < MOST_DECIMALS);
    }

    @Override
    public boolean fits(TextRow partial) {
      byte[] number = partial.bytes(column);
      return number == null || number.length <= MOST_DIGITS;
    }

    private @Nullable BigDecimal add(List<TextRow> partials) {
      return partials.stream()
          .map(row -> row.textOrNull(column))
          .filter(Objects::nonNull)
          .map(BigDecimal::new)
          .reduce(BigDecimal::add)
          .orElse(null);
    }
  }

  /** AVG, whose own column gives only the scale. */
  record Average(int column, Sum sum, Sum count) implements Total {
    private static final int DIGITS_IN_A_WORD = 9;

    @Override
    public byte @Nullable [] of(List<TextRow> partials, List<ColumnType> types) {
      BigDecimal total = sum.add(partials);
      BigDecimal rows = count.add(partials);
      return total == null || rows == null
          ? null
          : text(total.divide(rows, types.get(column).decimals(), RoundingMode.HALF_UP));
    }

    /** MySQL divides to whole words of digits, and so rounds only if the scale leaves it one. */
    @Override
    public boolean isExact(List<ColumnType> types) {
      return sum.isExact(types)
          && new Sum(column).isExact(types)
          && types.get(column).decimals() % DIGITS_IN_A_WORD != 0;
    }

    @Override
    public boolean fits(TextRow partial) {
      return new Sum(column).fits(partial);
    }
  }

  /** MIN, or with a descending order MAX: the value whose sort value comes first. */
  record Extreme(int column, int sortValue, SortKey order) implements Total {
    @Override
    public byte @Nullable [] of(List<TextRow> partials, List<ColumnType> types) {
      return partials.stream()
          .filter(row -> row.bytes(column) != null)
          .min(comparator())
          .map(row -> row.bytes(column))
          .orElse(null);
    }

    private Comparator<TextRow> comparator() {
      return (left, right) -> order.compare(left.bytes(sortValue), right.bytes(sortValue));
    }
  }

  private static byte @Nullable [] text(@Nullable BigDecimal number) {
    return number == null ? null : number.toPlainString().getBytes(US_ASCII);
  }
}
