package io.quire.router.engine;

import io.quire.protocol.sql.QueryFingerprint;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.vertx.core.Future;
import org.jspecify.annotations.Nullable;

/** The plan of all queries of one shape, each a transaction by itself. Any thread may run it. */
public sealed interface CachedPlan permits CachedPointSelect, ShallowPage {
  /** Takes the plan that was made for a client's own tokens. Null unless it is worth keeping. */
  static @Nullable CachedPlan of(Operator plan, Tokens written, QueryFingerprint shape) {
    if (plan instanceof SingleTable single && single.scan().select().tokens().equals(written)) {
      return CachedPointSelect.of(single, shape);
    }
    return plan instanceof Merge merge && merge.scan().select().tokens().equals(written)
        ? ShallowPage.of(merge)
        : null;
  }

  /** Whether this session would plan the query in the same way. */
  default boolean suits(Execution execution) {
    return true;
  }

  long offset();

  /** Takes the values in the shape's slots. */
  Future<Ok> run(long[] values, Execution execution, RowSink sink);
}
