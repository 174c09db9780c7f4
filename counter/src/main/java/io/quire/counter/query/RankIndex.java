package io.quire.counter.query;

import io.quire.counter.rank.Descent;
import io.quire.counter.rank.PageDescent;
import io.quire.counter.rank.RankKey;
import io.quire.counter.rank.RankOrder;
import io.quire.counter.rank.TreeView;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Scan;
import io.quire.router.schema.Column;
import io.quire.router.schema.SortKey;
import io.quire.router.txn.Connections;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Finds the range of each table in which a page lies, by descending the counters' rank trees. */
public final class RankIndex {
  /** Of a longer page only the start is located. */
  private static final int MOST_LOCATED_ROWS = 2_000;

  /** What the descent found. */
  public sealed interface Rank {
    /** The counters cannot tell. */
    record Unknown() implements Rank {}

    /** There are no more rows than the offset. */
    record PastTheEnd() implements Rank {}

    /**
     * The page lies among some rows of some tables.
     *
     * @param slices by the table's position
     * @param skip how many of those rows, merged, come before the page
     * @param spare how many of them are not in the page
     */
    record Found(Map<Integer, Slice> slices, long skip, long spare) implements Rank {}
  }

  /**
   * One table's rows around a page.
   *
   * @param condition selects them together with the client's filter, and may be empty
   * @param rows how many they are, or very many if that is not known
   */
  public record Slice(String condition, long rows) {}

  private final Scan scan;
  private final Coverage coverage;
  private final RankOrder order;
  private final Connections connections;
  private final RankReader reader;
  private final boolean descending;

  /** A query about whose rows, in their order, counters say something if they are there. */
  public static final class Covered {
    private final Scan scan;
    private final Coverage coverage;
    private final RankOrder order;

    private Covered(Scan scan, Coverage coverage, RankOrder order) {
      this.scan = scan;
      this.coverage = coverage;
      this.order = order;
    }
  }

  public RankIndex(Covered query, Connections connections, Catalog catalog, RankHints hints) {
    this.scan = query.scan;
    this.coverage = query.coverage;
    this.order = query.order;
    this.connections = connections;
    this.reader = new RankReader(scan, coverage, order, connections, catalog, hints);
    this.descending = scan.order().get(0).descending();
  }

  /** Null if counters cannot help to locate this query's page. */
  public static @Nullable Covered cover(Scan scan) {
    RankOrder order = orderOf(scan);
    Coverage coverage = order == null ? null : Coverage.of(scan);
    if (order == null || coverage == null) {
      return null;
    }
    Column range = coverage.rangeColumn();
    return range == null || range.equals(order.first()) ? new Covered(scan, coverage, order) : null;
  }

  /** The ranked order that shares most with the query's. */
  private static @Nullable RankOrder orderOf(Scan scan) {
    RankOrder best = null;
    for (List<Column> columns : scan.table().rankedOrders()) {
      RankOrder order = RankOrder.of(columns);
      if (order != null
          && sharedColumns(scan, order) > (best == null ? 0 : sharedColumns(scan, best))
          && order.columns().stream().allMatch(each -> GroupFilter.isStored(scan, each.column()))) {
        best = order;
      }
    }
    return best;
  }

  private static int sharedColumns(Scan scan, RankOrder order) {
    List<SortKey> keys = scan.order();
    int shared = 0;
    while (shared < Math.min(keys.size(), order.columns().size())
        && keys.get(shared).column().equals(order.columns().get(shared).column())
        && keys.get(shared).descending() == keys.get(0).descending()) {
      shared++;
    }
    return shared;
  }

  public Future<Boolean> isReady() {
    return reader.open(false, (views, nodes) -> List.of()).map(ignored -> isComplete());
  }

  /** A value that is rare in every table is best paged by its own index. */
  private boolean isComplete() {
    return !reader.views().isEmpty()
        && reader.views().size() + reader.small().size() == scan.parts().size();
  }

  public Future<Rank> locate() {
    return coverage.window(connections, order).compose(this::locate);
  }

  private Future<Rank> locate(Coverage.Window window) {
    RankKey from = window.from();
    RankKey before = window.before();
    if (window.isEmpty()) {
      return Future.succeededFuture(new Rank.Unknown());
    }
    return reader
        .open(true, (views, nodes) -> guess(views, nodes, from, before))
        .compose(
            opened ->
                isComplete()
                    ? reader.clip(from, before).compose(clipped -> descend())
                    : Future.succeededFuture(new Rank.Unknown()));
  }

  /** What {@link #locate}, which must have been called, will find if nothing has changed. */
  public Rank.@Nullable Found expected() {
    Collection<TreeView> views = reader.expected().values();
    return scan.isFiltered()
            || rowsOf(views) <= scan.limit().offset()
            || !views.stream().allMatch(TreeView::isConsistent)
        ? null
        : found(reader.expected());
  }

  /** Takes the same way as {@link #locate}, as if no row lay beside the window. */
  private List<Descent.Address> guess(
      List<TreeView> views, Descent.Nodes nodes, @Nullable RankKey from, @Nullable RankKey before) {
    if (from != null || before != null) {
      Descent.toBoundaries(from, before).run(views, nodes);
      for (TreeView view : views) {
        TreeView.Range range = view.inside(from, before);
        if (range != null) {
          view.clip(range, 0, 0);
        }
      }
    }
    return descent(rowsOf(views)).run(views, nodes);
  }

  private PageDescent descent(long total) {
    long first = scan.limit().offset();
    long end = first + Math.min(MOST_LOCATED_ROWS, Math.min(scan.limit().count(), total - first));
    int columns = sharedColumns(scan, order);
    return descending
        ? new PageDescent(total - end, total - first, columns)
        : new PageDescent(first, end, columns);
  }

  private static long rowsOf(Collection<TreeView> views) {
    return views.stream().mapToLong(TreeView::totalRows).sum();
  }

  private Future<Rank> descend() {
    long total = rowsOf(reader.views().values());
    if (!reader.isSound() || total <= scan.limit().offset()) {
      return Future.succeededFuture(reader.isSound() ? new Rank.PastTheEnd() : new Rank.Unknown());
    }
    return reader
        .descend(descent(total))
        .map(ignored -> reader.isSound() ? found(reader.views()) : new Rank.Unknown());
  }

  private Rank.Found found(Map<TableShard, TreeView> views) {
    long total = rowsOf(views.values());
    long count = Math.min(scan.limit().count(), total - scan.limit().offset());
    boolean open = count > MOST_LOCATED_ROWS;
    Map<Integer, Slice> slices = new HashMap<>();
    long passed = 0;
    long located = 0;
    for (Map.Entry<TableShard, TreeView> table : views.entrySet()) {
      TreeView view = table.getValue();
      long all = view.totalRows();
      long before = descending ? all - view.rowsBefore() - view.rows() : view.rowsBefore();
      long rows = open ? all - before : view.rows();
      passed += before;
      located += view.rows();
      if (rows > 0) {
        TreeView.Range range = view.range();
        List<String> conditions = new ArrayList<>();
        conditions.add(
            order.rangeSql(
                scan,
                open && descending ? RankKey.START : range.from(),
                open && !descending ? null : range.until()));
        conditions.add(coverage.impliedRangeSql());
        conditions.removeIf(String::isEmpty);
        slices.put(table.getKey().position(), new Slice(String.join(" AND ", conditions), rows));
      }
    }
    return new Rank.Found(
        slices, scan.limit().offset() - passed, located - Math.min(count, MOST_LOCATED_ROWS));
  }
}
