package io.quire.control.inspect;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.OwnNames;
import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.schema.TableSchema;
import io.quire.router.schema.TypeKind;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The columns of a union: those that all its tables have, with the types that UNION ALL gives. */
final class UnionSchema {
  private static final String TEMPORARY = OwnNames.PREFIX + "_union";

  /** For servers with {@code sql_require_primary_key}, which holds for temporary tables too. */
  static final String KEY = OwnNames.PREFIX + "_key INT NOT NULL DEFAULT 0 PRIMARY KEY";

  private static final int UNREACHABLE = 1429;

  private UnionSchema() {}

  /** Has MySQL work the types out, in temporary tables on home. */
  static TableSchema of(TableRule rule, List<TableSchema> schemas, AdminConnection home) {
    List<String> common =
        schemas.get(0).visibleColumns().stream()
            .map(Column::name)
            .filter(name -> schemas.stream().allMatch(schema -> schema.column(name) != null))
            .toList();
    if (common.isEmpty()) {
      throw rule.lineOf("physical")
          .refuse("These tables have no column in common.", "List tables that are alike.");
    }
    String source = rule.sourceColumn();
    if (source != null && common.stream().anyMatch(source::equalsIgnoreCase)) {
      throw rule.lineOf("source_column")
          .refuse("The tables already have a column " + source + ".", "Choose another name.");
    }
    List<String> arms = new ArrayList<>();
    for (String columns :
        schemas.stream().map(schema -> definitions(schema, common)).distinct().toList()) {
      arms.add(TEMPORARY + arms.size());
      home.execute(
          "CREATE TEMPORARY TABLE %s (%s, %s)".formatted(arms.get(arms.size() - 1), columns, KEY));
    }
    String select =
        common.stream()
            .map(SqlBuilder::quoted)
            .collect(Collectors.joining(", ", "SELECT ", " FROM "));
    // With one arm there would be no UNION, and an ENUM would stay one.
    home.execute("CREATE TEMPORARY TABLE %s_twin LIKE %s".formatted(TEMPORARY, arms.get(0)));
    arms.add(TEMPORARY + "_twin");
    try {
      home.execute(
          "CREATE TEMPORARY TABLE "
              + TEMPORARY
              + " ("
              + KEY
              + ") "
              + arms.stream()
                  .map(name -> select + name)
                  .collect(Collectors.joining(" UNION ALL ")));
    } catch (SqlError error) {
      throw rule.lineOf("physical")
          .refuse(
              "MySQL cannot unite these tables: " + error.getMessage() + ".",
              "Give that column one collation in all of them.");
    }
    List<Column> columns = new ArrayList<>(new Dictionary(home).columns(TEMPORARY));
    columns.remove(0);
    if (source != null) {
      home.execute(
          "ALTER TABLE %s ADD _quire_source VARCHAR(191) CHARACTER SET utf8mb4 NOT NULL"
              .formatted(TEMPORARY));
      Column added = new Dictionary(home).columns(TEMPORARY).get(columns.size() + 1);
      columns.add(
          new Column(
              source,
              added.dataType(),
              added.columnType(),
              added.length(),
              0,
              added.collation(),
              false,
              ""));
    }
    home.execute("DROP TEMPORARY TABLE " + TEMPORARY + ", " + String.join(", ", arms));
    return new TableSchema("InnoDB", schemas.get(0).collation(), columns, List.of());
  }

  /** The columns as CREATE TABLE lists them. */
  static String definitions(TableSchema schema, List<String> names) {
    return names.stream()
        .map(
            name ->
                SqlBuilder.quoted(name) + " " + requireNonNull(schema.column(name)).definition())
        .collect(Collectors.joining(", "));
  }

