package io.quire.gateway.session;

import io.quire.protocol.error.ProtectionErrors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.statement.Verb;
import io.quire.protocol.wire.Ok;
import io.quire.router.config.User;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Set;
import java.util.function.Supplier;

/** Stops a statement that runs for longer than its user's {@code statement_timeout}. */
final class StatementTimer {

  /** Beside queries and writes. DDL, a commit or a load is better finished than cut short. */
  private static final Set<Verb> ALSO_TIMED =
      EnumSet.of(
          Verb.EXECUTE, Verb.CALL, Verb.SET, Verb.SHOW, Verb.EXPLAIN, Verb.DESCRIBE, Verb.REFRESH);

  /** What a server says of a statement that was killed: as such, or in the middle of a sort. */
  private static final int[] STOPPED = {1317, 1028};

  private final Context context;
  private final StatementMeters meters;
  private final Runnable interrupt;
  private boolean expired;

  StatementTimer(Context context, StatementMeters meters, Runnable interrupt) {
    this.meters = meters;
    this.context = context;
    this.interrupt = interrupt;
  }

  Future<Ok> watch(Verb verb, User user, Supplier<Future<Ok>> statement) {
    Duration limit = user.statementTimeout();
    if (limit == null || !(verb.isData() || ALSO_TIMED.contains(verb))) {
      return statement.get();
    }
    Future<Ok> running = statement.get();
    long timer =
        context
            .owner()
            .setTimer(
                limit.toMillis(),
                ignored -> {
                  expired = true;
                  interrupt.run();
                });
    return running.andThen(
        ignored -> {
          context.owner().cancelTimer(timer);
          expired = false;
        });
  }

  /** The failure of the running statement, as its client is to see it. */
  Throwable explain(Throwable failure) {
    if (!expired || !SqlError.is(failure, STOPPED)) {
      return failure;
    }
    meters.timedOut.increment();
    return ProtectionErrors.statementTimedOut();
  }
}
