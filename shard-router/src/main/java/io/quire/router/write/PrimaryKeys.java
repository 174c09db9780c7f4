package io.quire.router.write;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.copy.ValueCodec;
import io.quire.router.planner.Relation;
import io.quire.router.schema.Column;
import io.quire.router.schema.Index;
import io.quire.router.schema.TableSchema;
import io.quire.router.schema.TypeKind;
import io.quire.router.txn.Settings;
import java.math.BigDecimal;
import java.time.YearMonth;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** For an UPDATE or DELETE whose rows are found first, and then written by their keys. */
public final class PrimaryKeys {
  private static final Pattern DATE =
      Pattern.compile("'(\\d{4})-(0\\d|1[0-2])-(\\d\\d)( [\\d:.]+)?'");

  private PrimaryKeys() {}

  /** Refuses a table without one, since its rows cannot be written one by one. */
  static List<Column> of(String table, TableSchema schema, String cause) {
    Index primary =
        schema.indexes().stream()
            .filter(index -> index.isPrimary() && index.unique())
            .findFirst()
            .orElseThrow(
                () ->
                    Errors.unsupported(
                        "UPDATE or DELETE with "
                            + cause
                            + " on "
                            + table
                            + ", which has no primary key of whole columns"));
    return primary.columns().stream().map(new Relation(table, schema, null)::column).toList();
  }

  /** Statements on primary keys would pass where MySQL may refuse the client's. */
  public static void refuseUnderSafeUpdates(Dml change, Settings settings, String cause) {
    if (Objects.toString(settings.variables().get("sql_safe_updates")).matches("1|ON")
        && change.limit() == null) {
      throw Errors.unsupported(
          cause + " in an UPDATE or DELETE under sql_safe_updates", "Turn that off for it.");
    }
  }

  /** Takes a TIMESTAMP as its seconds since 1970, since local time does not tell all apart. */
  public static String equality(Column column, String value) {
    String name = SqlBuilder.quoted(column.name());
    if (isInvalidDate(column, value)) {
      // Whether MySQL takes it as a date depends on the sql_mode.
      return name + " + 0 = " + value.replaceAll("[^\\d.]", "");
    }
    boolean instant = column.kind() == TypeKind.TIMESTAMP;
    String exact =
        (instant ? ValueCodec.selectSql(column) : name)
            + (value.equals("NULL") ? " <=> " : " = ")
            + value;
    if (!instant || value.equals("NULL") || new BigDecimal(value).signum() == 0) {
      return exact;
    }
    // An index takes only local time, of which a day either way is sure to hold the instant.
    return "%1$s AND %2$s BETWEEN FROM_UNIXTIME(%3$s) - INTERVAL 1 DAY AND FROM_UNIXTIME(%3$s) + INTERVAL 1 DAY"
        .formatted(exact, name, value);
  }

  private static boolean isInvalidDate(Column column, String value) {
    if (column.kind() != TypeKind.DATE && column.kind() != TypeKind.DATETIME) {
      return false;
    }
    Matcher date = DATE.matcher(value);
    if (!date.matches()) {
      return false;
    }
    int month = Integer.parseInt(date.group(2));
    return month == 0
        || !YearMonth.of(Integer.parseInt(date.group(1)), month)
            .isValidDay(Integer.parseInt(date.group(3)));
  }
}
