package io.quire.pager;

import io.quire.counter.cache.Bookmark;
import io.quire.counter.cache.Bookmarks;
import io.quire.pager.PageKeyReader.PageKey;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Scan;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.List;
import java.util.Optional;

/**
 * Locates a page by probing from the nearest cut that an earlier page left, and leaves cuts in
 * turn.
 */
final class CachedLocation {
  /**
   * A long search first stops this far before its page, which leaves a cut for those who page
   * backwards.
   */
  private static final long WAY_BACK = 2_000;

  private static final long LONG_SEARCH = 10 * WAY_BACK;

  private final Scan scan;
  private final Bookmarks cuts;
  private final PageKeyReader tables;
  private final NearerEnd<PageKey> end;
  private final long offset;
  private final boolean indexed;
  private boolean pastTheEnd;

  CachedLocation(Scan scan, Bookmarks cuts, PageKeyReader tables, NearerEnd<PageKey> end) {
    this.end = end;
    this.scan = scan;
    this.cuts = cuts;
    this.tables = tables;
    this.offset = scan.limit().offset();
    this.indexed = TwoPhasePage.isIndexed(scan);
  }

  /** A position with few rows left to skip, or none if the page lies past the last row. */
  Future<Optional<Position<PageKey>>> find(Connections connections, Execution execution) {
    long reach = TwoPhasePage.fewEnough(indexed, tables.size());
    Prober<PageKey> prober = new Prober<>(tables, reach);
    return cuts.approach(
            connections,
            reach,
            from -> {
              execution.admit(scan);
              boolean far = indexed && offset - from.rowsBefore() > LONG_SEARCH;
              return Steps.inTurn(
                  far ? List.of(offset - WAY_BACK, offset) : List.of(offset),
                  goal -> advance(prober, goal));
            })
        .map(ignored -> pastTheEnd ? Optional.empty() : Optional.of(position(offset)));
  }

  /** Leaves the place of the page's first row. */
  void keep(Position<PageKey> start) {
    keep(start, offset);
  }

  private Future<?> advance(Prober<PageKey> prober, long goal) {
    return pastTheEnd
        ? Future.succeededFuture()
        : end.shorten(position(goal), goal)
            .compose(prober::advance)
            .onSuccess(
                near -> near.ifPresentOrElse(found -> keep(found, goal), () -> pastTheEnd = true));
  }

  private void keep(Position<PageKey> position, long goal) {
    PageKey key = position.from();
    if (key != null) {
      cuts.keep(new Bookmark(goal - position.skip(), key.constants()));
    }
  }

  private Position<PageKey> position(long goal) {
    Bookmark cut = cuts.nearest();
    return new Position<>(
        cut.key().isEmpty() ? null : new PageKey(cut.key(), null), goal - cut.rowsBefore());
  }
}
