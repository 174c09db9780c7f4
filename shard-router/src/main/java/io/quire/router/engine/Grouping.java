package io.quire.router.engine;

import io.quire.protocol.sql.CalendarUse;
import io.quire.router.schema.Column;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The columns by which a query counts rows, if that is all it does.
 *
 * @param time the one among them of which it sees only the hour, day or month, if there is one
 * @param calendar how it sees that one
 */
public record Grouping(
    List<Column> columns, @Nullable Column time, @Nullable CalendarUse calendar) {
  /** The columns whose every value makes a group. */
  public List<Column> byValue() {
    return columns.stream().filter(column -> !column.equals(time)).toList();
  }
}
