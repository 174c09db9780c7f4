package io.quire.router.gather;

import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.copy.RowCopier;
import io.quire.router.copy.ValueCodec;
import io.quire.router.engine.Scan;
import io.quire.router.metadata.OwnNames;
import io.quire.router.planner.Relation;
import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.schema.SortKey;
import io.quire.router.schema.TypeKind;
import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * A temporary table on home that stands for one table reference.
 *
 * @param order the columns by which it keeps its rows, before their numbers
 * @param indexed the columns by which the statement looks its rows up
 */
record TempTable(
    String name, Relation relation, List<Slot> slots, List<Column> order, List<Column> indexed) {
  /** Numbers the rows, so that their order does not depend on which server answers first. */
  static final String ROW = OwnNames.PREFIX + "_row";

  /** The characters that InnoDB can index, with room for the primary key. */
  private static final int LONGEST_KEY = 400;

  /**
   * One column.
   *
   * @param sql what a shard selects for it
   * @param origin the table's column whose values it holds, or null if they are computed
   * @param mustFit whether a value may have more digits than the column, and must not lose them
   */
  record Slot(Column column, Fragment sql, @Nullable Column origin, boolean mustFit) {
    Slot(Column column, Fragment sql, @Nullable Column origin) {
      this(column, sql, origin, false);
    }

    static Slot of(Tokens tokens, From.Table reference, Relation relation, Column column) {
      String alias = SqlBuilder.quoted(reference.alias()) + ".";
      String sql = alias + SqlBuilder.quoted(column.name());
      if (column.kind() == TypeKind.TIMESTAMP) {
        ShardedTable table = relation.sharded();
        sql =
            table != null && table.isUnion()
                ? alias + Scan.epochName(table, column)
                : SortKey.epochOf(sql);
      } else {
        sql = ValueCodec.pattern(column).formatted(sql);
      }
      return new Slot(column, new SqlBuilder(tokens).add(sql).fragment(), column);
    }
  }

  /** Whether a column can be one of so many in an index. */
  static boolean fitsKey(Column column, int parts) {
    return switch (column.kind()) {
      case TEXT, BYTES ->
          column.dataType().matches("(var)?(char|binary)")
              && column.length() <= LONGEST_KEY / parts;
      case OTHER -> false;
      default -> true;
    };
  }

  static Column nullable(Column column) {
    return retyped(column, column.name(), true, column.extra());
  }

  /** A column of the gateway's own, of another's type, that no star shows. */
  static Column hidden(String name, Column like) {
    return retyped(like, name, true, "invisible");
  }

  private static Column retyped(Column column, String name, boolean nullable, String extra) {
    return new Column(
        name,
        column.dataType(),
        column.columnType(),
        column.length(),
        column.scale(),
        column.collation(),
        nullable,
        extra);
  }

  List<Column> columns() {
    return slots.stream().map(Slot::column).toList();
  }

  /** Takes how the row number comes about, as CREATE TABLE writes it. */
  String createSql(String numbering) {
    StringJoiner parts =
        new StringJoiner(", ", "CREATE TEMPORARY TABLE " + name + " (", ") ENGINE=InnoDB");
    parts.add(ROW + " BIGINT NOT NULL " + numbering + " INVISIBLE");
    if (columns().stream().allMatch(Column::isInvisible)) {
      parts.add(OwnNames.PREFIX + "_none TINYINT");
    }
    slots.stream()
        .filter(slot -> !isCopied(slot))
        .map(slot -> definition(slot.column))
        .forEach(parts::add);
    parts.add("PRIMARY KEY (" + (order.isEmpty() ? "" : RowCopier.names(order) + ", ") + ROW + ")");
    indexed.stream()
        .filter(column -> fitsKey(column, 1) && order.indexOf(column) != 0)
        .forEach(column -> parts.add("KEY (" + RowCopier.names(List.of(column)) + ")"));
    if (!copiesDefinitions()) {
      return parts.toString();
    }
    // All are selected, to keep their order. One that must take NULL comes through an outer join.
    StringJoiner copied =
        new StringJoiner(
            ", ",
            parts + " SELECT ",
            " FROM %1$s AS own LEFT JOIN %1$s AS any_row ON FALSE LIMIT 0"
                .formatted(SqlBuilder.quoted(relation.name())));
    for (Slot slot : slots) {
      if (slot.origin != null) {
        copied.add(
            (slot.column.nullable() ? "any_row." : "own.")
                + SqlBuilder.quoted(slot.origin.name())
                + " AS "
                + SqlBuilder.quoted(slot.column.name()));
      }
    }
    return copied.toString();
  }

  /** Whether making it opens its table in home. */
  boolean copiesDefinitions() {
    return slots.stream().anyMatch(TempTable::isCopied);
  }

  String insertSql() {
    return "INSERT INTO "
        + name
        + " ("
        + ROW
        + (slots.isEmpty() ? "" : ", " + RowCopier.names(columns()))
        + ") VALUES ";
  }

  /** Whether MySQL must copy its definition. It shows some characters of an ENUM only as "?". */
  private static boolean isCopied(Slot slot) {
    return slot.origin != null && slot.column.columnType().contains("?");
  }

  private static String definition(Column column) {
    Collation collation = column.collation();
    return SqlBuilder.quoted(column.name())
        + " "
        + column.columnType()
        + (collation == null ? "" : " COLLATE " + collation.name())
        + (column.nullable() ? " NULL" : " NOT NULL")
        + (column.isInvisible() ? " INVISIBLE" : "");
  }
}
