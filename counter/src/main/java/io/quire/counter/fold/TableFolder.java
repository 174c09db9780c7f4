package io.quire.counter.fold;

import static io.quire.counter.store.CounterTable.DATA;
import static io.quire.counter.store.CounterTable.DELTA_KINDS;
import static io.quire.counter.store.CounterTable.FAMILY;
import static io.quire.counter.store.CounterTable.KIND;
import static io.quire.counter.store.CounterTable.ROWS;
import static io.quire.counter.store.CounterTable.SCOPE;
import static io.quire.counter.store.CounterTable.UNLOGGED;

import io.quire.counter.store.CounterTable;
import io.quire.counter.store.CounterTables;
import io.quire.counter.store.Header;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnection.Result;
import io.quire.router.metadata.AdminConnection.Row;
import io.quire.router.metadata.NamedLock;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Folds one incarnation of one counter, a batch at a time. A round reads in one snapshot under the
 * counter's lock, and writes in one transaction. After a failure, the caller must end both and use
 * a new folder.
 */
final class TableFolder {
  private static final int LEAST_BATCH = 16;

  /** What is known of the counter for as long as its header is the one last seen or written. */
  private record Known(
      Header header, Combinations combinations, NodeCache.Section nodes, CoarseRanges coarse) {}

  private final StoredCounter counter;
  private final long incarnation;
  private final NodeCache cache;
  private final BackgroundBuilds builds;
  private final Indexes indexes;
  private final NamedLock lock;
  private final List<String> opening;
  private @Nullable Known known;
  private String readSql = "";
  private int batch;

  /** Whether the last round left deltas, and in how many kinds. */
  private boolean behind;

  private int busyKinds = DELTA_KINDS;

  TableFolder(StoredCounter counter, long incarnation, NodeCache cache, BackgroundBuilds builds) {
    this.counter = counter;
    this.incarnation = incarnation;
    this.cache = cache;
    this.builds = builds;
    this.indexes = new Indexes(counter);
    this.lock = CounterTable.foldLock(counter.table().name());
    this.batch = counter.rowsAtOnce();
    this.opening =
        List.of(
            "SET @quire_folds = IF(%s, %s, 0)"
                .formatted(DeltaQueries.IS_WRITABLE, lock.acquireSql(0)),
            "START TRANSACTION READ ONLY",
            // Before the snapshot, since MySQL crashes on rows imported after one (its bug 115951).
            DeltaQueries.IMPATIENT_SELECT
                + "1 FROM %s, %s, %s WHERE FALSE"
                    .formatted(counter.tableSql(), counter.ownTablesSql(), CounterTables.READY),
            ("SELECT @quire_folds, (SELECT incarnation FROM %s WHERE table_name = %s), HEX(MAX(%s)), MAX(%s), %s,"
                    + " (SELECT 1 FROM %s WHERE %s = %s AND %4$s <> 0 LIMIT 1) FROM %6$s WHERE %s")
                .formatted(
                    CounterTables.READY,
                    SqlBuilder.literal(counter.table().name()),
                    DATA,
                    ROWS,
                    counter.lastIdSql(),
                    counter.counterSql(),
                    KIND,
                    UNLOGGED,
                    StoredCounter.AT_HEADER));
  }

  Outcome fold(AdminConnection shard) {
    Statements start = new Statements();
    opening.forEach(start::add);
    boolean readAhead = known != null && !behind;
    if (readAhead) {
      start.add(readSql + "@quire_folds AND " + DeltaQueries.FOLDABLE + " LIMIT " + batch);
    }
    List<Result> results = start.run(shard);
    Row state = results.get(opening.size() - 1).rows().get(0);
    if (!state.text(0).equals("1")) {
      shard.execute("COMMIT");
      return Outcome.BLOCKED;
    }
    if (!state.text(1).equals(Long.toString(incarnation))) {
      return end(shard, "COMMIT", Outcome.REPLACED);
    }
    Header header = headerOf(state);
    boolean unchanged = known != null && known.header.equals(header);
    Known now = known != null && unchanged ? known : learn(shard, header);
    // Until this round has succeeded, since it edits what is known.
    known = null;
    List<Row> deltas =
        readAhead && unchanged ? results.get(opening.size()).rows() : readOldest(shard);
    behind |= deltas.size() == batch;
    if (deltas.isEmpty() && !header.coarse()) {
      known = now;
      return end(shard, "COMMIT", Outcome.folded(0));
    }
    Nodes nodes =
        new Nodes(
            ids -> now.nodes.get(ids, missing -> counter.readNodes(shard, missing)),
            Math.max(header.nextId(), state.number(4) + 1));
    Snapshot snapshot =
        new Snapshot(shard, counter, header, state.number(3), now.combinations, nodes, indexes);
    try {
      return fold(snapshot, now, deltas, state);
    } catch (Nodes.TooMany overflow) {
      batch = Math.max(LEAST_BATCH, deltas.size() / 4);
      return end(shard, "COMMIT", Outcome.behind(0));
    } catch (Combinations.TooMany overflow) {
      builds.scope(counter.table(), overflow.widest());
      return end(shard, "COMMIT", Outcome.BLOCKED);
    }
  }

