package io.quire.gateway.statement;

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
import io.quire.router.engine.Execution;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.DictionaryQueries;
import io.quire.router.planner.PlanInputFetcher;
import io.quire.router.planner.Planner;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.math.BigInteger;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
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
    return Steps.inTurn(
            Dictionary.namesByDatabase(table.rule().physical()).entrySet(),
            shard ->
                execution
                    .transactions()
                    .aside(
                        shard.getKey().server(),
                        execution.settings(),
                        connection ->
                            DictionaryQueries.size(connection, shard.getKey(), shard.getValue()))
                    .onSuccess(
                        size -> {
                          sums[0] += size.rows();
                          sums[1] += size.dataBytes();
                          sums[2] += size.indexBytes();
                        }))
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
    return PlanInputFetcher.plan(planner, Statement.parse(count), execution)
        .compose(
            plan ->
                plan.isInstant(execution)
                    .compose(
                        instant ->
                            instant
                                ? plan.run(execution, sink)
                                : Future.succeededFuture(Ok.NOTHING)));
  }
}
