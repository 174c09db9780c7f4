package io.quire.router.engine;

import io.quire.protocol.error.Errors;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A read whose first statements go out with the check of its snapshots, which saves a round. No row
 * reaches the client before that check has passed. If it fails, the read starts again in the usual
 * way.
 */
public final class OptimisticSnapshotRead {
  /** Work that may run twice. */
  public interface Work {
    /**
     * {@code sound} fails if the snapshots are torn, and is to be awaited before anything costly.
     */
    Future<Ok> run(Connections connections, RowSink sink, Future<?> sound);
  }

  private final Scan scan;
  private final Execution execution;
  private final RowSink sink;
  private final Work work;
  private boolean spoiled;

  private OptimisticSnapshotRead(Scan scan, Execution execution, RowSink sink, Work work) {
    this.scan = scan;
    this.execution = execution;
    this.sink = sink;
    this.work = work;
  }

  /** The work should hear from every server before it gives its first row. */
  public static Future<Ok> run(Scan scan, Execution execution, RowSink sink, Work work) {
    return execution.checksOwnSnapshots(scan)
        ? new OptimisticSnapshotRead(scan, execution, new ColumnsOnce(sink), work).early()
        : new OptimisticSnapshotRead(scan, execution, sink, work).checkedFirst();
  }

  private Future<Ok> checkedFirst() {
    return execution.read(
        scan, connections -> work.run(connections, sink, Future.succeededFuture()));
  }

  private Future<Ok> early() {
    return execution
        .readWhileChecking(scan, this::attempt)
        .transform(
            result -> {
              if (!spoiled) {
                return result.succeeded()
                    ? Future.succeededFuture(result.result())
                    : Future.failedFuture(result.cause());
              }
              execution.diagnostics().forgetWarnings();
              return checkedFirst();
            });
  }

  private Future<Ok> attempt(Connections connections, Future<Boolean> agreed) {
    Future<?> sound =
        agreed.compose(
            agree -> {
              spoiled |= !agree;
              return agree
                  ? Future.succeededFuture()
                  : Future.failedFuture(Errors.busy("The snapshots are torn"));
            });
    Future<Ok> done = Steps.attempt(() -> work.run(connections, new Gate(sound), sound));
    return Future.join(sound, done).map(ignored -> done.result());
  }

  private final class Gate implements RowSink {
    private final Future<?> sound;

    Gate(Future<?> sound) {
      this.sound = sound;
    }

    @Override
    public void columns(List<byte[]> definitions) {
      sink.columns(definitions);
    }

    @Override
    public void row(byte[] row) {
      spoiled |= !sound.isComplete();
      if (!spoiled && sound.succeeded()) {
        sink.row(row);
      }
    }

    @Override
    public @Nullable Future<Void> congestion() {
      return sink.congestion();
    }
  }
}
