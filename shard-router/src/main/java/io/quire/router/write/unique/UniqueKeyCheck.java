package io.quire.router.write.unique;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TransactionErrors;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.TableShard;
import io.quire.router.schema.UniqueKey;
import io.quire.router.txn.Steps;
import io.quire.router.write.RowChange;
import io.quire.router.write.WriteBatch;
import io.quire.router.write.WriteStep;
import io.quire.router.write.WriteTotals;
import io.quire.router.write.unique.KeyProbe.Finding;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Keeps the unique keys that span physical tables, for rows that have been evaluated. A batch that
 * meets anything is halved, down to the single rows that MySQL would have checked in turn.
 */
public record UniqueKeyCheck() implements WriteStep {
  /** Each further one means that another writer has won the value and given it up again. */
  private static final int MOST_ROUNDS = 100;

  @Override
  public boolean needsRows() {
    return true;
  }

  @Override
  public Future<Ok> run(WriteBatch batch, Next next) {
    List<KeyValue> values = KeyValue.of(batch.table(), batch.table().spanningKeys(), batch.rows());
    if (values.isEmpty()) {
      return next.write(batch);
    }
    boolean alone = batch.rows().size() == 1;
    return new CheckedWrite(batch, values, CheckedWrite.OwnTable.FAILS)
        .attempt(next)
        .recover(
            // The tables get their rows in turn, so an earlier row may be a duplicate too.
            failure ->
                !alone && SqlError.is(failure, Duplicates.ERROR)
                    ? Future.succeededFuture(Optional.empty())
                    : Future.failedFuture(failure))
        .compose(
            reply ->
                reply.isPresent()
                    ? Future.succeededFuture(reply.get())
                    : alone ? new OneRow(batch, next).write(1) : inHalves(batch, next));
  }

  private Future<Ok> inHalves(WriteBatch batch, Next next) {
    List<RowChange> rows = batch.rows();
    boolean inserts = rows.get(0).before() == null;
    WriteTotals totals = new WriteTotals(batch.statement().ignore());
    int middle = rows.size() / 2;
    return Steps.inTurn(
            List.of(rows.subList(0, middle), rows.subList(middle, rows.size())),
            half ->
                run(batch.withRows(half), next)
                    .onSuccess(
                        ok -> {
                          if (inserts) {
                            totals.addInsert(
                                ok,
                                half.size(),
                                batch.execution().diagnostics().generatedId() != null);
                          } else {
                            totals.addChange(ok);
                          }
                        }))
        .map(ignored -> inserts ? totals.ofInsert(false) : totals.ofChange(false));
  }

  /** A row that has met something: a duplicate, another's uncommitted change, or its client's. */
  private static final class OneRow {
    /** A table in which a probe meets something that is no duplicate of the value. */
    private record Unclear(TableShard part, KeyValue value) {}

    private final WriteBatch batch;
    private final Next next;
    private final List<KeyValue> values = new ArrayList<>();
    private final List<Unclear> unclear = new ArrayList<>();
    private Optional<SqlError> duplicate = Optional.empty();

    OneRow(WriteBatch batch, Next next) {
      this.batch = batch;
      this.next = next;
    }

    /** Keys that hold the shard key are looked at too, since the error names the first. */
    Future<Ok> write(int round) {
      if (round > MOST_ROUNDS) {
        return Future.failedFuture(TransactionErrors.lockWaitTimeout());
      }
      values.clear();
      unclear.clear();
      List<UniqueKey> keys = batch.table().schema().uniqueKeys();
      return Steps.inTurn(KeyValue.of(batch.table(), keys, batch.rows()), this::examine)
          .compose(
              ignored -> {
                if (duplicate.isPresent()) {
                  return batch.statement().ignore()
                      ? Future.succeededFuture(
                          new Duplicates(batch).ignored(duplicate.get(), batch.rows().get(0)))
                      : Future.failedFuture(duplicate.get());
                }
                return new CheckedWrite(
                        batch, List.copyOf(values), CheckedWrite.OwnTable.FAILS, this::checkUnclear)
                    .attempt(next)
                    .compose(
                        reply ->
                            reply.map(Future::succeededFuture).orElseGet(() -> write(round + 1)));
              });
    }

    private Future<?> examine(KeyValue value) {
      if (duplicate.isPresent()) {
        return Future.succeededFuture();
      }
      return new KeyProbe(batch.execution())
          .locate(value)
          .compose(
              parts -> {
                if (value.key().spansTables()) {
                  values.add(parts.stream().reduce(value, KeyValue::without, (one, other) -> one));
                }
                return Steps.inTurn(parts, part -> await(part, value));
              });
    }

    /** A duplicate of a value that a moved row keeps was there before, and may stay. */
    private Future<?> await(TableShard part, KeyValue value) {
      if (duplicate.isPresent()) {
        return Future.succeededFuture();
      }
      return new Duplicates(batch)
          .in(part, value, true)
          .onSuccess(
              found -> {
                if (found.isPresent()) {
                  duplicate = value.isKept() ? Optional.empty() : found;
                } else if (!part.equals(value.target())) {
                  unclear.add(new Unclear(part, value));
                }
              });
    }

    /** Only the client's own connection can tell its locks from those of others. */
    private Future<Finding> checkUnclear() {
      List<SqlError> found = new ArrayList<>();
      return Steps.inTurn(
              unclear,
              each ->
                  new Duplicates(batch)
                      .in(each.part, each.value, false)
                      .onSuccess(error -> error.ifPresent(found::add)))
          .compose(
              ignored -> Future.succeededFuture(found.isEmpty() ? Finding.ABSENT : Finding.PRESENT),
              failure ->
                  KeyProbe.metLock(failure)
                      ? Future.succeededFuture(Finding.LOCKED)
                      : Future.failedFuture(failure));
    }
  }
}
