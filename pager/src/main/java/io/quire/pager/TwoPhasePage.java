package io.quire.pager;

import static java.util.Objects.requireNonNull;

import io.quire.counter.RankHints;
import io.quire.counter.RankIndex;
import io.quire.counter.RankIndex.Rank;
import io.quire.counter.cache.Cuts;
import io.quire.counter.cache.QueryCache;
import io.quire.pager.ShardTables.PageKey;
import io.quire.router.catalog.Part;
import io.quire.router.exec.Description;
import io.quire.router.exec.EarlyRead;
import io.quire.router.exec.Execution;
import io.quire.router.exec.LogicalResult;
import io.quire.router.exec.Merge;
import io.quire.router.exec.Operator;
import io.quire.router.exec.Scan;
import io.quire.router.schema.Column;
import io.quire.router.sql.Limit;
import io.quire.router.txn.Connections;
import io.quire.router.wire.Ok;
import io.quire.router.wire.RowSink;
import io.vertx.core.Future;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * A deep page: located by the rank index or the cache and by probing, then fetched, all in one
 * snapshot.
 */
record TwoPhasePage(Scan scan, RankHints hints, QueryCache cache) implements Operator {
  /** Keys that are cheaper to merge than to probe past, over all tables together. */
  private static final int FEW_KEYS = 1_200;

  /** Without an index each round sorts every table, so far more keys are worth a round less. */
  private static final int FEW_KEYS_WITHOUT_INDEX = 40_000;

  /** Whole rows around a page that are cheaper to read than a round of keys is. */
  private static final int FEW_ROWS = 800;

  private static final int MOST_KEYS_IN_MEMORY = 20_000;

  static boolean isWorthLocating(Scan scan) {
    long offset = scan.limit().offset();
    return offset > fewEnough(true, scan.parts().size())
        && offset > fewEnough(isIndexed(scan), scan.parts().size());
  }

  /** The rows to skip below which merging is cheaper than another round. */
  static long fewEnough(boolean indexed, int tables) {
    return (indexed ? FEW_KEYS : FEW_KEYS_WITHOUT_INDEX) / tables;
  }

  /** Whether the keys up to the end of a page are few enough to be merged in memory. */
  static boolean fitsMemory(Limit page, int tables) {
    return page.end() <= MOST_KEYS_IN_MEMORY / tables;
  }

