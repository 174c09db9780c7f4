package io.quire.router.copy;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.ServerFacts;
import io.quire.router.schema.Column;
import io.quire.router.schema.Constants;
import io.quire.router.schema.SortKey;
import io.quire.router.schema.TypeKind;
import java.math.BigDecimal;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoField;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Carries values from one server to another as text, without changing a bit of them. */
public final class ValueCodec {
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSSSS", Locale.ROOT);

  private ValueCodec() {}

  /** What to select for an expression of a column's type, with {@code %1$s} for the expression. */
  public static String pattern(Column column) {
    return switch (column.kind()) {

      // Local time repeats an hour each autumn.
      case TIMESTAMP -> SortKey.epochOf("%1$s");
      case TEXT -> "CAST(%1$s AS BINARY)";
      default ->
          column.dataType().matches("uuid|inet.")
              ? "CAST(%1$s AS BINARY)"
              : Constants.pattern(column);
    };
  }

  /** What to select for a column. */
  public static String selectSql(Column column) {
    return pattern(column).formatted(SqlBuilder.quoted(column.name()));
  }

  /** SQL for a value that was selected by {@link #pattern}, for a connection in UTC. */
  public static String constant(Column column, byte @Nullable [] value) {
    if (value != null && column.kind() == TypeKind.TIMESTAMP) {
      return instant(new BigDecimal(new String(value, US_ASCII)), "");
    }
    return Constants.of(column, value);
  }

  /** The same for a connection in any time zone. MariaDB reads no offset in a time. */
  public static String constant(Column column, byte @Nullable [] value, ServerFacts server) {
    if (value == null || column.kind() != TypeKind.TIMESTAMP) {
      return constant(column, value);
    }
    BigDecimal epoch = new BigDecimal(new String(value, US_ASCII));
    return server.isMariaDb() && epoch.signum() != 0
        ? "FROM_UNIXTIME(" + epoch.toPlainString() + ")"
        : instant(epoch, "+00:00");
  }

  /** The seconds since 1970 of a TIMESTAMP, given its constant for any time zone. */
  public static String epoch(String constant) {
    if (!constant.startsWith("'")) {
      return constant.replaceAll("^FROM_UNIXTIME\\(|\\)$", "");
    }
    if (constant.startsWith("'0000")) {
      return "0";
    }
    LocalDateTime time = LocalDateTime.parse(constant.substring(1, constant.indexOf('+')), TIME);
    return BigDecimal.valueOf(time.toEpochSecond(ZoneOffset.UTC))
        .add(BigDecimal.valueOf(time.get(ChronoField.MICRO_OF_SECOND), 6))
        .toPlainString();
  }

  private static String instant(BigDecimal epoch, String offset) {
    int nanos = epoch.remainder(BigDecimal.ONE).movePointRight(9).intValue();
    return epoch.signum() == 0
        ? "'0000-00-00 00:00:00'"
        : "'"
            + TIME.format(LocalDateTime.ofEpochSecond(epoch.longValue(), nanos, ZoneOffset.UTC))
            + offset
            + "'";
  }
}
