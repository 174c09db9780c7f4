package io.quire.pager;

import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Moves a position forward until few rows are left to skip, reading keys and counts alone.
 *
 * <p>Each round shares the rows to skip out as steps, and asks each table for the key one step
 * ahead. No table has more than its step before the least of those keys, so moving there cannot
 * overshoot. Each table then counts how far it moved.
 */
final class Prober<K> {
  /** The part of each round's steps that is shared evenly, so that no table is left standing. */
  private static final int EVEN_SHARE_DIVISOR = 8;

  private final SortedTables<K> tables;
  private final long fewEnough;
  private final List<Integer> all;

  /** Each table's share of the rows just ahead, judged by the last round. */
  private final double[] weights;

  /** Whether a table's probe is likely to lie nearer to the pivot than its start does. */
  private final boolean[] keepsPace;

  Prober(SortedTables<K> tables, long fewEnough) {
    this.tables = tables;
    this.fewEnough = Math.max(fewEnough, tables.size());
    this.all = IntStream.range(0, tables.size()).boxed().toList();
    this.weights = new double[tables.size()];
    this.keepsPace = new boolean[tables.size()];
    Arrays.fill(weights, 1);
    Arrays.fill(keepsPace, true);
  }

  /** The same place with less to skip, or none if it lies past the last row. */
  Future<Optional<Position<K>>> advance(Position<K> position) {
    if (position.skip() <= fewEnough) {
      return Future.succeededFuture(Optional.of(position));
    }
    long[] steps = steps(position.skip());
    return Steps.together(all, table -> tables.keys(table, position.from(), steps[table], 1))
        .compose(
            probes -> {
              Optional<K> pivot = probes.stream().flatMap(List::stream).min(tables::compare);
              return pivot.isEmpty()
                  ? Future.succeededFuture(Optional.empty())
                  : moveTo(pivot.get(), position, steps, probes);
            });
  }

  private Future<Optional<Position<K>>> moveTo(
      K pivot, Position<K> position, long[] steps, List<List<K>> probes) {
    return Steps.together(
            all,
            table -> rowsBefore(pivot, table, position.from(), steps[table], probes.get(table)))
        .compose(
            moves -> {
              long moved = 0;
              for (int table : all) {
                long move = moves.get(table);
                moved += move;
                weights[table] = (double) move;
                keepsPace[table] = move >= steps[table] / 2;
              }
              Position<K> next = new Position<>(pivot, position.skip() - moved);
              // No move means a long run of equal keys, which only merging can get through.
              return moved == 0 ? Future.succeededFuture(Optional.of(next)) : advance(next);
            });
  }

  private Future<Long> rowsBefore(K pivot, int table, @Nullable K from, long step, List<K> probe) {
    if (!probe.isEmpty() && tables.isUnique(table)) {
      if (tables.compare(probe.get(0), pivot) == 0) {
        return Future.succeededFuture(step);
      }
      if (keepsPace[table]) {
        return tables.count(table, pivot, probe.get(0)).map(after -> step - after);
      }
    }
    return tables.count(table, from, pivot);
  }

  /** At least one for each table, and no more than {@code skip} together. */
  private long[] steps(long skip) {
    long floor = Math.max(1, skip / EVEN_SHARE_DIVISOR / weights.length);
    long shared = skip - floor * weights.length;
    double total = Arrays.stream(weights).sum();
    long left = shared;
    long[] steps = new long[weights.length];
    for (int table : all) {
      long share =
          Math.min(
              left,
              (long)
                  ((double) shared * (total == 0 ? 1.0 / weights.length : weights[table] / total)));
      left -= share;
      steps[table] = floor + share;
    }
    return steps;
  }
}
