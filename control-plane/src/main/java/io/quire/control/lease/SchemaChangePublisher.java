package io.quire.control.lease;

import io.quire.control.lease.SchemaEvent.Phase;
import io.quire.protocol.error.Errors;
import io.quire.router.config.Database;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnections;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Tells the other gateways of the steps of one change. Calls block. Gateways join only under the
 * schema lock, so a start that has that lock and finds itself alone has nothing to write.
 */
public final class SchemaChangePublisher {
  private static final Logger LOG = LoggerFactory.getLogger(SchemaChangePublisher.class);
  private static final Duration POLL = Duration.ofMillis(10);

  private final ShardMap map;
  private final AdminConnections connections;
  private final GatewayIdentity identity;
  private final long instance;
  private final GatewayRegistry registry;
  private final boolean hasAudience;

  SchemaChangePublisher(
      ShardMap map,
      AdminConnections connections,
      GatewayIdentity identity,
      long instance,
      boolean hasAudience) {
    this.map = map;
    this.connections = connections;
    this.identity = identity;
    this.instance = instance;
    this.registry = new GatewayRegistry(connections.to(map.home()), instance);
    this.hasAudience = hasAudience;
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

  /** Returns when no other gateway takes more ids from a block of this table that it held. */
  void announceRevocation(TableRule rule) {
    Set<Database> needed = new HashSet<>();
    rule.physical().forEach(table -> needed.add(table.database()));
    publish(List.of(SchemaEvent.revocationOf(rule.name())), Phase.SETTLED, rule.name(), needed);
  }

  public void announceHomeObjects() {
    publish(List.of(SchemaEvent.HOME_OBJECTS), Phase.SETTLED, "", Set.of());
  }

  /**
   * Returns when every other gateway has read home again. Those that stayed silent for a whole
   * lease are removed from the registry.
   */
  public void rollCall() {
    if (hasAudience) {
      announceHomeObjects();
      registry.removeFenced(Fence.nameOf(map.shards().values()));
    }
  }

  private void publish(List<String> tables, Phase phase, String detail, Set<Database> needed) {
    if (!hasAudience || tables.isEmpty()) {
      return;
    }
    long total =
        new SchemaEventLog(connections.to(map.home())).write(tables, instance, phase, detail);
    identity.announced();
    // A gateway that is well answers within two renewals, even if nothing nudges it.
    if (awaitReaders(total, map.timeouts().leaseRenewal().multipliedBy(2)).isEmpty()) {
      return;
    }
    try (Fence fence = new Fence()) {
      fence.raise(map.shards().values(), needed, connections);
      // A term, and some more for clocks that run at different speeds.
      Duration term = map.timeouts().leaseTerm();
      List<String> silent = awaitReaders(total, term.plus(term.dividedBy(20)));
      if (!silent.isEmpty()) {
        registry.markFenced(total, Fence.nameOf(fence.standing(needed)));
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
      List<String> behind = registry.behind(total, everywhere);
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