  static boolean isIndexed(Scan scan) {
    List<Column> fixed = new Filter(scan).fixedColumns();
    return scan.parts().stream()
        .allMatch(
            part ->
                part.indexFor(scan.order(), List.of()) != null
                    || part.indexFor(scan.order(), fixed) != null);
  }

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    Cuts early = RankIndex.mayCover(scan) ? null : cache.cuts(scan, execution);
    Future<?> prepared = early == null ? Future.succeededFuture() : early.prepare();
    EarlyRead.Work work =
        (connections, rows, sound) ->
            rank(connections)
                .compose(sound::map)
                .compose(
                    rank ->
                        rank instanceof Rank.Unknown
                            ? search(early, connections, execution)
                            : locate(rank, connections))
                .compose(
                    fetch ->
                        fetch.isPresent()
                            ? fetch.get().runOn(connections, execution, rows)
                            : LogicalResult.described(scan, execution, connections, rows)
                                .map(Ok.NOTHING));
    return prepared.compose(ignored -> EarlyRead.run(scan, execution, sink, work));
  }

  /** Without the rank index, probing reads a key for every row since the nearest cut. */
  private Future<Optional<Merge>> search(
      @Nullable Cuts prepared, Connections connections, Execution execution) {
    Cuts cuts = prepared != null ? prepared : cache.cuts(scan, execution);
    if (cuts == null) {
      execution.admit(scan);
      return locate(new Rank.Unknown(), connections);
    }
    ShardTables tables = new ShardTables(scan, connections, null);
    CachedLocation location = new CachedLocation(scan, cuts, tables);
    return location
        .find(connections, execution)
        .compose(
            near ->
                near.isPresent()
                    ? fetchFrom(near.get(), tables, location::keep)
                    : Future.succeededFuture(Optional.empty()));
  }

  private Future<Rank> rank(Connections connections) {
    return RankIndex.mayCover(scan)
        ? new RankIndex(scan, connections).locate(hints)
        : Future.succeededFuture(new Rank.Unknown());
  }

  private Future<Optional<Merge>> locate(Rank rank, Connections connections) {
    if (rank instanceof Rank.PastTheEnd) {
      return Future.succeededFuture(Optional.empty());
    }
    long offset = scan.limit().offset();
    Position<PageKey> start = new Position<>(null, offset);
    RankIndex.Time until = null;
    boolean few = false;
    if (rank instanceof Rank.Found found) {
      start = new Position<>(new PageKey(key(found.from()), null), offset - found.rowsBefore());
      until = found.until();
      few = found.rows() - scan.limit().count() <= FEW_ROWS;
    }
    ShardTables tables = new ShardTables(scan, connections, until == null ? null : key(until));
    if (few) {
      return Future.succeededFuture(Optional.of(mergeFrom(start, tables)));
    }
    return new Prober<>(tables, fewEnough(isIndexed(scan), tables.size()))
        .advance(start)
        .compose(
            near ->
                near.isPresent()
                    ? fetchFrom(near.get(), tables, first -> {})
                    : Future.succeededFuture(Optional.empty()));
  }

  private static List<@Nullable String> key(RankIndex.Time time) {
    return Collections.singletonList(time.text());
  }

  /** Narrows the fetch to the page's own rows, where keys can be had cheaply and fit in memory. */
  private Future<Optional<Merge>> fetchFrom(
      Position<PageKey> near, ShardTables tables, Consumer<Position<PageKey>> firstRow) {
    long count = scan.limit().count();
    Limit rest = new Limit(near.skip(), count);
    if (!isIndexed(scan) || tables.size() == 1 || !fitsMemory(rest, tables.size())) {
      return Future.succeededFuture(Optional.of(mergeFrom(near, tables)));
    }
    return Cut.find(tables, near, count, scan.order().get(scan.order().size() - 1).descending())
        .onSuccess(found -> found.map(Cut::start).ifPresent(firstRow))
        .map(found -> found.map(cut -> fetch(cut, tables)));
  }

  private Merge mergeFrom(Position<PageKey> near, ShardTables tables) {
    Limit rest = new Limit(near.skip(), scan.limit().count());
    return new Merge(scan, tables.from(near.from()), rest, part -> rest.end());
  }

  private Merge fetch(Cut<PageKey> cut, ShardTables tables) {
    Map<Integer, Long> rows = new HashMap<>();
    for (int table = 0; table < tables.size(); table++) {
      rows.put(scan.parts().get(table).position(), cut.rows().get(table));
    }
    ToLongFunction<Part> needed = part -> requireNonNull(rows.get(part.position()));
    Scan winners =
        scan.over(scan.parts().stream().filter(part -> needed.applyAsLong(part) > 0).toList());
    return new Merge(
        winners,
        tables.from(cut.start().from()),
        new Limit(cut.start().skip(), scan.limit().count()),
        needed);
  }

  @Override
  public Future<Description> describe(Execution execution) {
    Future<Boolean> ranked =
        RankIndex.mayCover(scan)
            ? execution.read(scan, connections -> new RankIndex(scan, connections).isReady())
            : Future.succeededFuture(false);
    Future<String> locating =
        ranked.compose(
            byRank ->
                byRank
                    ? Future.succeededFuture("locate: rank index, then probing")
                    : cache
                        .keepsCuts(scan, execution)
                        .map(
                            cached ->
                                cached ? "locate: cached cuts, then probing" : "locate: probing"));
    return locating.map(
        how ->
            new Description(
                "TwoPhasePage " + scan.summary(),
                List.of(Description.leaf(how), describeFetch("fetch", scan))));
  }

  /** Each table's statement, less what only locating can tell. */
  static Description describeFetch(String text, Scan scan) {
    return Description.of(
        text,
        scan,
        part ->
            scan.from(scan.selectList(), part, "<from the located key>", true)
                .add(scan.orderSql() + " LIMIT <its rows>")
                .build());
  }
}
