package io.quire.router.write.unique;

import io.quire.protocol.wire.Ok;
import io.quire.router.engine.Execution;
import io.quire.router.txn.Connections;
import io.quire.router.txn.KeyClashes;
import io.quire.router.write.Attempt;
import io.quire.router.write.ShardWrite;
import io.quire.router.write.WriteBatch;
import io.quire.router.write.WriteHook;
import io.quire.router.write.WriteStep;
import io.quire.router.write.unique.KeyProbe.Finding;
import io.vertx.core.Future;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;

/**
 * One attempt to write rows whose unique values no other physical table may have.
 *
 * <p>The rows are written first, and the other tables are probed before anything is committed. Of
 * two writers of a value, the one that probes later must meet the other's row. So they never both
 * succeed, whatever becomes of a gateway or a connection.
 *
 * <p>Undoing a row leaves locks on gaps until its transaction ends. So inside a transaction, or
 * where writers have been racing, it also probes beforehand, under {@link KeyLocks}.
 *
 * @param ownTable what the statement itself does about a duplicate in its row's own table
 * @param furtherCheck tells whether the tables that are left out of the probes lack the values too
 */
record CheckedWrite(
    WriteBatch batch,
    List<KeyValue> values,
    OwnTable ownTable,
    Supplier<Future<Finding>> furtherCheck)
    implements WriteHook {
  enum OwnTable {
    FAILS,
    /** It skips the new row, or replaces or updates the old one. */
    MEETS,
    /** It is an upsert of one row, and a row that it updates is the one that MySQL would. */
    DECIDES
  }

  private static final int MOST_REPEATS = 8;

  CheckedWrite(WriteBatch batch, List<KeyValue> values, OwnTable ownTable) {
    this(batch, values, ownTable, () -> Future.succeededFuture(Finding.ABSENT));
  }

  /** Gives no reply if a value may be taken. Nothing has then been written. */
  Future<Optional<Ok>> attempt(WriteStep.Next next) {
    Supplier<Future<Optional<Ok>>> send =
        () -> Attempt.of(batch, () -> next.write(batch.with(this)));
    Supplier<Future<Optional<Ok>>> write =
        mayMeetLock() ? send : () -> ProbeBatcher.expecting(batch.execution(), values, send);
    boolean careful = isCareful();
    if (!careful && ownTable != OwnTable.MEETS) {
      return write.get();
    }
    Supplier<Future<Optional<Ok>>> probed =
        () ->
            ProbeBatcher.any(batch.execution(), ownTable == OwnTable.FAILS ? values : elsewhere())
                .compose(
                    found ->
                        found == Finding.ABSENT
                            ? write.get()
                            : Future.succeededFuture(Optional.empty()));
    return careful && values.size() <= KeyLocks.MOST
        ? new KeyLocks(batch.execution(), values).around(probed)
        : probed.get();
  }

  /** A rival gives way soon. If it is as patient, the random number of repeats decides. */
  @Override
  public Future<?> after(List<ShardWrite> sent, List<Ok> replies, Connections connections) {
    if (ownTable == OwnTable.DECIDES && replies.get(0).affectedRows() != 1) {
      // It has inserted nothing, so no value is new.
      return Future.succeededFuture();
    }
    return verify(isCareful() ? ThreadLocalRandom.current().nextInt(MOST_REPEATS) + 1 : 0);
  }

  private Future<Void> verify(int repeats) {
    return ProbeBatcher.any(batch.execution(), elsewhere())
        .compose(
            found -> found == Finding.ABSENT ? furtherCheck.get() : Future.succeededFuture(found))
        .compose(
            found -> {
              if (found == Finding.ABSENT) {
                return Future.succeededFuture();
              }
              if (found == Finding.LOCKED) {
                clashes().noteRace(batch.table().name());
              }
              return found == Finding.LOCKED && repeats > 0
                  ? batch
                      .execution()
                      .transactions()
                      .pause(3)
                      .compose(ignored -> verify(repeats - 1))
                  : Attempt.abandon();
            });
  }

  /** Then no probe should wait for it, since that probe's writer may hold the lock. */
  private boolean mayMeetLock() {
    return ownTable != OwnTable.FAILS
        || values.stream().anyMatch(value -> value.change().before() != null)
        || clashes().hasRaces(batch.table().name());
  }

  private List<KeyValue> elsewhere() {
    return values.stream().map(value -> value.without(value.target())).toList();
  }

  private boolean isCareful() {
    Execution execution = batch.execution();
    return !execution.transactions().isPlainAutocommit(execution.settings())
        || clashes().hasRaces(batch.table().name());
  }

  private KeyClashes clashes() {
    return batch.execution().transactions().runtime().clashes();
  }
}
