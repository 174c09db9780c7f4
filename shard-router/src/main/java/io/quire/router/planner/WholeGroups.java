package io.quire.router.planner;

import io.quire.protocol.sql.Aggregate;
import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.Tokens;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Concatenate;
import io.quire.router.engine.Merge;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.engine.ScanCount;
import io.quire.router.schema.Column;
import io.quire.router.schema.SortKey;
import io.quire.router.schema.TypeKind;
import io.quire.router.sharding.Placement;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Has each physical table finish a query whose groups each lie in one of them.
 *
 * <pre>
 * GROUP BY key, DISTINCT key or OVER (PARTITION BY key)  becomes  Concatenate or Merge
 * COUNT(DISTINCT key)                                    becomes  ScanCount
 * </pre>
 */
public final class WholeGroups {
  private WholeGroups() {}

  /**
   * Whether this is a COUNT(DISTINCT) that is the sum of the physical tables' own. The block must
   * be one that {@link Colocation} splits.
   */
  public static boolean countsKeys(QueryBlock block, Aggregate call, Catalog catalog) {
    Scopes scopes = new Scopes(block.tokens(), block.span(), null, catalog);
    return call.function().equals("COUNT") && new KeyGroups(scopes, block).readsKey(call);
  }

  static @Nullable Operator plan(QueryBlock block, Scan scan, PlanContext context) {
    Tokens tokens = block.tokens();
    if (!scan.visibility().allowsRounds() || tokens.facts().hasCall(Call::isVolatile)) {
      return null;
    }
    KeyGroups groups =
        new KeyGroups(new Scopes(tokens, tokens.all(), null, context.catalog()), block);
    Operator chosen =
        isOnlyCounts(block, groups)
            ? new ScanCount(scan)
            : groups.splitsByTable() ? rows(block, scan, context) : null;
    if (chosen != null && tokens.facts().readsClock()) {
      context.shareClock();
    }
    return chosen;
  }

  private static boolean isOnlyCounts(QueryBlock block, KeyGroups groups) {
    return block.span(QueryBlock.Clause.GROUP, QueryBlock.Clause.WINDOW).isEmpty()
        && block.items().stream()
            .map(item -> item.expression().aggregate())
            .allMatch(
                call ->
                    call != null
                        && call.function().equals("COUNT")
                        && (!call.isDistinct() || groups.readsKey(call)));
  }

  private static @Nullable Operator rows(QueryBlock block, Scan scan, PlanContext context) {
    List<SortKey> order = new OrderResolver(scan).resolve();
    boolean grouped = block.has(QueryBlock.Clause.GROUP);
    if (order == null
        // MariaDB sorts by GROUP BY.
        || (grouped && order.isEmpty() && context.catalog().facts().isMariaDb())
        || (grouped && mayBeCounted(block, scan.table()))
        || (block.isDistinct() && !order.stream().allMatch(key -> isShown(key, block, scan)))) {
      return null;
    }
    if (!order.isEmpty() && block.has(QueryBlock.Clause.HAVING)) {
      // HAVING may name only selected columns, and the sort values would add to those.
      context.describe(block.tokens().sql());
    }
    Scan whole =
        new Scan(
            scan.select(),
            scan.table(),
            scan.parts(),
            order,
            scan.limit(),
            scan.visibility(),
            scan.joins().withWholeGroups());
    return order.isEmpty() && scan.limit().equals(Limit.NONE)
        ? new Concatenate(whole)
        : new Merge(whole);
  }

  /** The counters answer some counts by group without reading rows, and do so through a gather. */
  private static boolean mayBeCounted(QueryBlock block, ShardedTable table) {
    Placement placement = table.placement();
    Column key = placement == null ? null : placement.keyType().column();
    return key != null
        && (key.kind() == TypeKind.DATE || table.countBy().contains(key))
        && block.from().tables().size() == 1
        && block.expressions().aggregates().stream()
            .allMatch(call -> call.function().equals("COUNT"));
  }

  /** A sort value joins the select list, where it must not tell more rows apart. */
  private static boolean isShown(SortKey key, QueryBlock block, Scan scan) {
    if (!key.valueSql().equals(key.columnSql())) {
      return false;
    }
    for (SelectItem item : block.items()) {
      ColumnName name = item.expression().column();
      if (name != null
          && name.belongsTo(scan.select().alias())
          && key.column().isNamed(name.name())) {
        return true;
      }
    }
    return false;
  }
}
