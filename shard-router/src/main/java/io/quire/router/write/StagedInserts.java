package io.quire.router.write;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Assignment;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.ColumnDefinition;
import io.quire.protocol.wire.ColumnType;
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
import io.quire.router.schema.TypeKind;
import io.vertx.core.Future;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** INSERT and REPLACE of a query's rows, or of values that hold subqueries. */
record StagedInserts(Insert insert, SingleTablePlanner batches, PlanContext context) {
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
    SqlBuilder rows = new SqlBuilder(insert.tokens()).add(insert.query());
    if (insert.query().isEmpty()) {
      SqlBuilder alone = new SqlBuilder(insert.tokens()).add("DO 0");
      for (int row = 0; row < insert.rows().size(); row++) {
        String separator = row == 0 ? "VALUES (" : ", (";
        for (Expression value : insert.values(row)) {
          alone.add(", ").add(value);
          rows.add(separator).add(value);
          separator = ", ";
        }
        rows.add(")");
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
    byte[] tail = tail(relation, columns);
    return Staging.ofInsert(
        insert,
        relation,
        columns,
        rows.build(),
        run -> new Inserts(relation, columns, tail, run),
        context);
  }

  /** ON DUPLICATE KEY UPDATE, with VALUES() for the query's columns that it names. */
  private byte[] tail(Relation relation, List<Column> columns) {
    if (insert.tail().hasQuery()) {
      throw Errors.unsupported("a subquery in ON DUPLICATE KEY UPDATE, with a sharded table");
    }
    Assignments.refuseSeedsInUpsert(insert, relation.schema());
    Map<Span, String> replacements = new HashMap<>();
    for (Assignment assignment :
        insert.query().isEmpty() ? List.<Assignment>of() : insert.onDuplicate()) {
      for (Expression.Use use : assignment.value().columns()) {
        if (!use.column().belongsTo(insert.table().name())
            || !relation.schema().has(use.column().name())) {
          replacements.put(
              use.span(),
              " VALUES(" + SqlBuilder.quoted(inserted(use, assignment, columns).name()) + ") ");
        }
      }
    }
    return new SqlBuilder(insert.tokens()).add(insert.tail().span(), replacements).build();
  }

  /** The column into which the query puts what a name means, where storing it changes no result. */
  private Column inserted(Expression.Use use, Assignment assignment, List<Column> columns) {
    Tokens tokens = insert.tokens();
    List<byte[]> definitions =
        context.describe(new SqlBuilder(tokens).add(insert.query()).build()).columns();
    Charset charset = tokens.dialect().charset();
    for (int i = 0; i < columns.size(); i++) {
      byte[] definition = definitions.get(i);
      Column column = columns.get(i);
      ColumnType type = ColumnType.of(definition);
      boolean named =
          new String(ColumnDefinition.column(definition), charset)
                  .equalsIgnoreCase(use.column().name())
              && use.column().belongsTo(new String(ColumnDefinition.alias(definition), charset));
      boolean storedAlike =
          use.span().equals(assignment.value().span())
              && column.isNamed(assignment.column().name());
      boolean exact =
          (type.isInteger() || type.code() == ColumnType.NEW_DECIMAL)
              && (column.kind() == TypeKind.INTEGER || column.kind() == TypeKind.DECIMAL)
              && type.decimals() == column.scale()
              && !tokens.facts().hasIgnore()
              // A quotient has more digits than its type shows.
              && !(type.decimals() > 0 && new Expression(tokens, insert.query()).hasQuotient())
              && context.session().hasMode("STRICT_TRANS_TABLES");
      // A trigger on a plain table could change the value before VALUES() reads it.
      if (named
          && context.catalog().isMapped(insert.table().name())
          && !column.isAutoIncrement()
          && (storedAlike || exact)) {
        return column;
      }
    }
    throw Errors.unsupported(
        "the query's column "
            + use.column().name()
            + " in ON DUPLICATE KEY UPDATE, with a sharded table",
        "Use VALUES(column).");
  }

  /** The staged rows as INSERTs of values. */
  private final class Inserts implements Staging.Batches {
    private final Relation relation;
    private final List<Column> columns;
    private final byte[] tail;
    private final Execution run;
    private final WriteTotals totals = new WriteTotals(insert.ignore());
    private SingleTablePlanner planner = batches;

    Inserts(Relation relation, List<Column> columns, byte[] tail, Execution run) {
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
      Tokens tokens = insert.tokens();
      byte[] sql =
          new SqlBuilder(tokens)
              .add(tokens.all().through(insert.table().span()))
              .add(RowCopier.valuesSql(columns, rows))
              .add(tail)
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
