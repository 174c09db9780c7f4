package io.quire.it.rig;

import io.quire.gateway.local.LocalServer;

/**
 * Something on loopback that speaks the MySQL protocol, and an account for it.
 *
 * @param needsTls without it clients use none, since it is slow in a JVM that does not optimize
 */
public record MySql(int port, String user, String password, boolean needsTls) {
  public MySql(int port, String user, String password) {
    this(port, user, password, /* needsTls= */ false);
  }

  public static MySql of(LocalServer server) {
    return new MySql(server.port(), server.user(), server.password());
  }

  /** Connects to a database, or to none if the name is empty. */
  public Client connect(String database, String... driverOptions) {
    return new Client(this, database, driverOptions);
  }

  /** The address of a database as a shard map writes it. */
  public String url(String database) {
    return "mysql://%s:%s@127.0.0.1:%d/%s".formatted(user, password, port, database);
  }
}
