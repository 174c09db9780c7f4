package io.quire.router.txn;

import io.quire.router.backend.Connection;
import io.quire.router.config.Server;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Tells when snapshots need no comparison of commit records. If the gate knows of every commit
 * across servers, none is half done in a window. Snapshots can then be torn only because a
 * connection leads to a server that lacks commits, as after a failover. So it is enough that each
 * connection has passed a comparison, and leads to the server on which the gateway commits.
 *
 * <p>Each event loop has its own.
 */
final class ComparedConnections {
  /** Commit records that were changed behind an open connection are noticed after so long. */
  private static final long VALID_NANOS = TimeUnit.SECONDS.toNanos(1);

  /**
   * @param changes {@link CommitOrder#changes} from before it
   */
  private record Comparison(Set<Server> servers, long serverId, long changes, long time) {}

  private final CommitOrder order;
  private final Map<Connection, Comparison> latest = new WeakHashMap<>();

  ComparedConnections(CommitOrder order) {
    this.order = order;
  }

  /**
   * To be asked while no commit across servers is inside the gate. The answer holds for snapshots
   * that are open before the next one is, if {@link #stillHolds} then says so.
   */
  boolean vouchFor(Map<Server, Connection> connections) {
    if (!order.gateSeesAllCommits()) {
      return false;
    }
    for (Map.Entry<Server, Connection> each : connections.entrySet()) {
      Comparison passed = valid(each.getValue());
      if (passed == null
          || order.isDoubted(each.getKey())
          || order.commitsElsewhere(each.getKey(), passed.serverId)
          || !(isAll(passed.servers) || passed.servers.containsAll(connections.keySet()))) {
        return false;
      }
    }
    return true;
  }

  /** Takes {@link CommitOrder#changes} from before {@link #vouchFor}. */
  boolean stillHolds(long changes) {
    return order.gateSeesAllCommits() && order.changes() == changes;
  }

  /** Takes connections whose commit records agreed, and {@link CommitOrder#changes} from before. */
  void noteAgreement(Map<Server, Connection> connections, long changes) {
    long now = System.nanoTime();
    Set<Server> compared = Set.copyOf(connections.keySet());
    for (Connection connection : connections.values()) {
      Comparison earlier = isAll(compared) ? null : valid(connection);
      Set<Server> servers = earlier == null ? compared : new HashSet<>(compared);
      // What only the earlier one showed must not outlast it.
      long time = earlier != null && servers.addAll(earlier.servers) ? earlier.time : now;
      connection
          .serverId()
          .onSuccess(id -> latest.put(connection, new Comparison(servers, id, changes, time)));
    }
  }

  void forgetAll() {
    latest.clear();
  }

  private boolean isAll(Set<Server> servers) {
    return servers.size() == order.serverCount();
  }

  private @Nullable Comparison valid(Connection connection) {
    Comparison passed = latest.get(connection);
    return passed != null
            && passed.changes == order.changes()
            && System.nanoTime() - passed.time < VALID_NANOS
        ? passed
        : null;
  }
}
