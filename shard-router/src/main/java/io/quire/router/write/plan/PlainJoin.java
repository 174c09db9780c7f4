package io.quire.router.write.plan;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.Catalog;
import io.quire.router.copy.RowCopier;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Operator;
import io.quire.router.planner.ColocatedWrite;
import io.quire.router.planner.PlanContext;
import io.quire.router.planner.PlanInputFetcher;
import io.quire.router.planner.Planner;
import io.quire.router.schema.Column;
import io.quire.router.schema.TableSchema;
import io.quire.router.txn.Settings;
import io.quire.router.write.ColocatedRoute;
import io.quire.router.write.WritePipeline;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A write that would be co-located but for one plain table, of which its conditions pick few rows.
 * Those are locked and read first, and then travel in each physical table's statement.
 *
 * @param write it lacks that table
 * @param query for the rows, which gives these columns
 * @param staging plans the write for when the rows cannot travel
 */
record PlainJoin(
    WritePipeline write,
    From.Table plain,
    Fragment query,
    List<Column> columns,
    List<String> types,
    Function<PlanContext, Operator> staging,
    Planner planner)
    implements Operator {

  /** The one plain table that a write joins, if it has no query. */
  static From.@Nullable Table plainTable(Dml dml, Catalog catalog) {
    List<From.Table> others =
        dml.from().tables().stream()
            .filter(each -> each.name() == null || !catalog.isMapped(each.name().name()))
            .toList();
    return others.size() == 1
            && others.get(0).name() != null
            && !dml.from().natural()
            && !dml.tokens().facts().selects()
        ? others.get(0)
        : null;
  }

  /** Null unless the table has conditions of its own, and its columns can travel. */
  static @Nullable PlainJoin plan(
      WritePipeline write,
      From.Table plain,
      Function<PlanContext, Operator> staging,
      PlanContext context) {
    Dml dml = (Dml) write.statement();
    String name = requireNonNull(plain.name()).name();
    context.describe(dml.tokens().sql());
    TableSchema schema = requireNonNull(context.relations(List.of(name)).get(name)).schema();
    List<Column> columns =
        schema.columns().stream()
            .filter(column -> dml.tokens().facts().mentions(column::isNamed))
            .toList();
    List<Expression> own =
        Stream.concat(
                plain.conjuncts().stream(),
                plain.outer() || dml.where().isEmpty()
                    ? Stream.empty()
                    : dml.where().conjuncts().stream())
            .filter(each -> isOwn(each, dml, plain, schema))
            .toList();
    List<String> types =
        columns.stream()
            .map(column -> ConstantTable.type(column, context.session().settings().variables()))
            .filter(Objects::nonNull)
            .toList();
    // A view has no key. A derived table has no defaults, no _rowid, and no database to qualify its
    // name.
    Expression whole = new Expression(dml.tokens(), dml.tokens().all());
    if (own.isEmpty()
        || context.catalog().facts().isMariaDb()
        || schema.rowKey().isEmpty()
        || whole.usesDefault()
        || dml.tokens().facts().mentions("_rowid"::equalsIgnoreCase)
        || whole.qualifiers().stream()
            .anyMatch(each -> each.name().equalsIgnoreCase(context.catalog().map().home().name()))
        || types.size() < columns.size()) {
      return null;
    }
    SqlBuilder query =
        new SqlBuilder(dml.tokens())
            .add("SELECT " + RowCopier.selectList(columns) + " FROM ")
            .add(plain.span());
    for (int i = 0; i < own.size(); i++) {
      query.add(i == 0 ? " WHERE (" : " AND (").add(own.get(i)).add(")");
    }
    query.add(" LIMIT " + (ConstantTable.MOST_ROWS + 1) + " FOR SHARE");
    if (dml.tokens().facts().readsClock()) {
      context.shareClock();
    }
    return new PlainJoin(
        write, plain, query.fragment(), columns, types, staging, context.planner());
  }

  private static boolean isOwn(
      Expression condition, Dml dml, From.Table plain, TableSchema schema) {
    return !condition.columns().isEmpty()
        && condition.columns().stream()
            .map(Expression.Use::column)
            .allMatch(
                name ->
                    name.belongsTo(plain.alias())
                        && schema.has(name.name())
                        && !dml.from().merges(name.name()));
  }

  @Override
  public String name() {
    return write.name();
  }

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    if (execution.transactions().isUnderLockTables()) {
      return staged(execution, sink);
    }
    List<Ok> reply = new ArrayList<>();
    return execution
        .transactions()
        .batches()
        .atomically(
            execution.settings(), () -> readAndWrite(execution, sink).map(reply::add).mapEmpty())
        .map(ignored -> reply.get(0));
  }

  /** The rows that it leaves out would not repeat their warnings. */
  private Future<Ok> readAndWrite(Execution execution, RowSink sink) {
    ConstantTable rows = new ConstantTable(columns, types);
    Settings settings = execution.settings();
    return execution
        .transactions()
        .homeTables()
        .read(
            settings.with(settings.variables().withExactFloats(false)),
            RowAccess.LOCKING,
            home -> home.query(query.toBytes(), rows))
        .compose(
            ok -> {
              String table = ok.warnings() == 0 ? rows.sql() : null;
              return table == null ? staged(execution, sink) : with(table).run(execution, sink);
            });
  }

  private WritePipeline with(String rows) {
    ColocatedWrite whole = ((ColocatedRoute) write.route()).write().with(plain, rows);
    return new WritePipeline(
        write.name(),
        write.verb(),
        write.statement(),
        write.table(),
        new ColocatedRoute(write.statement(), whole),
        write.steps());
  }

  private Future<Ok> staged(Execution execution, RowSink sink) {
    return PlanInputFetcher.run(planner, execution, staging)
        .compose(plan -> plan.run(execution, sink));
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    ExplainNode read =
        ExplainNode.sql("home: ", query.toBytes(), write.statement().tokens().dialect().charset());
    return with("(...)")
        .describe(execution)
        .map(
            each ->
                new ExplainNode(
                    "Send the rows of " + plain.alias() + " along if they are few",
                    List.of(read, each)));
  }
}
