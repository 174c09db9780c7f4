package io.quire.router.planner;

import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.OrderBy;
import io.quire.protocol.sql.Select;
import io.quire.protocol.sql.SelectItem;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Joins;
import io.quire.router.engine.Scan;
import io.quire.router.schema.Column;
import io.quire.router.schema.Index;
import io.quire.router.schema.SortKey;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Finds the columns that an ORDER BY means, through aliases and positions, as MySQL does. */
final class OrderResolver {
  /** One column of the result, and the table's column if it is no more than that. */
  private record Output(String label, @Nullable Column column) {}

  /** A sort may look at no more of a longer value than {@code max_sort_length} lets it. */
  private static final int LONGEST_GROUPED = 255;

  private final Select select;
  private final ShardedTable table;

  private final Scan scan;

  OrderResolver(Scan scan) {
    this.scan = scan;
    this.select = scan.select();
    this.table = scan.table();
  }

  /** Null if the order has an expression, or a type that cannot be merged. */
  @Nullable List<SortKey> resolve() {
    List<Output> outputs = select.orderBy().isEmpty() ? List.of() : outputs();
    Map<Column, SortKey> keys = new LinkedHashMap<>();
    for (OrderBy.Term term : select.orderBy().terms()) {
      Column column = column(term.expression(), outputs);
      SortKey key = column == null ? null : Scan.sortKey(select, table, column, term.descending());
      if (key == null) {
        return null;
      }
      keys.putIfAbsent(key.column(), key);
    }
    return List.copyOf(keys.values());
  }

  /**
   * The rest of the page key or ranked order whose start this is. Without it, ties could differ by
   * page. Where the best index breaks ties another way, its way is taken, which spares a sort.
   */
  List<SortKey> completion(List<SortKey> order) {
    List<Column> key =
        order.isEmpty()
            ? List.of()
            : table.orderStartingWith(order.stream().map(SortKey::column).toList());
    if (key.size() <= order.size()) {
      return List.of();
    }
    boolean descending = order.get(order.size() - 1).descending();
    List<SortKey> rest =
        key.stream()
            .skip(order.size())
            .map(column -> Scan.sortKey(select, table, column, descending))
            .takeWhile(Objects::nonNull)
            .toList();
    return isPromised(key) ? rest : cheapest(order, rest);
  }

  /**
   * For SELECT DISTINCT, an order by all its columns that starts as the client's does, in which
   * equal rows are neighbours. Null if there is none.
   */
  @Nullable List<SortKey> distinctOrder() {
    List<SortKey> written = resolve();
    if (written == null) {
      return null;
    }
    List<@Nullable Column> selected = outputs().stream().map(Output::column).toList();
    Map<Column, SortKey> keys = new LinkedHashMap<>();
    written.forEach(key -> keys.put(key.column(), key));
    boolean descending = !written.isEmpty() && written.get(written.size() - 1).descending();
    for (Column column : selected) {
      SortKey key = column == null ? null : groupKey(column, descending);
      if (key == null) {
        return null;
      }
      keys.putIfAbsent(key.column(), key);
    }
    return selected.containsAll(keys.keySet()) ? List.copyOf(keys.values()) : null;
  }

  /** A sort key whose values are equal exactly where MySQL groups them, if there is one. */
  @Nullable SortKey groupKey(Column column, boolean descending) {
    boolean groups =
        switch (column.kind()) {
          case INTEGER, DECIMAL, DATE, DATETIME, TIME -> !column.isZeroFilled();
          case ORDINAL -> column.dataType().equals("enum");
          case TEXT, BYTES -> column.length() <= LONGEST_GROUPED;
          case FLOATING, TIMESTAMP, OTHER -> false;
        };
    return groups ? Scan.sortKey(select, table, column, descending) : null;
  }

  /** Clients may rely on ties in the order of a page key that is more than the primary key. */
  private boolean isPromised(List<Column> key) {
    return key.equals(table.pageKey())
        && (!table.rule().pageKey().isEmpty() || key.get(0).isNamed("create_time"));
  }

  private List<SortKey> cheapest(List<SortKey> order, List<SortKey> rest) {
    List<Index.Key> ties =
        table.parts().get(0).schema().tiesOfBestIndex(order, rest, scan.fixedColumns());
    return ties == null
        ? rest
        : ties.stream().map(this::sortKey).takeWhile(Objects::nonNull).toList();
  }

  private @Nullable SortKey sortKey(Index.Key key) {
    Column column = table.schema().column(key.column());
    return column == null ? null : Scan.sortKey(select, table, column, key.descending());
  }

  private @Nullable Column column(Expression term, List<Output> outputs) {
    int position = term.position();
    if (position > 0) {
      return position <= outputs.size() ? outputs.get(position - 1).column : null;
    }
    ColumnName name = term.column();
    if (name == null || name.table() != null) {
      return own(name);
    }
    List<Output> labelled =
        outputs.stream().filter(output -> output.label.equalsIgnoreCase(name.name())).toList();
    if (labelled.isEmpty()) {
      return own(name);
    }
    Column first = labelled.get(0).column;
    return labelled.stream().allMatch(output -> Objects.equals(output.column, first))
        ? first
        : null;
  }

  private List<Output> outputs() {
    List<Output> outputs = new ArrayList<>();
    for (SelectItem item : select.items()) {
      if (item.isStar()) {
        for (Joins.Field field : scan.starOf(item)) {
          outputs.add(
              new Output(
                  field.column().name(),
                  field.alias().equals(select.alias()) ? field.column() : null));
        }
      } else {
        outputs.add(new Output(item.label(), own(item.expression().column())));
      }
    }
    return outputs;
  }

  /** The column of the split table that a name means, if it means one. */
  @Nullable Column own(@Nullable ColumnName name) {
    // A bare name that several tables have is MySQL's to judge.
    return name == null
            || !name.belongsTo(select.alias())
            || (name.table() == null
                && !select.from().merges(name.name())
                && scan.joins().members().stream()
                        .filter(member -> member.table().schema().column(name.name()) != null)
                        .count()
                    > 1)
        ? null
        : table.schema().column(name.name());
  }
}
