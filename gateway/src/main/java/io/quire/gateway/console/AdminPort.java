package io.quire.gateway.console;

import static io.netty.handler.codec.http.HttpResponseStatus.BAD_GATEWAY;
import static io.netty.handler.codec.http.HttpResponseStatus.INTERNAL_SERVER_ERROR;
import static io.netty.handler.codec.http.HttpResponseStatus.METHOD_NOT_ALLOWED;
import static io.netty.handler.codec.http.HttpResponseStatus.SERVICE_UNAVAILABLE;

import io.netty.handler.ssl.OptionalSslHandler;
import io.netty.handler.ssl.SslContext;
import io.quire.control.lease.Lease;
import io.quire.gateway.frontend.FrontendState;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.router.config.Admin;
import io.quire.router.config.Endpoint;
import io.quire.router.jobs.Scheduler;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import io.vertx.core.VerticleBase;
import io.vertx.core.http.HttpConnection;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.net.impl.ConnectionBase;
import java.net.BindException;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The HTTP server for the health check, the metrics and the console. */
public final class AdminPort extends VerticleBase {
  private static final Logger LOG = LoggerFactory.getLogger(AdminPort.class);
  private static final int MOST_CONNECTIONS = 256;
  private static final int IDLE_SECONDS = 120;
  private static final String TEXT = "text/plain; charset=utf-8";

  /** Trusted Types make the browser refuse any string as markup, should a script ever try. */
  private static final String POLICY =
      "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
          + " require-trusted-types-for 'script'";

  private final Admin rule;
  private final GatewayStatus gateway;
  private final FrontendState frontend;
  private final Exposition exposition;
  private final Probes probes;
  private @Nullable Console console;
  private volatile int port;
  private int connections;

  public AdminPort(
      Scheduler scheduler,
      Admin rule,
      GatewayStatus gateway,
      FrontendState frontend,
      Exposition exposition) {
    this.probes = new Probes(scheduler, () -> context);
    this.rule = rule;
    this.gateway = gateway;
    this.frontend = frontend;
    this.exposition = exposition;
  }

  /** Where a browser finds the console. */
  public String url() {
    String scheme = frontend.tls() == null ? "http" : "https";
    return scheme + "://" + new Endpoint(rule.address().host(), port) + "/";
  }

  @Override
  public Future<?> start() {
    return listen(rule.address().port())
        .recover(this::listenElsewhere)
        .recover(
            cause ->
                Future.failedFuture(Errors.cannotListen(rule.address().toString(), "admin", cause)))
        .onSuccess(server -> port = server.actualPort());
  }

  private Future<HttpServer> listen(int wanted) {
    return vertx
        .createHttpServer(
            new HttpServerOptions().setHttp2ClearTextEnabled(false).setIdleTimeout(IDLE_SECONDS))
        .connectionHandler(this::accept)
        .exceptionHandler(failure -> LOG.debug("An admin connection failed", failure))
        .requestHandler(this::handle)
        .listen(wanted, rule.address().host());
  }

  /** A second gateway on one host must not fail over a port that its map never asked for. */
  private Future<HttpServer> listenElsewhere(Throwable cause) {
    if (rule.named() || !(cause instanceof BindException)) {
      return Future.failedFuture(cause);
    }
    LOG.warn("{} is taken, so the admin port is another. Set admin in the map.", rule.address());
    return listen(0);
  }

  private void accept(HttpConnection connection) {
    connection.closeHandler(ignored -> connections--);
    connection.exceptionHandler(failure -> LOG.debug("An admin connection failed", failure));
    if (++connections > MOST_CONNECTIONS) {
      connection.close();
      return;
    }
    SslContext tls = frontend.tls();
    if (tls != null) {
      // On one port, since health checks and scrapers go on speaking plain HTTP.
      ((ConnectionBase) connection).channel().pipeline().addFirst(new OptionalSslHandler(tls));
    }
  }

  private void handle(HttpServerRequest request) {
    HttpServerResponse response =
        request
            .response()
            .putHeader("Content-Security-Policy", POLICY)
            .putHeader("X-Content-Type-Options", "nosniff")
            .putHeader(HttpHeaders.CACHE_CONTROL, "no-store")
            .putHeader(HttpHeaders.CONTENT_TYPE, TEXT);
    Steps.attempt(() -> answer(request))
        .onComplete(response::end, failure -> refuse(response, failure));
  }

  private Future<String> answer(HttpServerRequest request) {
    String path = Objects.requireNonNullElse(request.path(), "");
    HttpMethod method = request.method();
    // HAProxy's check asks with OPTIONS unless it is told otherwise.
    boolean reads =
        method.equals(HttpMethod.GET)
            || method.equals(HttpMethod.HEAD)
            || method.equals(HttpMethod.OPTIONS);
    if (!reads && !path.equals(Console.LOGIN)) {
      request.response().putHeader(HttpHeaders.ALLOW, "GET, HEAD, OPTIONS");
      throw new Refusal(METHOD_NOT_ALLOWED, "The admin port only reads.");
    }
    if (path.equals("/health")) {
      return health();
    }
    if (path.equals("/metrics")) {
      request.response().putHeader(HttpHeaders.CONTENT_TYPE, Exposition.FORMAT);
      return probes
          .servers(gateway.catalog().current().map())
          .compose(
              servers ->
                  context.executeBlocking(() -> exposition.scrape(servers, frontend.clients())));
    }
    // The page too, so that nobody is asked for a password which would then be sent in the clear.
    Logins.requirePrivate(request);
    if (path.startsWith("/api/")) {
      requireServing();
      request.response().putHeader(HttpHeaders.CONTENT_TYPE, "application/json");
      return console().answer(request).map(Object::toString);
    }
    Asset asset = Asset.at(path);
    request.response().putHeader(HttpHeaders.CONTENT_TYPE, asset.type());
    return context.executeBlocking(asset::read);
  }

  /**
   * It never waits for a shard: one that hangs would make every gateway fail its check. And it asks
   * home only when the lease has run out, as it does when home falls silent.
   */
  private Future<String> health() {
    requireServing();
    Lease lease = gateway.catalog().lease();
    Future<Boolean> reached =
        !lease.reachesHome() || lease.isHeld()
            ? Future.succeededFuture(lease.reachesHome())
            : probes.ping(gateway.catalog().current().map().home()).map(Probes.Ping::isUp);
    return reached.map(
        well -> {
          if (!well) {
            throw new Refusal(SERVICE_UNAVAILABLE, "home is out of reach");
          }
          return "serving\n";
        });
  }

  private void requireServing() {
    GatewayStatus.Phase phase = gateway.phase();
    if (phase != GatewayStatus.Phase.SERVING) {
      throw new Refusal(SERVICE_UNAVAILABLE, phase.name().toLowerCase(Locale.ROOT));
    }
  }

  private Console console() {
    if (console == null) {
      console = new Console(context, gateway, new Logins(frontend), probes, exposition);
    }
    return console;
  }

  private static void refuse(HttpServerResponse response, Throwable failure) {
    String reason = failure.getMessage();
    if (failure instanceof Refusal refusal) {
      response.setStatusCode(refusal.status());
    } else if (failure instanceof SqlError) {
      response.setStatusCode(BAD_GATEWAY.code());
    } else {
      LOG.error("A request to the admin port failed inside the gateway", failure);
      response.setStatusCode(INTERNAL_SERVER_ERROR.code());
      reason = "The request failed inside the gateway. Its log says why.";
    }
    response.putHeader(HttpHeaders.CONTENT_TYPE, TEXT).end(reason + "\n");
  }
}
