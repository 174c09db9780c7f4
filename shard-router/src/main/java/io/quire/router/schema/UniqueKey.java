package io.quire.router.schema;

import io.quire.protocol.sql.SqlBuilder;
import java.util.List;
import java.util.Locale;

/**
 * A primary or unique key of any form, also an invisible one.
 *
 * @param inputs in lower case, the columns on which its value depends: its own, those of its
 *     expressions, and those from which any of these is generated
 */
public record UniqueKey(String name, List<Part> parts, List<String> inputs, boolean visible) {
  /**
   * A column, the start of one, or an expression.
   *
   * @param column in lower case; empty for an expression
   * @param prefix how many characters or bytes of the column count, or 0 for all
   * @param expression empty for a column
   */
  public record Part(String column, int prefix, String expression) {
    public boolean isWholeColumn() {
      return prefix == 0 && expression.isEmpty();
    }

    /** An expression for what the key holds of a row. */
    public String sql() {
      return !expression.isEmpty()
          ? "(" + expression + ")"
          : prefix == 0
              ? SqlBuilder.quoted(column)
              : "LEFT(" + SqlBuilder.quoted(column) + ", " + prefix + ")";
    }
  }

  /** A visible key of whole columns, which are given in lower case. */
  public static UniqueKey of(String name, List<String> columns) {
    return new UniqueKey(
        name, columns.stream().map(column -> new Part(column, 0, "")).toList(), columns, true);
  }

  /** Whether all of a column is one of its parts. */
  public boolean holds(Column column) {
    return parts.stream().anyMatch(part -> part.isWholeColumn() && column.isNamed(part.column));
  }

  /** Whether a row may have several values in it, from a JSON array. */
  public boolean isMultiValued() {
    return parts.stream().anyMatch(part -> part.expression.endsWith(" array)"));
  }

  public boolean dependsOn(Column column) {
    return inputs.contains(column.name().toLowerCase(Locale.ROOT));
  }
}
