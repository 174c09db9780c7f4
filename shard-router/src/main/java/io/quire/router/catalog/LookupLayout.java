package io.quire.router.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.OwnNames;
import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.schema.TableSchema;
import io.quire.router.schema.TypeKind;
import io.quire.router.schema.UniqueKey;
import io.quire.router.sharding.KeyType;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The lookup indexes of a table, and the SQL for what their entries hold. That SQL is a stored
 * format.
 *
 * @param indexes the columns of each
 */
public record LookupLayout(String table, List<List<Column>> indexes, List<Column> primaryKey) {
  /** The hash of the one row that says an index is complete. No value has a negative hash. */
  public static final int VERSION_HASH = -1;

  /** How the name of a table of entries starts. */
  public static final String ENTRIES_PREFIX = OwnNames.PREFIX + "_lookup_";

  private static final Set<TypeKind> UNFIT_FOR_ROW_KEYS =
      Set.of(TypeKind.FLOATING, TypeKind.ORDINAL, TypeKind.OTHER);

  /** Null if the map lists none, or the table has no columns or primary key that fit. */
  public static @Nullable LookupLayout of(TableRule rule, TableSchema schema) {
    if (rule.lookup().isEmpty()) {
      return null;
    }
    List<List<Column>> indexes = new ArrayList<>();
    for (List<String> names : rule.lookup()) {
      List<Column> columns = columns(names, schema, LookupLayout::canIndex);
      if (columns.isEmpty()) {
        return null;
      }
      indexes.add(columns);
    }
    List<Column> primaryKey =
        columns(
            schema.uniqueKeys().stream()
                .filter(key -> key.name().equals("PRIMARY"))
                .flatMap(key -> key.parts().stream())
                .map(part -> part.isWholeColumn() ? part.column() : "")
                .toList(),
            schema,
            column -> !column.isGenerated() && !UNFIT_FOR_ROW_KEYS.contains(column.kind()));
    return primaryKey.isEmpty() ? null : new LookupLayout(rule.name(), indexes, primaryKey);
  }

  /** Empty unless all are there and fit. */
  private static List<Column> columns(
      List<String> names, TableSchema schema, Predicate<Column> fits) {
    List<Column> found =
        names.stream().map(schema::column).filter(Objects::nonNull).filter(fits).toList();
    return found.size() == names.size() ? found : List.of();
  }

  /**
   * Equal values must have equal bytes in every session, and a trigger must be able to read them.
   */
  public static boolean canIndex(Column column) {
    return KeyType.canBeKey(column)
        && column.kind() != TypeKind.TIMESTAMP
        && !column.isGenerated()
        && !column.dataType().endsWith("text")
        && !column.dataType().endsWith("blob");
  }

  /** The table that holds a logical table's entries in each of its databases. */
  public static String entriesOf(String table) {
    return OwnNames.trigger("lookup", table);
  }

  /** The index on exactly a key's columns, or none. */
  public List<Column> indexOn(UniqueKey key) {
    return indexes.stream()
        .filter(index -> index.size() == key.parts().size() && index.stream().allMatch(key::holds))
        .findFirst()
        .orElse(List.of());
  }

  public boolean hasText() {
    return indexes.stream().flatMap(List::stream).anyMatch(column -> column.collation() != null);
  }

  /** The hash of a row's value, with a prefix such as {@code NEW.} before each column. */
  public static String hashSql(List<Column> index, String row) {
    return hashSql(
        index,
        index.stream()
            .map(column -> canonicalSql(column, row + SqlBuilder.quoted(column.name())))
            .toList());
  }

  /** Takes the canonical bytes of each column. Nothing in it depends on the session's collation. */
  public static String hashSql(List<Column> index, List<String> canonical) {
    String names =
        index.stream().map(column -> column.name().toLowerCase(Locale.ROOT)).collect(joining(","));
    return "CAST(CONV(LEFT(CONVERT(SHA2(CONCAT(%s, X'00', %s), 224) USING ascii), 15), 16, 10) AS SIGNED)"
        .formatted(bytesSql(names), String.join(", X'00', ", canonical));
  }

  /** The bytes that all equal values of a column have, which are those of a shard key. */
  public static String canonicalSql(Column column, String value) {
    Collation collation = column.collation();
    if (collation != null) {
      return collation.padWeight().isEmpty()
          ? collation.weightOf(value)
          : "TRIM(TRAILING X'%s' FROM %s)"
              .formatted(collation.padWeight(), collation.weightOf(value));
    }
    String stored = storedSql(column, value);
    return column.kind().isDated()
        ? "CONCAT(%1$s, SUBSTRING('0000-00-00 00:00:00.000000', LENGTH(%1$s) + 1))"
            .formatted(stored)
        : stored;
  }

  /** A stored value as bytes that depend neither on the time zone nor on ZEROFILL. */
  public static String storedSql(Column column, String value) {
    return switch (column.kind()) {
      case INTEGER, DECIMAL -> "CAST(" + value + " + 0 AS BINARY)";
      case TIMESTAMP -> "CAST(UNIX_TIMESTAMP(" + value + ") AS BINARY)";
      default -> "CAST(" + value + " AS BINARY)";
    };
  }

  /** Tells apart the rows that have one value, so that their writers share no entry. */
  public String rowKeySql(String row) {
    return primaryKey.stream()
        .map(column -> "HEX(" + storedSql(column, row + SqlBuilder.quoted(column.name())) + ")")
        .collect(joining(", ", "UNHEX(LEFT(SHA2(CONCAT_WS(',', ", "), 224), 32))"));
  }

  /** Whether a row has an entry. NULL equals nothing, so it gets none. */
  public static String hasEntrySql(List<Column> index, String row) {
    return index.stream()
        .map(column -> row + SqlBuilder.quoted(column.name()) + " IS NOT NULL")
        .collect(joining(" AND "));
  }

  public static String bytesSql(String text) {
    return "X'" + HexFormat.of().formatHex(text.getBytes(UTF_8)) + "'";
  }
}
