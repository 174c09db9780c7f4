package io.quire.counter.cache;

import static java.util.Objects.requireNonNull;

import io.quire.counter.query.Versions;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.protocol.wire.TextRow;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Scan;
import io.quire.router.txn.Connections;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One statement's use of the cuts that earlier pages of its listing have left. */
public final class Bookmarks {
  private static final int MOST_LOCAL = 32;

  private final QueryCache cache;
  private final CacheTiers tiers;
  private final CacheKey subject;
  private final BookmarkSets sets;
  private final Scan scan;
  private final Execution execution;
  private final long offset;

  /** What Redis gave. It is believed only if its seal opens. */
  private final List<byte[]> offered = new ArrayList<>();

  /** Null until the versions are read, and if any table has none. */
  private @Nullable Digest seal;

  private Bookmark nearest = Bookmark.START;
  private Usage.Outcome outcome = Usage.Outcome.LOCAL;

  Bookmarks(QueryCache cache, CacheKey subject, Scan scan, Execution execution) {
    this.cache = cache;
    this.tiers = cache.tiers();
    this.subject = subject;
    this.sets = new BookmarkSets(subject);
    this.scan = scan;
    this.execution = execution;
    this.offset = scan.limit().offset();
  }

  /** To be called before any server's connection is taken. */
  public Future<?> prepare() {
    return tiers.usage().isFamiliar(subject) ? Future.succeededFuture() : askRedis(true);
  }

  /**
   * Has a search run from the nearest cut that holds in this snapshot, unless that lies within
   * reach of the page. Of statements that ask for the same page at once, one searches.
   *
   * @param search passes what it finds to {@link #keep}
   */
  public Future<?> approach(
      Connections connections, long reach, Function<Bookmark, Future<?>> search) {
    return Versions.read(scan, connections, execution.catalog())
        .compose(
            versions -> {
              if (versions.size() < scan.parts().size()) {
                return search.apply(Bookmark.START).mapEmpty();
              }
              Digest current =
                  Digest.of(
                      scan.parts().stream()
                          .map(
                              part ->
                                  subject
                                      .at(part, requireNonNull(versions.get(part.position())))
                                      .text())
                          .toList());
              seal = current;
              return cache
                  .singleFlight()
                  .meet(new Need(current, reach, search), execution)
                  .onSuccess(ignored -> tiers.note(subject, outcome))
                  .mapEmpty();
            });
  }

  /** The last cut before the page that is known by now. */
  public Bookmark nearest() {
    return nearest;
  }

  /** Leaves a cut that was found in this snapshot for later pages. */
  public void keep(Bookmark cut) {
    if (seal != null && !cut.key().isEmpty()) {
      boolean renews = outcome == Usage.Outcome.LOCAL && tiers.usage().takeRenewal(subject);
      keepLocally(seal, cut);
      sets.write(
          tiers,
          cut.rowsBefore(),
          tiers.sign(seal, cut.pack()),
          renews || nearest.key().isEmpty() ? -1 : nearest.rowsBefore());
    }
    consider(cut);
  }

  private Future<?> askRedis(boolean mayLag) {
    List<String> keys = sets.keysFor(offset);
    return tiers
        .read(
            execution,
            keys,
            mayLag,
            keys.stream().map(key -> BookmarkSets.nearest(key, offset)).toList())
        .onSuccess(
            replies -> replies.forEach(reply -> offered.addAll(BookmarkSets.assemble(reply))));
  }

  private boolean consider(Bookmark cut) {
    boolean nearer = cut.rowsBefore() <= offset && cut.rowsBefore() > nearest.rowsBefore();
    nearest = nearer ? cut : nearest;
    return nearer;
  }

  /** The latest first. */
  private Stream<Bookmark> local(Digest current) {
    TextRow all = new TextRow(Objects.requireNonNullElse(tiers.local(current), new byte[0]));
    return IntStream.range(0, all.size())
        .mapToObj(i -> Bookmark.unpack(requireNonNull(all.bytes(i))));
  }

  /** Two event loops may do this at once, and one's cut is then forgotten. */
  private void keepLocally(Digest current, Bookmark cut) {
    PayloadWriter all = new PayloadWriter();
    Stream.concat(Stream.of(cut), local(current))
        .distinct()
        .limit(MOST_LOCAL)
        .forEach(each -> all.lengthEncodedBytes(each.pack()));
    tiers.keepLocally(current, all.build());
  }

  private final class Need implements SingleFlight.Need {
    private final Digest current;
    private final long reach;
    private final Function<Bookmark, Future<?>> search;

    Need(Digest current, long reach, Function<Bookmark, Future<?>> search) {
      this.current = current;
      this.reach = reach;
      this.search = search;
    }

    @Override
    public CacheKey subject() {
      return subject;
    }

    @Override
    public List<Digest> missing() {
      local(current).forEach(Bookmarks.this::consider);
      for (byte[] sealed : offered) {
        byte[] content = tiers.verify(current, sealed);
        if (content != null
            && consider(Bookmark.unpack(content))
            && outcome == Usage.Outcome.LOCAL) {
          outcome = Usage.Outcome.REDIS;
        }
      }
      offered.clear();
      return outcome == Usage.Outcome.MISS || offset - nearest.rowsBefore() <= reach
          ? List.of()
          : List.of(current.and(Long.toString(offset)));
    }

    @Override
    public Future<?> askRedis() {
      return Bookmarks.this.askRedis(false);
    }

    @Override
    public Future<?> compute(List<Digest> entries) {
      outcome = Usage.Outcome.MISS;
      return search.apply(nearest);
    }
  }
}
