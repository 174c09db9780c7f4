package io.quire.counter.query;

import io.quire.counter.store.Buckets;
import io.quire.router.schema.TypeKind;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import org.jspecify.annotations.Nullable;

/**
 * The buckets that lie wholly inside a filter's range of time.
 *
 * @param startSql the time at which the first begins, or null if no row that counts lies below it
 * @param endSql the time at which the last is over, or null if none lies from there on
 */
record CoveredBuckets(long first, long last, @Nullable String startSql, @Nullable String endSql) {
  static final CoveredBuckets WHOLE = new CoveredBuckets(0, ((1L << 42) - 1), null, null);

  private static final int DAY = 86_400;

  /**
   * Null if no whole bucket lies inside.
   *
   * @param from in seconds since 1970; unless the column is a TIMESTAMP, as if its zone were UTC
   */
  static @Nullable CoveredBuckets of(
      Buckets buckets, TypeKind kind, @Nullable Long from, @Nullable Long before) {
    long step = kind == TypeKind.DATE ? DAY : buckets.seconds();
    Long start = from == null ? null : Math.floorDiv(from + step - 1, step) * step;
    Long end = before == null ? null : Math.floorDiv(before, step) * step;
    if (!isOnTheCalendar(start) || !isOnTheCalendar(end)) {
      return null;
    }
    CoveredBuckets window =
        new CoveredBuckets(
            start == null ? 1 : buckets.at(start),
            end == null ? ((1L << 42) - 1) : buckets.at(end) - 1,
            start == null ? null : sql(buckets, start),
            end == null ? null : sql(buckets, end));
    return window.first <= window.last ? window : null;
  }

  /**
   * The condition for rows outside it, on the sides that are asked for. Empty if there are none.
   */
  String outside(String column, boolean below, boolean above) {
    String low = below && startSql != null ? column + " < " + startSql : "";
    String high = above && endSql != null ? column + " >= " + endSql : "";
    return low.isEmpty() || high.isEmpty() ? low + high : "(" + low + " OR " + high + ")";
  }

  private static boolean isOnTheCalendar(@Nullable Long second) {
    int year =
        second == null ? 1 : LocalDateTime.ofEpochSecond(second, 0, ZoneOffset.UTC).getYear();
    return year >= 1 && year <= 9999;
  }

  private static String sql(Buckets buckets, long second) {
    return buckets.utc()
        ? "FROM_UNIXTIME(" + second + ")"
        : OldBound.sql(LocalDateTime.ofEpochSecond(second, 0, ZoneOffset.UTC));
  }
}
