package io.quire.router.engine;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Comparison;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.QueryFingerprint;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.sql.Select;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.StatementTemplate;
import io.quire.router.backend.Values;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.quire.router.sharding.Key;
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
final class CachedPointSelect implements CachedPlan {
  private final SingleTable sample;
  private final int keySlot;
  private final boolean mayShare;
  private final RowAccess access;
  private final Map<Integer, StatementTemplate> byTable = new ConcurrentHashMap<>();

  private CachedPointSelect(SingleTable sample, int keySlot, boolean mayShare) {
    this.sample = sample;
    this.keySlot = keySlot;
    this.mayShare = mayShare;
    this.access = RowAccess.of(sample.scan().select().tokens());
  }

  /** Null unless the plan for this query holds for any values in its shape's slots. */
  static @Nullable CachedPointSelect of(SingleTable plan, QueryFingerprint shape) {
    Scan scan = plan.scan();
    ShardedTable table = scan.table();

    List<Expression> conjuncts = scan.select().where().conjuncts();
    if (table.placement() == null
        || conjuncts.size() != shape.slots()
        || !readsPlainColumns(scan)) {
      return null;
    }
    int keySlot = -1;
    List<Column> fixed = new ArrayList<>();
    for (Expression each : conjuncts) {
      Comparison comparison = each.comparison();
      if (comparison == null || !comparison.right().isNumber()) {
        return null;
      }
      int slot = shape.slotAt(comparison.right().span().from());
      ColumnName name = slot < 0 ? null : comparison.left().column();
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
        : new CachedPointSelect(plan, keySlot, mayShare);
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
    TableShard part = scan.table().parts().get(position);
    StatementTemplate query = byTable.computeIfAbsent(position, ignored -> queryOf(part));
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
    BufferedRows kept = new BufferedRows();
    return execution
        .transactions()
        .reads()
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

  private StatementTemplate queryOf(TableShard part) {
    return new StatementTemplate(
        new QueryFingerprint(Lexer.lex(sample.sql(part), sample.scan().select().tokens().dialect()))
            .pieces());
  }
}
