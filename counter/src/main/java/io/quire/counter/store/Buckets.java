package io.quire.counter.store;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.schema.Column;
import io.quire.router.schema.SortKey;
import io.quire.router.schema.TypeKind;
import java.time.DateTimeException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import org.jspecify.annotations.Nullable;

/**
 * How one physical table's rows fall into numbered buckets. Numbers follow the column's order, and
 * bucket 0 holds NULL.
 *
 * @param column the time column, or empty if all rows are in bucket 0
 * @param utc whether the column is a TIMESTAMP, whose bucket must not depend on a writer's zone
 * @param seconds the width of a bucket, which divides a day
 */
public record Buckets(String column, boolean utc, int seconds) {
  /** Each level of the rank index gathers 2^6 buckets of the level below. */
  public static final int LEVEL_BITS = 6;

  public static final int TOP_LEVEL = 3;
  public static final int HOUR = 3600;
  public static final int DAY = 86_400;

  // Room for month 0 and day 0, which MySQL allows and sorts among the real dates.
  private static final int MONTHS = 13;
  private static final int DAYS = 32;

  public static Buckets of(ShardedTable table, TableShard part, int seconds) {
    Column logical = table.timeColumn();
    Column own = logical == null ? null : part.schema().column(logical.name());
    return own == null
        ? new Buckets("", false, HOUR)
        : new Buckets(own.name(), own.kind() == TypeKind.TIMESTAMP, seconds);
  }

  /** SQL for a row's bucket. The prefix is {@code NEW.}, {@code OLD.} or empty. */
  public String sql(String prefix) {
    if (column.isEmpty()) {
      return "(0 + 0)";
    }
    String second =
        utc
            ? SortKey.epochOf("%1$s")
            : "(((YEAR(%1$s) * "
                + MONTHS
                + " + MONTH(%1$s)) * "
                + DAYS
                + " + DAYOFMONTH(%1$s)) * "
                + DAY
                + " + HOUR(%1$s) * 3600 + MINUTE(%1$s) * 60 + SECOND(%1$s))";
    return "COALESCE("
        + second.formatted(prefix + SqlBuilder.quoted(column))
        + " DIV "
        + seconds
        + " + 1, 0)";
  }

  /** The bucket of a time in seconds since 1970, for a DATE or DATETIME as if its zone were UTC. */
  public long at(long epochSecond) {
    LocalDateTime time = LocalDateTime.ofEpochSecond(epochSecond, 0, ZoneOffset.UTC);
    long day =
        ((long) time.getYear() * MONTHS + time.getMonthValue()) * DAYS + time.getDayOfMonth();
    return (utc ? epochSecond : day * DAY + time.toLocalTime().toSecondOfDay()) / seconds + 1;
  }

  /**
   * The inverse of {@link #at}. Null for the bucket of NULL, and for a day that no calendar has.
   */
  public @Nullable Long start(long bucket) {
    long second = (bucket - 1) * seconds;
    if (bucket == 0 || utc) {
      return bucket == 0 ? null : second;
    }
    int day = (int) (second / DAY);
    try {
      return LocalDate.of(day / DAYS / MONTHS, day / DAYS % MONTHS, day % DAYS).toEpochDay() * DAY
          + second % DAY;
    } catch (DateTimeException notOnTheCalendar) {
      return null;
    }
  }

  /**
   * The least or greatest value of a bucket as MySQL prints it for this column, a TIMESTAMP's as
   * seconds since 1970. Null for the bucket of NULL.
   */
  public @Nullable String edge(long bucket, boolean greatest, Column as) {
    if (bucket == 0) {
      return null;
    }
    long second = (bucket - 1) * seconds + (greatest ? seconds - 1 : 0);
    String fraction = greatest && as.scale() > 0 ? "." + "9".repeat(as.scale()) : "";
    if (utc) {
      return second + fraction;
    }
    long day = second / DAY;
    String date =
        digits(day / DAYS / MONTHS, 4)
            + "-"
            + digits(day / DAYS % MONTHS, 2)
            + "-"
            + digits(day % DAYS, 2);
    String clock =
        digits(second % DAY / HOUR, 2)
            + ":"
            + digits(second % HOUR / 60, 2)
            + ":"
            + digits(second % 60, 2);
    return as.kind() == TypeKind.DATE ? date : date + " " + clock + fraction;
  }

  /** String.format would be a thirtieth of a deep page's time in the gateway. */
  private static String digits(long number, int width) {
    String text = Long.toString(number);
    return "0".repeat(Math.max(0, width - text.length())) + text;
  }
}
