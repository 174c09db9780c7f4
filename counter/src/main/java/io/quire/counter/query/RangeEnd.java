package io.quire.counter.query;

import io.quire.counter.rank.RankColumn;
import io.quire.counter.rank.RankKey;
import io.quire.protocol.sql.Condition;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.Collections;
import org.jspecify.annotations.Nullable;

/**
 * One end of a range on a ranked column.
 *
 * @param ties what else lets in a row that has exactly this value, in a keyset condition
 */
record RangeEnd(Side side, Value value, @Nullable Condition ties) {
  /** A change of a zone's offset makes local times ambiguous for less than 3 hours around it. */
  static final String OFFSET_IS_STEADY =
      "UNIX_TIMESTAMP(%1$s + INTERVAL 3 HOUR) - UNIX_TIMESTAMP(%1$s - INTERVAL 3 HOUR) = 21600";

  /** Where the rows lie. */
  enum Side {
    ABOVE,
    FROM,
    BELOW,
    UP_TO,
    /** In the days before a midnight. That leaves out 2024-02-00, which sorts before 2024-02-01. */
    DAYS_BEFORE;

    boolean isLower() {
      return this == ABOVE || this == FROM;
    }
  }

  /** What the column is compared with. */
  sealed interface Value {}

  /** A number as a key holds it. */
  record Stored(@Nullable BigInteger number) implements Value {}

  /** A constant time, in the client's zone. */
  record Time(LocalDateTime time) implements Value {}

  /** A time that only a server can tell. */
  record Clock(String sql) implements Value {}

  RangeEnd(Side side, Value value) {
    this(side, value, null);
  }

  /** What a server must be asked before {@link #key} can be had, if anything. */
  @Nullable String questionSql(Column column) {
    if (value instanceof Stored) {
      return null;
    }
    String time = value instanceof Clock clock ? clock.sql : TimeConstants.sql(((Time) value).time);
    if (column.kind() == TypeKind.TIMESTAMP) {
      return "IF(%s, UNIX_TIMESTAMP(%s), NULL)".formatted(OFFSET_IS_STEADY.formatted(time), time);
    }
    return value instanceof Clock ? "CAST(" + time + " AS DATETIME)" : null;
  }

  /**
   * The boundary, or null if the answer does not place it. Where the column cannot hold the value,
   * the nearest rows are left outside, since an index may round the value to theirs.
   */
  @Nullable RankKey key(RankColumn ranked, @Nullable String answer) {
    if (value instanceof Stored stored) {
      return key(side, stored.number, true);
    }
    Column column = ranked.column();
    if (column.kind() == TypeKind.TIMESTAMP) {
      return answer == null
          ? null
          : key(
              side,
              ranked.parse(answer),
              new BigDecimal(answer).stripTrailingZeros().scale() <= column.scale());
    }
    LocalDateTime time =
        value instanceof Time constant
            ? constant.time
            : answer == null ? null : TimeConstants.parse(answer);
    if (time == null) {
      return null;
    }
    if (side == Side.DAYS_BEFORE && time.getDayOfMonth() == 1) {
      return key(Side.UP_TO, stored(ranked, time.minusNanos(1000)), true);
    }
    return key(side, stored(ranked, time), holds(column, time));
  }

  private static RankKey key(Side side, @Nullable BigInteger number, boolean exact) {
    RankKey key = RankKey.of(Collections.singletonList(number));
    return (side.isLower() ? side == Side.ABOVE || !exact : side == Side.UP_TO && exact)
        ? key.after()
        : key;
  }

  /** The greatest value of a DATE or DATETIME that is not after this time. */
  static BigInteger stored(RankColumn ranked, LocalDateTime time) {
    boolean date = ranked.column().kind() == TypeKind.DATE;
    return ranked.parse(date ? time.toLocalDate().toString() : TimeConstants.text(time));
  }

  static boolean holds(Column column, LocalDateTime time) {
    return column.kind() == TypeKind.DATE
        ? time.toLocalTime().equals(LocalTime.MIDNIGHT)
        : TimeConstants.fraction(time).scale() <= column.scale();
  }
}
