package io.quire.router.txn;

import io.quire.router.backend.Connection;
import io.quire.router.backend.Variables;
import io.quire.router.config.Server;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Sends the point selects that reach an event loop in one turn over one connection, in one write.
 * That spares the server a wake-up for each, and keeps its caches warm. Nobody waits for company,
 * so they only share while the loop is busy.
 *
 * <p>Only point selects of one table share. What holds up one of them, such as a metadata lock,
 * would hold up all of them on one MySQL too.
 */
final class PointReadBatcher {
  /** The last waits for the others, which may each have to read from disk. */
  private static final int MOST_READS = 8;

  private record Route(Server server, String table, boolean foundRows) {}

  private final TransactionRuntime runtime;
  private final Map<Route, Batch> filling = new HashMap<>();
  private final Set<Batch> running = new HashSet<>();

  PointReadBatcher(TransactionRuntime runtime) {
    this.runtime = runtime;
  }

  /**
   * The query gets a connection on which others come before and after it. Its result is null if it
   * has to go alone after all.
   */
  <T> Future<@Nullable T> submit(
      SessionConnections client,
      Server server,
      String table,
      Settings settings,
      Function<Connection, Future<T>> query) {
    // Whoever holds a connection must get the next before those who hold none.
    if (client.holdsConnections()) {
      return Future.succeededFuture();
    }
    Variables variables = settings.variables();
    Route route = new Route(server, table, client.foundRows());
    Batch batch = filling.get(route);
    if (batch == null || !batch.takes(variables)) {
      Batch started = new Batch(route, variables);
      runtime.context().runOnContext(ignored -> started.depart());
      filling.put(route, started);
      batch = started;
    }
    return client.awaiting(batch.add(query));
  }

  /**
   * Breaks up those that were under way at the last tick too. A server times each statement from
   * its own start, so behind a lock their timeouts would add up.
   */
  void tick() {
    List.copyOf(running).forEach(Batch::tick);
  }

  private record Read<T>(Function<Connection, Future<T>> query, Promise<@Nullable T> result) {}

  private final class Batch {
    private final Route route;
    private final Variables variables;
    private final SessionConnections sessionConnections;
    private final List<Read<?>> reads = new ArrayList<>();
    private int unanswered;
    private boolean late;

    Batch(Route route, Variables variables) {
      this.route = route;
      this.variables = variables;
      this.sessionConnections = new SessionConnections(runtime, route.foundRows);
    }

    boolean takes(Variables others) {
      // With the loan comes the check for commits to settle, which a later read would miss.
      return reads.size() < MOST_READS
          && !sessionConnections.holdsConnections()
          && variables.equals(others);
    }

    <T> Promise<@Nullable T> add(Function<Connection, Future<T>> query) {
      Promise<@Nullable T> result = Promise.promise();
      result.future().onFailure(ignored -> stopIfDeserted());
      reads.add(new Read<>(query, result));
      return result;
    }

    /** It takes on more reads while it waits for a connection. */
    void depart() {
      sessionConnections
          .borrowAnother(route.server, variables)
          .andThen(ignored -> filling.remove(route, this))
          .onComplete(this::check, failure -> reads.forEach(each -> each.result.tryFail(failure)));
    }

    private void check(Connection connection) {
      runtime
          .unfinished()
          .await(route.server, sessionConnections, false)
          .onComplete(
              ignored -> send(connection),
              failure -> {
                sessionConnections.giveBack(connection, false);
                reads.forEach(each -> each.result.tryComplete(null));
              });
    }

    private void send(Connection connection) {
      unanswered = reads.size();
      if (unanswered > 1) {
        running.add(this);
      }
      reads.forEach(read -> send(read, connection));
    }

    private <T> void send(Read<T> read, Connection connection) {
      Steps.attempt(() -> read.query.apply(connection))
          .onComplete(
              (answer, failure) -> {
                if (--unanswered == 0) {
                  running.remove(this);
                  sessionConnections.giveBack(connection, false);
                }
                if (failure == null) {
                  read.result.tryComplete(answer);
                } else {
                  read.result.tryFail(failure);
                }
              });
    }

    void tick() {
      if (late) {
        reads.forEach(each -> each.result.tryComplete(null));
        stopIfDeserted();
      }
      late = true;
    }

    /** A KILL only takes its own client off, since on the server it might hit another's query. */
    private void stopIfDeserted() {
      if (reads.stream().allMatch(each -> each.result.future().isComplete())) {
        filling.remove(route, this);
        sessionConnections.abandon();
      }
    }
  }
}
