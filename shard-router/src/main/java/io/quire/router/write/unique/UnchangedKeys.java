package io.quire.router.write.unique;

import io.quire.protocol.sql.Assignment;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Execution;
import io.quire.router.schema.Column;
import io.quire.router.schema.LockingCount;
import io.quire.router.schema.TypeKind;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.quire.router.write.Attempt;
import io.quire.router.write.DmlRoute;
import io.quire.router.write.ShardWrite;
import io.quire.router.write.ShardWrites;
import io.quire.router.write.StoredConstants;
import io.quire.router.write.WriteBatch;
import io.quire.router.write.WriteHook;
import io.quire.router.write.WriteStep;
import io.quire.router.write.WriteTotals;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * Sends an UPDATE as the client wrote it, if it only sets keys to the constants that its rows have
 * already. That is how many programs save a row: with all its columns.
 *
 * @param columns those of keys that it sets
 */
public record UnchangedKeys(Dml dml, List<Column> columns) implements Shortcut {
  @Override
  public Future<Optional<Ok>> attempt(WriteBatch batch, WriteStep.Next next) {
    String same = condition(batch);
    return same == null
        ? Future.succeededFuture(Optional.empty())
        : Attempt.of(batch, () -> batch.atomically(() -> new Run(batch, same).write(next)));
  }

  /** That a row has the values already. Null unless they are all constants. */
  public @Nullable String condition(WriteBatch batch) {
    StoredConstants stored = new StoredConstants(batch.execution().settings().variables());
    StringJoiner same = new StringJoiner(" AND ");
    for (Assignment assignment : dml.assignments()) {
      for (Column column : columns) {
        if (column.isNamed(assignment.column().name())) {
          String constant = stored.of(column, assignment.value());
          if (constant == null) {
            return null;
          }
          same.add(
              (column.kind() == TypeKind.TEXT
                      ? "CAST(%s AS BINARY) <=> CAST(%s AS BINARY)"
                      : "%s <=> %s")
                  .formatted(SqlBuilder.quoted(column.name()), constant));
        }
      }
    }
    return same.toString();
  }

  /** Whether reading the rows first finds the very rows that the UPDATE will. */
  public static boolean suits(Dml dml) {
    return dml.limit() == null && !dml.where().isVolatile() && !dml.where().assigns();
  }

  private static final class Run implements WriteHook {
    private final WriteBatch batch;
    private final String same;
    private final List<TableShard> parts = new ArrayList<>();
    private long rows;

    Run(WriteBatch batch, String same) {
      this.batch = batch;
      this.same = same;
    }

    Future<Ok> write(WriteStep.Next next) {
      List<TableShard> all = batch.write().statements().stream().map(ShardWrite::part).toList();
      return Steps.inTurn(ShardWrites.inLockOrder(all, batch.execution()), this::lock)
          .compose(
              ignored ->
                  next.write(
                      batch
                          .with(
                              new DmlRoute.Routed(
                                  (Dml) batch.statement(),
                                  parts.isEmpty() ? all.subList(0, 1) : parts))
                          .with(this)));
    }

    private Future<?> lock(TableShard part) {
      Execution execution = batch.execution();
      byte[] sql =
          ((Dml) batch.statement())
              .select(
                  LockingCount.selectList(
                      "COUNT(*), COUNT(*) - IFNULL(SUM(" + same + "), 0)", part.schema()),
                  part.sql())
              .add(" LIMIT 1 FOR UPDATE")
              .build();
      List<TextRow> counts = new ArrayList<>();
      RowSink sink = row -> counts.add(new TextRow(row));
      return execution
          .transactions()
          .reads()
          .readOne(
              part.server(),
              execution.settings().with(execution.settings().variables().withExactFloats(false)),
              execution.visibility(List.of(part.table()), RowAccess.LOCKING),
              connection -> connection.query(sql, sink))
          .compose(
              ok -> {
                if (ok.warnings() > 0 || counts.get(0).number(1) > 0) {
                  return Attempt.abandon();
                }
                if (counts.get(0).number(0) > 0) {
                  parts.add(part);
                  rows += counts.get(0).number(0);
                }
                return Future.succeededFuture();
              });
    }

    /** Where gaps are not locked, another row may have come to match meanwhile. */
    @Override
    public Future<?> after(List<ShardWrite> sent, List<Ok> replies, Connections connections) {
      return replies.stream().mapToLong(WriteTotals::matched).sum() == rows
          ? Future.succeededFuture()
          : Attempt.abandon();
    }
  }
}
