package io.quire.control.lease;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.router.config.Database;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A named lock in each shard, held while a change waits out a silent gateway. That gateway may be
 * cut off from home alone, and this is how its {@link ShardLeaseProbe} learns that it must stop.
 */
final class Fence implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Fence.class);

  private final Map<Database, AdminConnection> held = new LinkedHashMap<>();

  /** Names a set of shards. A gateway that was fenced on all of them need not be again. */
  static String nameOf(Collection<Database> shards) {
    List<String> names =
        shards.stream().map(shard -> shard.label() + "." + shard.name()).sorted().toList();
    return UUID.nameUUIDFromBytes(names.toString().getBytes(UTF_8)).toString();
  }

  /** SQL that gives 1 unless one of these shards is fenced. They must be on one server. */
  static String absenceSql(List<Database> shards) {
    return shards.stream()
        .map(shard -> "IS_FREE_LOCK(" + lock(shard) + ")")
        .collect(joining(" AND ", "SELECT ", ""));
  }

  /** Leaves out a shard that cannot be reached, unless it is needed. */
  void raise(Collection<Database> shards, Set<Database> needed, AdminConnections connections) {
    // In one order for all, since changes of home's views do not exclude other changes.
    for (Database shard :
        shards.stream()
            .sorted(Comparator.comparing(Database::name).thenComparing(Database::label))
            .toList()) {
      try {
        AdminConnection connection = connections.to(shard);
        if (!connection
            .value(
                "SELECT GET_LOCK(%s, %s)".formatted(lock(shard), AdminConnection.LOCK_WAIT_SECONDS))
            .equals("1")) {
          throw Errors.busy("Another change is waiting for a gateway that does not answer");
        }
        held.put(shard, connection);
      } catch (SqlError failure) {
        if (needed.contains(shard)) {
          throw failure;
        }
      }
    }
  }

  /** The shards on which it has stood all the time, since a lock ends with its connection. */
  List<Database> standing(Set<Database> needed) {
    List<Database> standing = new ArrayList<>();
    held.forEach(
        (shard, connection) -> {
          try {
            connection.execute("DO 0");
            standing.add(shard);
          } catch (SqlError lost) {
            if (needed.contains(shard)) {
              throw lost;
            }
          }
        });
    return standing;
  }

  @Override
  public void close() {
    held.forEach(
        (shard, connection) -> {
          try {
            connection.execute("DO RELEASE_LOCK(" + lock(shard) + ")");
          } catch (SqlError lost) {
            LOG.debug("The fence on {} ended with its connection", shard.label(), lost);
          }
        });
  }

  private static String lock(Database shard) {
    return "'quire.fence." + UUID.nameUUIDFromBytes(shard.name().getBytes(UTF_8)) + "'";
  }
}
