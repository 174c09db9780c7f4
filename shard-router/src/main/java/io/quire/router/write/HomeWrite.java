package io.quire.router.write;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.TransactionErrors;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Modification;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Execution;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;

/**
 * The last step of a write of a plain table. Its statements go as the client's own do on home,
 * since the table's triggers may use the session's variables and ids.
 */
public record HomeWrite() implements WriteStep {
  public static WritePipeline plan(
      Modification statement, ShardedTable table, List<WriteStep> added) {
    WriteStep guard =
        (batch, next) -> {
          requireReachable(table, batch.execution());
          return next.write(batch);
        };
    List<WriteStep> steps = new ArrayList<>(List.of(guard));
    steps.addAll(added);
    steps.add(new HomeWrite());
    return new WritePipeline(
        "Write", "Write", statement, table, new BroadcastCopying.OnHome(statement, table), steps);
  }

  /** For a table in home that the gateway is about to read or write for a foreign key. */
  public static void requireReachable(ShardedTable table, Execution execution) {
    if (execution.transactions().hasLockedTables()) {
      // The transaction's connection would wait for the one that holds the lock.
      throw TransactionErrors.splitUnderLock("keeping a foreign key of " + table.name());
    }
    if (execution.resources().mayBeTemporary(table.name())
        && !execution.catalog().isMapped(table.name())) {
      throw Errors.unsupported(
          "keeping a foreign key of " + table.name() + " while a temporary table may hide it",
          "Give the temporary table another name.");
    }
  }

  @Override
  public Future<Ok> run(WriteBatch batch, Next next) {
    List<ShardWrite> statements = batch.write().statements();
    List<Ok> replies = new ArrayList<>();
    return Steps.inTurn(statements, each -> send(each, batch).onSuccess(replies::add))
        .map(
            ignored ->
                replies.size() == 1 ? replies.get(0) : batch.write().merge(statements, replies));
  }

  private static Future<Ok> send(ShardWrite statement, WriteBatch batch) {
    Execution whole = batch.execution();
    return BatchWriter.onHome(
        Lexer.lex(statement.sql().get(), batch.statement().tokens().dialect()),
        whole,
        whole.settings());
  }
}
