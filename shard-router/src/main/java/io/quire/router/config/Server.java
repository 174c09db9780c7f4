package io.quire.router.config;

/** A MySQL server and the account for it. Shards with equal servers share connections. */
public record Server(Endpoint endpoint, String user, String password, ServerTls tls) {
  @Override
  public String toString() {
    return endpoint.toString();
  }
}
