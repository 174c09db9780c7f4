package io.quire.gateway.statement;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Server;
import io.quire.router.engine.Execution;
import io.quire.router.metadata.DictionaryQueries;
import io.quire.router.schema.Column;
import io.quire.router.sequence.IdRecords;
import io.quire.router.txn.Settings;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.math.BigInteger;
import java.util.List;
import java.util.stream.Collectors;

/** The next AUTO_INCREMENT value of sharded tables, for where MySQL would report their stubs'. */
final class NextIds {
  private final Execution execution;

  /** Reads outside the client's transaction, whose snapshot must not start here. */
  NextIds(Execution clients) {
    Execution apart = clients.apart();
    Settings usual = apart.settings();
    // The mode ANSI would leave a table's options out.
    this.execution =
        apart.with(
            usual.with(
                usual.variables().with("sql_mode", "").with("character_set_results", "utf8mb4")));
  }

  static boolean areKeptFor(ShardedTable table) {
    return !table.isBroadcast()
        && !table.isUnion()
        && table.schema().columns().stream().anyMatch(Column::isAutoIncrement);
  }

  /** It lies above every id of every physical table, whoever wrote it, until the ids run out. */
  Future<BigInteger> of(ShardedTable table) {
    Column id =
        table.schema().columns().stream().filter(Column::isAutoIncrement).findAny().orElseThrow();
    BigInteger[] next = {BigInteger.ONE};
    return Steps.inTurn(
            table.parts().stream().collect(Collectors.groupingBy(TableShard::server)).entrySet(),
            each ->
                counters(each.getKey(), each.getValue())
                    .onSuccess(found -> next[0] = found.stream().reduce(next[0], BigInteger::max)))
        .compose(ignored -> generated(table))
        .map(own -> own.max(next[0]).min(id.greatestInteger()));
  }

  private Future<List<BigInteger>> counters(Server server, List<TableShard> parts) {
    return execution
        .transactions()
        .aside(
            server,
            execution.settings(),
            connection ->
                Steps.together(
                    parts,
                    part ->
                        DictionaryQueries.definition(connection, part.sql())
                            .map(IdRecords::counterIn)));
  }

  /** The id that this gateway would give. */
  private Future<BigInteger> generated(ShardedTable table) {
    BigInteger atHand =
        table.globalId() == null
            ? BigInteger.ONE
            : execution.catalog().sequences().nextAtHand(table.rule());
    if (atHand != null) {
      return Future.succeededFuture(atHand);
    }
    return execution
        .transactions()
        .onHome(execution.settings(), home -> home.ask(IdRecords.nextSql(table.name())))
        .recover(
            failure ->
                // Uninstall has run beside this gateway.
                SqlError.is(failure, SqlError.NO_SUCH_TABLE)
                    ? Future.succeededFuture(List.<TextRow>of())
                    : Future.failedFuture(failure))
        .map(rows -> rows.isEmpty() ? BigInteger.ONE : new BigInteger(rows.get(0).text(0)));
  }
}
