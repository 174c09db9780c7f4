package io.quire.router.metadata;

import static java.util.stream.Collectors.groupingBy;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection.Row;
import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.schema.Index;
import io.quire.router.schema.TableSchema;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads schemas for the {@link Dictionary}: one table's with SHOW, and many tables' at once. */
final class SchemaReader {
  /** The columns of SHOW FULL COLUMNS. MariaDB gives defaults as SQL here. */
  private static final String COLUMNS =
      "column_name, column_type, collation_name, is_nullable, column_key,"
          + " /*M! TRIM(BOTH CHAR(39 USING utf8) FROM NULLIF( */ column_default /*M! , 'NULL')) */, extra";

  /** The columns of SHOW INDEX. The cardinality is left out, since it would open every table. */
  private static final String INDEX_PARTS =
      "'', non_unique, index_name, seq_in_index, column_name, collation, '', sub_part, '', '', index_type, '', '',"
          + " /*!80013 is_visible, expression, */ /*M!100600 IF(ignored = 'NO', 'YES', 'NO'), */ 'YES', NULL";

  private final AdminConnection connection;
  private final Map<String, Collation> collations = new HashMap<>();

  SchemaReader(AdminConnection connection) {
    this.connection = connection;
  }

  @Nullable TableSchema read(String table) {
    try {
      List<ShownColumn> columns = shownColumns(table);
      List<Row> about = about(List.of(table));
      return about.isEmpty()
          ? null
          : schema(
              about.get(0),
              columns,
              shownIndexes(table),
              columns.stream().anyMatch(column -> column.extra().contains(" GENERATED"))
                  ? generations(List.of(table))
                  : List.of());
    } catch (SqlError error) {
      if (error.code() == SqlError.NO_SUCH_TABLE) {
        return null;
      }
      throw error;
    }
  }

  Map<String, TableSchema> read(List<String> tables) {
    Map<String, TableSchema> found = tables.size() > 1 ? readTogether(tables) : new HashMap<>();
    // information_schema leaves out what the account may not see, where SHOW says so.
    tables.stream()
        .filter(table -> !found.containsKey(table))
        .findFirst()
        .ifPresent(table -> found.compute(table, (name, absent) -> read(name)));
    return found;
  }

  List<ShownColumn> shownColumns(String table) {
    return connection.rows("SHOW FULL COLUMNS FROM " + SqlBuilder.quoted(table)).stream()
        .map(row -> ShownColumn.of(row::textOrNull))
        .toList();
  }

  List<Column> columns(String table) {
    return shownColumns(table).stream().map(this::column).toList();
  }

  private Map<String, TableSchema> readTogether(List<String> tables) {
    Map<String, TableSchema> found = new HashMap<>();
    List<Row> about = about(tables);
    if (about.isEmpty()) {
      return found;
    }
    UnaryOperator<String> fold =
        about.get(0).number(2) == 0 ? name -> name : name -> name.toLowerCase(Locale.ROOT);
    Map<String, List<Row>> options = byTable(about, fold);
    Map<String, List<Row>> columns =
        byTable(select(COLUMNS, "columns", tables, "ORDER BY ordinal_position"), fold);
    Map<String, List<Row>> indexParts =
        byTable(select(INDEX_PARTS, "statistics", tables, "ORDER BY seq_in_index"), fold);
    boolean generates =
        columns.values().stream()
            .flatMap(List::stream)
            .anyMatch(row -> row.text(6).contains(" GENERATED"));
    Map<String, List<Row>> generations = generates ? byTable(generations(tables), fold) : Map.of();
    Map<Set<String>, List<String>> orders = new HashMap<>();
    for (String table : tables) {
      String key = fold.apply(table);
      List<Row> own = options.get(key);
      List<Row> ownColumns = columns.get(key);
      if (own != null && ownColumns != null) {
        found.put(
            table,
            schema(
                own.get(0),
                ownColumns.stream().map(row -> ShownColumn.of(row::textOrNull)).toList(),
                inOrder(indexParts.getOrDefault(key, List.of()), table, orders),
                generations.getOrDefault(key, List.of())));
      }
    }
    return found;
  }

