package io.quire.gateway.server;

import io.micrometer.core.instrument.Gauge;
import io.quire.control.lease.GatewayIdentity;
import io.quire.control.tracker.LiveCatalog;
import io.quire.gateway.cluster.Cluster;
import io.quire.gateway.cluster.Member;
import io.quire.gateway.console.AdminPort;
import io.quire.gateway.console.Exposition;
import io.quire.gateway.console.GatewayStatus;
import io.quire.gateway.frontend.FrontendState;
import io.quire.gateway.session.GrantsStatement;
import io.quire.gateway.session.ProcessStatements;
import io.quire.gateway.session.Session;
import io.quire.gateway.session.Sessions;
import io.quire.gateway.statement.ClientInfo;
import io.quire.protocol.error.Errors;
import io.quire.router.backend.Pools;
import io.quire.router.config.Endpoint;
import io.quire.router.config.ShardMap;
import io.quire.router.config.User;
import io.quire.router.engine.OwnStatement;
import io.quire.router.jobs.Scheduler;
import io.quire.router.slowlog.SlowLog;
import io.quire.router.write.WriteRule;
import io.vertx.core.DeploymentOptions;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.Supplier;

/** A gateway in this process: what outlasts a reload. The rest is in its {@link Generation}. */
public final class Gateway implements AutoCloseable {
  /** Pools are not shared between event loops, so fewer loops keep each pool worth having. */
  private static final int LEAST_CONNECTIONS_FOR_A_LOOP = 16;

  private static final int UTF8MB4 = 45;

  private final Deque<Runnable> closers = new ArrayDeque<>();
  private final AtomicInteger port = new AtomicInteger();
  private final List<Listener> listeners = new CopyOnWriteArrayList<>();
  private final GatewayIdentity identity = new GatewayIdentity();
  private final Sessions sessions = new Sessions();
  private final Vertx vertx = Vertx.vertx(Pools.resolvingAfresh().setPreferNativeTransport(true));
  private final Scheduler scheduler = new Scheduler(vertx);
  private final Exposition exposition = new Exposition();
  private final Generation.Shared lasting;
  private final Endpoint listen;
  private final FrontendState frontend;
  private final Cluster cluster;
  private final Reloads reloads;
  private final AdminPort admin;
  private volatile Generation generation;
  private volatile boolean stopping;

  /** Blocks until clients can be answered. A map that disagrees with the servers is refused. */
  public static Gateway start(ShardMap map) {
    return start(map, () -> map);
  }

  /** As {@link #start(ShardMap)}, with a way to read the map anew for a reload. */
  public static Gateway start(ShardMap map, Supplier<ShardMap> source) {
    return start(map, source, List.of());
  }

  /** The same, with more steps in its write pipeline. */
  public static Gateway start(ShardMap map, Supplier<ShardMap> source, List<WriteRule> writeRules) {
    return new Gateway(map, source, writeRules);
  }

