package io.quire.router.config;

import org.jspecify.annotations.Nullable;

/** A MySQL server and the account for it. Shards with equal servers share connections. */
public record Server(Endpoint endpoint, String user, String password, ServerTls tls) {
  /** Each statement looks its server up several times, and a record's own methods are slow. */
  @Override
  public int hashCode() {
    return 31 * endpoint.host().hashCode() + endpoint.port();
  }

  @Override
  public boolean equals(@Nullable Object object) {
    return object instanceof Server other
        && endpoint.port() == other.endpoint.port()
        && endpoint.host().equals(other.endpoint.host())
        && user.equals(other.user)
        && password.equals(other.password)
        && tls.mode() == other.tls.mode()
        && tls.authorities().equals(other.tls.authorities());
  }

  @Override
  public String toString() {
    return endpoint.toString();
  }
}
