package io.quire.gateway.statement;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Database;
import io.quire.router.engine.Execution;
import io.quire.router.planner.Planner;
import io.quire.router.planner.Planning;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** How big sharded tables are, for where MySQL would report their empty stubs. */
public final class TableSizes {
  /**
   * One table's size.
   *
   * @param rows exact if it is counted, and otherwise the sum of MySQL's estimates
   * @param nextId null if it has no AUTO_INCREMENT column
   */
  record Size(long rows, long dataBytes, long indexBytes, @Nullable BigInteger nextId) {
    long averageRowBytes() {
      return rows == 0 ? 0 : dataBytes / rows;
    }
  }

  private final Planner planner;

  public TableSizes(Planner planner) {
    this.planner = planner;
  }

  /** Reads outside the client's transaction, whose snapshot must not start here. */
  Future<Map<String, Size>> of(Collection<ShardedTable> tables, Execution execution) {
    Map<String, Size> sizes = new LinkedHashMap<>();
    return Steps.inTurn(
            tables.stream().filter(table -> !table.isBroadcast()).toList(),
            table -> of(table, execution.apart()).onSuccess(size -> sizes.put(table.name(), size)))
        .map(sizes);
  }

  private Future<Size> of(ShardedTable table, Execution execution) {
    long[] sums = new long[3];
    RowSink adder =
        payload -> {
          TextRow row = new TextRow(payload);
          Arrays.setAll(sums, column -> sums[column] + row.number(column));
        };
    Map<Database, List<TableShard>> shards =
        table.parts().stream().collect(Collectors.groupingBy(part -> part.table().database()));
    return Steps.inTurn(
            shards.values(),
            parts ->
                execution
                    .transactions()
                    .aside(
                        parts.get(0).server(),
                        execution.settings(),
                        connection -> connection.query(estimatesSql(parts), adder)))
        .compose(
            ignored -> countExactly(table, execution, row -> sums[0] = new TextRow(row).number(0)))
        .compose(
            ignored ->
                NextIds.areKeptFor(table)
                    ? new NextIds(execution)
                        .of(table)
                        .map(next -> new Size(sums[0], sums[1], sums[2], next))
                    : Future.succeededFuture(new Size(sums[0], sums[1], sums[2], null)));
  }

  private Future<Ok> countExactly(ShardedTable table, Execution execution, RowSink sink) {
    Dialect utf8 = Dialect.of("utf8mb4", "", 0);
    Tokens count =
        Lexer.lex(
            ("SELECT COUNT(*) FROM " + SqlBuilder.quoted(table.name())).getBytes(UTF_8), utf8);
    return Planning.plan(planner, Statement.parse(count), execution)
        .compose(
            plan ->
                plan.isInstant(execution)
                    .compose(
                        instant ->
                            instant
                                ? plan.run(execution, sink)
                                : Future.succeededFuture(Ok.NOTHING)));
  }

  private static byte[] estimatesSql(List<TableShard> parts) {
    return ("SELECT IFNULL(SUM(table_rows), 0), IFNULL(SUM(data_length), 0), IFNULL(SUM(index_length), 0) FROM information_schema.tables WHERE table_schema = "
            + SqlBuilder.literal(parts.get(0).table().database().name())
            + parts.stream()
                .map(part -> SqlBuilder.literal(part.table().name()))
                .collect(Collectors.joining(", ", " AND table_name IN (", ")")))
        .getBytes(US_ASCII);
  }
}
