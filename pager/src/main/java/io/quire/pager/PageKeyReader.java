package io.quire.pager;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Limit;
import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.KeyConditions;
import io.quire.router.engine.RowKey;
import io.quire.router.engine.Scan;
import io.quire.router.schema.Column;
import io.quire.router.schema.SortKey;
import io.quire.router.txn.Connections;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A query's physical tables as {@link SortedTables}, through the connections of its snapshot. */
final class PageKeyReader implements SortedTables<PageKeyReader.PageKey> {
  /**
   * A row's key.
   *
   * @param constants each column's value, as {@link KeyConditions} takes it
   * @param sortValues null for a key from the cache, which is never compared
   */
  record PageKey(List<@Nullable String> constants, @Nullable RowKey sortValues) {}

  private final Scan scan;
  private final Connections connections;
  private final KeyConditions conditions;
  private final List<Column> columns;
  private final String keySql;

  /** What all rows of a table that can matter meet, beside the filter. May be empty. */
  private final Function<TableShard, String> within;

  PageKeyReader(Scan scan, Connections connections) {
    this(scan, connections, part -> "");
  }

  /** Only the rows of each table that meet a condition are read. */
  PageKeyReader(Scan scan, Connections connections, Function<TableShard, String> slice) {
    String range = new Filter(scan).rangeSql();
    this.scan = scan;
    this.connections = connections;
    this.conditions = new KeyConditions(scan.order());
    this.within = part -> Filter.and(range, slice.apply(part));
    this.columns = scan.order().stream().map(SortKey::column).toList();
    this.keySql = conditions.selectSql();
  }

  /** The condition for rows from a key on, or from the start. May be empty. */
  String from(TableShard part, @Nullable PageKey key) {
    return Filter.and(within.apply(part), key == null ? "" : conditions.from(key.constants));
  }

  @Override
  public int size() {
    return scan.parts().size();
  }

  @Override
  public int compare(PageKey left, PageKey right) {
    return requireNonNull(left.sortValues)
        .compareTo(requireNonNull(right.sortValues), scan.order());
  }

  @Override
  public boolean isUnique(int table) {
    return scan.parts().get(table).isUnique(columns);
  }

  @Override
  public Future<List<PageKey>> keys(int table, @Nullable PageKey from, long skip, long count) {
    TableShard part = scan.parts().get(table);
    byte[] sql =
        scan.from(scan.selecting(keySql), part, from(part, from), true)
            .add(scan.orderSql(part) + new Limit(skip, count).sql())
            .build();
    List<PageKey> keys = new ArrayList<>();
    return connections.to(part.server()).query(sql, row -> keys.add(key(row))).map(keys);
  }

  @Override
  public Future<Long> count(int table, @Nullable PageKey from, PageKey before) {
    TableShard part = scan.parts().get(table);
    return count(part, Filter.and(from(part, from), conditions.before(before.constants)));
  }

  /** The whole tables, read from their ends. */
  PageKeyReader reversed() {
    List<SortKey> order =
        scan.order().stream()
            .map(
                key ->
                    new SortKey(
                        key.column(),
                        !key.descending(),
                        key.columnSql(),
                        key.valueSql(),
                        key.order()))
            .toList();
    return new PageKeyReader(
        new Scan(
            scan.select(),
            scan.table(),
            scan.parts(),
            order,
            scan.limit(),
            scan.visibility(),
            scan.joins()),
        connections);
  }

  /** The number of rows that have this key. */
  Future<Long> ties(int table, PageKey key) {
    TableShard part = scan.parts().get(table);
    return count(part, Filter.and(from(part, key), conditions.upTo(key.constants)));
  }

  private Future<Long> count(TableShard part, String range) {
    return connections
        .to(part.server())
        .rows(scan.from(scan.selecting("COUNT(*)"), part, range, true).build())
        .map(rows -> rows.get(0).number(0));
  }

  private PageKey key(byte[] payload) {
    return new PageKey(
        conditions.read(new TextRow(payload), 0),
        new RowKey(new PayloadReader(payload), columns.size()));
  }
}
