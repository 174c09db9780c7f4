package io.quire.router.write;

import io.quire.protocol.wire.Ok;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Script;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Server;
import io.quire.router.engine.Execution;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.stream.IntStream;

/** Sends the statements of one write, with one round for each server. */
public final class ShardWrites {
  /** Of one round, which must stay well within {@code max_allowed_packet}. */
  private static final int MOST_BYTES = 256 << 10;

  /** Of one round, whose warnings are held in memory. */
  private static final int MOST_STATEMENTS = 250;

  private final ShardedTable table;
  private final Execution execution;
  private final Connections connections;
  private final List<ShardWrite> statements;
  private final Ok[] replies;

  ShardWrites(
      ShardedTable table,
      Execution execution,
      Connections connections,
      List<ShardWrite> statements) {
    this.table = table;
    this.execution = execution;
    this.connections = connections;
    this.statements = statements;
    this.replies = new Ok[statements.size()];
  }

  /**
   * Server by server, and then in the map's order. Two writes of the same rows would deadlock if
   * each could be first on one server.
   */
  public static List<TableShard> inLockOrder(List<TableShard> parts, Execution execution) {
    return parts.stream().sorted(byServer(execution)).toList();
  }

  /** The order in which every write takes its locks on the servers. */
  public static Comparator<TableShard> byServer(Execution execution) {
    List<Server> servers = execution.transactions().runtime().pools().servers();
    return Comparator.comparingInt(part -> servers.indexOf(part.server()));
  }

  /**
   * Gives the replies in the order of the statements. Even an INSERT takes the servers in turn,
   * since it may wait for a gap on one while the gap's holder waits for its row on the next.
   *
   * @param asGiven whether one statement may make room for the next, or else {@link #inLockOrder}
   */
  Future<List<Ok>> send(boolean asGiven) {
    if (statements.size() == 1) {
      return alone(0).map(List::of);
    }
    return Steps.inTurn(runs(asGiven), this::onServer).map(ignored -> List.of(replies));
  }

  /** The numbers of the statements that follow each other on one server. */
  private List<List<Integer>> runs(boolean asGiven) {
    List<Integer> numbers = new ArrayList<>(IntStream.range(0, statements.size()).boxed().toList());
    if (!asGiven) {
      numbers.sort(Comparator.comparing(i -> statements.get(i).part(), byServer(execution)));
    }
    List<List<Integer>> runs = new ArrayList<>();
    for (int i = 0; i < numbers.size(); i++) {
      if (i == 0 || !serverOf(numbers.get(i)).equals(serverOf(numbers.get(i - 1)))) {
        runs.add(new ArrayList<>());
      }
      runs.get(runs.size() - 1).add(numbers.get(i));
    }
    return runs;
  }

  private Future<Void> onServer(List<Integer> run) {
    Deque<Integer> left = new ArrayDeque<>(run);
    return Steps.repeat(() -> !left.isEmpty(), () -> nextRound(left));
  }

  /** A statement that may set LAST_INSERT_ID() goes alone, since that must be fetched at once. */
  private Future<?> nextRound(Deque<Integer> left) {
    List<Integer> taken = new ArrayList<>();
    List<byte[]> script = new ArrayList<>();
    Connection connection = connections.to(serverOf(left.element()));
    long bytes = 0;
    while (!left.isEmpty()
        && taken.size() < MOST_STATEMENTS
        && statements.get(left.element()).lastId() == ShardWrite.LastId.NOTHING) {
      byte[] sql = statements.get(left.element()).sql().get();
      bytes += sql.length;
      if (bytes > MOST_BYTES || !Script.takes(sql)) {
        break;
      }
      taken.add(left.remove());
      script.add(sql);
      script.add(connection.encode(ShardWrite.SHOW_WARNINGS));
    }
    return taken.size() < 2
        ? alone(taken.isEmpty() ? left.remove() : taken.get(0))
        : connection.script(script).compose(outcome -> note(taken, outcome, connection));
  }

  private Future<Void> note(List<Integer> taken, Script.Outcome outcome, Connection connection) {
    List<Script.Reply> answered = outcome.replies();
    int done = answered.size() / 2;
    for (int i = 0; i < done; i++) {
      replies[taken.get(i)] =
          statements
              .get(taken.get(i))
              .noteWarnings(
                  answered.get(2 * i).ok(),
                  answered.get(2 * i + 1).rows(),
                  table,
                  connection,
                  execution);
    }
    Throwable failure = outcome.failure();
    return failure == null
        ? Future.succeededFuture()
        : Future.failedFuture(statements.get(taken.get(done)).reworded(failure, table, execution));
  }

  private Future<Ok> alone(int number) {
    return statements
        .get(number)
        .send(table, connections.to(serverOf(number)), execution)
        .map(ok -> replies[number] = ok);
  }

  private Server serverOf(int number) {
    return statements.get(number).part().server();
  }
}
