package io.quire.counter.redis;

import io.micrometer.core.instrument.Counter;
import io.quire.router.config.Endpoint;
import io.quire.router.config.RedisServers;
import io.quire.router.config.ServerTls;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.net.NetClientOptions;
import io.vertx.core.net.PemTrustOptions;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.ProtocolVersion;
import io.vertx.redis.client.Redis;
import io.vertx.redis.client.RedisConnection;
import io.vertx.redis.client.RedisOptions;
import io.vertx.redis.client.Request;
import io.vertx.redis.client.Response;
import java.io.IOException;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One pipelined connection to one Redis server. Only the store's event loop uses it. */
final class RedisNode {
  private static final Logger LOG = LoggerFactory.getLogger(RedisNode.class);

  private static final int CONNECT_MILLIS = 5_000;
  private static final int MOST_WAITING = 16_384;
  private static final int MOST_DISCARDS = 256;
  private static final long QUIET_NANOS = TimeUnit.MINUTES.toNanos(1);

  /**
   * Far more than the gateway ever stores. A longer value ends the connection before it fills the
   * heap.
   */
  private static final int LONGEST_VALUE = 64 << 10;

  private final Vertx vertx;
  private final Counter failed;
  private final RedisServers servers;
  private final Endpoint endpoint;
  private final Set<String> discards = new HashSet<>();
  private @Nullable Redis client;
  private @Nullable RedisConnection connection;
  private boolean reportedDown;
  private String whyDown = "not connected yet";
  private long lastComplaint = System.nanoTime() - QUIET_NANOS;

  RedisNode(Vertx vertx, RedisServers servers, Endpoint endpoint, Counter failed) {
    this.failed = failed;
    this.vertx = vertx;
    this.servers = servers;
    this.endpoint = endpoint;
  }

  Endpoint endpoint() {
    return endpoint;
  }

  boolean isUp() {
    return connection != null;
  }

  /**
   * Connects, unless that is done or under way. No request ever waits for it, and it never fails.
   */
  Future<?> connect() {
    if (client != null) {
      return Future.succeededFuture();
    }
    Redis attempt = Redis.createClient(vertx, options());
    client = attempt;
    return attempt
        .connect()
        .timeout(CONNECT_MILLIS, TimeUnit.MILLISECONDS)
        .compose(
            opened -> {
              opened.exceptionHandler(cause -> lose(attempt, cause));
              opened.endHandler(
                  ignored -> lose(attempt, new IOException("it closed the connection")));
              return inTime(
                      opened.send(Request.cmd(servers.cluster() ? Command.READONLY : Command.PING)))
                  .map(opened);
            })
        .onSuccess(opened -> adopt(attempt, opened))
        .onFailure(cause -> lose(attempt, cause))
        .otherwiseEmpty();
  }

  /** Fails at once while the node is down. */
  Future<List<Response>> send(List<Request> requests) {
    Redis used = client;
    if (used == null || connection == null) {
      return Future.failedFuture("down: " + whyDown);
    }
    return inTime(connection.batch(requests))
        .onFailure(
            cause -> {
              failed.increment();
              if (cause instanceof TimeoutException) {
                lose(used, cause);
              } else if (isUp() && System.nanoTime() - lastComplaint >= QUIET_NANOS) {
                lastComplaint = System.nanoTime();
                LOG.warn(
                    "Redis at {} refuses requests, which costs only speed: {}",
                    endpoint,
                    cause.getMessage());
              }
            });
  }

  /** Removes keys that cannot be read, now or once it is connected again. */
  void discard(Collection<String> keys) {
    keys.stream().limit(MOST_DISCARDS - discards.size()).forEach(discards::add);
    if (isUp() && !discards.isEmpty()) {
      List<Request> removals =
          discards.stream().map(key -> Request.cmd(Command.UNLINK, key)).toList();
      discards.clear();
      send(removals);
    }
  }

  void close() {
    Redis closing = client;
    client = null;
    connection = null;
    if (closing != null) {
      closing.close();
    }
  }

  private void adopt(Redis attempt, RedisConnection opened) {
    if (attempt.equals(client)) {
      connection = opened;
      discard(List.of());
      if (reportedDown) {
        reportedDown = false;
        LOG.info("Redis at {} answers again", endpoint);
      }
    }
  }

  private void lose(Redis attempt, Throwable cause) {
    if (attempt.equals(client)) {
      close();
      whyDown = reason(cause);
      if (!reportedDown) {
        reportedDown = true;
        LOG.warn("Doing without Redis at {}, which costs only speed: {}", endpoint, whyDown);
      }
    }
  }

  /** A failed TLS handshake says why only in its innermost cause. */
  private static String reason(Throwable failure) {
    Throwable cause = failure.getCause();
    return cause != null
        ? reason(cause)
        : Objects.requireNonNullElse(failure.getMessage(), failure.toString());
  }

  private <T> Future<T> inTime(Future<T> reply) {
    return reply.timeout(servers.timeout().toMillis(), TimeUnit.MILLISECONDS);
  }

  private RedisOptions options() {
    ServerTls tls = servers.tls();
    boolean encrypted = tls.mode() != ServerTls.Mode.DISABLED;
    NetClientOptions network =
        new NetClientOptions()
            .setTcpKeepAlive(true)
            .setConnectTimeout(CONNECT_MILLIS)
            .setSsl(encrypted)
            .setTrustAll(tls.mode() == ServerTls.Mode.REQUIRED)
            .setHostnameVerificationAlgorithm(
                tls.mode() == ServerTls.Mode.VERIFY_IDENTITY ? "HTTPS" : "");
    if (!tls.authorities().isEmpty()) {
      network.setTrustOptions(new PemTrustOptions().addCertValue(Buffer.buffer(tls.authorities())));
    }
    return new RedisOptions()
        .setConnectionString(
            (encrypted ? "rediss://" : "redis://")
                + endpoint
                + (servers.database() == 0 ? "" : "/" + servers.database()))
        .setUser(servers.user().isEmpty() ? null : servers.user())
        .setPassword(servers.password().isEmpty() ? null : servers.password())
        .setNetClientOptions(network)
        .setPreferredProtocolVersion(ProtocolVersion.RESP2)
        .setMaxWaitingHandlers(MOST_WAITING)
        .setMaxStringLength(LONGEST_VALUE);
  }
}
