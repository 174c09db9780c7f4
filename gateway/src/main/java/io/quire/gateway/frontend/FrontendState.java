package io.quire.gateway.frontend;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.quire.protocol.error.Errors;
import io.quire.router.config.ClientTls;
import io.quire.router.config.ShardMap;
import io.quire.router.config.User;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.net.PemKeyCertOptions;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.PrivateKey;
import java.security.Signature;
import java.security.SignatureException;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongSupplier;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.X509KeyManager;
import org.jspecify.annotations.Nullable;

/** What the client connections of all event loops have in common. */
public final class FrontendState {
  /** What comes from the map. */
  public static final class Rules {
    private final ShardMap map;
    private final @Nullable SslContext tls;

    /** Refuses a certificate or key that cannot be used. */
    public Rules(Vertx vertx, ShardMap map) {
      ClientTls files = map.tls();
      this.map = map;
      this.tls = files == null ? null : load(vertx, files);
    }
  }

  private final LongSupplier ids;
  private final LongSupplier slowStatements;
  private final long started = System.nanoTime();
  private volatile Rules rules;
  private volatile LoginFailures failures;
  private final AtomicInteger clients = new AtomicInteger();
  private final LongAdder commands = new LongAdder();

  public FrontendState(Rules rules, LongSupplier ids, LongSupplier slowStatements) {
    this.slowStatements = slowStatements;
    this.rules = rules;
    this.ids = ids;
    this.failures = new LoginFailures(rules.map.limits().client());
  }

  /** Admits clients by a new map from now on. */
  public void follow(Rules newer) {
    if (!newer.map.limits().client().equals(map().limits().client())) {
      failures = new LoginFailures(newer.map.limits().client());
    }
    rules = newer;
  }

  ShardMap map() {
    return rules.map;
  }

  public @Nullable SslContext tls() {
    return rules.tls;
  }

  LoginFailures failures() {
    return failures;
  }

  /** Checks a password that was sent as it is. Its failures count with those of MySQL clients. */
  public User admit(String name, String password, String host) {
    if (name.length() > Login.LONGEST_NAME) {
      throw Errors.badHandshake("a name is too long.");
    }
    failures.requireUnblocked(name, host);
    User user = map().users().get(name);
    boolean right =
        MessageDigest.isEqual(
            password.getBytes(UTF_8), (user == null ? "?" : user.password()).getBytes(UTF_8));
    if (user == null || !right) {
      failures.note(name, host);
      throw Errors.accessDenied(name, host, !password.isEmpty());
    }
    return user;
  }

  public long nextId() {
    return ids.getAsLong();
  }

  /** Counts a client until {@link #leave}, and says whether there is room for it. */
  boolean enter() {
    return clients.incrementAndGet() <= map().limits().clientConnections();
  }

  public int clients() {
    return clients.get();
  }

  void leave() {
    clients.decrementAndGet();
  }

  void countCommand() {
    commands.increment();
  }

  /** The answer to COM_STATISTICS, about the gateway. Tools expect all of MySQL's fields. */
  String statistics() {
    long seconds = TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - started);
    long questions = commands.sum();
    return String.format(
        Locale.ROOT,
        "Uptime: %d  Threads: %d  Questions: %d  Slow queries: %d  Opens: 0  Flush tables: 0"
            + "  Open tables: 0  Queries per second avg: %.3f",
        seconds,
        clients.get(),
        questions,
        slowStatements.getAsLong(),
        (double) questions / Math.max(1, seconds));
  }

  /** With another certificate's key the gateway would start, and every handshake would fail. */
  private static void requireOnePair(X509KeyManager keys) throws GeneralSecurityException {
    String alias = keys.chooseServerAlias("RSA", null, null);
    alias = alias == null ? keys.chooseServerAlias("EC", null, null) : alias;
    PrivateKey key = keys.getPrivateKey(alias);
    Signature signature =
        Signature.getInstance(
            key.getAlgorithm().equals("RSA") ? "SHA256withRSA" : "SHA256withECDSA");
    signature.initSign(key);
    byte[] signed = signature.sign();
    signature.initVerify(keys.getCertificateChain(alias)[0].getPublicKey());
    if (!signature.verify(signed)) {
      throw new SignatureException("the key belongs to another certificate");
    }
  }

  private static SslContext load(Vertx vertx, ClientTls files) {
    PemKeyCertOptions pem =
        new PemKeyCertOptions()
            .setCertValue(Buffer.buffer(files.certificate()))
            .setKeyValue(Buffer.buffer(files.key()));
    try {
      KeyManagerFactory keys = pem.getKeyManagerFactory(vertx);
      requireOnePair((X509KeyManager) keys.getKeyManagers()[0]);
      return SslContextBuilder.forServer(keys).build();
    } catch (Exception e) {
      throw files
          .line()
          .refuse(
              "The certificate and key cannot be used (" + e.getMessage() + ").",
              "Give an RSA or EC key, and its certificate first in the chain.");
    }
  }
}
