package io.quire.router.catalog;

import io.quire.router.schema.Column;
import io.quire.router.schema.TableSchema;
import io.quire.router.schema.TypeKind;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * Makes the orders that the map names unique in each physical table.
 *
 * @param schema the logical table's
 */
public record ListOrders(TableSchema schema, List<TableSchema> physical) {
  /** Whether an order that starts with this column can have a rank index. */
  public static boolean canRank(Column column) {
    TypeKind kind = column.kind();
    return (kind == TypeKind.INTEGER || kind == TypeKind.DECIMAL || kind.isDated())
        && !column.isGenerated();
  }

  /** Empty unless all physical tables have the same one, and clients see all of it. */
  public List<Column> primaryKey() {
    List<String> names = physical.get(0).primaryKey();
    List<Column> key = columns(names).toList();
    return key.size() == names.size()
            && physical.stream().allMatch(each -> each.primaryKey().equals(names))
        ? key
        : List.of();
  }

  /** Followed by the primary key, where rows could tie without it. */
  public List<Column> completed(List<Column> key) {
    return physical.stream().allMatch(each -> each.isUnique(key))
        ? key
        : Stream.concat(key.stream(), primaryKey().stream()).distinct().toList();
  }

  List<List<Column>> ranked(List<Column> pageKey, List<String> sortBy) {
    return Stream.concat(
            Stream.of(pageKey), columns(sortBy).map(column -> completed(List.of(column))))
        .filter(order -> !order.isEmpty() && canRank(order.get(0)))
        .distinct()
        .toList();
  }

  private Stream<Column> columns(List<String> names) {
    return names.stream().map(schema::column).filter(Objects::nonNull);
  }
}
