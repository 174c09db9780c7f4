package io.quire.control.inspect;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TableErrors;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Database;
import io.quire.router.copy.ValueCodec;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.OwnNames;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.quire.router.schema.UniqueKey;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.LongConsumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The values that a unique key has in all physical tables, in a temporary table on home. That table
 * has the key itself, so MySQL decides which values are equal, and the gateway holds only a batch.
 * Calls block.
 */
public final class KeyValues implements AutoCloseable {
  static final String TABLE = OwnNames.PREFIX + "_key_values";

  /** Its column for how many rows have a value. */
  static final String ROWS = OwnNames.PREFIX + "_rows";

  private static final String UNCONVERTED = OwnNames.PREFIX + "_old_values";
  private static final String KEY = OwnNames.PREFIX + "_key";
  private static final String ROW_NUMBER =
      OwnNames.PREFIX + "_row BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY";
  private static final int ROWS_IN_A_BATCH = 2000;
  private static final int LONG_ROWS_IN_A_BATCH = 50;
  private static final int LONG_VALUE = 4096;
  private static final int STATEMENT_CHARACTERS = 1 << 20;
  private static final int NULL_REFUSED = 1048;
  private static final int DUPLICATE_ENTRY = 1062;

  /**
   * How an ALTER TABLE gets the key's columns from the present ones.
   *
   * @param oldName gives a column's present name
   * @param strict whether a value that does not fit is an error
   * @param timeZone SQL for the zone in which times are converted
   */
  public record Conversion(UnaryOperator<String> oldName, boolean strict, String timeZone) {
    static final Conversion NONE = new Conversion(name -> name, false, "'+00:00'");
  }

  private final String table;
  private final UniqueKey key;
  private final AdminConnections connections;
  private final AdminConnection home;
  private final List<Column> columns;

  /** Takes the logical table's name, and the definition that has the key. */
  public KeyValues(
      String table,
      SchemaFingerprint definition,
      UniqueKey key,
      Database home,
      AdminConnections connections) {
    this.table = table;
    this.key = key;
    this.connections = connections;
    this.columns = definition.columnsBehind(key);
    this.home = AdminConnection.open(connections.vertx(), home);
    try {
      setMode(false);
      this.home.execute(
          "CREATE TEMPORARY TABLE %s (%s, %s BIGINT NOT NULL DEFAULT 1, %s, UNIQUE KEY %s (%s)) ENGINE=InnoDB ROW_FORMAT=DYNAMIC COLLATE=%s"
              .formatted(
                  TABLE,
                  ROW_NUMBER,
                  ROWS,
                  columns.stream()
                      .map(
                          column ->
                              definition
                                  .lineOf(column)
                                  .replace(" NOT NULL AUTO_INCREMENT", " NOT NULL"))
                      .collect(joining(", ")),
                  KEY,
                  key.parts().stream().map(KeyValues::definitionOf).collect(joining(", ")),
                  definition.schema().collation()));
    } catch (SqlError failure) {
      close();
      throw failure;
    }
  }

  /** Adds a physical table's rows. The first repeated value gets the error of an ALTER TABLE. */
  public void addDistinct(TableShard part, Conversion conversion) {
    try {
      add(part, conversion, "", ROWS_IN_A_BATCH, read -> {});
    } catch (SqlError refusal) {
      throw refusal.code() == NULL_REFUSED ? TableErrors.nullInKey() : withLogicalNames(refusal);
    }
  }

  /** Adds a physical table's rows, and counts how often each value occurs. */
  void count(TableShard part, int mostInABatch, LongConsumer afterBatch) {
    String counting = " ON DUPLICATE KEY UPDATE %s = %1$s + 1".formatted(ROWS);
    add(part, Conversion.NONE, counting, Math.min(mostInABatch, ROWS_IN_A_BATCH), afterBatch);
  }

  /** The only connection that sees {@link #TABLE}. */
  AdminConnection connection() {
    return home;
  }

  @Override
  public void close() {
    home.close();
  }

