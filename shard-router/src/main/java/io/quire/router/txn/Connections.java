package io.quire.router.txn;

import static java.util.Objects.requireNonNull;

import io.quire.router.backend.Connection;
import io.quire.router.map.Server;
import java.util.Map;

/** The connections that one statement may use, until its work completes. */
public record Connections(Map<Server, Connection> byServer) {
  public Connection to(Server server) {
    return requireNonNull(byServer.get(server));
  }
}
