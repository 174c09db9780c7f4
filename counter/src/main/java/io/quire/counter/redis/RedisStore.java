package io.quire.counter.redis;

import static java.util.Objects.requireNonNull;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.quire.router.config.Endpoint;
import io.quire.router.config.RedisServers;
import io.quire.router.txn.Steps;
import io.vertx.core.Context;
import io.vertx.core.Deployable;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.Request;
import io.vertx.redis.client.Response;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Sends requests to the nodes that hold their keys. Any thread may call it. Its connections live on
 * one event loop, so requests that one caller makes of one node arrive in order.
 *
 * <p>Each node has a connection of its own, since Vert.x's cluster client makes none unless it
 * reaches every node. This way a lost node costs only its own keys.
 */
public final class RedisStore implements AutoCloseable {
  private static final int TICK_MILLIS = 500;
  private static final int TICKS_BETWEEN_CHECKS = 20;
  private static final int START_SECONDS = 2;

  /** A node of the cluster, or the one server. */
  public record Node(Endpoint endpoint, boolean master) {}

  private final Context loop;
  private final RedisServers servers;
  private final Counter failures;
  private final Map<Endpoint, RedisNode> nodes = new LinkedHashMap<>();
  private volatile Slots slots;
  private int ticksToCheck;

  private RedisStore(Context loop, RedisServers servers, MeterRegistry registry) {
    this.failures =
        Counter.builder("quire.cache.redis.failures")
            .description("Requests that Redis refused or did not answer in time")
            .register(registry);
    this.loop = loop;
    this.servers = servers;
    this.slots = servers.cluster() ? Slots.NONE : Slots.allOn(servers.endpoints().get(0));
  }

  /** Blocks for a moment to let it connect. A Redis that is not there is tried again and again. */
  public static RedisStore open(Vertx vertx, RedisServers servers, MeterRegistry registry) {
    CompletableFuture<RedisStore> opened = new CompletableFuture<>();
    Deployable start =
        context -> {
          RedisStore store = new RedisStore(context, servers, registry);
          vertx.setPeriodic(TICK_MILLIS, ignored -> store.tick());
          return store
              .connect()
              .compose(ignored -> store.checkNodes())
              .timeout(START_SECONDS, TimeUnit.SECONDS)
              .otherwiseEmpty()
              .onComplete(ignored -> opened.complete(store));
        };
    vertx.deployVerticle(start).onFailure(opened::completeExceptionally);
    return opened.join();
  }

  /**
   * Reads keys of one slot. Those that turn out to hold what the gateway would never write are
   * removed.
   *
   * @param mayLag whether a replica's answer will do
   */
  public Future<List<Response>> read(
      Context caller, List<String> keys, boolean mayLag, List<Request> requests) {
    String key = keys.get(0);
    return onLoop(
        caller,
        () ->
            route(key, mayLag, requests)
                .onFailure(
                    cause -> {
                      if (says(cause, "WRONGTYPE") || says(cause, "ILLEGAL_STATE")) {
                        holders(key).limit(1).forEach(master -> master.discard(keys));
                      }
                    }));
  }

  /** Sends requests for one slot to its master. */
  public Future<List<Response>> send(Context caller, String key, List<Request> requests) {
    return onLoop(caller, () -> route(key, false, requests));
  }

  /**
   * Runs requests for one slot as a transaction, so that no key is ever without its expiry. Nobody
   * waits for it.
   */
  public void write(String key, List<Request> requests) {
    List<Request> all = new ArrayList<>(List.of(Request.cmd(Command.MULTI)));
    all.addAll(requests);
    all.add(Request.cmd(Command.EXEC));
    loop.runOnContext(ignored -> route(key, false, all));
  }

  public Future<List<Response>> ask(Context caller, Node node, List<Request> requests) {
    return onLoop(
        caller,
        () -> {
          RedisNode known = nodes.get(node.endpoint);
          return known == null
              ? Future.failedFuture(node.endpoint + " has left the cluster")
              : known.send(requests);
        });
  }

  /** Those of the map, until a cluster has named its own. */
  public List<Node> nodes() {
    Slots known = slots;
    return (known.ranges().isEmpty() ? servers.endpoints() : known.nodes())
        .stream().map(endpoint -> new Node(endpoint, known.isMaster(endpoint))).toList();
  }

  public Optional<Endpoint> masterOf(String key) {
    return slots.holders(key).stream().findFirst();
  }

  /** The event loop of its connections, for callers that have none. */
  Context loop() {
    return loop;
  }

  @Override
  public void close() {
    loop.runOnContext(
        ignored -> {
          nodes.values().forEach(RedisNode::close);
          loop.owner().undeploy(loop.deploymentID());
        });
  }

  private Future<List<Response>> route(String key, boolean mayLag, List<Request> requests) {
    List<RedisNode> fit =
        holders(key)
            .limit(mayLag && servers.replicaReads() ? Long.MAX_VALUE : 1)
            .filter(RedisNode::isUp)
            .toList();
    if (fit.isEmpty()) {
      ticksToCheck = 0;
      return Future.failedFuture("No Redis node that holds the key is up");
    }
    return fit.get(ThreadLocalRandom.current().nextInt(fit.size()))
        .send(requests)
        .onFailure(
            cause -> {
              if (says(cause, "MOVED")) {
                ticksToCheck = 0;
              }
            });
  }

  private Stream<RedisNode> holders(String key) {
    return slots.holders(key).stream().map(endpoint -> requireNonNull(nodes.get(endpoint)));
  }

  private void tick() {
    connect();
    if (--ticksToCheck < 0 || slots.ranges().isEmpty()) {
      ticksToCheck = TICKS_BETWEEN_CHECKS;
      checkNodes();
    }
  }

  /** Keeps a connection to each node that the map or the cluster names, and to no other. */
  private Future<?> connect() {
    Set<Endpoint> wanted = new LinkedHashSet<>(servers.endpoints());
    wanted.addAll(slots.nodes());
    nodes.values().stream()
        .filter(node -> !wanted.contains(node.endpoint()))
        .forEach(RedisNode::close);
    nodes.keySet().retainAll(wanted);
    wanted.forEach(
        endpoint ->
            nodes.computeIfAbsent(
                endpoint, each -> new RedisNode(loop.owner(), servers, each, failures)));
    return Steps.together(nodes.values(), node -> node.connect().mapEmpty());
  }

  private Future<?> checkNodes() {
    List<RedisNode> up = nodes.values().stream().filter(RedisNode::isUp).toList();
    if (!servers.cluster() || up.isEmpty()) {
      return Future.succeededFuture();
    }
    RedisNode asked = up.get(ThreadLocalRandom.current().nextInt(up.size()));
    return asked
        .send(List.of(Request.cmd(Command.CLUSTER, "SLOTS")))
        .compose(
            reply -> {
              slots = Slots.parse(reply.get(0), asked.endpoint());
              return connect();
            });
  }

  private <T> Future<T> onLoop(Context caller, Supplier<Future<T>> work) {
    Promise<T> result = Promise.promise();
    loop.runOnContext(
        ignored ->
            Steps.attempt(work)
                .onComplete(reply -> caller.runOnContext(back -> result.handle(reply))));
    return result.future();
  }

  private static boolean says(Throwable failure, String code) {
    return String.valueOf(failure.getMessage()).startsWith(code);
  }
}