  private void add(
      TableShard part, Conversion conversion, String tail, int batch, LongConsumer afterBatch) {
    Map<Column, Column> sources = new LinkedHashMap<>();
    boolean converts = false;
    boolean fills = false;
    for (Column column : columns.stream().filter(each -> !each.isGenerated()).toList()) {
      // A physical table may have been altered already, by a statement that stopped half way.
      Column old = part.schema().column(conversion.oldName.apply(column.name()));
      Column source = old != null ? old : part.schema().column(column.name());
      if (source == null) {
        fills = true;
      } else {
        sources.put(column, source);
        converts |= !source.definition().equals(column.definition());
      }
    }
    List<Column> read = List.copyOf(sources.values());
    String insert = "INSERT INTO " + TABLE + " (" + names(sources.keySet()) + ") ";
    // ALTER gives a new column without a default its type's own, which a strict INSERT would not.
    boolean strict = conversion.strict && !fills;
    boolean staged = converts;
    if (staged) {
      home.execute("DROP TEMPORARY TABLE IF EXISTS " + UNCONVERTED);
      home.execute(
          read.stream()
              .map(column -> SqlBuilder.quoted(column.name()) + " " + column.definition())
              .collect(
                  joining(
                      ", ",
                      "CREATE TEMPORARY TABLE " + UNCONVERTED + " (" + ROW_NUMBER + ", ",
                      ")")));
    }
    new TableScan(part, connections)
        .walk(
            read.isEmpty() ? "1" : read.stream().map(KeyValues::bytesSql).collect(joining(", ")),
            read.stream().anyMatch(KeyValues::isLong)
                ? Math.min(batch, LONG_ROWS_IN_A_BATCH)
                : batch,
            (rows, scanned) -> {
              for (String values : valueLists(rows, read)) {
                if (staged) {
                  home.execute("INSERT INTO " + UNCONVERTED + " (" + names(read) + ") " + values);
                  convert(
                      insert + "SELECT " + names(read) + " FROM " + UNCONVERTED + tail,
                      strict,
                      conversion);
                } else {
                  home.execute(insert + values + tail);
                }
              }
              afterBatch.accept(scanned);
            });
  }

  /** From a column and not from a constant, since ALTER converts by the old column's type too. */
  private void convert(String insert, boolean strict, Conversion conversion) {
    setMode(strict);
    home.execute("SET time_zone = " + conversion.timeZone);
    home.execute(insert);
    setMode(false);
    home.execute("SET time_zone = " + Conversion.NONE.timeZone);
    home.execute("DELETE FROM " + UNCONVERTED);
  }

  private void setMode(boolean strict) {
    home.execute("SET sql_mode = 'ALLOW_INVALID_DATES" + (strict ? ",STRICT_ALL_TABLES'" : "'"));
  }

  private static List<String> valueLists(List<AdminConnection.Row> rows, List<Column> columns) {
    List<String> lists = new ArrayList<>();
    StringBuilder list = new StringBuilder();
    for (AdminConnection.Row row : rows) {
      StringJoiner values = new StringJoiner(", ", "(", ")");
      for (int i = 0; i < columns.size(); i++) {
        values.add(constant(columns.get(i), row.textOrNull(i)));
      }
      list.append(list.isEmpty() ? "VALUES " : ", ").append(values);
      if (list.length() > STATEMENT_CHARACTERS) {
        lists.add(list.toString());
        list.setLength(0);
      }
    }
    if (!list.isEmpty()) {
      lists.add(list.toString());
    }
    return lists;
  }

  /** What to select for {@link #constant}. */
  static String bytesSql(Column column) {
    return "HEX(CAST(" + ValueCodec.selectSql(column) + " AS BINARY))";
  }

  static String constant(Column column, @Nullable String hex) {
    return ValueCodec.constant(column, hex == null ? null : HexFormat.of().parseHex(hex));
  }

  /** Only an error about the values is home's answer for the table. Any other names its shard. */
  private SqlError withLogicalNames(SqlError refusal) {
    String message = String.valueOf(refusal.getMessage());
    String label = home.database().label() + " (" + home.database().server() + "): ";
    return refusal.code() != DUPLICATE_ENTRY || !message.startsWith(label)
        ? refusal
        : new SqlError(
            refusal.code(),
            refusal.state(),
            message
                .substring(label.length())
                .replace("'" + TABLE + "." + KEY + "'", "'" + table + "." + key.name() + "'")
                .replace("'" + KEY + "'", "'" + key.name() + "'"));
  }

  private static String definitionOf(UniqueKey.Part part) {
    return part.prefix() == 0
        ? part.sql()
        : SqlBuilder.quoted(part.column()) + "(" + part.prefix() + ")";
  }

  private static boolean isLong(Column column) {
    return column.kind() == TypeKind.OTHER
        || column.dataType().matches(".*(text|blob)")
        || column.length() > LONG_VALUE;
  }

  private static String names(Collection<Column> columns) {
    return columns.stream().map(column -> SqlBuilder.quoted(column.name())).collect(joining(", "));
  }
}
