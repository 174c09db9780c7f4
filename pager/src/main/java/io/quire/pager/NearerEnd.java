package io.quire.pager;

import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * Reaches a page from the end of its list, where that is nearer. It probes backwards to a key just
 * before the page, whose rank follows from the list's total. The page is then read forwards, so its
 * ties come as on any other page.
 *
 * @param backwards the list's tables, in the opposite order
 * @param ties how many rows of a table have a key
 * @param total of the same snapshot, if it can be had without reading the rows
 */
record NearerEnd<K>(
    SortedTables<K> backwards,
    BiFunction<Integer, K, Future<Long>> ties,
    Supplier<Future<OptionalLong>> total,
    long fewEnough) {
  /** Probing past so many rows costs about what asking for the total does. */
  private static final long WORTH_ASKING = 2_000;

  /** A position with the same goal, which is this one unless the end gives a nearer one. */
  Future<Position<K>> shorten(Position<K> ahead, long offset) {
    return ahead.skip() < WORTH_ASKING
        ? Future.succeededFuture(ahead)
        : total
            .get()
            .compose(
                rows ->
                    rows.isEmpty()
                        ? Future.succeededFuture(ahead)
                        : fromTheEnd(ahead, offset, rows.getAsLong()));
  }

  private Future<Position<K>> fromTheEnd(Position<K> ahead, long offset, long rows) {
    // Probing stops short of its aim, so it aims beyond the page's first row.
    long aim = Math.max(0, rows - offset) + Math.max(fewEnough, backwards.size()) + 1;
    if (aim >= Math.min(rows, ahead.skip())) {
      return Future.succeededFuture(ahead);
    }
    return new Prober<>(backwards, fewEnough)
        .advance(new Position<>(null, aim))
        .compose(
            reached -> {
              K key = reached.map(Position::from).orElse(null);
              if (key == null) {
                return Future.succeededFuture(ahead);
              }
              long after = aim - reached.orElseThrow().skip();
              List<Integer> all = IntStream.range(0, backwards.size()).boxed().toList();
              return Steps.together(all, table -> ties.apply(table, key))
                  .map(
                      tied -> {
                        long before = rows - after - tied.stream().mapToLong(Long::longValue).sum();
                        // A long run of equal keys can stop the probing behind the page.
                        return before > offset || offset - before >= ahead.skip()
                            ? ahead
                            : new Position<>(key, offset - before);
                      });
            });
  }
}
