package io.quire.counter.cache;

import io.quire.counter.redis.RedisStore;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.Request;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A short-lived key by which one gateway tells the others that it is computing some entries. It
 * only saves work: a lease that is lost or held twice costs a scan.
 */
final class ComputeLease {
  private static final long MILLIS = 3_000;

  private final @Nullable RedisStore redis;
  private final Context context;
  private final String key;
  private @Nullable Long renewal;

  ComputeLease(@Nullable RedisStore redis, Context context, String key) {
    this.redis = redis;
    this.context = context;
    this.key = key;
  }

  /** Says whether to go ahead, which is so unless another gateway surely holds it. */
  Future<Boolean> take() {
    RedisStore store = redis;
    if (store == null) {
      return Future.succeededFuture(true);
    }
    return store
        .send(
            context,
            key,
            List.of(
                Request.cmd(Command.SET, key, "1", "NX", "PX", MILLIS),
                Request.cmd(Command.PTTL, key)))
        .map(
            replies -> {
              // A key with a longer life, or with no end, is no lease. It is taken over and so
              // removed.
              long left = replies.get(1).toLong();
              boolean taken = replies.get(0) != null || left < 0 || left > MILLIS;
              if (taken) {
                renewal =
                    context
                        .owner()
                        .setPeriodic(
                            MILLIS / 3,
                            ignored ->
                                store.send(
                                    context,
                                    key,
                                    List.of(Request.cmd(Command.PEXPIRE, key, MILLIS))));
              }
              return taken;
            })
        .otherwise(true);
  }

  void release() {
    if (redis != null && renewal != null) {
      context.owner().cancelTimer(renewal);
      redis.send(context, key, List.of(Request.cmd(Command.UNLINK, key)));
    }
  }
}
