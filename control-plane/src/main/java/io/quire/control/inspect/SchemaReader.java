package io.quire.control.inspect;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnection.Row;
import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.schema.Index;
import io.quire.router.schema.TableSchema;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads tables' schemas. It uses SHOW, which also sees temporary tables. */
public final class SchemaReader {
  private static final Pattern TYPE = Pattern.compile("([a-z]+)(?:\\((\\d+)(?:,(\\d+))?\\))?");
  private static final Pattern CLOCK =
      Pattern.compile("(?i)(current_timestamp|now|curdate)\\(\\d?\\)");
  private static final Pattern SEEDED = Pattern.compile("\\brand\\([^)]");
  private static final long SHORTEST_TEXT_TYPE = 255;

  private final Map<String, Collation> collations = new HashMap<>();

  /** Null if the database has no table or view of that name. */
  public @Nullable TableSchema read(AdminConnection connection, String table) {
    try {
      List<Column> columns = columns(connection, table);
      Row about =
          connection
              .rows(
                  "SELECT engine, table_collation FROM information_schema.tables"
                      + " WHERE table_schema = DATABASE() AND table_name = "
                      + SqlBuilder.literal(table))
              .get(0);
      return new TableSchema(about.text(0), about.text(1), columns, indexes(connection, table));
    } catch (SqlError error) {
      if (error.code() == SqlError.NO_SUCH_TABLE) {
        return null;
      }
      throw error;
    }
  }

  List<Column> columns(AdminConnection connection, String table) {
    List<Column> columns = new ArrayList<>();
    for (Row row : connection.rows("SHOW FULL COLUMNS FROM " + SqlBuilder.quoted(table))) {
      Matcher type = TYPE.matcher(row.text(1));
      String dataType = type.lookingAt() ? type.group(1) : "";
      boolean sized = !dataType.isEmpty() && type.group(2) != null;
      long size = sized ? Long.parseLong(type.group(2)) : SHORTEST_TEXT_TYPE;
      boolean sizeIsScale = sized && dataType.contains("time");
      String collation = row.textOrNull(2);
      columns.add(
          new Column(
              row.text(0),
              dataType,
              row.text(1),
              size,
              sizeIsScale
                  ? (int) size
                  : sized && type.group(3) != null ? Integer.parseInt(type.group(3)) : 0,
              collation == null
                  ? null
                  : collations.computeIfAbsent(collation, name -> collation(connection, name)),
              row.text(3).equals("YES"),
              row.text(6).toLowerCase(Locale.ROOT)));
    }
    return columns;
  }

  /** The columns whose default calls any function but the clock, which a session can stop. */
  List<String> unsteadyDefaults(AdminConnection connection, String table) {
    return connection.rows("SHOW FULL COLUMNS FROM " + SqlBuilder.quoted(table)).stream()
        .filter(row -> row.text(5).contains("(") && !CLOCK.matcher(row.text(5)).matches())
        .map(row -> row.text(0))
        .toList();
  }

  /** The columns whose default calls RAND(seed). */
  List<String> seededDefaults(AdminConnection connection, String table) {
    return connection.rows("SHOW FULL COLUMNS FROM " + SqlBuilder.quoted(table)).stream()
        .filter(
            row -> row.text(6).contains("DEFAULT_GENERATED") && SEEDED.matcher(row.text(5)).find())
        .map(row -> row.text(0))
        .toList();
  }

  /** Asks MySQL how the collation pads, rather than keeping a list of collations. */
  private static Collation collation(AdminConnection connection, String name) {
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

  private static Index.Key key(Row part) {
    return new Index.Key(
        part.textOrNull(7) == null ? part.text(4).toLowerCase(Locale.ROOT) : "",
        part.text(5).equals("D"));
  }

  private static List<Index> indexes(AdminConnection connection, String table) {
    Map<String, List<Row>> parts = new LinkedHashMap<>();
    for (Row row : connection.rows("SHOW INDEX FROM " + SqlBuilder.quoted(table))) {
      // MySQL says whether an index is visible here, and MariaDB whether it is ignored.
      boolean mysql = row.values().size() > 14;
      boolean hidden = row.values().size() > 13 && row.text(13).equals(mysql ? "NO" : "YES");
      if (row.text(10).equals("BTREE") && !hidden) {
        parts.computeIfAbsent(row.text(2), name -> new ArrayList<>()).add(row);
      }
    }
    List<Index> indexes = new ArrayList<>();
    parts.forEach(
        (name, rows) -> {
          List<String> columns =
              rows.stream()
                  .takeWhile(
                      row ->
                          row.textOrNull(4) != null
                              && row.textOrNull(7) == null
                              && row.text(5).equals(rows.get(0).text(5)))
                  .map(row -> row.text(4).toLowerCase(Locale.ROOT))
                  .toList();
          indexes.add(
              new Index(
                  name,
                  columns,
                  rows.get(0).number(1) == 0 && columns.size() == rows.size(),
                  rows.stream().map(SchemaReader::key).toList()));
        });
    return indexes;
  }
}
