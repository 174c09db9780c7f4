package io.quire.router.write.plan;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Assignment;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.ColumnType;
import io.quire.router.planner.Relation;
import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import java.util.List;
import java.util.Objects;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * A subquery or a source's column in ON DUPLICATE KEY UPDATE, which the target's shard cannot read.
 * It is staged beside each row, and comes back as a constant that behaves like it.
 *
 * @param types those of its staged values: its own, and for text its collation's name
 * @param cast the type that its constant must be cast to, or empty
 * @param neighbours the target's text columns that the same expression reads
 */
record UpsertValue(
    Expression expression, List<Column> types, String cast, List<Column> neighbours) {
  private static final Column BYTES = type("longblob", "longblob");
  private static final Column NAME =
      new Column(
          "",
          "varchar",
          "varchar(64)",
          64,
          0,
          new Collation("ascii_bin", "ascii", "", false),
          true,
          "");

  /** Takes what MySQL says of it as a column of a query. */
  static UpsertValue of(
      Expression expression, byte[] definition, Assignment assignment, Relation target) {
    Column column = target.column(assignment.column().name());
    boolean whole = expression.unbracketed().equals(assignment.value().unbracketed());
    ColumnType type = ColumnType.of(definition);
    // These give other values as text than as numbers, or have more digits than they show.
    boolean twofold =
        ColumnType.isEnumerated(definition)
            || type.zeroFilled()
            || (type.isRoundedInText() && (whole || column.kind() == TypeKind.TEXT))
            || (type.code() == ColumnType.TIMESTAMP && whole)
            || (type.decimals() > 0
                && type.code() == ColumnType.NEW_DECIMAL
                && new Expression(expression.tokens(), expression.tokens().all()).hasQuotient());
    UpsertValue typed =
        twofold
            ? null
            : typed(expression, type, whole ? List.of() : textColumns(assignment, target));
    if (typed != null) {
      return typed;
    }
    if (!whole) {
      throw Errors.unsupported(
          "computing with a value of the type of "
              + expression.text()
              + " in ON DUPLICATE KEY UPDATE, with a sharded table",
          "Select it for a column, and use VALUES(column).");
    }
    return new UpsertValue(expression, List.of(column), "", List.of());
  }

  private static @Nullable UpsertValue typed(
      Expression expression, ColumnType type, List<Column> neighbours) {
    BiFunction<Column, String, UpsertValue> plain =
        (column, cast) -> new UpsertValue(expression, List.of(column), cast, List.of());
    String fraction = "(" + Math.min(6, type.decimals()) + ")";
    if (type.isInteger()) {
      return plain.apply(
          type("decimal", "decimal(20, 0)"), type.unsigned() ? "UNSIGNED" : "SIGNED");
    }
    return switch (type.code()) {
      case ColumnType.NEW_DECIMAL ->
          plain.apply(
              type("decimal", "decimal(65, " + type.decimals() + ")"),
              "DECIMAL(65, " + type.decimals() + ")");
      case ColumnType.FLOAT, ColumnType.DOUBLE -> plain.apply(type("double", "double"), "");
      case ColumnType.DATE -> plain.apply(type("date", "date"), "DATE");
      case ColumnType.DATETIME, ColumnType.TIMESTAMP ->
          plain.apply(type("datetime", "datetime" + fraction), "DATETIME" + fraction);
      case ColumnType.TIME -> plain.apply(type("time", "time" + fraction), "TIME" + fraction);
      case ColumnType.JSON -> plain.apply(type("json", "json"), "");
      case ColumnType.VARCHAR,
          ColumnType.VAR_STRING,
          ColumnType.STRING,
          ColumnType.TINY_BLOB,
          ColumnType.BLOB,
          ColumnType.MEDIUM_BLOB,
          ColumnType.LONG_BLOB ->
          new UpsertValue(expression, List.of(BYTES, NAME), "", neighbours);
      default -> null;
    };
  }

  private static List<Column> textColumns(Assignment assignment, Relation target) {
    return assignment.value().names().stream()
        .map(use -> target.schema().column(use.column().name()))
        .filter(Objects::nonNull)
        .filter(column -> column.kind() == TypeKind.TEXT || column.kind() == TypeKind.BYTES)
        .toList();
  }

  private static Column type(String dataType, String columnType) {
    return new Column("", dataType, columnType, 0, 0, null, true, "");
  }

  /** Adds its staged values to a list, each after a comma. */
  void addTo(SqlBuilder sql, String alias) {
    sql.add(", ").add(expression).add(alias);
    if (types.size() > 1) {
      sql.add(", COLLATION(").add(expression).add(")" + alias);
    }
  }

  /** Takes the constants of its staged values. */
  String constant(List<String> staged) {
    String value = staged.get(0);
    if (types.size() == 1 || value.equals("NULL")) {
      return cast.isEmpty() ? " (" + value + ") " : " CAST(" + value + " AS " + cast + ") ";
    }
    String collation = staged.get(1).replace("'", "");
    // COLLATE outranks a column's collation, which the value's own would not.
    for (Column neighbour : neighbours) {
      Collation other = neighbour.collation();
      if (!collation.equals(other == null ? "binary" : other.name())) {
        throw Errors.unsupported(
            expression.text()
                + " beside "
                + neighbour.name()
                + ", which has another collation, in ON DUPLICATE KEY UPDATE",
            "Select it for a column, and use VALUES(column).");
      }
    }
    return " (_"
        + collation.replaceFirst("_.*", "")
        + " "
        + value
        + " COLLATE "
        + SqlBuilder.quoted(collation)
        + ") ";
  }
}
