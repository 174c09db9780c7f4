package io.quire.router.engine;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TransactionErrors;
import io.quire.router.backend.Pools;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.move.MoveCounters;
import io.quire.router.move.MoveTracker;
import io.quire.router.txn.Isolation;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * Tells whether a statement that visits physical tables in turn may have missed a row. Where no gap
 * is locked, a row can move from a table that is yet to come to one that has been passed.
 *
 * <p>A pass over the tables finds and locks each row that does not move meanwhile, and that row
 * then stays where it is. So only a row that has moved during every pass can still be missing.
 */
public final class MoveWatch {
  private static final int MOST_PASSES = 30;
  private static final long[] NO_MOVES = new long[MoveCounters.SLOTS];

  private final String table;
  private final Execution execution;
  private final MoveTracker tracker;
  private final List<MoveCounters> counters;
  private final Map<MoveCounters, long[]> counts = new HashMap<>();

  /** The slots in which a row has moved during every pass so far. */
  private final BitSet suspects = new BitSet();

  private int passes;

  /** Takes the physical tables that each pass visits. */
  public MoveWatch(ShardedTable table, Collection<TableShard> parts, Execution execution) {
    this.table = table.name();
    this.execution = execution;
    this.tracker = execution.catalog().moves();
    this.counters =
        parts.stream()
            .map(TableShard::server)
            .distinct()
            .map(server -> MoveCounters.of(table.rule(), server))
            .toList();
    suspects.set(0, MoveCounters.SLOTS);
  }

  /** Whether a row could move past a statement that locks rows in these physical tables. */
  public static boolean isNeeded(
      ShardedTable table, Collection<TableShard> parts, Execution execution) {
    if (parts.size() < 2 || table.placement() == null) {
      return false;
    }
    Isolation isolation =
        execution.transactions().characteristics(execution.settings()).isolation();
    return !requireNonNull(isolation).locksGaps();
  }

  /**
   * Repeats a pass until it can have missed no row, and gives the last result. Its locks must
   * outlast it.
   */
  public static <T> Future<T> locking(
      ShardedTable table,
      Collection<TableShard> parts,
      Execution execution,
      Supplier<Future<T>> pass) {
    if (!isNeeded(table, parts, execution)) {
      return pass.get();
    }
    MoveWatch watch = new MoveWatch(table, parts, execution);
    return watch.start().compose(ignored -> watch.repeat(pass));
  }

  /** Must have succeeded before the first pass begins. */
  public Future<?> start() {
    return movedSinceLastReading();
  }

  /** Whether, as far as this gateway knows, no row of these physical tables has ever moved. */
  boolean expectsNoMoves() {
    return counters.stream().allMatch(tracker::areMissing);
  }

  /** As {@link #endPass}, where the locks of earlier passes may have been given up. */
  public Future<Boolean> endLonePass() {
    return movedSinceLastReading().map(BitSet::isEmpty);
  }

  /** To be called after each pass. Says whether no row can have escaped them all. */
  Future<Boolean> endPass() {
    passes++;
    return movedSinceLastReading()
        .map(
            moved -> {
              suspects.and(moved);
              return suspects.isEmpty();
            });
  }

  <T> Future<T> repeat(Supplier<Future<T>> pass) {
    if (passes >= MOST_PASSES) {
      return Future.failedFuture(missedRows());
    }
    return Steps.attempt(pass)
        .compose(
            result ->
                endPass().compose(done -> done ? Future.succeededFuture(result) : repeat(pass)));
  }

  SqlError missedRows() {
    return TransactionErrors.rowsMoved(table);
  }

  private Future<BitSet> movedSinceLastReading() {
    BitSet moved = new BitSet();
    Pools pools = execution.transactions().runtime().pools();
    return Steps.together(
            counters.stream().filter(each -> !tracker.areMissing(each)).toList(),
            each ->
                tracker
                    .read(each, pools)
                    .onSuccess(
                        now -> {
                          long[] before = counts.getOrDefault(each, NO_MOVES);
                          IntStream.range(0, now.length)
                              .filter(slot -> now[slot] != before[slot])
                              .forEach(moved::set);
                          counts.put(each, now);
                        }))
        .map(moved);
  }
}
