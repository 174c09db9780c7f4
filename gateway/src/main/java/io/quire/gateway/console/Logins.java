package io.quire.gateway.console;

import static io.netty.handler.codec.http.HttpResponseStatus.BAD_REQUEST;
import static io.netty.handler.codec.http.HttpResponseStatus.FORBIDDEN;
import static io.netty.handler.codec.http.HttpResponseStatus.UNAUTHORIZED;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.netty.util.NetUtil;
import io.quire.gateway.frontend.FrontendState;
import io.quire.protocol.error.SqlError;
import io.quire.router.config.ShardMap;
import io.quire.router.config.User;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import java.net.InetAddress;
import java.net.URLDecoder;
import java.time.Duration;
import java.util.UUID;

/**
 * Who is logged in to the console. A login gives a token that the page sends in a header. Unlike a
 * cookie, it goes to no other port of the host, and no other site can make a browser send it.
 */
final class Logins {
  private static final int MOST = 1000;
  private static final Duration LIFE = Duration.ofHours(12);

  private final FrontendState frontend;
  private final Cache<String, User> byToken =
      Caffeine.newBuilder().maximumSize(MOST).expireAfterWrite(LIFE).build();

  Logins(FrontendState frontend) {
    this.frontend = frontend;
  }

  /**
   * Gives a token for {@code Authorization: Password user:password}. Both are URL-encoded, since
   * Basic has no room for a colon in a name.
   */
  String open(HttpServerRequest request) {
    String host = request.remoteAddress().hostAddress();
    String[] given = credentials(request, "Password ").split(":", 2);
    if (given.length != 2) {
      throw new Refusal(BAD_REQUEST, "A login needs a user and a password.");
    }
    try {
      User user =
          frontend.admit(
              URLDecoder.decode(given[0], UTF_8), URLDecoder.decode(given[1], UTF_8), host);
      String token = UUID.randomUUID().toString();
      byToken.put(token, user);
      return token;
    } catch (IllegalArgumentException garbled) {
      throw new Refusal(BAD_REQUEST, "The user and the password must be URL-encoded.");
    } catch (SqlError denied) {
      throw new Refusal(UNAUTHORIZED, denied.getMessage());
    }
  }

  void close(HttpServerRequest request) {
    byToken.invalidate(credentials(request, "Bearer "));
  }

  /** A login ends when a reload removes its user or changes the password. */
  User userOf(HttpServerRequest request, ShardMap map) {
    User then = byToken.getIfPresent(credentials(request, "Bearer "));
    User now = then == null ? null : map.users().get(then.name());
    if (then == null || now == null || !now.password().equals(then.password())) {
      throw new Refusal(UNAUTHORIZED, "Log in to go on.");
    }
    return now;
  }

  /** Passwords and rows never cross a network in the clear. */
  static void requirePrivate(HttpServerRequest request) {
    if (!request.isSSL() && !isLoopback(request.remoteAddress().hostAddress())) {
      throw new Refusal(
          FORBIDDEN,
          "From another machine the console needs https://, which tls in the map turns on."
              + " Or reach it through an SSH tunnel, or a proxy on the gateway's host.");
    }
  }

  static boolean isLoopback(String host) {
    InetAddress peer = NetUtil.createInetAddressFromIpAddressString(host);
    return peer != null && peer.isLoopbackAddress();
  }

  private static String credentials(HttpServerRequest request, String scheme) {
    String header = request.getHeader(HttpHeaders.AUTHORIZATION);
    return header != null && header.startsWith(scheme) ? header.substring(scheme.length()) : "";
  }
}
