package io.quire.router.gather;

import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.engine.Diagnostics;
import io.quire.router.engine.Execution;
import io.quire.router.engine.WriteResultMerger;
import io.quire.router.planner.BulkIds;
import io.quire.router.planner.Planner;
import io.quire.router.planner.PushdownWrites;
import io.quire.router.planner.Relation;
import io.vertx.core.Future;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The table that a staged write changes, and the statements that it has been sent. */
final class Target {
  private final Planner planner;
  private final Relation relation;
  private final Execution execution;
  private final List<Ok> replies;

  /** Adds each statement's reply to a list. */
  Target(Planner planner, Relation relation, Execution execution, List<Ok> replies) {
    this.planner = planner;
    this.relation = relation;
    this.execution = execution;
    this.replies = replies;
  }

  /** Runs a statement that names no other table. */
  Future<?> send(SqlBuilder sql, Dialect dialect, @Nullable BulkIds ids) {
    Tokens tokens = Lexer.lex(sql.build(), dialect);
    Execution step = execution.with(execution.settings());
    Diagnostics left = step.diagnostics();
    Future<Ok> reply =
        execution.catalog().isMapped(relation.name())
            ? new PushdownWrites(planner)
                .plan(tokens, execution.catalog().table(relation.name()), step)
                .compose(plan -> (ids == null ? plan : ids.number(plan)).run(step, RowSink.DISCARD))
            : execution
                .transactions()
                .homeTables()
                .write(
                    step.settings(),
                    home -> step.resources().send(tokens, home, step, RowSink.DISCARD));
    return reply.onSuccess(
        ok -> {
          execution.diagnostics().absorb(left);
          // Only sums are needed, so a long write keeps no list of replies.
          replies.add(
              replies.isEmpty() ? ok : WriteResultMerger.ofChanges(List.of(replies.remove(0), ok)));
        });
  }
}