  private Outcome fold(Snapshot snapshot, Known now, List<Row> deltas, Row state) {
    FoldRound round = new FoldRound(snapshot, deltas);
    if (behind) {
      // The table shows rows whose deltas are still to come, so it cannot tell what a bucket holds.
      round.editTrees((tree, large) -> large.forEach(each -> now.coarse.add(tree, each.range())));
    } else {
      BucketSplitter splitter =
          new BucketSplitter(snapshot, now.coarse, state.textOrNull(5) != null);
      round.editTrees(splitter::split);
      splitter.resume();
    }
    Map<String, List<String>> largeValues = round.largeValues();
    Header written = round.write(state.text(2), !now.coarse.isEmpty());
    if (written == null) {
      return end(snapshot.shard(), "ROLLBACK", Outcome.REPLACED);
    }
    Outcome outcome =
        behind
            ? Outcome.behind(deltas.size())
            : written.coarse() ? Outcome.coarse(deltas.size()) : Outcome.folded(deltas.size());
    end(snapshot.shard(), "COMMIT", outcome);
    now.nodes.keep(snapshot.nodes());
    known = new Known(written, now.combinations, now.nodes, now.coarse);
    if (behind && !snapshot.nodes().isHalfFull()) {
      batch = Math.min(counter.rowsAtOnce(), batch + batch / 2);
    }
    largeValues.forEach((column, values) -> builds.promote(counter.table(), column, values));
    return outcome;
  }

  private Outcome end(AdminConnection shard, String ending, Outcome outcome) {
    shard.runAll(List.of(ending, "DO " + lock.releaseSql()));
    return outcome;
  }

  private Header headerOf(Row state) {
    String stored = state.textOrNull(2);
    Header header = stored == null ? null : Header.decode(HexFormat.of().parseHex(stored));
    if (header == null || !counter.fits(header)) {
      throw new IllegalStateException("Its counts were not made for its layout. Run recount.");
    }
    return header;
  }

  private Known learn(AdminConnection shard, Header header) {
    readSql = DeltaQueries.readSql(counter, header.scoped());
    CoarseRanges coarse = new CoarseRanges();
    if (header.coarse()) {
      // Only the gateway that left the work knew where it is.
      Tree.of(counter, header.root(), null, "").forEach(tree -> coarse.add(tree, KeyRange.ALL));
      for (CountedColumn column : counter.columnsNamed(header.scoped())) {
        for (Row scope : largestScopes(shard, column)) {
          Tree.of(counter, scope.number(0), column, scope.text(1))
              .forEach(tree -> coarse.add(tree, KeyRange.ALL));
        }
      }
    }
    return new Known(header, Combinations.read(shard, counter, header), cache.section(), coarse);
  }

  private List<Row> largestScopes(AdminConnection shard, CountedColumn column) {
    return shard.rows(
        "SELECT %s, MIN(%s) FROM %s AS g WHERE %s = %s GROUP BY 1 HAVING SUM(%s) > %s ORDER BY SUM(%6$s) DESC LIMIT %s"
            .formatted(
                SCOPE,
                column.valueSql("g."),
                counter.groupsSql(),
                FAMILY,
                column.family(),
                ROWS,
                Sizes.MOST_BUCKET_ROWS,
                StoredCounter.MOST_COMPLETE_SCOPES));
  }

  /** Leaves {@link #behind} set if it has left younger deltas out. */
  private List<Row> readOldest(AdminConnection shard) {
    String condition = DeltaQueries.FOLDABLE;
    if (behind) {
      Row cutoff =
          shard.rows(DeltaQueries.cutoffSql(counter, Math.max(1, batch / busyKinds))).get(0);
      behind = cutoff.textOrNull(0) != null;
      busyKinds = Math.max(1, (int) cutoff.number(1));
      condition = behind ? DeltaQueries.upToSql(cutoff.text(0)) : condition;
    }
    return shard.rows(readSql + condition + " LIMIT " + batch);
  }
}
