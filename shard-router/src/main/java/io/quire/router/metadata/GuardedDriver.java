package io.quire.router.metadata;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.channel.Channel;
import io.quire.router.backend.GreetingGuard;
import io.quire.router.backend.TlsOptions;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.core.internal.ContextInternal;
import io.vertx.core.internal.VertxInternal;
import io.vertx.core.internal.net.NetSocketInternal;
import io.vertx.core.net.NetClientOptions;
import io.vertx.mysqlclient.MySQLConnectOptions;
import io.vertx.mysqlclient.MySQLConnection;
import io.vertx.mysqlclient.SslMode;
import io.vertx.mysqlclient.impl.MySQLCollation;
import io.vertx.mysqlclient.impl.MySQLConnectionFactory;
import io.vertx.mysqlclient.impl.MySQLConnectionImpl;
import io.vertx.mysqlclient.impl.MySQLSocketConnection;
import io.vertx.mysqlclient.impl.command.InitialHandshakeCommand;
import io.vertx.mysqlclient.impl.protocol.CapabilitiesFlag;
import io.vertx.mysqlclient.spi.MySQLDriver;
import io.vertx.sqlclient.Pool;
import io.vertx.sqlclient.PoolOptions;
import io.vertx.sqlclient.spi.connection.Connection;
import io.vertx.sqlclient.spi.connection.ConnectionFactory;
import java.util.Map;

/**
 * The only way in which Quire connects Vert.x MySQL Client: behind a {@link DriverGuard}. It heeds
 * the options' address, account, database and TLS mode, and uses no TLS without TLS options.
 */
public final class GuardedDriver extends MySQLDriver {
  private GuardedDriver() {}

  public static Future<MySQLConnection> connect(Vertx vertx, MySQLConnectOptions options) {
    return connect(vertx, options, Promise.promise().future());
  }

  /**
   * @param abandoned closes the socket when it completes. The library's own close waits for the
   *     login and for every reply, which a silent server never sends.
   */
  static Future<MySQLConnection> connect(
      Vertx vertx, MySQLConnectOptions options, Future<?> abandoned) {
    ContextInternal context = (ContextInternal) vertx.getOrCreateContext();
    ConnectionFactory<MySQLConnectOptions> factory =
        new Factory(vertx, TlsOptions.network(options.getSslOptions() != null));
    abandoned.onComplete(ignored -> factory.close());
    return factory
        .connect(context, options)
        .onFailure(ignored -> factory.close())
        .map(
            opened -> {
              MySQLConnectionImpl connection =
                  new MySQLConnectionImpl(context, factory, opened, true);
              opened.init(connection);
              return connection;
            });
  }

  static Channel socketOf(MySQLConnection connection) {
    MySQLSocketConnection own = (MySQLSocketConnection) ((MySQLConnectionImpl) connection).unwrap();
    return own.socket().channelHandlerContext().channel();
  }

  public static Pool pool(Vertx vertx, MySQLConnectOptions options, int size) {
    return new GuardedDriver()
        .createPool(
            vertx,
            () -> Future.succeededFuture(options),
            new PoolOptions().setMaxSize(size),
            new NetClientOptions(),
            null);
  }

  @Override
  public ConnectionFactory<MySQLConnectOptions> createConnectionFactory(
      Vertx vertx, NetClientOptions network) {
    return new Factory(vertx, network);
  }

  /**
   * The library's own has no hook before the login. Under PREFERRED it also answers any failure, a
   * wrong password too, by logging in again without TLS.
   */
  private static final class Factory extends MySQLConnectionFactory {
    Factory(Vertx vertx, NetClientOptions network) {
      super((VertxInternal) vertx, network);
    }

    @Override
    protected Future<Connection> doConnectInternal(
        MySQLConnectOptions options, ContextInternal context) {
      return client
          .connect(options.getSocketAddress())
          .compose(socket -> logIn((NetSocketInternal) socket, options, context));
    }

    private static Future<Connection> logIn(
        NetSocketInternal socket, MySQLConnectOptions options, ContextInternal context) {
      MySQLSocketConnection connection =
          new MySQLSocketConnection(socket, null, options, false, 0, sql -> false, 1, context);
      connection.init();
      GreetingGuard.watch(socket);
      DriverGuard.surroundCodec(socket.channelHandlerContext().pipeline());
      int capabilities =
          (CapabilitiesFlag.CLIENT_SUPPORTED_CAPABILITIES_FLAGS
                  & ~CapabilitiesFlag.CLIENT_LOCAL_FILES)
              | CapabilitiesFlag.CLIENT_FOUND_ROWS
              | (options.getDatabase().isEmpty() ? 0 : CapabilitiesFlag.CLIENT_CONNECT_WITH_DB);
      return connection
          .schedule(
              context,
              new InitialHandshakeCommand(
                  connection,
                  options.getUser(),
                  options.getPassword(),
                  options.getDatabase(),
                  MySQLCollation.DEFAULT_COLLATION,
                  null,
                  Map.of(),
                  options.getSslOptions() == null ? SslMode.DISABLED : options.getSslMode(),
                  options.getSslOptions(),
                  capabilities,
                  UTF_8,
                  options.getAuthenticationPlugin()))
          .onFailure(ignored -> socket.close());
    }
  }
}
