package io.quire.pager;

import io.quire.counter.cache.QueryCache;
import io.quire.counter.query.CountedTotal;
import io.quire.counter.query.RankHints;
import io.quire.router.engine.KeyConditions;
import io.quire.router.engine.Merge;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.engine.UnionAll;
import io.quire.router.planner.SelectRule;
import io.quire.router.schema.Column;
import io.quire.router.schema.SortKey;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Locates a deep page instead of reading all rows before it.
 *
 * <pre>
 * Merge with a large offset, in a ranked order or a unique order of an index  becomes  TwoPhasePage
 * Merge after a row constructor  becomes  Merge that starts in the index at that row
 * Merge of scattered rows  becomes  Merge that first asks each table for its fair share
 * a page of a UNION ALL, which would be gathered  becomes  UnionPage
 * </pre>
 */
public final class PageRule implements SelectRule {
  private final RankHints hints = new RankHints();
  private final QueryCache cache;

  public PageRule(QueryCache cache) {
    this.cache = cache;
  }

  @Override
  public @Nullable Operator rows(Scan scan) {
    if (scan.order().isEmpty() || scan.limit().count() == 0 || !scan.visibility().allowsRounds()) {
      return null;
    }
    Filter filter = new Filter(scan);
    if (TwoPhasePage.isWorthLocating(scan)
        && scan.order().stream().allMatch(key -> KeyConditions.canWrite(key.column()))
        && (followsNamedOrder(scan) || followsUniqueIndex(scan))
        // One table skips rows as fast by itself, unless the counters or the cache can help.
        && (scan.parts().size() > 1
            || CountedTotal.mayBeKnown(scan)
            || QueryCache.mayKeepCuts(scan))
        && filter.isSteady()) {
      return new TwoPhasePage(scan, hints, cache);
    }
    String range = filter.rangeSql();
    long end = scan.limit().end();
    long share =
        end <= ShardLimitEstimate.MOST_ROWS && filter.isSteady()
            ? ShardLimitEstimate.of(scan)
            : end;
    return range.isEmpty() && share == end
        ? null
        : new Merge(scan, part -> range, scan.limit(), part -> end, share);
  }

  @Override
  public @Nullable Operator unionRows(UnionAll union) {
    return union.arms().stream().allMatch(arm -> new Filter(arm.scan()).isSteady())
        ? new UnionPage(union)
        : null;
  }

  private static boolean followsNamedOrder(Scan scan) {
    List<Column> columns = columns(scan);
    return Stream.concat(Stream.of(scan.table().pageKey()), scan.table().rankedOrders().stream())
        .anyMatch(order -> !order.isEmpty() && Collections.indexOfSubList(columns, order) == 0);
  }

  private static boolean followsUniqueIndex(Scan scan) {
    List<Column> key = new ArrayList<>(columns(scan));
    key.addAll(scan.fixedColumns());
    return TwoPhasePage.isIndexed(scan)
        && scan.parts().stream().allMatch(part -> part.isUnique(key));
  }

  private static List<Column> columns(Scan scan) {
    return scan.order().stream().map(SortKey::column).toList();
  }
}
