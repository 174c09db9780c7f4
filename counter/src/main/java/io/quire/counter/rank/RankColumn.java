package io.quire.counter.rank;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.schema.Column;
import io.quire.router.schema.SortKey;
import io.quire.router.schema.TypeKind;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.List;

/**
 * One column of a ranked order, whose values are kept as whole numbers: the digits of MySQL's text
 * down to the column's scale. A TIMESTAMP's text is its seconds since 1970.
 */
public record RankColumn(Column column) {
  /** How round a boundary is, from the least. */
  public enum Roundness {
    /** It divides rows that have the same first value. */
    WITHIN_TIES,
    VALUE,
    HOUR,
    DAY,
    MONTH,
    YEAR
  }

  /** The start of the unit of time that holds a value. */
  private record Start(Roundness unit, BigInteger value) {}

  public static boolean canRank(Column column) {
    return switch (column.kind()) {
      case INTEGER, DECIMAL, DATE, DATETIME, TIMESTAMP, TIME -> !column.isGenerated();
      default -> false;
    };
  }

  /** The prefix is empty, or names the table and ends in a dot. */
  SortKey sortKey(String prefix) {
    String sql = prefix + SqlBuilder.quoted(column.name());
    return requireNonNull(SortKey.of(column, false, sql, SortKey.epochOf(sql)));
  }

  /** Digits below the column's scale are dropped, towards the lesser value. */
  public BigInteger parse(String text) {
    String digits = text;
    if (isCalendarText()) {
      StringBuilder kept = new StringBuilder(text.length());
      for (int i = 0; i < text.length(); i++) {
        char each = text.charAt(i);
        if (each == '.' || (each >= '0' && each <= '9')) {
          kept.append(each);
        }
      }
      digits = kept.toString();
    }
    return new BigDecimal(digits)
        .movePointRight(scale())
        .setScale(0, RoundingMode.FLOOR)
        .toBigInteger();
  }

  /** The reverse of {@link #parse}. */
  public String text(BigInteger value) {
    String number = new BigDecimal(value, scale()).toPlainString();
    if (!isCalendarText()) {
      return number;
    }
    boolean timed = column.kind() == TypeKind.DATETIME;
    int length = (timed ? 14 : 8) + (scale() == 0 ? 0 : scale() + 1);
    StringBuilder text = new StringBuilder("0".repeat(length - number.length())).append(number);
    if (timed) {
      text.insert(12, ':').insert(10, ':').insert(8, ' ');
    }
    return text.insert(6, '-').insert(4, '-').toString();
  }

  /** The roundest value above the first and up to the second. */
  BigInteger roundest(BigInteger above, BigInteger upTo) {
    for (Start start : starts(upTo)) {
      if (start.value.compareTo(above) > 0 && start.value.compareTo(upTo) <= 0) {
        return start.value;
      }
    }
    return upTo;
  }

  Roundness roundness(BigInteger value) {
    for (Start start : starts(value)) {
      if (start.value.equals(value)) {
        return start.unit;
      }
    }
    return Roundness.VALUE;
  }

  /** Widest first. A TIMESTAMP's days depend on the reader's zone, and its hours seldom do. */
  private List<Start> starts(BigInteger value) {
    List<Start> starts = new ArrayList<>();
    if (!column.kind().isDated()) {
      return starts;
    }
    BigInteger second = BigInteger.TEN.pow(scale());
    long whole = value.divide(second).longValue();
    if (column.kind() == TypeKind.TIMESTAMP) {
      starts.add(start(Roundness.DAY, whole - whole % 86_400, second));
      starts.add(start(Roundness.HOUR, whole - whole % 3_600, second));
      return starts;
    }
    long day = column.kind() == TypeKind.DATE ? 1 : 1_000_000;
    starts.add(start(Roundness.YEAR, whole - whole % (10_000 * day) + 101 * day, second));
    starts.add(start(Roundness.MONTH, whole - whole % (100 * day) + day, second));
    starts.add(start(Roundness.DAY, whole - whole % day, second));
    if (column.kind() == TypeKind.DATETIME) {
      starts.add(start(Roundness.HOUR, whole - whole % 10_000, second));
    }
    return starts;
  }

  private static Start start(Roundness unit, long whole, BigInteger second) {
    return new Start(unit, BigInteger.valueOf(whole).multiply(second));
  }

  private boolean isCalendarText() {
    return column.kind() == TypeKind.DATE || column.kind() == TypeKind.DATETIME;
  }

  private int scale() {
    return column.scale();
  }

  /** All that gives its stored numbers their meaning. */
  String signature() {
    return SqlBuilder.quoted(column.name()) + " " + column.kind() + " " + scale();
  }
}
