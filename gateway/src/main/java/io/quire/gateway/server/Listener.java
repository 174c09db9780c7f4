package io.quire.gateway.server;

import static java.util.Objects.requireNonNull;

import io.quire.gateway.frontend.ClientConnection;
import io.quire.gateway.frontend.FrontendState;
import io.quire.gateway.session.EventLoopServices;
import io.quire.gateway.session.Session;
import io.quire.gateway.session.Sessions;
import io.quire.gateway.statement.ClientInfo;
import io.quire.router.config.Endpoint;
import io.quire.router.engine.OwnStatement;
import io.quire.router.txn.Steps;
import io.quire.router.txn.TransactionRuntime;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.VerticleBase;
import io.vertx.core.net.NetServer;
import io.vertx.core.net.NetServerOptions;
import io.vertx.core.net.NetSocket;
import io.vertx.core.net.SocketAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One event loop's share of the clients, with its own connections to the servers. */
final class Listener extends VerticleBase {
  private static final int IDLE_HOURS = 8;

  /** What all event loops have in common. */
  record Shared(
      Sessions sessions,
      List<OwnStatement> ownStatements,
      FrontendState frontend,
      Endpoint listen,
      int loops,
      AtomicInteger port) {}

  private final Shared shared;
  private final Map<Generation, EventLoopServices> servicesByGeneration = new HashMap<>();
  private Generation generation;
  private @Nullable EventLoopServices newest;
  private @Nullable NetServer server;

  Listener(Shared shared, Generation first) {
    this.shared = shared;
    this.generation = first;
  }

  /** From any thread. Sessions go over to this generation as they can. */
  Future<?> adopt(Generation next) {
    return onLoop(() -> Future.succeededFuture(build(next)));
  }

  /** From any thread, once no session uses that generation. */
  Future<?> discard(Generation retired) {
    return onLoop(() -> Generation.close(requireNonNull(servicesByGeneration.remove(retired))));
  }

  /** From any thread. Runs work in a session that has no socket, and ends with the work. */
  <T> Future<T> inSession(ClientInfo client, Function<Session, Future<T>> work) {
    return onLoop(
        () -> {
          Session session =
              new Session(context, () -> requireNonNull(newest), shared.sessions, client, () -> {});
          return Steps.attempt(() -> work.apply(session)).andThen(ignored -> session.close());
        });
  }

  private EventLoopServices build(Generation next) {
    int connectionsEach = Math.max(1, next.map().limits().serverConnections() / shared.loops);
    EventLoopServices services = next.services(context, connectionsEach, shared.ownStatements);
    servicesByGeneration.put(next, services);
    generation = next;
    newest = services;
    return services;
  }

  private <T> Future<T> onLoop(Supplier<Future<T>> work) {
    Promise<Void> turn = Promise.promise();
    Future<T> done = turn.future().compose(ignored -> work.get());
    context.runOnContext(ignored -> turn.complete());
    return done;
  }

  @Override
  public Future<?> start() {
    TransactionRuntime runtime = build(generation).runtime();
    Endpoint listen = shared.listen;
    SocketAddress address =
        listen.port() == 0
            ? SocketAddress.sharedRandomPort(1, listen.host())
            : SocketAddress.inetSocketAddress(listen.port(), listen.host());
    NetServer made =
        vertx
            .createNetServer(
                new NetServerOptions()
                    .setTcpKeepAlive(true)
                    .setIdleTimeout(IDLE_HOURS)
                    .setIdleTimeoutUnit(TimeUnit.HOURS))
            .connectHandler(this::accept);
    server = made;
    return runtime
        .recover()
        .compose(ignored -> made.listen(address))
        .onSuccess(ignored -> shared.port.set(made.actualPort()));
  }

  /** Takes no new work, and lets what has begun finish. */
  @Override
  public Future<?> stop() {
    return requireNonNull(server)
        .shutdown(generation.map().transactions().shutdownSeconds(), TimeUnit.SECONDS)
        .eventually(
            () ->
                Future.join(
                    servicesByGeneration.values().stream().map(Generation::close).toList()));
  }

  private void accept(NetSocket socket) {
    new ClientConnection(
            context,
            socket,
            shared.frontend,
            (client, disconnect) ->
                new Session(
                    context, () -> requireNonNull(newest), shared.sessions, client, disconnect))
        .greet(generation.catalog().current().facts());
  }
}
