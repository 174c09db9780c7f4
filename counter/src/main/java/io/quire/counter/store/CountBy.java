package io.quire.counter.store;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.vertx.core.json.JsonArray;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The columns by which one physical table is counted. A row's <em>combination</em> spells their
 * stored values in ASCII, each followed by a comma. Values that a collation finds equal stay apart
 * in it, so that equality can be left to MySQL when a filter is read.
 */
public record CountBy(List<Dimension> columns) {
  /** The combination under which all rows are counted, whatever their values. */
  public static final String ALL = "";

  /**
   * Longer combinations are cut to this, the length of their stored column, so that no value can
   * make a user's write fail.
   */
  public static final int CUT_LENGTH = 500;

  private static final String NULL = "N";

  /**
   * One column, with all that gives its stored values their meaning.
   *
   * @param collation empty if it has none
   */
  public record Dimension(String name, String type, String collation) {
    public static Dimension of(Column column) {
      Collation collation = column.collation();
      return new Dimension(
          column.name(), column.columnType(), collation == null ? "" : collation.name());
    }

    private TypeKind kind() {
      return TypeKind.of(type.split("[( ]", 2)[0]);
    }

    private String sql(String prefix) {
      String column = prefix + SqlBuilder.quoted(name);
      String bytes = "HEX(LEFT(" + column + ", " + CUT_LENGTH / 2 + "))";
      String number = "CAST(" + column + " AS UNSIGNED)";
      return switch (kind()) {
        case TEXT, BYTES -> bytes;
        case ORDINAL ->
            type.startsWith("enum") ? "CONCAT(" + number + ", ':', " + bytes + ")" : number;
        // Adding drops the zeros of ZEROFILL.
        case INTEGER, DECIMAL -> column + " + 0";
        default -> "CONCAT(" + column + ")";
      };
    }
  }

  public static CountBy of(ShardedTable table, TableShard part) {
    return new CountBy(
        table.countBy().stream()
            .map(column -> part.schema().column(column.name()))
            .filter(Objects::nonNull)
            .map(Dimension::of)
            .toList());
  }

  static CountBy parse(String stored) {
    JsonArray all = new JsonArray(stored);
    return new CountBy(
        IntStream.range(0, all.size())
            .mapToObj(all::getJsonArray)
            .map(each -> new Dimension(each.getString(0), each.getString(1), each.getString(2)))
            .toList());
  }

  /** As the row of a ready counter holds it. */
  public String stored() {
    JsonArray all = new JsonArray();
    columns.forEach(each -> all.add(JsonArray.of(each.name, each.type, each.collation)));
    return all.encode();
  }

  public boolean isEmpty() {
    return columns.isEmpty();
  }

  /** SQL for a row's combination. The prefix is empty, or names the row and ends in a dot. */
  public String sql(String prefix) {
    return isEmpty()
        ? "''"
        : columns.stream()
            .map(column -> "IFNULL(" + column.sql(prefix) + ", '" + NULL + "'), ','")
            .collect(Collectors.joining(", ", "LEFT(CONCAT(", "), " + CUT_LENGTH + ")"));
  }

  /** SQL for one column's part of a counter row's combination, NULL for NULL. */
  public static String fieldSql(int index) {
    return "NULLIF(SUBSTRING_INDEX(SUBSTRING_INDEX(combination, %1$s, %2$s), %1$s, -1), %3$s)"
        .formatted(constant(","), index + 1, constant(NULL));
  }

  /** SQL for the number in an ENUM's field, or for the hex digits of its text. */
  public static String enumSql(String field, boolean text) {
    return "SUBSTRING_INDEX(" + field + ", " + constant(":") + (text ? ", -1)" : ", 1)");
  }

  /** One column's value: a string's bytes, the number behind an ordinal, or else its text. */
  public byte @Nullable [] value(String combination, int index) {
    String field = combination.split(",", -1)[index];
    if (field.equals(NULL)) {
      return null;
    }
    return switch (columns.get(index).kind()) {
      case TEXT, BYTES -> HexFormat.of().parseHex(field);
      default -> field.split(":", 2)[0].getBytes(US_ASCII);
    };
  }

  /** A combination as SQL that means the same in every mode and character set. */
  public static String constant(String combination) {
    return "X'" + hex(combination) + "'";
  }

  public static String hex(String combination) {
    return HexFormat.of().formatHex(combination.getBytes(US_ASCII));
  }
}
