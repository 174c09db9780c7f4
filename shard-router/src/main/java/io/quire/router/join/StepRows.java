package io.quire.router.join;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.quire.protocol.wire.ColumnType;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The answer to one {@link JoinStep}, in memory. */
final class StepRows implements RowSink {
  private static final int MOST_BYTES = 1 << 20;

  private final JoinStep step;
  private final List<TextRow> rows = new ArrayList<>();
  private List<byte[]> definitions = List.of();
  private long bytes;

  StepRows(JoinStep step) {
    this.step = step;
  }

  @Override
  public void columns(List<byte[]> given) {
    definitions = given;
  }

  @Override
  public void row(byte[] row) {
    bytes += row.length;
    if (bytes <= MOST_BYTES) {
      rows.add(new TextRow(row));
    }
  }

  List<TextRow> rows() {
    return rows;
  }

  List<byte[]> definitions() {
    return definitions;
  }

  /** Whether all rows that were sent are here, and they are few enough. */
  boolean fits() {
    return bytes <= MOST_BYTES && rows.size() <= JoinPlan.MOST_ROWS;
  }

  /** Whether its LIMIT may have left rows out. */
  boolean isCut() {
    return step.kind() != JoinStep.Kind.FIRST_PAGE && rows.size() >= step.rows().count();
  }

  /** A plain table may have been altered since planning, so only its answer tells the types. */
  boolean isInteger(int hidden) {
    ColumnType type = type(hidden);
    return type.isInteger() && type.code() != ColumnType.YEAR;
  }

  /** Whether {@link #number} keeps the order of a column's values. */
  boolean isSortable(int hidden) {
    int code = type(hidden).code();
    return isInteger(hidden) || code == ColumnType.NEW_DECIMAL || isDate(code);
  }

  /** A hidden value. A date gives the number that its digits make. */
  @Nullable BigDecimal number(TextRow row, int hidden) {
    byte[] value = row.bytes(visible() + hidden);
    if (value == null) {
      return null;
    }
    String text = new String(value, US_ASCII);
    return new BigDecimal(text.indexOf('-') > 0 ? text.replaceAll("[-: ]", "") : text);
  }

  /** How many columns one of the step's items gives. */
  int width(JoinStep.Item item) {
    if (item.starOf() == null) {
      return 1;
    }
    int stars = (int) step.items().stream().filter(each -> each.starOf() != null).count();
    return (visible() - (step.items().size() - stars)) / stars;
  }

  private static boolean isDate(int code) {
    return code == ColumnType.DATE || code == ColumnType.DATETIME;
  }

  private ColumnType type(int hidden) {
    return ColumnType.of(definitions.get(visible() + hidden));
  }

  private int visible() {
    return definitions.size() - step.hidden().size();
  }
}