  private Gateway(ShardMap map, Supplier<ShardMap> source, List<WriteRule> writeRules) {
    lasting = new Generation.Shared(new Own()::listen, exposition.registry(), writeRules);
    closers.push(() -> vertx.close().await());
    closers.push(scheduler::close);
    listen = map.listen();
    try {
      closers.push(exposition::close);
      frontend =
          new FrontendState(
              new FrontendState.Rules(vertx, map),
              new ConnectionIds(identity::number, sessions::has),
              lasting.origin()::count);
      cluster = new Cluster(scheduler, map.cluster(), new Own());
      closers.push(cluster::close);
      generation =
          new Generation(scheduler, map, () -> requireFreePorts(map), identity, cluster, lasting);
      closers.push(this::closeGeneration);
      Gauge.builder(
              "quire.counter.distrusted",
              () -> generation.catalog().current().untrustedCounters().count())
          .description(
              "Physical tables that are scanned since they were changed behind the gateway, or cannot be watched")
          .register(exposition.registry());
      reloads = new Reloads(scheduler, map, source, sessions, new Own(), exposition.registry());
      closers.push(reloads::close);
      cluster.join(map.home(), sessions, identity, exposition.registry());
      admin = new AdminPort(scheduler, map.admin(), new Shown(), frontend, exposition);
      // Closed after the clients have drained, so that the health check can say so meanwhile.
      String deployment = vertx.deployVerticle(admin).await();
      closers.push(() -> vertx.undeploy(deployment).await());
      listen(map);
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  public int port() {
    return port.get();
  }

  /** Where a browser finds the console. */
  public String consoleUrl() {
    return admin.url();
  }

  /** This gateway and the others of its cluster. It answers at once, on any thread. */
  public List<Member> members() {
    return cluster.members();
  }

  /** Reads the map anew in the background, and logs the outcome. */
  public void reloadSoon() {
    reloads.reload();
  }

  /** Lets open transactions finish, up to a deadline, and then rolls back the rest. */
  @Override
  public synchronized void close() {
    stopping = true;
    while (!closers.isEmpty()) {
      closers.pop().run();
    }
  }

  /** They are opened last, when it would be too late to refuse. */
  private static void requireFreePorts(ShardMap map) {
    if (map.admin().named()) {
      requireFree(map.admin().address(), "admin");
    }
    requireFree(map.listen(), "listen");
  }

  /** It binds without listening, so that no client takes the gateway for started. */
  private static void requireFree(Endpoint address, String key) {
    try (Socket probe = new Socket()) {
      probe.setReuseAddress(true);
      probe.bind(new InetSocketAddress(address.host(), address.port()));
    } catch (IOException taken) {
      throw Errors.cannotListen(address.toString(), key, taken);
    }
  }

  private void closeGeneration() {
    generation.close();
  }

  private void listen(ShardMap map) {
    int loops =
        Math.max(
            1,
            Math.min(
                Runtime.getRuntime().availableProcessors(),
                map.limits().serverConnections() / LEAST_CONNECTIONS_FOR_A_LOOP));
    List<OwnStatement> statements =
        List.of(
            new ProcessStatements(sessions, cluster),
            new GrantsStatement(),
            new ReloadStatement(reloads::reload));
    Listener.Shared shared =
        new Listener.Shared(sessions, statements, frontend, listen, loops, port);
    Supplier<Listener> maker =
        () -> {
          Listener listener = new Listener(shared, generation);
          listeners.add(listener);
          return listener;
        };
    String deployment =
        vertx
            .deployVerticle(maker, new DeploymentOptions().setInstances(loops))
            .recover(
                cause ->
                    Future.failedFuture(Errors.cannotListen(listen.toString(), "listen", cause)))
            .await();
    // Clients must be gone before the lease is given up.
    closers.push(() -> vertx.undeploy(deployment).await());
  }

  /** This gateway, as its admin port sees it. */
  private final class Shown implements GatewayStatus {
    @Override
    public Phase phase() {
      return stopping ? Phase.STOPPING : port() == 0 ? Phase.STARTING : Phase.SERVING;
    }

    @Override
    public LiveCatalog catalog() {
      return generation.catalog();
    }

    @Override
    public SlowLog slowLog() {
      return generation.slowLog();
    }

    @Override
    public List<Member> members() {
      return cluster.members();
    }

    @Override
    public <T> Future<T> inSession(User user, String host, Function<Session, Future<T>> work) {
      ClientInfo client =
          new ClientInfo(
              frontend.nextId(),
              user,
              host,
              UTF8MB4,
              /* foundRows= */ false,
              /* sendsFiles= */ false);
      return listeners.get(0).inSession(client, work);
    }
  }

  /** This gateway, as its cluster and its reloads see it. */
  private final class Own implements Cluster.Self, Reloads.Target {
    @Override
    public String listen() {
      return new Endpoint(listen.host(), port()).toString();
    }

    @Override
    public boolean isWell() {
      return !stopping && generation.catalog().lease().reachesHome();
    }

    @Override
    public int clients() {
      return frontend.clients();
    }

    @Override
    public Generation replace(ShardMap map) {
      FrontendState.Rules rules = new FrontendState.Rules(vertx, map);
      Generation next = new Generation(scheduler, map, () -> {}, identity, cluster, lasting);
      Generation old = generation;
      generation = next;
      old.retire();
      listeners.forEach(listener -> Scheduler.await(listener.adopt(next)));
      frontend.follow(rules);
      return old;
    }

    @Override
    public void discard(Generation retired) {
      try (retired) {
        listeners.forEach(listener -> Scheduler.await(listener.discard(retired)));
      }
    }
  }
}
