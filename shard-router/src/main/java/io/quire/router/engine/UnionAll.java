package io.quire.router.engine;

import io.quire.protocol.sql.Limit;
import io.quire.router.catalog.TableShard;
import io.quire.router.schema.SortKey;
import io.quire.router.txn.Connections;
import io.vertx.core.Future;
import java.util.List;
import java.util.function.Function;

/**
 * A sorted page of queries joined by UNION ALL, which hands on their values unchanged. Rows with
 * equal keys come in the order of {@link #tables}, and from one table in the order of its arm's
 * tail, so the order is total.
 *
 * @param columns the result's definitions, as MySQL gives them for the whole statement
 */
public record UnionAll(List<Arm> arms, Limit limit, List<byte[]> columns) {
  /**
   * One of the queries.
   *
   * @param scan its order compares with that of every other arm
   * @param tail what makes that order unique inside each of its tables
   */
  public record Arm(Scan scan, List<SortKey> tail) {}

  /** A physical table, as one arm reads it. */
  public record Table(Arm arm, TableShard part) {}

  public List<Table> tables() {
    return arms.stream()
        .flatMap(arm -> arm.scan.parts().stream().map(part -> new Table(arm, part)))
        .toList();
  }

  public List<SortKey> order() {
    return arms.get(0).scan.order();
  }

  /** Runs the statements of all arms as one read. */
  public <T> Future<T> read(Execution execution, Function<Connections, Future<T>> work) {
    return execution.read(arms.get(0).scan.over(tables().stream().map(Table::part).toList()), work);
  }
}
