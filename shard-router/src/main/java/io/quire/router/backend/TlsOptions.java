package io.quire.router.backend;

import io.quire.router.config.ServerTls;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.net.ClientSSLOptions;
import io.vertx.core.net.NetClientOptions;
import io.vertx.core.net.OpenSSLEngineOptions;
import io.vertx.core.net.PemTrustOptions;
import javax.net.ssl.SSLException;

/** A server's TLS settings in the form that Vert.x takes. */
public final class TlsOptions {
  private TlsOptions() {}

  /**
   * For a network client that reaches servers. It takes BoringSSL where that loads, since Java's
   * own ciphers cost several times as much, and most before the JIT has compiled them.
   */
  public static NetClientOptions network(boolean mayUseTls) {
    NetClientOptions options = new NetClientOptions();
    return mayUseTls && OpenSSLEngineOptions.isAvailable()
        ? options.setSslEngineOptions(new OpenSSLEngineOptions())
        : options;
  }

  /** BoringSSL reports a refused certificate as a general problem, with the reason as its cause. */
  public static Throwable explained(Throwable failure) {
    Throwable cause = failure.getCause();
    return failure instanceof SSLException && cause != null ? cause : failure;
  }

  public static ClientSSLOptions of(ServerTls tls) {
    ClientSSLOptions options =
        new ClientSSLOptions()
            .setHostnameVerificationAlgorithm(
                tls.mode() == ServerTls.Mode.VERIFY_IDENTITY ? "HTTPS" : "");
    return tls.authorities().isEmpty()
        ? options.setTrustAll(true)
        : options.setTrustOptions(
            new PemTrustOptions().addCertValue(Buffer.buffer(tls.authorities())));
  }
}
