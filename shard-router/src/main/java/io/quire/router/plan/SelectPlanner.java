package io.quire.router.plan;

import static java.util.Objects.requireNonNull;

import io.quire.router.catalog.Part;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.error.Errors;
import io.quire.router.exec.Concatenate;
import io.quire.router.exec.Execution;
import io.quire.router.exec.Merge;
import io.quire.router.exec.Operator;
import io.quire.router.exec.Scan;
import io.quire.router.exec.ScanCount;
import io.quire.router.exec.SingleTable;
import io.quire.router.schema.Column;
import io.quire.router.schema.SortKey;
import io.quire.router.sql.Limit;
import io.quire.router.sql.Select;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** Chooses how a query of one sharded table is answered. */
final class SelectPlanner {
  private final List<SelectRule> rules;
  private final TextWeights weights;

  SelectPlanner(List<SelectRule> rules, TextWeights weights) {
    this.rules = rules;
    this.weights = weights;
  }

  Future<Operator> plan(Select select, ShardedTable table, Limit selectLimit, Execution execution) {
    if (table.isUnion() && !(select.hints().isEmpty() && select.locking().isEmpty())) {
      throw Errors.unsupported("index hints and locking reads on a union, such as " + table.name());
    }
    Limit limit = Objects.requireNonNullElse(select.limit(), selectLimit);
    return weights
        .prune(select.tokens(), select.where(), table, execution)
        .map(parts -> choose(select, table, parts, limit, execution));
  }

  private Operator choose(
      Select select, ShardedTable table, List<Part> parts, Limit limit, Execution execution) {
    Visibility visibility =
        execution
            .transactions()
            .visibility(
                execution.settings(),
                parts.stream().map(Part::table).toList(),
                !select.locking().isEmpty());
    OrderResolver resolver = new OrderResolver(select, table);
    List<SortKey> written = select.isRowByRow() ? resolver.resolve() : null;
    List<SortKey> completion = written == null ? List.of() : resolver.completion(written);
    List<SortKey> order =
        written == null ? List.of() : Stream.concat(written.stream(), completion.stream()).toList();
    Scan scan = new Scan(select, table, parts, order, limit, visibility);
    ScanCount count = select.isOnlyCounts() ? new ScanCount(scan) : null;
    Operator chosen = null;
    for (int i = 0; i < rules.size() && chosen == null; i++) {
      chosen =
          count != null
              ? rules.get(i).count(count)
              : written != null ? rules.get(i).rows(scan) : null;
    }
    if (chosen == null && parts.size() == 1) {
      return new SingleTable(scan, completion);
    }
    Planner.shareClock(select.tokens(), table, execution);
    if (chosen != null || count != null) {
      return requireNonNull(chosen == null ? count : chosen);
    }
    if (written == null) {
      throw Errors.unsupported(
          (select.isRowByRow()
                  ? "ORDER BY an expression, JSON, geometry or a multi-level PAD SPACE collation"
                  : "GROUP BY, DISTINCT, window functions or aggregates other than COUNT")
              + " over several physical tables of "
              + table.name(),
          table.isUnion()
              ? "Sort by plain columns."
              : "It works once the WHERE clause fixes the shard key.");
    }
    // Such a read is one UNION for each server, and a UNION drops leading zeros.
    if (visibility == Visibility.PER_STATEMENT
        && table.schema().columns().stream().anyMatch(Column::isZeroFilled)) {
      throw Errors.unsupported(
          "reading ZEROFILL columns of several physical tables after a write under READ COMMITTED",
          "Commit first, or use REPEATABLE READ.");
    }
    return order.isEmpty() && limit.equals(Limit.NONE) ? new Concatenate(scan) : new Merge(scan);
  }
}
