package io.quire.gateway.server;

import io.quire.gateway.client.Reception;
import io.quire.gateway.cluster.Member;
import io.quire.router.admin.Duties;
import io.quire.router.error.Errors;
import io.quire.router.lease.Presence;
import io.quire.router.map.Endpoint;
import io.quire.router.map.ShardMap;
import io.vertx.core.DeploymentOptions;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;

/** A gateway in this process. */
public final class Gateway implements AutoCloseable {

  /** Pools are not shared between event loops, so fewer loops keep each pool worth having. */
  private static final int LEAST_CONNECTIONS_FOR_A_LOOP = 16;

  private final Deque<Runnable> closers = new ArrayDeque<>();
  private final AtomicInteger port = new AtomicInteger();

  private volatile Supplier<List<Member>> members = List::of;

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

  /** This gateway and the others of its cluster. It answers at once, on any thread. */
  public List<Member> members() {
    return members.get();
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
    Generation generation = new Generation(vertx, map, new Presence(), Duties.ALL);
    closers.push(generation::close);
    members =
        () ->
            List.of(
                new Member(
                    "",
                    new Endpoint(map.listen().host(), port()).toString(),
                    true,
                    Member.Health.SERVING,
                    reception.clients()));
    listen(vertx, map, generation, reception);
  }

  private void listen(Vertx vertx, ShardMap map, Generation generation, Reception reception) {
    int connections = map.limits().serverConnections();
    int loops =
        Math.max(
            1,
            Math.min(
                Runtime.getRuntime().availableProcessors(),
                connections / LEAST_CONNECTIONS_FOR_A_LOOP));
    Listener.Shared shared =
        new Listener.Shared(
            generation.catalog(), generation.planner(), generation.sessions(), reception, port);
    vertx
        .deployVerticle(
            () -> new Listener(shared, connections / loops),
            new DeploymentOptions().setInstances(loops))
        .recover(cause -> Future.failedFuture(Errors.cannotListen(map.listen().toString(), cause)))
        .await();
  }
}
