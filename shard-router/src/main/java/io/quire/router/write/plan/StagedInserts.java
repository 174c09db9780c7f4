package io.quire.router.write.plan;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Signature;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.copy.RowCopier;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Operator;
import io.quire.router.gather.Staging;
import io.quire.router.planner.Input;
import io.quire.router.planner.PlanContext;
import io.quire.router.planner.Relation;
import io.quire.router.schema.Column;
import io.quire.router.txn.Steps;
import io.quire.router.write.BatchWriter;
import io.quire.router.write.BulkIds;
import io.quire.router.write.WriteTotals;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** INSERT and REPLACE of a query's rows, or of values that hold subqueries. */
record StagedInserts(Insert insert, SingleTableWritePlanner batches, PlanContext context) {
  /** Values are computed apart from their table, so they cannot read its columns or defaults. */
  private record SelfContained(Fragment values) implements Input<Signature> {
    @Override
    public Future<Signature> fetch(Execution execution) {
      return new Input.Description(values)
          .fetch(execution)
          .recover(
              failure ->
                  Future.failedFuture(
                      SqlError.is(failure, SqlError.SYNTAX, SqlError.UNKNOWN_COLUMN)
                          ? Errors.unsupported(
                              "DEFAULT or the row's own columns beside a subquery in an INSERT",
                              "Give their values.")
                          : failure));
    }
  }

  Operator plan() {
    if (insert.query().isEmpty()) {
      SqlBuilder alone = new SqlBuilder(insert.tokens()).add("DO 0");
      for (int row = 0; row < insert.rows().size(); row++) {
        insert.values(row).forEach(value -> alone.add(", ").add(value));
      }
      context.require(new SelfContained(alone.fragment()));
    }
    String name = insert.table().name();
    Relation relation = requireNonNull(context.relations(List.of(name)).get(name));
    if (relation.isUnion()) {
      throw Errors.readOnlyUnion(relation.name());
    }
    List<String> named = insert.columns();
    List<Column> columns =
        named == null
            ? relation.schema().visibleColumns()
            : named.stream().map(relation::column).toList();
    UpsertTail tail = UpsertTail.plan(insert, relation, columns, context);
    return Staging.ofInsert(
        insert,
        relation,
        columns,
        tail.staged(relation),
        rows(tail),
        run -> new Inserts(relation, columns, tail, run),
        context);
  }

  private byte[] rows(UpsertTail tail) {
    SqlBuilder rows = new SqlBuilder(insert.tokens());
    if (!insert.query().isEmpty()) {
      tail.addQuery(rows);
    }
    for (int row = 0; row < insert.rows().size(); row++) {
      String separator = row == 0 ? "VALUES (" : ", (";
      for (Expression value : insert.values(row)) {
        rows.add(separator).add(value);
        separator = ", ";
      }
      tail.addToRow(rows, row == 0);
      rows.add(")");
    }
    return rows.build();
  }

  /** The staged rows as INSERTs of values. */
  private final class Inserts implements Staging.Batches {
    private final Relation relation;
    private final List<Column> columns;
    private final UpsertTail tail;
    private final Execution run;
    private final WriteTotals totals = new WriteTotals(insert.ignore());
    private SingleTableWritePlanner planner = batches;
    private @Nullable List<String> firstValues;

    Inserts(Relation relation, List<Column> columns, UpsertTail tail, Execution run) {
      this.relation = relation;
      this.columns = columns;
      this.tail = tail;
      this.run = run;
    }

    /** If no row has an id, all are set aside at once. */
    @Override
    public Future<Void> around(
        RowCopier.Source source, String staged, Supplier<Future<Void>> writes) {
      ShardedTable table = relation.sharded();
      Column id = table == null ? null : table.globalId();
      if (table == null || id == null) {
        return writes.get();
      }
      String name = SqlBuilder.quoted(id.name());
      String given =
          !columns.contains(id)
              ? "NULL"
              : run.hasMode("NO_AUTO_VALUE_ON_ZERO") ? name : "NULLIF(" + name + ", 0)";
      List<TextRow> counts = new ArrayList<>();
      return source
          .query(
              "SELECT COUNT(*), COUNT(" + given + ") FROM " + staged,
              row -> counts.add(new TextRow(row)))
          .compose(
              ignored ->
                  counts.get(0).number(0) == 0 || counts.get(0).number(1) > 0
                      ? writes.get()
                      : BulkIds.with(
                          table,
                          counts.get(0).number(0),
                          run,
                          reserved -> {
                            planner = batches.taking(reserved);
                            return writes.get();
                          }));
    }

    @Override
    public Future<?> write(List<List<String>> rows) {
      List<List<List<String>>> groups = new ArrayList<>();
      for (List<String> row : rows) {
        if (groups.isEmpty()
            || !tailValues(groups.get(groups.size() - 1).get(0)).equals(tailValues(row))) {
          groups.add(new ArrayList<>());
        }
        groups.get(groups.size() - 1).add(row);
      }
      return Steps.inTurn(groups, this::send);
    }

    private List<String> tailValues(List<String> row) {
      List<String> own = row.subList(columns.size(), row.size());
      firstValues = firstValues == null ? own : firstValues;
      return insert.query().isEmpty() ? firstValues : own;
    }

    /** Takes rows that have the same values for ON DUPLICATE KEY UPDATE. */
    private Future<?> send(List<List<String>> rows) {
      Tokens tokens = insert.tokens();
      byte[] sql =
          new SqlBuilder(tokens)
              .add(tokens.all().through(insert.table().span()))
              .add(
                  RowCopier.valuesSql(
                      columns, rows.stream().map(row -> row.subList(0, columns.size())).toList()))
              .add(tail.sql(tailValues(rows.get(0))))
              .build();
      return new BatchWriter(planner, context.planner(), run, run.settings())
          .write(relation.name(), sql, tokens.dialect())
          .onSuccess(
              ok -> totals.addInsert(ok, rows.size(), run.diagnostics().generatedId() != null));
    }

    @Override
    public Ok reply(Ok staged) {
      return totals.addWarnings(staged.warnings()).ofInsert(!insert.query().isEmpty());
    }
  }
}
