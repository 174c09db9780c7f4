package io.quire.router.write;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TableErrors;
import io.quire.protocol.wire.Ok;
import io.quire.router.schema.Column;
import io.quire.router.sharding.KeyType;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.math.BigInteger;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Gives the rows of an INSERT or REPLACE their global ids.
 *
 * <p>When IGNORE or an upsert inserts no row, MySQL gives that row's id to the next, and drivers
 * count on it. So if that befalls a statement of several rows, it is undone and sent row by row.
 *
 * @param bulk the ids that it takes if it is one batch of a longer statement
 * @param optimistic false to go row by row from the start, so that no later step sees a row twice
 */
public record IdGeneration(@Nullable BulkIds bulk, boolean optimistic) implements WriteStep {
  @Override
  public Future<Ok> run(WriteBatch batch, Next next) {
    return new Run(batch, (RoutedInsert) batch.write(), next, this).start();
  }

  /** With found rows, an upsert that changes nothing affects one row too, but not with this id. */
  private static boolean inserted(Ok reply, BigInteger id) {
    return reply.affectedRows() == 1 && reply.insertId() == id.longValue();
  }

  /** Fails a statement unless each of its rows was inserted with its id. */
  private record AllInserted(List<BigInteger> ids, SqlError otherwise) implements WriteHook {
    @Override
    public Future<?> after(List<ShardWrite> sent, List<Ok> replies, Connections connections) {
      for (int i = 0; i < sent.size(); i++) {
        List<Integer> rows = sent.get(i).rows();
        if (rows.size() == 1
            ? !inserted(replies.get(i), ids.get(rows.get(0)))
            : !WriteTotals.insertedAll(replies.get(i), rows.size())) {
          return Future.failedFuture(otherwise);
        }
      }
      return Future.succeededFuture();
    }
  }

  private record Run(WriteBatch batch, RoutedInsert routed, Next next, IdGeneration step) {
    Future<Ok> start() {
      GlobalIds source = new GlobalIds(batch.table(), batch.execution());
      for (int row : routed.numbers()) {
        if (generates(row) && routed.rows().reads(row, source.column())) {
          throw Errors.unsupported("a value computed from the id that its row is yet to be given");
        }
      }
      return step.bulk != null
          ? together(step.bulk.peek(routed.rows().size()))
          : source.with(routed.rows().givenIds(), 0, this::together);
    }

    private Future<Ok> together(List<BigInteger> ids) {
      int first = routed.rows().givenIds().indexOf(Optional.empty());
      if (first < 0) {
        return next.write(batch);
      }
      routed.numbers().stream().filter(this::generates).forEach(row -> give(row, ids.get(row)));
      List<BigInteger> generated = ids.subList(first, ids.size());
      boolean maySkip = routed.insert().ignore() || !routed.insert().onDuplicate().isEmpty();
      if (!maySkip || ids.size() == 1) {
        return next.write(batch)
            .map(ok -> !maySkip || inserted(ok, ids.get(0)) ? reporting(generated, ok) : ok);
      }
      if (!step.optimistic) {
        return rowByRow(ids);
      }
      SqlError skipped = TableErrors.triedInVain();
      return next.write(batch.with(new AllInserted(ids, skipped)))
          .compose(
              ok -> Future.succeededFuture(reporting(generated, ok)),
              failure -> skipped.equals(failure) ? rowByRow(ids) : Future.failedFuture(failure));
    }

    private Future<Ok> rowByRow(List<BigInteger> ids) {
      batch.execution().diagnostics().forgetWarnings();
      Deque<BigInteger> unused = new ArrayDeque<>();
      List<BigInteger> generated = new ArrayList<>();
      WriteTotals totals = new WriteTotals(routed.insert().ignore());
      Function<Integer, Future<?>> send =
          row -> {
            if (generates(row)) {
              unused.add(ids.get(row));
              give(row, unused.element());
            } else {
              unused.removeIf(id -> id.compareTo(ids.get(row)) <= 0);
            }
            return next.write(batch.with(routed.only(row)))
                .onSuccess(
                    ok -> {
                      totals.addInsert(ok, 1, false);
                      if (generates(row) && inserted(ok, unused.element())) {
                        generated.add(unused.remove());
                      }
                    });
          };
      return batch
          .atomically(
              () -> Steps.inTurn(routed.numbers(), send).map(ignored -> totals.ofInsert(false)))
          .map(ok -> generated.isEmpty() ? ok : reporting(generated, ok));
    }

    private boolean generates(int row) {
      return routed.rows().givenIds().get(row).isEmpty();
    }

    private void give(int row, BigInteger id) {
      Column column = requireNonNull(batch.table().globalId());
      KeyType key = requireNonNull(batch.table().placement()).keyType();
      routed.rows().fix(column, row, id.toString());
      if (key.column().equals(column)) {
        routed.rows().place(row, key.ofShown(id.toString()));
      }
    }

    /** Takes the ids that rows have been given, from the first generated one on. */
    private Ok reporting(List<BigInteger> used, Ok ok) {
      if (step.bulk != null) {
        step.bulk.use(used.size());
      }
      BigInteger id = used.get(0);
      batch.execution().diagnostics().noteGeneratedId(id.toString());
      return new Ok(ok.affectedRows(), id.longValue(), ok.status(), ok.warnings(), ok.info());
    }
  }
}
