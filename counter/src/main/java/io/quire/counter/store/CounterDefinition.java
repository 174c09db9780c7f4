package io.quire.counter.store;

import static io.quire.counter.store.CounterTable.COMBINATION;
import static io.quire.counter.store.CounterTable.DATA;
import static io.quire.counter.store.CounterTable.FAMILY;
import static io.quire.counter.store.CounterTable.ID;
import static io.quire.counter.store.CounterTable.KIND;
import static io.quire.counter.store.CounterTable.ROWS;
import static io.quire.counter.store.CounterTable.SCOPE;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.OwnNames;
import io.quire.router.schema.Column;
import io.quire.router.schema.TableSchema;
import io.quire.router.schema.TypeKind;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** The SQL that makes and empties the tables of one physical table's counter. */
public record CounterDefinition(String table, CounterLayout layout) {
  /** A column that names no collation has none in the user's table either. */
  private static final String OPTIONS = "ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=binary";

  private static final int INDEXED_LENGTH = 191;

  /** As many characters of four bytes as a TINYTEXT can hold. */
  private static final int TINY_INDEXED_LENGTH = 63;

  /** Both that a counter may have. */
  public static List<String> namesOf(String table) {
    return List.of(CounterTable.name(table), CounterTable.groupsName(table));
  }

  /** No trigger may write to them any more, since it would fail its writer. */
  public static String dropSql(List<String> tables) {
    return tables.stream()
        .flatMap(table -> namesOf(table).stream())
        .map(SqlBuilder::quoted)
        .collect(joining(", ", "DROP TABLE IF EXISTS ", ""));
  }

  /** Gives a counter of no rows. */
  public List<String> createSql() {
    List<String> statements = new ArrayList<>();
    statements.add(
        "CREATE TABLE %s (%s TINYINT UNSIGNED NOT NULL, %s BIGINT UNSIGNED NOT NULL, %s BIGINT NOT NULL, %s MEDIUMBLOB NULL%s, PRIMARY KEY (%2$s, %3$s)) %s"
            .formatted(counter(), KIND, ID, ROWS, DATA, declared(layout.copied()), OPTIONS));
    if (!layout.countBy().isEmpty()) {
      statements.add(
          "CREATE TABLE %s (%s TINYINT UNSIGNED NOT NULL, %s BIGINT NOT NULL, %s BIGINT NULL, %s INT NULL, %s BIGINT NOT NULL%s, PRIMARY KEY (%2$s, %3$s)%s) %s"
              .formatted(
                  groups(),
                  FAMILY,
                  ID,
                  SCOPE,
                  COMBINATION,
                  ROWS,
                  declared(layout.countBy()),
                  layout.countBy().stream().map(CounterDefinition::index).collect(joining()),
                  OPTIONS));
    }
    statements.add(permanentRowsSql());
    return statements;
  }

  /** As DDL, so that replicas also lose the deltas that only they have. */
  public List<String> emptySql() {
    List<String> statements = new ArrayList<>(List.of("TRUNCATE TABLE " + counter()));
    if (!layout.countBy().isEmpty()) {
      statements.add("TRUNCATE TABLE " + groups());
    }
    statements.add(permanentRowsSql());
    return statements;
  }

  /** Adds those that are missing. */
  public String permanentRowsSql() {
    StringJoiner rows = new StringJoiner(", ");
    if (layout.countsWrites()) {
      rows.add("(" + CounterTable.WRITES + ", 0, 0, NULL)");
    }
    rows.add(
        "(%s, 0, 0, X'%s')"
            .formatted(
                CounterTable.HEADER, HexFormat.of().formatHex(layout.firstHeader().encode())));
    for (int i = 0; i < CounterTable.DELTA_KINDS; i++) {
      rows.add("(" + (CounterTable.FIRST_DELTA + i) + ", 0, 0, NULL)");
    }
    return "INSERT IGNORE INTO %s (%s, %s, %s, %s) VALUES %s"
        .formatted(counter(), KIND, ID, ROWS, DATA, rows);
  }

  /** Whether the tables are there, and copy exactly the layout's columns. */
  public boolean exists(Dictionary dictionary) {
    return isAmong(dictionary.schemas(namesOf(table)));
  }

  /** For a caller that has read the schemas of many counters at once. */
  public boolean isAmong(Map<String, TableSchema> found) {
    TableSchema groups = found.get(CounterTable.groupsName(table));
    return copies(found.get(CounterTable.name(table)), layout.copied())
        && (layout.countBy().isEmpty() ? groups == null : copies(groups, layout.countBy()));
  }

  private static boolean copies(@Nullable TableSchema found, List<Column> columns) {
    return found != null
        && declared(columns)
            .equals(
                declared(
                    found.columns().stream()
                        .filter(column -> !OwnNames.isOwn(column.name()))
                        .toList()));
  }

  private static String declared(List<Column> columns) {
    return columns.stream()
        .map(
            column ->
                ", "
                    + SqlBuilder.quoted(column.name())
                    + " "
                    + CounterLayout.plain(column, true).definition())
        .collect(joining());
  }

  private static String index(Column column) {
    String prefix = "";
    if (column.kind() == TypeKind.TEXT || column.kind() == TypeKind.BYTES) {
      // MySQL cannot index a string without room, which has only one value.
      if (column.length() == 0) {
        return "";
      }
      if (column.dataType().startsWith("tiny")) {
        prefix = "(" + TINY_INDEXED_LENGTH + ")";
      } else if (column.length() > INDEXED_LENGTH) {
        prefix = "(" + INDEXED_LENGTH + ")";
      }
    }
    return ", KEY (" + SqlBuilder.quoted(column.name()) + prefix + ", " + FAMILY + ")";
  }

  private String counter() {
    return SqlBuilder.quoted(CounterTable.name(table));
  }

  private String groups() {
    return SqlBuilder.quoted(CounterTable.groupsName(table));
  }
}
