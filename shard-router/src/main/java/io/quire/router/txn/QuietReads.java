package io.quire.router.txn;

import io.quire.router.backend.Connection;
import io.quire.router.config.Server;
import io.vertx.core.Future;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Reads of one statement for each server, with no transaction and no window. If no commit was let
 * through to those servers from the first statement to the last reply, that time was as good as a
 * window. Only the one gateway that writes can tell.
 *
 * <p>Each event loop has its own.
 */
final class QuietReads {
  /** After a read that met a commit so many are not tried, which bounds the work done twice. */
  private static final int SKIPPED_AFTER_MISS = 16;

  private final TransactionRuntime runtime;
  private int toSkip;

  QuietReads(TransactionRuntime runtime) {
    this.runtime = runtime;
  }

  /**
   * Gives null, before or after the work, if its statements may not have seen the same commits.
   *
   * @param apart whether it must stay off the connections of the client's transaction
   */
  <T> Future<@Nullable T> attempt(
      SessionConnections client,
      boolean apart,
      Collection<Server> servers,
      Settings settings,
      Function<Connections, Future<T>> work) {
    if (toSkip > 0) {
      toSkip--;
      return Future.succeededFuture();
    }
    if (!client.hasCompared() || !isOnlyWriter()) {
      return Future.succeededFuture();
    }
    Map<Server, Connection> reached = new LinkedHashMap<>();
    return Steps.inTurn(
            client.ordered(servers),
            server ->
                (apart
                        ? client.borrowAnother(server, settings.variables())
                        : client.borrow(server, settings.variables()))
                    .onSuccess(connection -> reached.put(server, connection)))
        .compose(ignored -> run(reached, work))
        .andThen(
            result ->
                reached
                    .values()
                    .forEach(
                        each -> client.giveBack(each, result.failed() && !settings.autocommit())));
  }

  private <T> Future<@Nullable T> run(
      Map<Server, Connection> reached, Function<Connections, Future<T>> work) {
    CommitOrder order = runtime.order();
    long changes = order.changes();
    OptionalLong before = order.gate().commitsPassed(reached.keySet());
    if (before.isEmpty() || !isOnlyWriter() || !runtime.compared().vouchFor(reached)) {
      return Future.succeededFuture();
    }
    return work.apply(new Connections(reached))
        .compose(
            result -> {
              if (before.equals(order.gate().commitsPassed(reached.keySet()))
                  && isOnlyWriter()
                  && runtime.compared().stillHolds(changes)) {
                return Future.succeededFuture(result);
              }
              toSkip = SKIPPED_AFTER_MISS;
              return Future.succeededFuture();
            });
  }

  private boolean isOnlyWriter() {
    return runtime.order().gateSeesAllCommits() && !runtime.order().needsLocks();
  }
}
