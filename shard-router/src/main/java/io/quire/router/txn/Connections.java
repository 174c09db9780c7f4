package io.quire.router.txn;

import static java.util.Objects.requireNonNull;

import io.quire.router.backend.Connection;
import io.quire.router.map.Server;
import io.quire.router.wire.Ok;
import io.quire.router.wire.RowSink;
import io.vertx.core.Future;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The connections that one statement may use, until its work completes. */
public final class Connections {
  private final Map<Server, Connection> byServer;
  private final @Nullable StatementSnapshots snapshots;

  public Connections(Map<Server, Connection> byServer) {
    this(byServer, null);
  }

  Connections(Map<Server, Connection> byServer, @Nullable StatementSnapshots snapshots) {
    this.byServer = byServer;
    this.snapshots = snapshots;
  }

  public Map<Server, Connection> byServer() {
    return byServer;
  }

  public Connection to(Server server) {
    return requireNonNull(byServer.get(server));
  }

  /**
   * Sends one server's part of a {@link Visibility#PER_STATEMENT} read: a UNION ALL of queries,
   * with nothing after the last. The parts that are given in one turn of the event loop see the
   * same commits. Nothing else may be sent until they are answered.
   */
  public Future<Ok> queryTogether(Server server, byte[] sql, RowSink sink) {
    return snapshots == null
        ? to(server).query(sql, sink)
        : snapshots.add(server, to(server), sql, sink);
  }
}
