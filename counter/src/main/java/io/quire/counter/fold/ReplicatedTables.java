package io.quire.counter.fold;

import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.ReplicationChannel;
import java.time.Duration;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The tables of one writable server that get rows by replication. Their source folds them, and a
 * delta that was deleted here would stop the replica when the source deletes it.
 */
final class ReplicatedTables {
  private static final Logger LOG = LoggerFactory.getLogger(ReplicatedTables.class);
  private static final Duration REMEMBERED = Duration.ofSeconds(1);

  private List<ReplicationChannel> running = List.of();
  private long readAt = System.nanoTime() - REMEMBERED.toNanos();
  private boolean warned;

  boolean includes(AdminConnection server, PhysicalTable table) {
    if (System.nanoTime() - readAt >= REMEMBERED.toNanos()) {
      running =
          ReplicationChannel.of(server, server.value("SELECT VERSION()").contains("MariaDB"))
              .stream()
              .filter(ReplicationChannel::running)
              .toList();
      readAt = System.nanoTime();
      warned &= !running.isEmpty();
    }
    boolean included =
        running.stream()
            .anyMatch(channel -> channel.mayCarry(table.database().name(), table.name()));
    if (included && !warned) {
      warned = true;
      LOG.warn(
          "The counters on {} are left for its source to fold, since it is a replica. If it has been promoted, grant REPLICATION CLIENT so that the gateway can see that.",
          table.server());
    }
    return included;
  }
}
