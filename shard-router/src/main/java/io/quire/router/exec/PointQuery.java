package io.quire.router.exec;

import static java.util.Objects.requireNonNull;

import io.quire.router.backend.Reusable;
import io.quire.router.backend.Values;
import io.quire.router.catalog.Part;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.placement.Key;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.quire.router.sql.ColumnName;
import io.quire.router.sql.Expressions;
import io.quire.router.sql.Lexer;
import io.quire.router.sql.QueryShape;
import io.quire.router.sql.RowAccess;
import io.quire.router.sql.Select;
import io.quire.router.sql.Span;
import io.quire.router.sql.Tokens;
import io.quire.router.wire.Ok;
import io.quire.router.wire.RowSink;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The plan of all queries of one shape: plain columns of the rows in which some integer columns,
 * the shard key among them, have given values. Only the table depends on those values.
 */
final class PointQuery implements KeptPlan {
  private final SingleTable sample;
  private final int keySlot;
  private final boolean mayShare;
  private final RowAccess access;
  private final Map<Integer, Reusable> byTable = new ConcurrentHashMap<>();

  private PointQuery(SingleTable sample, int keySlot, boolean mayShare) {
    this.sample = sample;
    this.keySlot = keySlot;
    this.mayShare = mayShare;
    this.access = RowAccess.of(sample.scan().select().tokens());
  }

  /** Null unless the plan for this query holds for any values in its shape's slots. */
  static @Nullable PointQuery of(SingleTable plan, QueryShape shape) {
    Scan scan = plan.scan();
    ShardedTable table = scan.table();
    Tokens tokens = scan.select().tokens();
    List<Span> conjuncts = Expressions.conjuncts(tokens, scan.select().where());
    if (table.placement() == null
        || conjuncts.size() != shape.slots()
        || !readsPlainColumns(scan)) {
      return null;
    }
    int keySlot = -1;
    List<Column> fixed = new ArrayList<>();
    for (Span each : conjuncts) {
      int slot = shape.slotAt(each.to() - 1);
      ColumnName name =
          slot < 0 || each.size() < 3
              ? null
              : ColumnName.parse(tokens, new Span(each.from(), each.to() - 2));
      Column column =
          name == null || !name.belongsTo(scan.select().alias())
              ? null
              : table.schema().column(name.name());
      if (column == null || column.kind() != TypeKind.INTEGER) {
        return null;
      }
      fixed.add(column);
      keySlot = table.placement().keyType().column().isNamed(column.name()) ? slot : keySlot;
    }
    // Others must not wait behind a result of many rows, or behind a row's lock.
    boolean mayShare =
        scan.select().locking().isEmpty()
            && table.parts().stream().allMatch(part -> part.isUnique(fixed));
    return keySlot < 0 || !new ShortReads(scan.over(table.parts())).isShort()
        ? null
        : new PointQuery(plan, keySlot, mayShare);
  }

  private static boolean readsPlainColumns(Scan scan) {
    Select select = scan.select();
    return scan.joins().isEmpty()
        && select.options().isEmpty()
        && select.grouping().isEmpty()
        && select.orderBy().isEmpty() == scan.order().isEmpty()
        && scan.selectsOnlyColumns();
  }

  @Override
  public long offset() {
    return sample.scan().limit().offset();
  }

  @Override
  public Future<Ok> run(long[] values, Execution execution, RowSink sink) {
    execution.noteStrategy(SingleTable.class.getSimpleName());
    Scan scan = sample.scan();
    int position = requireNonNull(scan.table().placement()).tableOf(Key.of(values[keySlot]));
    Part part = scan.table().parts().get(position);
    Reusable query = byTable.computeIfAbsent(position, ignored -> queryOf(part));
    LogicalResult result = new LogicalResult(scan, execution, sink);
    Supplier<Future<Ok>> alone =
        () ->
            execution.readOne(
                part.server(),
                execution.visibility(List.of(), access),
                connection ->
                    connection
                        .query(query, new Values(values), result)
                        .compose(
                            ok ->
                                execution
                                    .diagnostics()
                                    .noteWarnings(connection, ok, text -> text)));
    if (!mayShare) {
      return alone.get();
    }
    // The client may have gone on to another statement by the time that this one is answered.
    KeptRows kept = new KeptRows();
    return execution
        .transactions()
        .share(
            part.server(),
            scan.table().name(),
            execution.settings(),
            connection -> connection.query(query, new Values(values), kept))
        .compose(
            ok -> {
              // The next look-up on a shared connection has cleared any warnings.
              if (ok == null || ok.warnings() > 0) {
                return alone.get();
              }
              kept.giveTo(result);
              return Future.succeededFuture(ok);
            });
  }

  private Reusable queryOf(Part part) {
    return new Reusable(
        new QueryShape(Lexer.lex(sample.sql(part), sample.scan().select().tokens().dialect()))
            .pieces());
  }
}
