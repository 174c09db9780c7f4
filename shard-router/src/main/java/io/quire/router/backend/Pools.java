package io.quire.router.backend;

import static java.util.Objects.requireNonNull;

import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import io.quire.router.config.Server;
import io.quire.router.config.ServerTls;
import io.quire.router.config.ShardMap;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.VertxOptions;
import io.vertx.core.dns.AddressResolverOptions;
import io.vertx.core.net.NetClient;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;

/** One event loop's pool for each server of the map. */
public final class Pools {

  /** Short enough for the least wait_timeout, which is a second. */
  private static final int KEEP_ALIVE_MILLIS = 250;

  private final Map<Server, Pool> pools = new LinkedHashMap<>();
  private final List<Server> servers;
  private final SharedPoolState shared;
  private final HomeClock clock;
  private final Supplier<Future<Void>> closing;

  /**
   * For a command, whose meters nobody reads. It must be called on the event loop, whose end also
   * closes the connections.
   */
  public Pools(Context context, ShardMap map, int connectionsEach) {
    this(
        context,
        new SharedPoolState(new CompositeMeterRegistry()),
        map,
        connectionsEach,
        OptionalLong.empty(),
        Future::succeededFuture);
  }

  /**
   * For a gateway, with a check that each new connection to home's server must pass.
   *
   * @param instance its {@link ConnectionOwner}, unless it writes nothing
   */
  public Pools(
      Context context,
      SharedPoolState shared,
      ShardMap map,
      int connectionsEach,
      OptionalLong instance,
      Function<Connection, Future<?>> homeCheck) {
    this.shared = shared;
    NetClient network =
        context
            .owner()
            .createNetClient(
                TlsOptions.network(
                        map.servers().stream()
                            .anyMatch(server -> server.tls().mode() != ServerTls.Mode.DISABLED))
                    .setConnectTimeout(Pool.CONNECT_MILLIS)
                    .setTcpKeepAlive(true));
    servers = map.servers();
    for (Server server : servers) {
      Function<Connection, Future<?>> check =
          server.equals(map.home().server()) ? homeCheck : Future::succeededFuture;
      byte[] attributes =
          instance.isPresent()
              ? ConnectionOwner.attributes(map, server, instance.getAsLong())
              : new byte[0];
      pools.put(
          server,
          new Pool(context, network, shared, map, server, connectionsEach, attributes, check));
    }
    long beatMillis = map.timeouts().heartbeat().toMillis();
    long timer =
        context
            .owner()
            .setPeriodic(
                1, beatMillis, new Ticks(beatMillis, () -> pools.values().forEach(Pool::beat)));
    long pings =
        context
            .owner()
            .setPeriodic(
                KEEP_ALIVE_MILLIS,
                ignored -> pools.values().forEach(pool -> pool.keepAlive(KEEP_ALIVE_MILLIS)));
    clock = new HomeClock(pools.values().stream().map(Pool::clock).toList());
    closing =
        () -> {
          context.owner().cancelTimer(pings);
          context.owner().cancelTimer(timer);
          return network.close();
        };
  }

  /**
   * Options under which each new connection looks its host up again, so that a failover is followed
   * at once.
   */
  public static VertxOptions resolvingAfresh() {
    return new VertxOptions()
        .setAddressResolverOptions(
            new AddressResolverOptions()
                .setCacheMaxTimeToLive(0)
                .setHostsRefreshPeriod(1)
                .setHostsRefreshPeriodUnit(TimeUnit.SECONDS));
  }

  /** Home's server and then the others: the order in which connections are taken. */
  public List<Server> servers() {
    return servers;
  }

  public SharedPoolState shared() {
    return shared;
  }

  public HomeClock clock() {
    return clock;
  }

  public Pool of(Server server) {
    return requireNonNull(pools.get(server));
  }

  /** Closes every connection. */
  public Future<Void> close() {
    return closing.get();
  }
}
