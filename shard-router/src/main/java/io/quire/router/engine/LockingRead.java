package io.quire.router.engine;

import io.quire.protocol.sql.LockingClause;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.txn.Connections;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A locking read of several physical tables that misses no row which moves between them. Its rows
 * are held back until a {@link MoveWatch} has shown that. Otherwise it locks them first, and then
 * reads them again.
 *
 * @param plan reads the scan once
 */
public record LockingRead(Scan scan, Operator plan) implements Operator {
  private static final int MOST_HELD_BYTES = 256 << 10;

  /** One reading of all the tables, which sends its rows through the given stand-ins for sinks. */
  public interface Pass {
    Future<Ok> read(Execution execution, UnaryOperator<RowSink> through);
  }

  /** The plan itself, unless it locks rows of several tables. */
  public static Operator around(Operator plan, Scan scan) {
    return locksEveryRow(scan) && scan.parts().size() > 1
        ? new LockingRead(plan instanceof LockingPage page ? page.scan() : scan, plan)
        : plan;
  }

  /** A moving row is locked, so SKIP LOCKED may leave it out. */
  private static boolean locksEveryRow(Scan scan) {
    return !scan.select().locking().isEmpty()
        && scan.select().tokens().queries().locks().stream().noneMatch(LockingClause::skipLocked);
  }

  /** Runs a pass once, or as often as it takes. */
  public static Future<Ok> run(Scan scan, Execution execution, Pass pass) {
    if (!locksEveryRow(scan) || !MoveWatch.isNeeded(scan.table(), scan.parts(), execution)) {
      return pass.read(execution, UnaryOperator.identity());
    }
    execution.admit(scan);
    return execution.read(scan, connections -> new Run(scan, execution, connections, pass).start());
  }

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    return run(scan, execution, (own, through) -> plan.run(own, through.apply(sink)));
  }

  @Override
  public String name() {
    return plan.name();
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return plan.describe(execution);
  }

  private static final class Run {
    private enum State {
      HOLDING,
      /** There are too many rows to hold, and none is expected to move. */
      SENDING,
      DROPPING
    }

    private final Execution execution;
    private final Connections connections;
    private final Pass pass;
    private final MoveWatch watch;
    private final List<Runnable> held = new ArrayList<>();
    private State state = State.HOLDING;
    private long heldBytes;

    Run(Scan scan, Execution execution, Connections connections, Pass pass) {
      this.execution = execution;
      this.connections = connections;
      this.pass = pass;
      // Rows that are joined inside a shard stay joined only if they move together.
      this.watch = new MoveWatch(scan.table(), scan.parts(), execution);
    }

    Future<Ok> start() {
      Execution first = execution.on(connections);
      return watch
          .start()
          .compose(ignored -> pass.read(first, Held::new))
          .compose(ok -> watch.endPass().compose(complete -> end(first, ok, complete)));
    }

    private Future<Ok> end(Execution first, Ok ok, boolean complete) {
      if (complete && state != State.DROPPING) {
        held.forEach(Runnable::run);
        execution.diagnostics().absorb(first.diagnostics());
        return Future.succeededFuture(ok);
      }
      if (state == State.SENDING) {
        return Future.failedFuture(watch.missedRows());
      }
      held.clear();
      Connections keeping = connections.keepingLocks();
      Execution last = execution.on(keeping);
      return (complete
              ? Future.succeededFuture()
              : watch.repeat(() -> pass.read(execution.on(keeping), sink -> RowSink.DISCARD)))
          .compose(ignored -> pass.read(last, UnaryOperator.identity()))
          .onSuccess(ignored -> execution.diagnostics().absorb(last.diagnostics()));
    }

    private void offer(int bytes, Runnable delivery) {
      if (state == State.SENDING) {
        delivery.run();
      } else if (state == State.HOLDING) {
        held.add(delivery);
        heldBytes += bytes;
        if (heldBytes > MOST_HELD_BYTES) {
          state = watch.expectsNoMoves() ? State.SENDING : State.DROPPING;
          if (state == State.SENDING) {
            held.forEach(Runnable::run);
          }
          held.clear();
        }
      }
    }

    private final class Held implements RowSink {
      /** About what Java takes to hold a row, besides its bytes. */
      private static final int ROW_OVERHEAD = 48;

      private final RowSink sink;

      Held(RowSink sink) {
        this.sink = sink;
      }

      @Override
      public void columns(List<byte[]> definitions) {
        offer(0, () -> sink.columns(definitions));
      }

      @Override
      public void row(byte[] row) {
        offer(row.length + ROW_OVERHEAD, () -> sink.row(row));
      }

      @Override
      public @Nullable Future<Void> congestion() {
        return state == State.SENDING ? sink.congestion() : null;
      }
    }
  }
}
