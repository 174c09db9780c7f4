package io.quire.router.lease;

import io.quire.router.admin.AdminConnections;
import io.quire.router.error.Errors;
import io.quire.router.lease.Notice.Phase;
import io.quire.router.map.Database;
import io.quire.router.map.ShardMap;
import io.quire.router.map.TableRule;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Tells the other gateways of the steps of one change. Calls block. Gateways join only under the
 * schema lock, so a change that has that lock and finds itself alone has nothing to write.
 */
public final class Herald {
  private static final Logger LOG = LoggerFactory.getLogger(Herald.class);
  private static final Duration POLL = Duration.ofMillis(10);

  /** A gateway that is well answers within this, even if nothing nudges it. */
  private static final Duration GRACE = Lease.RENEWAL.multipliedBy(2);

  /** A term, and some more for clocks that run at different speeds. */
  private static final Duration OUTLAST = Lease.TERM.plus(Lease.TERM.dividedBy(20));

  private final ShardMap map;
  private final AdminConnections connections;
  private final Presence presence;
  private final long instance;
  private final Roll roll;
  private final boolean hasAudience;

  Herald(ShardMap map, AdminConnections connections, Presence presence, long instance) {
    this.map = map;
    this.connections = connections;
    this.presence = presence;
    this.instance = instance;
    this.roll = new Roll(connections.to(map.home()), instance);
    this.hasAudience = roll.hasOthers();
  }

  public boolean hasAudience() {
    return hasAudience;
  }

  /**
   * Returns when no other gateway can plan a statement on these tables without having read this.
   */
  public void announce(List<TableRule> rules, Phase phase) {
    announce(rules, phase, "");
  }

  public void announce(List<TableRule> rules, Phase phase, String detail) {
    Set<Database> needed = new HashSet<>();
    rules.stream()
        .flatMap(rule -> map.sharing(rule).stream())
        .forEach(rule -> rule.physical().forEach(table -> needed.add(table.database())));
    publish(rules.stream().map(TableRule::name).toList(), phase, detail, needed);
  }

  public void announceHomeObjects() {
    publish(List.of(Notice.HOME_OBJECTS), Phase.SETTLED, "", Set.of());
  }

  /**
   * Returns when every other gateway has looked at home again. Those that stayed silent for a whole
   * lease are taken off the roll.
   */
  public void rollCall() {
    if (hasAudience) {
      announceHomeObjects();
      roll.removeFenced(Fence.nameOf(map.shards().values()));
    }
  }

  private void publish(List<String> tables, Phase phase, String detail, Set<Database> needed) {
    if (!hasAudience || tables.isEmpty()) {
      return;
    }
    long total = new Notices(connections.to(map.home())).write(tables, instance, phase, detail);
    presence.announced();
    if (awaitReaders(total, GRACE).isEmpty()) {
      return;
    }
    try (Fence fence = new Fence()) {
      fence.raise(map.shards().values(), needed, connections);
      List<String> silent = awaitReaders(total, OUTLAST);
      if (!silent.isEmpty()) {
        roll.markFenced(total, Fence.nameOf(fence.standing(needed)));
        LOG.info(
            "A schema change goes on without gateway {}, whose lease has run out",
            String.join(", ", silent));
      }
    }
  }

  /** Gives those who are still behind after that long. */
  private List<String> awaitReaders(long total, Duration longest) {
    long deadline = System.nanoTime() + longest.toNanos();
    String everywhere = Fence.nameOf(map.shards().values());
    while (true) {
      List<String> behind = roll.behind(total, everywhere);
      if (behind.isEmpty() || System.nanoTime() - deadline > 0) {
        return behind;
      }
      try {
        Thread.sleep(POLL.toMillis());
      } catch (InterruptedException stopping) {
        Thread.currentThread().interrupt();
        throw Errors.interrupted();
      }
    }
  }
}
