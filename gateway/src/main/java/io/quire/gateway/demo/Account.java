package io.quire.gateway.demo;

import io.quire.gateway.local.LocalServer;

/** A way into one database on loopback, be it a server's or the gateway's. */
public record Account(int port, String user, String password, String database) {
  public static Account on(LocalServer server, String database) {
    return new Account(server.port(), server.user(), server.password(), database);
  }

  @Override
  public String toString() {
    return LocalServer.HOST + ":" + port + "/" + database;
  }
}
