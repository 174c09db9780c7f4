package io.quire.gateway.demo;

import io.quire.gateway.local.LocalServer;
import io.quire.router.metadata.GuardedDriver;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.mysqlclient.MySQLConnectOptions;
import io.vertx.sqlclient.Pool;
import io.vertx.sqlclient.Row;
import io.vertx.sqlclient.RowSet;

/** An ordinary MySQL client, which sends text queries over a few connections. */
final class DemoClient implements AutoCloseable {
  static final int CONNECTIONS = 3;

  private final Vertx vertx = Vertx.vertx();
  private final Pool pool;

  DemoClient(Account account) {
    pool =
        GuardedDriver.pool(
            vertx,
            new MySQLConnectOptions()
                .setHost(LocalServer.HOST)
                .setPort(account.port())
                .setUser(account.user())
                .setPassword(account.password())
                .setDatabase(account.database()),
            CONNECTIONS);
  }

  Future<RowSet<Row>> send(String sql) {
    return pool.query(sql).execute();
  }

  RowSet<Row> query(String sql) {
    return send(sql).await();
  }

  @Override
  public void close() {
    vertx.close().await();
  }
}