  /** SQL for each of the union's columns that the table does not give as the union would. */
  static Map<String, String> casts(
      TableRule rule,
      TableSchema union,
      PhysicalTable table,
      TableSchema own,
      AdminConnection shard) {
    Map<String, String> casts = new HashMap<>();
    for (Column wanted : union.columns()) {
      Column column = own.column(wanted.name());
      if (column == null || (rule.sourceColumn() != null && wanted.isNamed(rule.sourceColumn()))) {
        casts.put(wanted.name(), converted(SqlBuilder.literal(table.toString()), wanted, shard));
      } else if (!behavesAlike(column, wanted)) {
        String cast = cast(column, wanted, shard);
        if (cast == null) {
          throw rule.lineOf("physical")
              .refuse(
                  "Column %s is %s in %s, which Quire cannot read as the union's %s."
                      .formatted(column.name(), column.columnType(), table, wanted.columnType()),
                  "Give it one kind of type in all these tables.");
        }
        casts.put(wanted.name(), cast);
      }
    }
    return casts;
  }

  /** A mere difference in width changes no value, and a cast would keep indexes from being used. */
  private static boolean behavesAlike(Column column, Column wanted) {
    return column.kind() == wanted.kind()
        && column.scale() == wanted.scale()
        && column.isUnsigned() == wanted.isUnsigned()
        && column.isZeroFilled() == wanted.isZeroFilled()
        && Objects.equals(column.collation(), wanted.collation())
        && switch (column.kind()) {
          case FLOATING, ORDINAL, OTHER -> column.columnType().equals(wanted.columnType());
          case BYTES -> !isPadded(wanted) || column.columnType().equals(wanted.columnType());
          default -> true;
        };
  }

  private static @Nullable String cast(Column column, Column wanted, AdminConnection shard) {
    String name = SqlBuilder.quoted(column.name());
    String type =
        switch (wanted.kind()) {
          case INTEGER -> wanted.isUnsigned() ? "UNSIGNED" : "SIGNED";
          case DECIMAL -> "DECIMAL(%d, %d)".formatted(wanted.length(), wanted.scale());
          case FLOATING -> wanted.columnType().equals("double") ? "DOUBLE" : null;
          case DATETIME, TIMESTAMP ->
              column.kind().isDated() ? "DATETIME(" + wanted.scale() + ")" : null;
          case TIME -> "TIME(" + wanted.scale() + ")";
          case BYTES -> isPadded(wanted) ? "BINARY(" + wanted.length() + ")" : "BINARY";
          default -> null;
        };
    return wanted.kind() == TypeKind.TEXT
        ? converted(name, wanted, shard)
        : type == null ? null : "CAST(" + name + " AS " + type + ")";
  }

  private static boolean isPadded(Column column) {
    return column.dataType().equals("binary");
  }

  /**
   * Text in the union's collation. COLLATE would make that an explicit one, which overrules another
   * column's or clashes with it. So it is the last resort, after the forms that may give an
   * implicit one.
   */
  private static String converted(String sql, Column wanted, AdminConnection shard) {
    Collation collation = requireNonNull(wanted.collation());
    String charset = collation.characterSet();
    String plain = "CONVERT(%s USING " + charset + ")";
    return Stream.of(
            plain,
            "CAST(%s AS CHAR CHARACTER SET " + charset + " BINARY)",
            "INSERT((SELECT c FROM JSON_TABLE('[1]', '$[*]' COLUMNS (c VARCHAR(1) CHARACTER SET "
                + charset
                + " COLLATE "
                + collation.name()
                + " PATH '$')) j), 1, 1, "
                + plain
                + ")")
        .filter(form -> isImplicit(form.formatted("'a'"), collation, shard))
        .findFirst()
        .orElse(plain + " COLLATE " + collation.name())
        .formatted(sql);
  }

  private static boolean isImplicit(String sql, Collation collation, AdminConnection shard) {
    try {
      return shard
          .value("SELECT CONCAT(COLLATION(%s), ' ', COERCIBILITY(%1$s))".formatted(sql))
          .equals(collation.name() + " 2");
    } catch (SqlError refusal) {
      if (SqlError.is(refusal, UNREACHABLE)) {
        throw refusal;
      }
      return false;
    }
  }
}
