package io.quire.gateway.server;

import io.quire.gateway.client.ClientConnection;
import io.quire.gateway.client.Reception;
import io.quire.router.backend.Pools;
import io.quire.router.catalog.LiveCatalog;
import io.quire.router.map.Endpoint;
import io.quire.router.map.ShardMap;
import io.quire.router.plan.Planner;
import io.quire.router.session.Session;
import io.quire.router.session.Sessions;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import io.vertx.core.net.NetServerOptions;
import io.vertx.core.net.NetSocket;
import io.vertx.core.net.SocketAddress;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** One event loop's share of the clients, with its own connections to the servers. */
final class Listener extends VerticleBase {
  private static final int IDLE_HOURS = 8;

  /** What all event loops have in common. */
  record Shared(
      LiveCatalog catalog,
      Planner planner,
      Sessions sessions,
      Reception reception,
      AtomicInteger port) {}

  private final Shared shared;
  private final ShardMap map;
  private final int connectionsEach;

  Listener(Shared shared, int connectionsEach) {
    this.shared = shared;
    this.map = shared.catalog.current().map();
    this.connectionsEach = connectionsEach;
  }

  @Override
  public Future<?> start() {
    Pools pools = new Pools(context, map, connectionsEach);
    Endpoint listen = map.listen();
    SocketAddress address =
        listen.port() == 0
            ? SocketAddress.sharedRandomPort(1, listen.host())
            : SocketAddress.inetSocketAddress(listen.port(), listen.host());
    return vertx
        .createNetServer(
            new NetServerOptions()
                .setTcpKeepAlive(true)
                .setIdleTimeout(IDLE_HOURS)
                .setIdleTimeoutUnit(TimeUnit.HOURS))
        .connectHandler(socket -> accept(socket, pools))
        .listen(address)
        .onSuccess(server -> shared.port.set(server.actualPort()));
  }

  private void accept(NetSocket socket, Pools pools) {
    new ClientConnection(
            context,
            socket,
            shared.reception,
            (client, disconnect) ->
                new Session(
                    context,
                    shared.catalog,
                    shared.planner,
                    shared.sessions,
                    pools,
                    client,
                    disconnect))
        .greet(shared.catalog.current().facts().greetingVersion() + "-Quire");
  }
}
