package io.quire.router.sequence;

import io.quire.router.config.TableRule;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.util.function.Function;

/** The other gateways, as holders of blocks of ids. */
public interface OtherGateways {
  /** False only if no other gateway can use a block that home gave out before this call. */
  boolean mayExist();

  /**
   * Blocks. Returns when the others have given up the blocks of a table that they held, and have
   * ended the statements that were generating ids from them.
   */
  void revokeBlocks(TableRule rule);

  /** Whether they would wait for this gateway's inserts. They go on without a silent one. */
  boolean awaitThisOne();

  /** Succeeds once this gateway has heard of any revocation that has gone on without it. */
  Future<?> confirmBlocks(TableRule rule, Context context);

  /** Takes what gives up a table's block here. Its result ends when those statements have. */
  void onRevocation(Function<String, Future<?>> giveUp);
}
