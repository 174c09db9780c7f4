package io.quire.pager;

import static java.util.Objects.requireNonNull;

import io.quire.counter.cache.Bookmarks;
import io.quire.counter.cache.QueryCache;
import io.quire.counter.query.CountedTotal;
import io.quire.counter.query.RankHints;
import io.quire.counter.query.RankIndex;
import io.quire.counter.query.RankIndex.Rank;
import io.quire.pager.PageKeyReader.PageKey;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.LogicalResult;
import io.quire.router.engine.Merge;
import io.quire.router.engine.Operator;
import io.quire.router.engine.OptimisticSnapshotRead;
import io.quire.router.engine.Scan;
import io.quire.router.schema.Column;
import io.quire.router.txn.Connections;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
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

  /** However many tables there are, each has about this many rows in the buckets around a page. */
  private static final int FEW_ROWS_OF_A_TABLE = 64;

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
    List<Column> fixed = scan.fixedColumns();
    return scan.parts().stream()
        .allMatch(
            part ->
                part.indexFor(scan.order(), List.of()) != null
                    || part.indexFor(scan.order(), fixed) != null);
  }

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    RankIndex.Covered covered = RankIndex.cover(scan);
    Bookmarks early = covered != null ? null : cache.cuts(scan, execution);
    Future<?> prepared = early == null ? Future.succeededFuture() : early.prepare();
    OptimisticSnapshotRead.Work work =
        (connections, rows, sound) -> {
          RankIndex index =
              covered != null
                  ? new RankIndex(covered, connections, execution.catalog(), hints)
                  : null;
          Future<Rank> located =
              index == null ? Future.succeededFuture(new Rank.Unknown()) : index.locate();
          Future<Rank> rank = located.compose(sound::map);
          Supplier<Future<Ok>> fetch =
              () -> rank.compose(found -> fetch(found, early, connections, execution, rows));
          Rank.Found expected = index == null || !raisesNoWarnings() ? null : index.expected();
          return expected == null || !isAmongFew(expected)
              ? fetch.get()
              : new SpeculativeFetch(expected, rank, rows)
                  .run(guessed -> fetch(expected, null, connections, execution, guessed))
                  .compose(given -> given.map(Future::succeededFuture).orElseGet(fetch));
        };
    return prepared.compose(ignored -> OptimisticSnapshotRead.run(scan, execution, sink, work));
  }

  /** Plain columns of a whole table, so a fetch that guessed wrong leaves nothing behind. */
  private boolean raisesNoWarnings() {
    return scan.select().where().isEmpty()
        && scan.selectsOnlyColumns()
        && scan.joins().isEmpty()
        && !scan.table().isUnion();
  }

  private Future<Ok> fetch(
      Rank rank,
      @Nullable Bookmarks cuts,
      Connections connections,
      Execution execution,
      RowSink sink) {
    return locate(rank, cuts, connections, execution)
        .compose(
            merge ->
                merge.isPresent()
                    ? merge.get().runOn(connections, execution, sink)
                    : LogicalResult.described(scan, execution, connections, sink).map(Ok.NOTHING));
  }

  private static boolean isAmongFew(Rank.Found found) {
    return found.spare() <= Math.max(FEW_ROWS, FEW_ROWS_OF_A_TABLE * found.slices().size());
  }

  /** The merge that gives the page, or none if it lies past the last row. */
  private Future<Optional<Merge>> locate(
      Rank rank, @Nullable Bookmarks cuts, Connections connections, Execution execution) {
    if (rank instanceof Rank.Found found) {
      return among(found, connections);
    }
    return rank instanceof Rank.PastTheEnd
        ? Future.succeededFuture(Optional.empty())
        : search(cuts, connections, execution);
  }

  private Future<Optional<Merge>> among(Rank.Found found, Connections connections) {
    Function<TableShard, RankIndex.Slice> slice =
        part -> requireNonNull(found.slices().get(part.position()));
    Scan some =
        scan.over(
            scan.parts().stream()
                .filter(part -> found.slices().containsKey(part.position()))
                .toList());
    PageKeyReader tables =
        new PageKeyReader(some, connections, slice.andThen(RankIndex.Slice::condition));
    if (!isAmongFew(found)) {
      return new TwoPhasePage(some, hints, cache).probe(new Position<>(null, found.skip()), tables);
    }
    Limit rest = new Limit(found.skip(), scan.limit().count());
    return Future.succeededFuture(
        Optional.of(
            new Merge(
                some,
                part -> tables.from(part, null),
                rest,
                part -> Math.min(rest.end(), slice.apply(part).rows()))));
  }

  /** Without the rank index, probing reads a key for every row since the nearest cut. */
  private Future<Optional<Merge>> search(
      @Nullable Bookmarks prepared, Connections connections, Execution execution) {
    Bookmarks cuts = prepared != null ? prepared : cache.cuts(scan, execution);
    PageKeyReader tables = new PageKeyReader(scan, connections);
    NearerEnd<PageKey> end = nearerEnd(tables, connections, execution);
    if (cuts == null) {
      execution.admit(scan);
      long offset = scan.limit().offset();
      return end.shorten(new Position<>(null, offset), offset)
          .compose(start -> probe(start, tables));
    }
    CachedLocation location = new CachedLocation(scan, cuts, tables, end);
    return location
        .find(connections, execution)
        .compose(
            near ->
                near.isPresent()
                    ? fetchFrom(near.get(), tables, location::keep)
                    : Future.succeededFuture(Optional.empty()));
  }

  /** Without an index each round sorts every table, from whichever end. */
  private NearerEnd<PageKey> nearerEnd(
      PageKeyReader tables, Connections connections, Execution execution) {
    return new NearerEnd<>(
        tables.reversed(),
        tables::ties,
        () ->
            isIndexed(scan)
                ? total(connections, execution)
                : Future.succeededFuture(OptionalLong.empty()),
        fewEnough(true, tables.size()));
  }

  /** A count that counters cover is never cached. */
  private Future<OptionalLong> total(Connections connections, Execution execution) {
    return CountedTotal.mayBeKnown(scan)
        ? CountedTotal.read(scan, connections, execution, hints)
        : cache.total(scan, connections, execution);
  }

  private Future<Optional<Merge>> probe(Position<PageKey> start, PageKeyReader tables) {
    return new Prober<>(tables, fewEnough(isIndexed(scan), tables.size()))
        .advance(start)
        .compose(
            near ->
                near.isPresent()
                    ? fetchFrom(near.get(), tables, first -> {})
                    : Future.succeededFuture(Optional.empty()));
  }

  /** Narrows the fetch to the page's own rows, where keys can be had cheaply and fit in memory. */
  private Future<Optional<Merge>> fetchFrom(
      Position<PageKey> near, PageKeyReader tables, Consumer<Position<PageKey>> firstRow) {
    long count = scan.limit().count();
    Limit rest = new Limit(near.skip(), count);
    if (!isIndexed(scan) || tables.size() == 1 || !fitsMemory(rest, tables.size())) {
      return Future.succeededFuture(Optional.of(mergeFrom(near, tables)));
    }
    return PageBoundary.find(
            tables, near, count, scan.order().get(scan.order().size() - 1).descending())
        .onSuccess(found -> found.map(PageBoundary::start).ifPresent(firstRow))
        .map(found -> found.map(cut -> fetch(cut, tables)));
  }

  private Merge mergeFrom(Position<PageKey> near, PageKeyReader tables) {
    Limit rest = new Limit(near.skip(), scan.limit().count());
    return new Merge(scan, part -> tables.from(part, near.from()), rest, part -> rest.end());
  }

  private Merge fetch(PageBoundary<PageKey> cut, PageKeyReader tables) {
    Map<Integer, Long> rows = new HashMap<>();
    for (int table = 0; table < tables.size(); table++) {
      rows.put(scan.parts().get(table).position(), cut.rows().get(table));
    }
    ToLongFunction<TableShard> needed = part -> requireNonNull(rows.get(part.position()));
    Scan winners =
        scan.over(scan.parts().stream().filter(part -> needed.applyAsLong(part) > 0).toList());
    return new Merge(
        winners,
        part -> tables.from(part, cut.start().from()),
        new Limit(cut.start().skip(), scan.limit().count()),
        needed);
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    RankIndex.Covered covered = RankIndex.cover(scan);
    Future<Boolean> ranked =
        covered != null
            ? execution.read(
                scan,
                connections ->
                    new RankIndex(covered, connections, execution.catalog(), hints).isReady())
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
            new ExplainNode(
                "TwoPhasePage " + scan.summary(),
                List.of(ExplainNode.leaf(how), describeFetch("fetch", scan))));
  }

  /** Each table's statement, less what only locating can tell. */
  static ExplainNode describeFetch(String text, Scan scan) {
    return ExplainNode.of(
        text,
        scan,
        part ->
            scan.from(scan.selectList(), part, "<from the located key>", true)
                .add(scan.orderSql(part) + " LIMIT <its rows>")
                .build());
  }
}
