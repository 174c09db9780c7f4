package io.quire.gateway.server;

import io.quire.counter.CountRule;
import io.quire.counter.Counters;
import io.quire.counter.Folder;
import io.quire.gateway.client.Reception;
import io.quire.pager.PageRule;
import io.quire.router.admin.AdminConnections;
import io.quire.router.catalog.LiveCatalog;
import io.quire.router.error.Errors;
import io.quire.router.map.ShardMap;
import io.quire.router.plan.Planner;
import io.quire.router.session.Sessions;
import io.vertx.core.DeploymentOptions;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A gateway in this process. */
public final class Gateway implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Gateway.class);

  /** Pools are not shared between event loops, so fewer loops keep each pool worth having. */
  private static final int LEAST_CONNECTIONS_FOR_A_LOOP = 16;

  private final Deque<Runnable> closers = new ArrayDeque<>();
  private final AtomicInteger port = new AtomicInteger();

  private Gateway() {}

  /** Blocks until clients can be answered. A map that disagrees with the servers is refused. */
  public static Gateway start(ShardMap map) {
    Gateway gateway = new Gateway();
    try {
      gateway.open(map);
      return gateway;
    } catch (RuntimeException e) {
      gateway.close();
      throw e;
    }
  }

  public int port() {
    return port.get();
  }

  /** Closes all connections. Open transactions are rolled back. */
  @Override
  public synchronized void close() {
    while (!closers.isEmpty()) {
      closers.pop().run();
    }
  }

  private void open(ShardMap map) {
    Vertx vertx = Vertx.vertx();
    closers.push(() -> vertx.close().await());
    Reception reception = new Reception(vertx, map);
    map.notices().forEach(LOG::warn);
    LiveCatalog catalog = new LiveCatalog(vertx, map, new Counters(map, LOG::debug));
    closers.push(catalog::close);
    if (!map.readOnly()) {
      try (AdminConnections connections = new AdminConnections(vertx)) {
        catalog.current().tables().forEach(table -> Counters.distrustBroken(table, connections));
      }
    }
    catalog
        .current()
        .homeObjects()
        .misled()
        .forEach(object -> LOG.warn("Home has {}; statements that use it are refused.", object));
    if (!map.readOnly()) {
      closers.push(new Folder(vertx, map)::close);
    }
    listen(vertx, map, catalog, reception);
  }

  private void listen(Vertx vertx, ShardMap map, LiveCatalog catalog, Reception reception) {
    int connections = map.limits().serverConnections();
    int loops =
        Math.max(
            1,
            Math.min(
                Runtime.getRuntime().availableProcessors(),
                connections / LEAST_CONNECTIONS_FOR_A_LOOP));
    Listener.Shared shared =
        new Listener.Shared(
            catalog,
            new Planner(List.of(new CountRule(), new PageRule())),
            new Sessions(List.of()),
            reception,
            port);
    vertx
        .deployVerticle(
            () -> new Listener(shared, connections / loops),
            new DeploymentOptions().setInstances(loops))
        .recover(cause -> Future.failedFuture(Errors.cannotListen(map.listen().toString(), cause)))
        .await();
  }
}
