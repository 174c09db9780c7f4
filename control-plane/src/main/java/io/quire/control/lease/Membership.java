package io.quire.control.lease;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.ClusterErrors;
import io.quire.protocol.error.Errors;
import io.quire.router.config.ShardMap;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.MetadataStore;
import io.quire.router.metadata.MetadataTable;
import io.quire.router.metadata.NamedLock;
import io.quire.router.metadata.ServerSession;
import io.quire.router.txn.PeerGateway;
import io.vertx.core.Vertx;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * This gateway's row in the {@link GatewayRegistry}: it joins, reads the others' notices and
 * acknowledges them. Calls block.
 */
final class Membership {
  private static final Logger LOG = LoggerFactory.getLogger(Membership.class);

  private final Vertx vertx;
  private final ShardMap map;
  private final GatewayIdentity identity;
  private final long instance;
  private final BlockRevocations revocations;

  // Guarded by this object, which no event loop locks.
  private final Map<String, Long> versions = new HashMap<>();
  private final List<Lease.PeerListener> listeners = new ArrayList<>();
  private boolean rejoined;
  private volatile Lease.@Nullable Reader reader;
  private volatile List<PeerGateway> peers = List.of();
  private final AtomicReference<String> tableLocks = new AtomicReference<>("");

  private final AtomicLong readings = new AtomicLong();

  private volatile boolean hasLostPeer;

  /** Whether the others know that this gateway is registered. */
  private volatile boolean introduced;

  Membership(
      Vertx vertx,
      ShardMap map,
      GatewayIdentity identity,
      long instance,
      BlockRevocations revocations) {
    this.revocations = revocations;
    this.vertx = vertx;
    this.map = map;
    this.identity = identity;
    this.instance = instance;
  }

  /** See {@link Lease#beginReading}. */
  synchronized Set<String> beginReading(AdminConnection home) {
    readings.incrementAndGet();
    versions.clear();
    if (new MetadataStore(home).has(MetadataTable.NOTICES)) {
      new SchemaEventLog(home)
          .read()
          .forEach(notice -> versions.put(notice.table(), notice.version()));
      versions.remove(SchemaEvent.HOME_OBJECTS);
    }
    Set<String> tables = new HashSet<>(versions.keySet());
    tables.addAll(map.tables().keySet());
    Set<String> changing = JobLocks.taken(home, tables);
    versions.keySet().removeAll(changing);
    return changing;
  }

  /** The caller has the schema lock. */
  void begin(AdminConnections connections, Lease.Reader told) {
    AdminConnection home = connections.to(map.home());
    GatewayRegistry registry = new GatewayRegistry(home, instance);
    registry.create();
    if (identity.number() < 0 && registry.freeNumber() < 0) {
      publisher(connections).rollCall();
    }
    reader = told;
    join(home, identity.number());
    introduced = true;
  }

  /** How often it has taken the notices so far for read. */
  long readings() {
    return readings.get();
  }

  boolean isActive() {
    return reader != null;
  }

  List<PeerGateway> peers() {
    return peers;
  }

  /** Whether a gateway has ever left the registry, or been removed from it. */
  boolean hasLostPeer() {
    return hasLostPeer;
  }

  synchronized void tell(Lease.PeerListener listener) {
    listeners.add(listener);
    listener.follow(peers, false);
  }

  /** Says whether that is news. It does not block. */
  boolean noteTableLocks(String state) {
    return !state.equals(tableLocks.getAndSet(state));
  }

  SchemaChangePublisher publisher(AdminConnections connections) {
    boolean hasOthers = new GatewayRegistry(connections.to(map.home()), instance).hasOthers();
    return new SchemaChangePublisher(map, connections, identity, instance, hasOthers);
  }

