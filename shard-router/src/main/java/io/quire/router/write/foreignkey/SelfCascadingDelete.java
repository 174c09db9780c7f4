package io.quire.router.write.foreignkey;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Operator;
import io.quire.router.planner.Planner;
import io.quire.router.planner.WritePlanner;
import io.quire.router.txn.Steps;
import io.quire.router.write.BatchWriter;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;

/**
 * A DELETE with a LIMIT that cascades to its own table. The gateway chooses its rows first, and
 * some may then go by the cascade of others. MySQL never meets those, so they do not count, and the
 * statement is repeated for the rest of its limit.
 *
 * @param first the plan for one round of the client's statement
 * @param rounds plans one round of another
 */
public record SelfCascadingDelete(Dml dml, Operator first, WritePlanner rounds, Planner planner)
    implements Operator {

  @Override
  public String name() {
    return first.name();
  }

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    List<Ok> reply = new ArrayList<>();
    return execution
        .transactions()
        .batches()
        .atomically(
            execution.settings(),
            () ->
                first
                    .run(execution, sink)
                    .compose(ok -> complete(ok, execution))
                    .map(reply::add)
                    .mapEmpty())
        .map(ignored -> reply.get(0));
  }

  /** Later rounds search the same rows, so their warnings have been raised. */
  private Future<Ok> complete(Ok begun, Execution execution) {
    long limit = requireNonNull(dml.limit());
    long[] deleted = {begun.affectedRows()};
    long[] latest = {begun.affectedRows()};
    BatchWriter writer =
        new BatchWriter(
            rounds, planner, execution.with(execution.settings()), execution.settings());
    return Steps.repeat(
            () -> latest[0] > 0 && deleted[0] < limit,
            () ->
                writer
                    .write(dml.table().name(), sql(limit - deleted[0]), dml.tokens().dialect())
                    .onSuccess(
                        ok -> {
                          latest[0] = ok.affectedRows();
                          deleted[0] += ok.affectedRows();
                        })
                    .mapEmpty())
        .map(ignored -> new Ok(deleted[0], 0, begun.status(), begun.warnings(), ""));
  }

  private byte[] sql(long limit) {
    return new SqlBuilder(dml.tokens())
        .addAllBefore(dml.rest().from())
        .add(dml.where().isEmpty() ? " " : " WHERE ")
        .add(dml.where())
        .add(" ")
        .add(dml.orderBy())
        .add(" LIMIT " + limit)
        .build();
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return first.describe(execution);
  }
}
