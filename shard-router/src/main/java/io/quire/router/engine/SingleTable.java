package io.quire.router.engine;

import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.Select;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.TableShard;
import io.quire.router.schema.SortKey;
import io.vertx.core.Future;
import java.util.List;

/**
 * A query that only one physical table can answer. That table is sent all of it, so it may also
 * group, aggregate and sort by expressions.
 *
 * @param completion what the page key adds to the client's ORDER BY
 */
public record SingleTable(Scan scan, List<SortKey> completion) implements Operator {
  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    execution.admit(scan);
    TableShard part = scan.parts().get(0);

    return execution.readOne(
        part.server(),
        scan.visibility(),
        connection ->
            connection
                .query(sql(part), new LogicalResult(scan, execution, sink))
                .compose(ok -> execution.diagnostics().noteWarnings(connection, ok, text -> text)));
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return Future.succeededFuture(
        ExplainNode.of("SingleTable " + scan.table().name(), scan, this::sql));
  }

  byte[] sql(TableShard part) {
    return sql(scan, part, completion, scan.limit());
  }

  /** The whole query for one physical table. */
  static byte[] sql(Scan scan, TableShard part, List<SortKey> completion, Limit limit) {
    Select select = scan.select();
    SqlBuilder sql = scan.from(scan.selectList(), part, "", false).add(" ").add(select.grouping());
    if (!select.orderBy().isEmpty()) {
      sql.add(" ORDER BY ").add(select.orderBy().span());
      completion.forEach(key -> sql.add(", " + key.orderSql()));
      sql.add(part.endOfOrder(scan.order()));
    }
    return sql.add(limit.sql() + " ").add(select.locking()).build();
  }
}
