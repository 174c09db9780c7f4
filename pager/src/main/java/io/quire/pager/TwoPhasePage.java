package io.quire.pager;

import static java.util.Objects.requireNonNull;

import io.quire.counter.RankIndex;
import io.quire.counter.RankIndex.Rank;
import io.quire.pager.ShardTables.PageKey;
import io.quire.router.catalog.Part;
import io.quire.router.exec.Description;
import io.quire.router.exec.Execution;
import io.quire.router.exec.LogicalResult;
import io.quire.router.exec.Merge;
import io.quire.router.exec.Operator;
import io.quire.router.exec.Scan;
import io.quire.router.schema.Column;
import io.quire.router.schema.SortKey;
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
import java.util.function.Function;
import java.util.function.ToLongFunction;

/** A deep page: located by the rank index and by probing, then fetched, all in one snapshot. */
record TwoPhasePage(Scan scan) implements Operator {
  /** Keys that are cheaper to merge than to probe past, over all tables together. */
  private static final int FEW_KEYS = 1_200;

  /** Without an index each round sorts every table, so far more keys are worth a round less. */
  private static final int FEW_KEYS_WITHOUT_INDEX = 40_000;

  private static final int MOST_KEYS_IN_MEMORY = 20_000;

  /** The rows to skip below which merging is cheaper than another round. */
  long fewEnough() {
    return (isIndexed() ? FEW_KEYS : FEW_KEYS_WITHOUT_INDEX) / scan.parts().size();
  }

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    return execution.read(
        scan,
        connections -> {
          ShardTables tables = new ShardTables(scan, connections);
          return rank(connections)
              .compose(start -> ifPresent(start, new Prober<>(tables, fewEnough())::advance))
              .compose(position -> ifPresent(position, near -> fetchFrom(near, tables)))
              .compose(
                  fetch ->
                      fetch.isPresent()
                          ? fetch.get().runOn(connections, execution, sink)
                          : LogicalResult.described(scan, execution, connections, sink)
                              .map(Ok.NOTHING));
        });
  }

  private Future<Optional<Position<PageKey>>> rank(Connections connections) {
    long offset = scan.limit().offset();
    Future<Rank> rank =
        RankIndex.mayCover(scan)
            ? new RankIndex(scan, connections).locate(offset)
            : Future.succeededFuture(new Rank.Unknown());
    return rank.map(
        result -> {
          if (result instanceof Rank.Found found) {
            return Optional.of(
                new Position<>(
                    new PageKey(Collections.singletonList(found.time()), null),
                    offset - found.rowsBefore()));
          }
          return result instanceof Rank.Unknown
              ? Optional.of(new Position<>(null, offset))
              : Optional.empty();
        });
  }

  /** Narrows the fetch to the page's own rows, where keys can be had cheaply and fit in memory. */
  private Future<Optional<Merge>> fetchFrom(Position<PageKey> near, ShardTables tables) {
    long count = scan.limit().count();
    Limit rest = new Limit(near.skip(), count);
    if (!isIndexed() || tables.size() == 1 || rest.end() > MOST_KEYS_IN_MEMORY / tables.size()) {
      return Future.succeededFuture(
          Optional.of(new Merge(scan, tables.from(near.from()), rest, part -> rest.end())));
    }
    return Cut.find(tables, near, count, scan.order().get(0).descending())
        .map(found -> found.map(cut -> fetch(cut, tables)));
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

  private boolean isIndexed() {
    List<Column> key = scan.order().stream().map(SortKey::column).toList();
    return scan.parts().stream().allMatch(part -> part.indexOrderedBy(key) != null);
  }

  private static <A, B> Future<Optional<B>> ifPresent(
      Optional<A> value, Function<A, Future<Optional<B>>> next) {
    return value.map(next).orElseGet(() -> Future.succeededFuture(Optional.empty()));
  }

  @Override
  public Future<Description> describe(Execution execution) {
    Future<Boolean> ranked =
        RankIndex.mayCover(scan)
            ? execution.read(scan, connections -> new RankIndex(scan, connections).isReady())
            : Future.succeededFuture(false);
    return ranked.map(
        byRank ->
            new Description(
                "TwoPhasePage " + scan.summary(),
                List.of(
                    Description.leaf(
                        byRank ? "locate: rank index, then probing" : "locate: probing"),
                    Description.of("fetch", scan.parts()))));
  }
}