  /**
   * Whether home shows nothing that this gateway has missed. If not, it takes a step to catch up.
   */
  boolean confirm(AdminConnection home) {
    GatewayRegistry registry = new GatewayRegistry(home, instance);
    GatewayRegistry.Standing standing = standing(registry);
    if (standing == null || !introduced) {
      rejoin(home);
      return false;
    }
    if (standing.fenced() || standing.seen() != standing.total()) {
      long total = readNotices(home);
      readings.incrementAndGet();
      // A notice that came after the last reading may be from a gateway that has just joined.
      standing(registry);
      registry.acknowledge(total);
      return false;
    }
    return true;
  }

  void leave(ServerSession session) {
    if (reader != null) {
      reader = null;
      session.use(
          home -> {
            new GatewayRegistry(home, instance).leave();
            return instance;
          });
    }
  }

  private synchronized GatewayRegistry.@Nullable Standing standing(GatewayRegistry registry) {
    GatewayRegistry.Standing standing = registry.standing();
    if (standing == null || !introduced) {
      return standing;
    }
    if (!standing.peers().equals(peers) || rejoined) {
      long before = gatewaysAmong(peers);
      List<Long> staying = standing.peers().stream().map(PeerGateway::instance).toList();
      if (peers.stream().anyMatch(peer -> !staying.contains(peer.instance()))) {
        hasLostPeer = true;
      }
      peers = standing.peers();
      listeners.forEach(listener -> listener.follow(peers, rejoined));
      rejoined = false;
      if (gatewaysAmong(peers) > before && map.servers().size() > 1) {
        LOG.info(
            "There are now {} gateways. {}",
            gatewaysAmong(peers) + 1,
            ClusterErrors.COST_OF_SEVERAL);
      }
    }
    String state = requireNonNull(tableLocks.get());
    if (!state.equals(standing.tableLocks())) {
      registry.publish(state);
      identity.announced();
    }
    return standing;
  }

  private synchronized void noteRejoined() {
    rejoined = true;
  }

  private long gatewaysAmong(List<PeerGateway> instances) {
    return instances.stream()
        .mapToInt(PeerGateway::number)
        .filter(number -> number != identity.number())
        .distinct()
        .count();
  }

  private synchronized long readNotices(AdminConnection home) {
    List<SchemaEvent> notices = new ArrayList<>(new SchemaEventLog(home).read());
    // A union takes the last word of any of its tables, so a change under way must come last.
    notices.sort(Comparator.comparing(SchemaEvent::phase));
    for (SchemaEvent notice : notices) {
      long unread = notice.version() - versions.getOrDefault(notice.table(), 0L);
      boolean own = notice.author() == instance;
      if (notice.isRevocation()) {
        // No lock orders these, so this gateway's own may have replaced another's.
        if (unread != 0 && !(own && unread == 1)) {
          revocations.read(notice.detail());
        }
      } else if (unread != 0 && !own) {
        requireNonNull(reader).read(notice);
      }
      versions.put(notice.table(), notice.version());
    }
    return notices.stream().mapToLong(SchemaEvent::version).sum();
  }

  /** Takes a free number if given -1. */
  private synchronized void join(AdminConnection home, int number) {
    GatewayRegistry registry = new GatewayRegistry(home, instance);
    int taken = number >= 0 ? number : registry.freeNumber();
    if (taken < 0) {
      throw Errors.overLimit(GatewayRegistry.NUMBERS + " gateways", "Stop some of them.");
    }
    registry.join(taken, PeerGateway.Role.of(map));
    identity.take(taken);
  }

  /**
   * Others took this gateway for gone, so its number may be taken and changes were not announced.
   */
  private void rejoin(AdminConnection home) {
    NamedLock.Held lock =
        Lease.SCHEMA_LOCK.acquire(
            home,
            1,
            () ->
                Errors.busy(
                    "This gateway can join the others once the start or command under way has ended"));
    try (lock;
        AdminConnections connections = new AdminConnections(vertx)) {
      if (new GatewayRegistry(home, instance).standing() == null) {
        introduced = false;
        noteRejoined();
        beginReading(home);
        requireNonNull(reader).doubtEverything();
        join(home, -1);
      }
      if (!introduced) {
        publisher(connections).rollCall();
        introduced = true;
      }
    }
  }
}
