package io.quire.control.lease;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.router.config.Database;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.NamedLock;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;

/**
 * A named lock in each shard, held while a change waits out a silent gateway. That gateway may be
 * cut off from home alone, and this is how its {@link ShardLeaseProbe} learns that it must stop.
 */
final class Fence implements AutoCloseable {

  private final Map<Database, NamedLock.Held> held = new LinkedHashMap<>();

  /** Names a set of shards. A gateway that was fenced on all of them need not be again. */
  static String nameOf(Collection<Database> shards) {
    List<String> names =
        shards.stream().map(shard -> shard.label() + "." + shard.name()).sorted().toList();
    return UUID.nameUUIDFromBytes(names.toString().getBytes(UTF_8)).toString();
  }

  /** SQL that gives 1 unless one of these shards is fenced. They must be on one server. */
  static String absenceSql(List<Database> shards) {
    return shards.stream()
        .map(shard -> lock(shard).isFreeSql())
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
        held.put(
            shard,
            lock(shard)
                .acquire(
                    connections.to(shard),
                    AdminConnection.LOCK_WAIT_SECONDS,
                    () ->
                        Errors.busy(
                            "Another change is waiting for a gateway that does not answer")));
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
        (shard, lock) -> {
          try {
            lock.connection().execute("DO 0");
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
    held.values().forEach(NamedLock.Held::close);
  }

  private static NamedLock lock(Database shard) {
    return NamedLock.named("quire.fence." + UUID.nameUUIDFromBytes(shard.name().getBytes(UTF_8)));
  }
}
