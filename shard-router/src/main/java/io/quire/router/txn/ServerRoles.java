package io.quire.router.txn;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Pool;
import io.quire.router.xa.ServerRole;
import io.quire.router.xa.ServerRole.Backlog;
import io.vertx.core.Future;
import java.util.List;

/** Asks a server for its {@link ServerRole}. */
final class ServerRoles {
  private static final int[] DENIED = {1142, 1227};

  /** These keep their places in SHOW REPLICA STATUS, while their names differ between servers. */
  private static final int RECEIVED_FILE = 5;

  private static final int RECEIVED_POSITION = 6;
  private static final int APPLIED_FILE = 9;
  private static final int APPLIED_POSITION = 21;

  private static final String GROUP_SQL =
      "SHOW GLOBAL VARIABLES LIKE 'group_replication_group_name'";

  private static final String GROUP_BACKLOG_SQL =
      "SELECT 1 FROM performance_schema.replication_connection_status WHERE NOT GTID_SUBSET(received_transaction_set, @@global.gtid_executed)";

  private ServerRoles() {}

  /** Without {@code withBacklog}, the backlog is not asked for and counts as unknown. */
  static Future<ServerRole> ask(Pool pool, boolean withBacklog) {
    return pool.slowControl()
        .use(
            connection -> {
              Future<Long> id = connection.serverId();
              Future<List<TextRow>> readOnly = connection.ask(Pool.READ_ONLY_SQL);
              Future<Backlog> backlog =
                  withBacklog ? backlog(connection) : Future.succeededFuture(Backlog.UNKNOWN);
              return Future.all(id, readOnly, backlog)
                  .map(
                      ignored ->
                          new ServerRole(
                              id.result(),
                              readOnly.result().get(0).number(0) != 0,
                              backlog.result()));
            });
  }

  /** SHOW REPLICA STATUS leaves out Group Replication's channels. */
  private static Future<Backlog> backlog(Connection connection) {
    return connection
        .ask("SHOW REPLICA STATUS")
        .compose(
            channels ->
                channels.stream().anyMatch(ServerRoles::lags)
                    ? Future.succeededFuture(true)
                    : groupLags(connection))
        .map(lags -> lags ? Backlog.SOME : Backlog.NONE)
        .recover(
            failure ->
                SqlError.is(failure, DENIED)
                    ? Future.succeededFuture(Backlog.UNKNOWN)
                    : Future.failedFuture(failure));
  }

  /** A channel that has received nothing, as after RESET REPLICA, names no file. */
  private static boolean lags(TextRow channel) {
    return !channel.text(RECEIVED_FILE).isEmpty()
        && !(channel.text(RECEIVED_FILE).equals(channel.text(APPLIED_FILE))
            && channel.number(RECEIVED_POSITION) <= channel.number(APPLIED_POSITION));
  }

  private static Future<Boolean> groupLags(Connection connection) {
    return connection
        .ask(GROUP_SQL)
        .compose(
            plugin ->
                plugin.isEmpty()
                    ? Future.succeededFuture(false)
                    : connection.ask(GROUP_BACKLOG_SQL).map(rows -> !rows.isEmpty()));
  }
}
