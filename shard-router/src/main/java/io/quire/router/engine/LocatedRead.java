package io.quire.router.engine;

import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Select;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Pools;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.Server;
import io.quire.router.txn.SessionTransaction;
import io.quire.router.txn.Steps;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A read of one row by a unique key without the shard key, in a transaction that cannot batch it.
 * It goes to the table in which that row was just seen, and so locks no gap in the others and
 * enlists no other server. If the row is there, no other table can have one. If not, all are read.
 *
 * @param keySql what the row's key must be, in a form that means the same in every session
 * @param everywhere the plan for all tables
 */
public record LocatedRead(Scan scan, String keySql, Operator everywhere) implements Operator {
  private static final Pattern PLAIN_TEXT = Pattern.compile("[ -~&&[^'\"\\\\]]*");

  /** The plan itself, unless the row's table is worth finding first. */
  public static Operator around(Operator plan, Scan scan) {
    Select select = scan.select();
    Expression whole = new Expression(select.tokens(), select.tokens().all());
    String keySql =
        (scan.visibility() == Visibility.LOCKED || scan.visibility() == Visibility.PER_STATEMENT)
                && scan.parts().size() > 1
                && scan.table().change() == null
                && !select.tokens().facts().hasSubquery()
                && select.isRowByRow()
                && !whole.isVolatile()
                && !whole.assigns()
            ? keySql(scan)
            : null;
    return keySql == null ? plan : new LocatedRead(scan, keySql, plan);
  }

  /** Null unless an index answers it, since the connections that it is sent on are shared. */
  private static @Nullable String keySql(Scan scan) {
    ShortReads reads = new ShortReads(scan);
    if (!reads.findsAtMostOneRow(scan.condition())) {
      return null;
    }
    Map<String, String> tests = new HashMap<>();
    reads
        .equated(scan.condition())
        .forEach(
            (column, value) -> {
              String sql =
                  switch (value.kind()) {
                    case NUMBER -> value.text();
                    case HEX -> "X'" + value.text() + "'";
                    default -> "'" + value.text() + "'";
                  };
              if (PLAIN_TEXT.matcher(value.text()).matches()) {
                tests.put(
                    column.name().toLowerCase(Locale.ROOT),
                    SqlBuilder.quoted(column.name()) + " = " + sql);
              }
            });
    return scan.table().schema().indexes().stream()
        .filter(index -> index.unique() && tests.keySet().containsAll(index.columns()))
        .findFirst()
        .map(index -> index.columns().stream().map(tests::get).collect(Collectors.joining(" AND ")))
        .orElse(null);
  }

  @Override
  public String name() {
    return everywhere.name();
  }

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    SessionTransaction transactions = execution.transactions();
    if (execution.isPartOfARead()
        || transactions.hasLockedTables()
        || (!transactions.isOpen() && execution.settings().autocommit())) {
      return everywhere.run(execution, sink);
    }
    return locate(execution)
        .otherwise(List.of())
        .map(found -> found.isEmpty() ? writtenBefore(transactions) : found)
        .compose(
            likely ->
                likely.size() == 1
                    ? tryIn(likely, execution, new CountedRows(new ColumnsOnce(sink)))
                    : everywhere.run(execution, sink));
  }

  /** Reads the newest commits and locks nothing, so only speed may depend on it. */
  private Future<List<TableShard>> locate(Execution execution) {
    Map<Server, StringJoiner> statements = new HashMap<>();
    for (TableShard part : scan.parts()) {
      statements
          .computeIfAbsent(part.server(), server -> new StringJoiner(" UNION ALL "))
          .add("SELECT " + part.position() + " FROM " + part.sql() + " WHERE " + keySql);
    }
    Pools pools = execution.transactions().runtime().pools();
    return Steps.together(
            statements.entrySet(),
            each -> pools.of(each.getKey()).probe(open -> open.ask(each.getValue().toString())))
        .map(
            all ->
                all.stream()
                    .flatMap(List::stream)
                    .map(row -> scan.table().parts().get((int) row.number(0)))
                    .toList());
  }

  /** The client's own transaction may have inserted the row. */
  private List<TableShard> writtenBefore(SessionTransaction transactions) {
    Set<PhysicalTable> written = transactions.written();
    return scan.parts().stream().filter(part -> written.contains(part.table())).toList();
  }

  private Future<Ok> tryIn(List<TableShard> likely, Execution execution, CountedRows rows) {
    return new SingleTable(scan.over(likely), List.of())
        .run(execution, rows)
        .compose(
            ok -> {
              if (rows.rows() > 0) {
                return Future.succeededFuture(ok);
              }
              execution.diagnostics().forgetWarnings();
              return everywhere.run(execution, rows);
            });
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return everywhere
        .describe(execution)
        .map(all -> new ExplainNode("Find the table by its key, or else", List.of(all)));
  }
}
