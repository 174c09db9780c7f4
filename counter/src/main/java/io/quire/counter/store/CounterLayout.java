package io.quire.counter.store;

import static java.util.Objects.requireNonNull;

import io.quire.counter.rank.RankColumn;
import io.quire.counter.rank.RankOrder;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.ShardMap;
import io.quire.router.metadata.OwnNames;
import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.schema.ColumnJson;
import io.quire.router.schema.TypeKind;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All by which one physical table's rows are counted, in that table's own columns. It decides the
 * counter's tables and the text of its triggers.
 *
 * @param countsWrites whether every row written moves the table's version, as the cache needs
 */
public record CounterLayout(List<RankOrder> orders, List<Column> countBy, boolean countsWrites) {
  /** MySQL can show every character of these. */
  private static final Set<String> SHOWN_WHOLE = Set.of("ascii", "latin1", "utf8", "utf8mb3");

  /** What the map asks for. */
  public static CounterLayout of(ShardMap map, ShardedTable table, TableShard part) {
    boolean cached =
        map.tables().values().stream()
            .anyMatch(rule -> rule.cache() && rule.physical().contains(part.table()));
    return new CounterLayout(
        table.rankedOrders().stream()
            .map(key -> orderOf(key, part))
            .filter(Objects::nonNull)
            .distinct()
            .toList(),
        table.countBy().stream()
            .map(column -> copyable(column, part))
            .filter(Objects::nonNull)
            .toList(),
        cached);
  }

  /** How a physical table ranks an order of its logical table, or null if it cannot. */
  public static @Nullable RankOrder orderOf(List<Column> key, TableShard part) {
    List<Column> own = new ArrayList<>();
    for (Column column : key) {
      Column found = copyable(column, part);
      if (found == null) {
        break;
      }
      own.add(found);
    }
    return RankOrder.of(own);
  }

  /** The physical table's column, without what does not bear on its values. */
  private static @Nullable Column copyable(Column logical, TableShard part) {
    Column own = part.schema().column(logical.name());
    return own == null
            || own.isGenerated()
            || OwnNames.isOwn(own.name())
            || !CounterTable.isListable(own.name())
            || mayHideMembers(own)
        ? null
        : plain(own, own.nullable());
  }

  /** MySQL shows an emoji in an ENUM or SET as "?", so a copy might lack that member. */
  public static boolean mayHideMembers(Column column) {
    Collation collation = column.collation();
    return column.kind() == TypeKind.ORDINAL
        && column.columnType().contains("?")
        && (collation == null || !SHOWN_WHOLE.contains(collation.characterSet()));
  }

  static Column plain(Column column, boolean nullable) {
    return new Column(
        column.name(),
        column.dataType(),
        column.columnType(),
        column.length(),
        column.scale(),
        column.collation(),
        nullable,
        "");
  }

  public CounterLayout countingWritesAs(CounterLayout other) {
    return new CounterLayout(orders, countBy, other.countsWrites);
  }

  /** The columns of which each delta has a copy. */
  public List<Column> copied() {
    return Stream.concat(orders.stream().flatMap(CounterLayout::columnsOf), countBy.stream())
        .distinct()
        .toList();
  }

  public List<String> signatures() {
    return orders.stream().map(RankOrder::signature).toList();
  }

  public List<String> countByNames() {
    return countBy.stream().map(Column::name).toList();
  }

  /** That of a counter without rows. */
  public Header firstHeader() {
    return Header.first(signatures(), countByNames());
  }

  String encode() {
    return new JsonObject()
        .put("columns", new JsonArray(copied().stream().map(ColumnJson::write).toList()))
        .put(
            "orders",
            new JsonArray(
                orders.stream()
                    .map(order -> new JsonArray(columnsOf(order).map(Column::name).toList()))
                    .toList()))
        .put("count_by", new JsonArray(countByNames()))
        .put("counts_writes", countsWrites)
        .encode();
  }

  static CounterLayout decode(String stored) {
    JsonObject json = new JsonObject(stored);
    Map<String, Column> columns = new HashMap<>();
    for (Object each : json.getJsonArray("columns")) {
      Column column = ColumnJson.read((JsonObject) each);
      columns.put(column.name(), column);
    }
    JsonArray orders = json.getJsonArray("orders");
    return new CounterLayout(
        IntStream.range(0, orders.size())
            .mapToObj(i -> requireNonNull(RankOrder.of(named(orders.getJsonArray(i), columns))))
            .toList(),
        named(json.getJsonArray("count_by"), columns),
        json.getBoolean("counts_writes"));
  }

  private static Stream<Column> columnsOf(RankOrder order) {
    return order.columns().stream().map(RankColumn::column);
  }

  private static List<Column> named(JsonArray names, Map<String, Column> columns) {
    return names.stream().map(name -> requireNonNull(columns.get((String) name))).toList();
  }
}
