package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.engine.CountedRows;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.planner.PlanInputFetcher;
import io.quire.router.planner.Planner;
import io.quire.router.planner.Relation;
import io.quire.router.schema.Column;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import java.util.Collection;
import java.util.List;

/**
 * A planned read of one table reference, plain or sharded, for the gateway's own use within a
 * gather.
 */
record TableRead(
    From.Table reference,
    GatherInput input,
    Tokens tokens,
    Visibility visibility,
    Planner planner) {
  /** For a table that home reads in place. */
  static TableRead inPlace(
      Binder binder, From.Table reference, Visibility visibility, Planner planner) {
    TempTable none =
        new TempTable(
            "", requireNonNull(binder.relation(reference)), List.of(), List.of(), List.of());
    Fragment from = new SqlBuilder(binder.tokens()).add("FROM ").add(reference.named()).fragment();
    Source source =
        new Source(
            Source.Kind.ROWS,
            List.of(none),
            from,
            List.of(),
            Fragment.EMPTY,
            Limit.NONE,
            "",
            List.of(),
            null);
    return new TableRead(
        reference, new GatherInput(source, null, null), binder.tokens(), visibility, planner);
  }

  /** The same table's values in a column, at most so many, maybe repeated, and locked alike. */
  Source values(Column column, List<Fragment> filters, Fragment rest, int most) {
    Source source = input.source();
    Relation relation = source.tempTables().get(0).relation();
    TempTable.Slot slot = TempTable.Slot.of(tokens, reference, relation, column);
    return new Source(
        rest.equals(Fragment.EMPTY) ? Source.Kind.PAGE : Source.Kind.GROUPS,
        List.of(new TempTable("", relation, List.of(slot), List.of(), List.of())),
        source.from(),
        filters,
        rest,
        new Limit(0, most),
        source.locking(),
        List.of(),
        null);
  }

  /** Gives the number of rows. Their warnings are dropped. */
  Future<Long> run(List<Fragment> conditions, Execution execution, RowSink sink) {
    Source source = input.source();
    return conditions.isEmpty()
        ? run(input, execution, sink)
        : run(source.filtered(conditions), execution, sink);
  }

  /** The same for another query of the table, which asks no other physical tables. */
  Future<Long> run(Source other, Execution execution, RowSink sink) {
    Scan planned = input.scan();
    if (planned == null) {
      return run(new GatherInput(other, null, null), execution, sink);
    }
    return PlanInputFetcher.run(
            planner,
            execution,
            context ->
                GatherInput.of(
                    other,
                    GatherInput.scan(other.query(tokens), visibility, context)
                        .within(planned.parts()),
                    planner.selects(),
                    context.catalog()))
        .compose(again -> run(again, execution, sink));
  }

  private Future<Long> run(GatherInput planned, Execution execution, RowSink sink) {
    Execution own = execution.beside();
    CountedRows counted = new CountedRows(sink);
    Operator operator = planned.operator();
    Future<Ok> reply =
        operator != null
            ? own.run(operator, counted)
            : own.readOne(
                own.home(),
                visibility,
                home -> own.resources().send(planned.source().query(tokens), home, own, counted));
    return reply.map(ignored -> counted.rows());
  }

  Future<ExplainNode> describe(Execution execution) {
    Operator operator = input.operator();
    return operator != null
        ? execution.describe(operator)
        : Future.succeededFuture(
            ExplainNode.sql(
                "home: ", input.source().query(tokens).sql(), tokens.dialect().charset()));
  }

  /** That a column is among some constants. */
  Fragment among(Column column, Collection<String> constants) {
    return new SqlBuilder(tokens)
        .add(
            constants.isEmpty()
                ? "FALSE"
                : sql(column) + " IN (" + String.join(", ", constants) + ")")
        .fragment();
  }

  String sql(Column column) {
    return SqlBuilder.quoted(reference.alias()) + "." + SqlBuilder.quoted(column.name());
  }
}
