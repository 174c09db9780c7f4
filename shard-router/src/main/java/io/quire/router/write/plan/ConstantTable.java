package io.quire.router.write.plan;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Variables;
import io.quire.router.copy.ValueCodec;
import io.quire.router.schema.Column;
import java.time.LocalDate;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Collects a few rows, and gives them as a derived table of constants. JSON_TABLE would keep more
 * types, but an UPDATE cannot use it on a connection without a default database.
 */
final class ConstantTable implements RowSink {
  static final int MOST_ROWS = 300;
  private static final int MOST_BYTES = 16 << 10;

  private final List<Column> columns;
  private final List<String> types;
  private final List<String> rows = new ArrayList<>();
  private long bytes;
  private boolean complete = true;

  /** Takes the columns that are selected by their {@link ValueCodec#pattern}, and their types. */
  ConstantTable(List<Column> columns, List<String> types) {
    this.columns = columns;
    this.types = types;
  }

  /** The type to which a constant is cast so that it behaves as the column does, or null. */
  static @Nullable String type(Column column, Variables session) {
    if (column.isZeroFilled()) {
      return null;
    }
    return switch (column.kind()) {
      case INTEGER -> column.isUnsigned() ? "UNSIGNED" : "SIGNED";
      case DECIMAL -> column.isUnsigned() ? null : column.columnType();
      case DATE, DATETIME -> column.columnType();
      case TEXT -> textType(requireNonNull(column.collation()).name(), session);
      default -> null;
    };
  }

  /** COLLATE would outrank the collations of other columns, so the cast must give it by itself. */
  private static @Nullable String textType(String collation, Variables session) {
    String usual =
        Objects.requireNonNullElse(
            session.inForce("default_collation_for_utf8mb4"), "utf8mb4_0900_ai_ci");
    return collation.equals(session.get("collation_connection"))
        ? "CHAR"
        : collation.equals("utf8mb4_0900_ai_ci") && collation.equals(usual)
            ? "CHAR CHARSET utf8mb4"
            : null;
  }

  @Override
  public void row(byte[] payload) {
    bytes += payload.length;
    complete &= rows.size() < MOST_ROWS && bytes <= MOST_BYTES;
    if (complete) {
      TextRow row = new TextRow(payload);
      rows.add(select(i -> constant(columns.get(i), row.bytes(i))));
    }
  }

  private String constant(Column column, byte @Nullable [] value) {
    if (value != null
        && column.kind().isDated()
        && !isOnCalendar(new String(value, 0, 10, US_ASCII))) {
      complete = false;
    }
    return ValueCodec.constant(column, value);
  }

  /** The SQL mode may refuse to cast any other date. */
  private static boolean isOnCalendar(String date) {
    try {
      return LocalDate.parse(date).getYear() > 0;
    } catch (DateTimeParseException invalid) {
      return false;
    }
  }

  private String select(IntFunction<String> constants) {
    return IntStream.range(0, columns.size())
        .mapToObj(
            i ->
                "CAST("
                    + constants.apply(i)
                    + " AS "
                    + types.get(i)
                    + ") AS "
                    + SqlBuilder.quoted(columns.get(i).name()))
        .collect(joining(", ", "SELECT ", ""));
  }

  /** Null if there were too many rows, or a value that no cast gives. */
  @Nullable String sql() {
    String query =
        rows.isEmpty() ? select(i -> "NULL") + " LIMIT 0" : String.join(" UNION ALL ", rows);
    return complete ? "(" + query + ")" : null;
  }
}
