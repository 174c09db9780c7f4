package io.quire.router.write.unique;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.quire.router.schema.UniqueKey;
import io.quire.router.write.Row;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * SQL that finds a row by one unique key, as that key compares. It needs a session in UTC that
 * takes any stored date.
 */
public final class KeySql {
  private static final Pattern NAME = Pattern.compile("`((?:[^`]|``)+)`");

  private final ShardedTable table;
  private final UniqueKey key;
  private final List<Column> inputs;
  private final boolean spansTables;

  KeySql(ShardedTable table, UniqueKey key) {
    this(table, key, table.spanningKeys().contains(key));
  }

  KeySql(ShardedTable table, UniqueKey key, boolean spansTables) {
    this.table = table;
    this.key = key;
    this.inputs = key.inputs().stream().map(this::column).toList();
    this.spansTables = spansTables;
  }

  ShardedTable table() {
    return table;
  }

  public UniqueKey key() {
    return key;
  }

  List<Column> inputs() {
    return inputs;
  }

  boolean spansTables() {
    return spansTables;
  }

  Column column(String name) {
    return requireNonNull(table.schema().column(name));
  }

  boolean hasNull(Row row) {
    return key.parts().stream()
        .anyMatch(part -> part.expression().isEmpty() && row.isNull(column(part.column())));
  }

  boolean hasPrefix() {
    return key.parts().stream().anyMatch(part -> part.prefix() > 0);
  }

  boolean hasExpression() {
    return key.parts().stream().anyMatch(part -> !part.expression().isEmpty());
  }

  /** Whether a client's time zone or SQL mode could change what its conditions mean. */
  boolean dependsOnSession() {
    return hasExpression() || inputs.stream().anyMatch(column -> column.kind().isDated());
  }

  /** Has a query on the alias {@code t} use it. A server that lacks the index only warns. */
  public String hint() {
    return hint(List.of("t"));
  }

  /** The same for other aliases. */
  public String hint(List<String> aliases) {
    String index = " " + SqlBuilder.quoted(key.name().replace("*/", "")) + ")";
    return aliases.stream().map(alias -> "INDEX(" + alias + index).collect(joining(" ", "/*+ ", ""))
        + (key.visible() ? "" : " SET_VAR(optimizer_switch = 'use_invisible_indexes=on')")
        + " */";
  }

  /**
   * Reads only the index entry that a row would have, and so locks no neighbour. It fails to match
   * a row that differs beyond a prefix.
   */
  String entry(Row row) {
    return each(part -> whole(part) + " = " + value(part, row));
  }

  /** Holds for exactly the rows that clash with this one. A prefix makes it a range. */
  public String clash(Row row) {
    return each(
        part -> part.prefix() == 0 ? whole(part) + " = " + value(part, row) : start(part, row));
  }

  /** The value of one part, with all of a column of which the key has a prefix. */
  String value(UniqueKey.Part part, Row row) {
    if (part.expression().isEmpty()) {
      return constant(column(part.column()), row);
    }
    return NAME.matcher(part.sql())
        .replaceAll(
            name -> {
              Column column = table.schema().column(name.group(1).replace("``", "`"));
              return Matcher.quoteReplacement(column == null ? name.group() : typed(column, row));
            });
  }

  /** A constant that behaves in an expression as its column would. */
  String typed(Column column, Row row) {
    String constant = constant(column, row);
    String type = column.dataType();
    if (type.equals("enum") || type.equals("set")) {
      constant =
          (type.equals("set") ? "MAKE_SET(" : "ELT(")
              + constant
              + ", "
              + column.columnType().substring(type.length() + 1);
    }
    Collation collation = column.collation();
    if (collation != null) {
      return "(CONVERT("
          + constant
          + " USING "
          + collation.characterSet()
          + ") COLLATE "
          + collation.name()
          + ")";
    }
    return switch (column.kind()) {
      case DATE -> "CAST(" + constant + " AS DATE)";
      case DATETIME, TIMESTAMP -> "CAST(" + constant + " AS DATETIME(" + column.scale() + "))";
      case TIME -> "CAST(" + constant + " AS TIME(" + column.scale() + "))";
      case BYTES -> "CAST(" + constant + " AS BINARY)";
      default -> type.equals("json") ? "CAST(" + constant + " AS JSON)" : "(" + constant + ")";
    };
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof KeySql sql
        && table.name().equals(sql.table.name())
        && key.equals(sql.key);
  }

  @Override
  public int hashCode() {
    return key.name().hashCode();
  }

  private String each(Function<UniqueKey.Part, String> condition) {
    return key.parts().stream().map(condition).collect(joining(" AND ", "(", ")"));
  }

  private static String whole(UniqueKey.Part part) {
    return part.expression().isEmpty() ? SqlBuilder.quoted(part.column()) : part.sql();
  }

  /** Under PAD SPACE, a short value clashes with a long one whose prefix ends in spaces. */
  private String start(UniqueKey.Part part, Row row) {
    Column column = column(part.column());
    Collation collation = column.collation();
    String value = typed(column, row);
    String start =
        (collation == null || collation.padWeight().isEmpty()
                ? "LEFT(%s, %d)"
                : "RPAD(%s, %d, ' ')")
            .formatted(value, part.prefix());
    String pattern =
        "CONCAT(REPLACE(REPLACE(REPLACE(%s, '!', '!!'), '%%', '!%%'), '_', '!_'), IF(CHAR_LENGTH(%1$s) < %d, '', '%%'))"
            .formatted(start, part.prefix());
    return "(%1$s IN (%2$s, %3$s) OR %1$s LIKE %4$s ESCAPE '!') AND %5$s = %3$s"
        .formatted(whole(part), value, start, pattern, part.sql());
  }

  private static String constant(Column column, Row row) {
    String constant = row.constant(column);
    return column.kind() == TypeKind.TIMESTAMP ? constant.replace("+00:00", "") : constant;
  }
}