  /** Only SHOW tells the order. Tables that have the same indexes get that of the first. */
  private List<Row> inOrder(List<Row> parts, String table, Map<Set<String>, List<String>> orders) {
    Set<String> names = parts.stream().map(part -> part.text(2)).collect(Collectors.toSet());
    if (names.size() < 2) {
      return parts;
    }
    List<String> order =
        orders.computeIfAbsent(
            names, same -> shownIndexes(table).stream().map(part -> part.text(2)).toList());
    return parts.stream()
        .sorted(Comparator.comparingInt(part -> order.indexOf(part.text(2))))
        .toList();
  }

  private TableSchema schema(
      Row about, List<ShownColumn> shown, List<Row> indexParts, List<Row> generations) {
    List<Column> columns = shown.stream().map(this::column).toList();
    SortedMap<String, String> defaults = new TreeMap<>();
    shown.forEach(
        column -> defaults.compute(column.name(), (name, absent) -> column.constantDefault()));
    Map<String, String> expressions = new HashMap<>();
    generations.forEach(row -> expressions.put(row.text(0).toLowerCase(Locale.ROOT), row.text(1)));
    return new TableSchema(
        about.text(0),
        about.text(1),
        columns,
        indexes(indexParts),
        new UniqueKeyReader(columns, expressions).read(indexParts),
        Collections.unmodifiableSortedMap(defaults));
  }

  private List<Row> generations(List<String> tables) {
    return select(
        "column_name, generation_expression", "columns", tables, "AND generation_expression <> ''");
  }

  private List<Row> about(List<String> tables) {
    return select("engine, table_collation, @@lower_case_table_names", "tables", tables, "");
  }

  /** Each row ends with the name of its table. */
  private List<Row> select(String columns, String view, List<String> tables, String clauses) {
    return connection.rows(
        "SELECT %s, table_name FROM information_schema.%s WHERE table_schema = DATABASE() AND table_name IN %s %s"
            .formatted(columns, view, Dictionary.among(tables.stream()), clauses));
  }

  private static Map<String, List<Row>> byTable(List<Row> rows, UnaryOperator<String> fold) {
    return rows.stream().collect(groupingBy(row -> fold.apply(row.text(row.values().size() - 1))));
  }

  private Column column(ShownColumn shown) {
    return shown.toColumn(name -> collations.computeIfAbsent(name, this::collation));
  }

  /** Asks MySQL how the collation pads, rather than keeping a list of collations. */
  private Collation collation(String name) {
    String characterSet = name.replaceFirst("_.*", "");
    Collation bare = new Collation(name, characterSet, "", true);
    Row row =
        connection
            .rows(
                "SELECT CONVERT('a' USING %s) COLLATE %s = 'a ', HEX(%s), HEX(%s), HEX(%s)"
                    .formatted(
                        characterSet,
                        name,
                        bare.weightOf("' '"),
                        bare.weightOf("'a'"),
                        bare.weightOf("'a a'")))
            .get(0);
    boolean oneLevel = row.text(3).equals(row.text(2) + row.text(1) + row.text(2));
    return row.text(0).equals("0")
        ? bare
        : new Collation(name, characterSet, row.text(1), oneLevel);
  }

  private List<Row> shownIndexes(String table) {
    return connection.rows("SHOW INDEX FROM " + SqlBuilder.quoted(table));
  }

  /** MySQL says whether an index is visible here, and MariaDB whether it is ignored. */
  static boolean isHidden(Row part) {
    int columns = part.values().size();
    return columns > 13 && part.text(13).equals(columns > 14 ? "NO" : "YES");
  }

  private static List<Index> indexes(List<Row> parts) {
    return parts.stream()
        .filter(part -> part.text(10).equals("BTREE") && !isHidden(part))
        .collect(groupingBy(part -> part.text(2), LinkedHashMap::new, Collectors.toList()))
        .values()
        .stream()
        .map(SchemaReader::index)
        .toList();
  }

  private static Index index(List<Row> parts) {
    Row first = parts.get(0);
    List<Index.Key> keys =
        parts.stream()
            .map(
                part ->
                    new Index.Key(
                        part.textOrNull(7) == null ? part.text(4).toLowerCase(Locale.ROOT) : "",
                        part.text(5).equals("D")))
            .toList();
    List<String> columns =
        keys.stream()
            .takeWhile(
                key -> !key.column().isEmpty() && key.descending() == keys.get(0).descending())
            .map(Index.Key::column)
            .toList();
    return new Index(
        first.text(2), columns, first.number(1) == 0 && columns.size() == parts.size(), keys);
  }
}
