package io.quire.router.backend;

import static java.util.Objects.requireNonNull;

import io.quire.router.map.Server;
import io.quire.router.map.ShardMap;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.net.NetClient;
import io.vertx.core.net.NetClientOptions;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** One event loop's pool for each server of the map. */
public final class Pools {
  private final Map<Server, Pool> pools = new LinkedHashMap<>();
  private final List<Server> servers;
  private final Context context;
  private final NetClient network;
  private final long timer;

  /** Must be called on the event loop, whose end also closes the connections. */
  public Pools(Context context, ShardMap map, int connectionsEach) {
    this.context = context;
    network =
        context
            .owner()
            .createNetClient(
                new NetClientOptions()
                    .setConnectTimeout(Pool.CONNECT_MILLIS)
                    .setTcpKeepAlive(true));
    servers = map.servers();
    for (Server server : servers) {
      pools.put(server, new Pool(context, network, map, server, connectionsEach));
    }
    timer =
        context
            .owner()
            .setPeriodic(
                Pool.CONNECT_MILLIS, ignored -> pools.values().forEach(Pool::checkSilence));
  }

  /** Home's server and then the others: the order in which connections are taken. */
  public List<Server> servers() {
    return servers;
  }

  public Pool of(Server server) {
    return requireNonNull(pools.get(server));
  }

  /** Closes every connection. */
  public Future<Void> close() {
    context.owner().cancelTimer(timer);
    return network.close();
  }
}
