package io.quire.router.metadata;

import io.quire.router.config.Database;
import io.vertx.core.Vertx;
import java.util.LinkedHashMap;
import java.util.Map;

/** One job's connections: at most one to each database, opened on first use. */
public final class AdminConnections implements AutoCloseable {
  private final Vertx vertx;
  private final Map<Database, AdminConnection> open = new LinkedHashMap<>();

  public AdminConnections(Vertx vertx) {
    this.vertx = vertx;
  }

  /** A set of its own, for a job within this one. */
  public AdminConnections another() {
    return new AdminConnections(vertx);
  }

  public Vertx vertx() {
    return vertx;
  }

  public AdminConnection to(Database database) {
    return open.computeIfAbsent(database, each -> AdminConnection.open(vertx, each));
  }

  @Override
  public void close() {
    open.values().forEach(AdminConnection::close);
    open.clear();
  }
}
