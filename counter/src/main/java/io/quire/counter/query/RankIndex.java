package io.quire.counter.query;

import static java.util.Objects.requireNonNull;

import io.quire.counter.query.SnapshotCounts.Usable;
import io.quire.counter.store.Buckets;
import io.quire.counter.store.CountBy;
import io.quire.router.catalog.Catalog;
import io.quire.router.engine.Scan;
import io.quire.router.schema.SortKey;
import io.quire.router.txn.Connections;
import io.vertx.core.Future;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Finds the times between which a page lies, by descending the counters' levels. */
public final class RankIndex {
  /** What the descent found. */
  public sealed interface Rank {
    /** The counters cannot tell, or the page starts before the first whole bucket. */
    record Unknown() implements Rank {}

    /** There are no more rows than the offset. */
    record PastTheEnd() implements Rank {}

    /**
     * The page lies among the rows from one time on.
     *
     * @param until if known, the last time that it can reach. Without it, a table with few rows
     *     that meet the filter would be searched to its end for more.
     * @param rows how many lie between the two times; very many if the second is not known
     */
    record Found(Time from, long rowsBefore, @Nullable Time until, long rows) implements Rank {}
  }

  /**
   * A value of the time column.
   *
   * @param text as MySQL prints it, a TIMESTAMP as seconds since 1970; null for NULL
   */
  public record Time(@Nullable String text) {}

  private final Scan scan;
  private final SortKey time;
  private final Coverage coverage;
  private final SnapshotCounts counts;
  private @Nullable RankSearch early;

  /** For a query that {@link #mayCover} has accepted. */
  public RankIndex(Scan scan, Connections connections, Catalog catalog) {
    this.scan = scan;
    this.time = scan.order().get(0);
    this.coverage = requireNonNull(Coverage.of(scan));
    this.counts = new SnapshotCounts(scan, coverage, connections, catalog);
  }

  /** Whether counters, if they are there, say anything about this query's rows in its order. */
  public static boolean mayCover(Scan scan) {
    return scan.order().get(0).column().equals(scan.table().timeColumn())
        && Coverage.of(scan) != null;
  }

  public Future<Boolean> isReady() {
    return counts.usable(false).map(this::isComplete);
  }

  public Future<Rank> locate(RankHints hints) {
    Future<Usable> usable = counts.usableForRanks();
    // Without a filter the way down is known beforehand, and is read in the same round.
    RankSearch early =
        scan.isFiltered() ? null : descent(Set.of(CountBy.ALL), CoveredBuckets.WHOLE, hints);
    this.early = early;
    return Future.join(usable, early == null ? usable : early.rows(scan.limit().end()))
        .transform(ignored -> usable)
        .onSuccess(found -> hints.noteBuckets(scan, isComplete(found) ? found.buckets() : null))
        .compose(
            found ->
                isComplete(found)
                    ? locate(
                        found,
                        early == null
                            ? descent(found.totals().keySet(), found.window(), hints)
                            : early)
                    : Future.succeededFuture(new Rank.Unknown()));
  }

  /** What {@link #locate}, which must have been called, will find if nothing has changed. */
  public Rank.@Nullable Found expected(RankHints hints) {
    RankSearch.Ends ends = early == null ? null : early.expected();
    Buckets buckets = hints.bucketsOf(scan);
    return ends == null || buckets == null ? null : found(buckets, 0, ends.start(), ends.end());
  }

  private Future<Rank> locate(Usable usable, RankSearch descent) {
    Future<Long> leading = counts.countOutside(usable, !time.descending());
    Future<Long> inside = descent.rows(scan.limit().end());
    return Future.join(leading, inside)
        .compose(ignored -> locate(usable, descent, leading.result(), inside.result()));
  }

  private Future<Rank> locate(Usable usable, RankSearch descent, long leading, long inside) {
    boolean moreFollow = !(time.descending() ? coverage.from() : coverage.before()).isEmpty();
    long first = scan.limit().offset() - leading;
    long end = scan.limit().end() - leading;
    if (first >= inside && !moreFollow) {
      return Future.succeededFuture(new Rank.PastTheEnd());
    }
    if (first < 0 || inside <= 0) {
      return Future.succeededFuture(new Rank.Unknown());
    }
    Future<Optional<RankSearch.Place>> start = descent.find(Math.min(first, inside - 1));
    Future<Optional<RankSearch.Place>> stop =
        end > inside && moreFollow
            ? Future.succeededFuture(Optional.empty())
            : descent.find(Math.min(end, inside) - 1);
    Buckets buckets = requireNonNull(usable.buckets());
    return Future.join(start, stop)
        .map(
            ignored ->
                start
                    .result()
                    .<Rank>map(place -> found(buckets, leading, place, stop.result().orElse(null)))
                    .orElseGet(Rank.Unknown::new));
  }

  private Rank.Found found(
      Buckets buckets, long leading, RankSearch.Place start, RankSearch.@Nullable Place stop) {
    long reached = stop == null ? Long.MAX_VALUE : stop.rowsBefore() + stop.rows();
    return new Rank.Found(
        edge(buckets, start, false),
        leading + start.rowsBefore(),
        stop == null ? null : edge(buckets, stop, true),
        reached - start.rowsBefore());
  }

  private Time edge(Buckets buckets, RankSearch.Place place, boolean far) {
    return new Time(buckets.edge(place.bucket(), far != time.descending(), time.column()));
  }

  private RankSearch descent(Set<String> combinations, CoveredBuckets window, RankHints hints) {
    RankSearch descent =
        new RankSearch(
            counts.levels(scan.parts(), combinations),
            hints.of(scan, combinations, window),
            window.first(),
            window.last(),
            time.descending());
    descent.anticipate(scan.limit().offset(), scan.limit().end() - scan.limit().offset());
    return descent;
  }

  private boolean isComplete(Usable usable) {
    return usable.parts().size() == scan.parts().size() && usable.buckets() != null;
  }
}
