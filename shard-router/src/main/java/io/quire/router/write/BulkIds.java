package io.quire.router.write;

import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Execution;
import io.quire.router.sequence.Stride;
import io.vertx.core.Future;
import java.math.BigInteger;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * The global ids of an INSERT ... SELECT, whose rows are sent in batches. They are set aside at
 * once, so that they are consecutive, and one that a batch leaves unused goes to the next.
 */
public final class BulkIds {
  private final GlobalIds source;
  private BigInteger next;

  private BulkIds(GlobalIds source, BigInteger first) {
    this.source = source;
    this.next = first;
  }

  /** Runs a write of so many rows, none of which has an id. */
  public static <T> Future<T> with(
      ShardedTable table, long rows, Execution execution, Function<BulkIds, Future<T>> write) {
    GlobalIds source = new GlobalIds(table, execution);
    return source.with(
        List.of(Optional.empty()), rows - 1, ids -> write.apply(new BulkIds(source, ids.get(0))));
  }

  /** The ids that so many rows would get. */
  List<BigInteger> peek(int rows) {
    Stride stride = source.stride();
    return source.requireFit(
        IntStream.range(0, rows).mapToObj(row -> stride.after(next, row)).toList());
  }

  void use(int rows) {
    next = source.stride().after(next, rows);
  }
}
