package io.quire.control.lease;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.ClusterErrors;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.router.config.Database;
import io.quire.router.config.Server;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.jobs.Job;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.Workers;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.ServerSession;
import io.quire.router.txn.PeerGateway;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The right to plan statements without asking home. Each look at home that finds no unread notice
 * gives it for one more term.
 */
public final class Lease implements AutoCloseable {
  /** The named lock in home under which tables are changed, and gateways join. */
  public static final String SCHEMA_LOCK = "schema";

  /** All gateways of a deployment must agree on this, so it is a stored format. */
  static final Duration TERM = Duration.ofSeconds(5);

  static final Duration RENEWAL = Duration.ofMillis(500);

  private static final Logger LOG = LoggerFactory.getLogger(Lease.class);
  private static final int PATIENCE_SECONDS = 10;
  private static final int LEAVING_SECONDS = 2;

  /** Told of others' changes. It must return at once, and from then on serve nothing stale. */
  public interface Reader {
    void read(SchemaEvent notice);

    /** Any table may have changed without a notice. None is changing now. */
    void doubtEverything();
  }

  /** Told of the other gateways. A new one serves only once it has returned, so it may block. */
  public interface PeerListener {
    /** With {@code rejoined}, the others have taken this gateway for gone since the last call. */
    void follow(List<PeerGateway> peers, boolean rejoined);
  }

  private final Vertx vertx;
  private final ShardMap map;
  private final GatewayIdentity identity;
  private final long instance = new SecureRandom().nextLong() >>> 1;
  private final LeaseTerm term = new LeaseTerm();
  private final Scheduler scheduler;
  private final ServerSession session;
  private final Map<Server, ShardLeaseProbe> probes = new HashMap<>();

  /** The lease's own, so that no other work can delay a renewal. */
  private final Workers thread;

  private final Job<Boolean> renewal;
  private final Job<Void> rollCall;

  // Guarded by this object, which no event loop locks.
  private final Map<String, Long> versions = new HashMap<>();
  private final List<PeerListener> listeners = new ArrayList<>();
  private boolean rejoined;
  private volatile @Nullable Reader reader;
  private volatile @Nullable SqlError trouble;
  private volatile List<PeerGateway> peers = List.of();
  private final AtomicReference<String> tableLocks = new AtomicReference<>("");

  /** Whether the others know that this gateway is on the roll. */
  private volatile boolean introduced;

  public Lease(Scheduler generation, ShardMap map, GatewayIdentity identity) {
    this.scheduler = generation.child();
    this.vertx = scheduler.vertx();
    this.map = map;
    this.identity = identity;
    this.session = new ServerSession(scheduler, map.home());
    this.thread = scheduler.workers("lease", 1, 2);
    this.renewal = scheduler.job(() -> thread.call(this::look));
    Workers caller = scheduler.workers("roll call", 1, 1);
    this.rollCall =
        scheduler.job(
            () ->
                caller
                    .run(this::removeSilent)
                    .onFailure(
                        failure -> LOG.debug("Could not remove the silent gateways", failure))
                    .eventually(() -> vertx.timer(RENEWAL.toMillis())));
    map.shards().values().stream()
        .collect(Collectors.groupingBy(Database::server))
        .forEach(
            (server, shards) -> probes.put(server, new ShardLeaseProbe(scheduler, shards, term)));
  }

  /** For a gateway that is starting, and has the schema lock. */
  public void requireNoOlderGateways(AdminConnections connections) {
    AdminConnection home = connections.to(map.home());
    GatewayRegistry registry = new GatewayRegistry(home, instance);
    registry.removeEnded();
    if (GatewayRegistry.isOutdated(home)) {
      publisher(connections).rollCall();
      if (registry.hasOthers()) {
        throw ClusterErrors.olderGateways(GatewayRegistry.count(home));
      }
      registry.upgrade();
    }
  }

  /** Blocks. The caller has had the schema lock since it read the tables. */
  public void begin(AdminConnections connections, Reader told) {
    AdminConnection home = connections.to(map.home());
    GatewayRegistry registry = new GatewayRegistry(home, instance);
    registry.create();
    if (identity.number() < 0 && registry.freeNumber() < 0) {
      publisher(connections).rollCall();
    }
    reader = told;
    join(home, identity.number());
    introduced = true;
    renew(home);
    identity.add(this);
    renewal.every(RENEWAL);
    probes.values().forEach(probe -> scheduler.job(probe::check).every(RENEWAL));
    publisher(connections).rollCall();
    renew(home);
  }

  public long instance() {
    return instance;
  }

  /** Tells of the other gateways, now and at each change. */
  public synchronized void tell(PeerListener listener) {
    listeners.add(listener);
    listener.follow(peers, false);
  }

  /** Has this gateway's row say this soon, and before it acknowledges any notice. */
  public void publishTableLocks(String state) {
    if (!state.equals(tableLocks.getAndSet(state))) {
      lookSoon();
    }
  }

  /** Takes silent gateways off the roll in the background, unless that is being done. */
  public void rollCallSoon() {
    if (!peers.isEmpty()) {
      rollCall.runUnlessRunning();
    }
  }

  private void removeSilent() {
    try (AdminConnections connections = new AdminConnections(vertx)) {
      new GatewayRegistry(connections.to(map.home()), instance).removeEnded();
      publisher(connections).rollCall();
    }
  }

  /** Blocks. Reads what others changed, for a caller that has just got the schema lock. */
  public void catchUp(AdminConnections connections) {
    AdminConnection home = connections.to(map.home());
    if (!renew(home)) {
      new GatewayRegistry(home, instance).create();
      renew(home);
    }
  }

  public SchemaChangePublisher publisher(AdminConnections connections) {
    return new SchemaChangePublisher(map, connections, identity, instance);
  }

  public boolean isHeld() {
    return term.lasts();
  }

  /** Whether the last look at home succeeded. */
  public boolean reachesHome() {
    return trouble == null;
  }

  /** Whether a server of this table shows that it has not changed since home last answered. */
  public boolean isVouchedFor(TableRule rule) {
    return rule.physical().stream()
        .map(table -> probes.get(table.server()))
        .anyMatch(probe -> probe != null && probe.vouches());
  }

  /** Succeeds once a look that began after this call has found every notice read. */
  public Future<?> confirm(Context context) {
    return Scheduler.on(context, renewal.runSoon())
        .timeout(PATIENCE_SECONDS, TimeUnit.SECONDS)
        .otherwise(false)
        .compose(
            confirmed ->
                confirmed
                    ? Future.succeededFuture()
                    : Future.failedFuture(
                        ClusterErrors.schemaUnknown(map.describe(map.home().server()), trouble)));
  }

  public void lookSoon() {
    renewal.runSoon();
  }

  /** Only for a gateway that plans no more statements. */
  @Override
  public void close() {
    identity.remove(this);
    renewal.close();
    try (scheduler) {
      Scheduler.await(thread.run(this::leave).timeout(LEAVING_SECONDS, TimeUnit.SECONDS));
    } catch (SqlError failure) {
      LOG.debug("The next schema change will wait for this lease to run out", failure);
    }
  }

  private boolean look() {
    if (reader == null) {
      return false;
    }
    try {
      session.use(this::renew);
      if (trouble != null) {
        LOG.info("Home confirms the schema again");
      }
      trouble = null;
      return true;
    } catch (RuntimeException failure) {
      if (trouble == null) {
        LOG.warn("Home does not confirm the schema. {}", failure.getMessage());
      }
      trouble = failure instanceof SqlError error ? error : Errors.internal(failure);
      return false;
    }
  }

  /**
   * Says whether there is a roll. After uninstall there is none, and a change makes it anew before
   * it begins: so all is well at this moment, but nothing can be promised for the next.
   */
  private boolean renew(AdminConnection home) {
    GatewayRegistry registry = new GatewayRegistry(home, instance);
    try {
      while (true) {
        long began = System.nanoTime();
        GatewayRegistry.Standing standing = standing(registry);
        if (standing == null || !introduced) {
          rejoin(home);
        } else if (standing.fenced() || standing.seen() != standing.total()) {
          long total = readNotices(home);
          // A notice that came after the last look may be from a gateway that has just joined.
          standing(registry);
          registry.acknowledge(total);
        } else {
          term.renew(began);
          return true;
        }
      }
    } catch (SqlError error) {
      if (error.code() == SqlError.NO_SUCH_TABLE) {
        return false;
      }
      throw error;
    }
  }

  private synchronized GatewayRegistry.@Nullable Standing standing(GatewayRegistry registry) {
    GatewayRegistry.Standing standing = registry.standing();
    if (standing == null || !introduced) {
      return standing;
    }
    if (!standing.peers().equals(peers) || rejoined) {
      long before = gatewaysAmong(peers);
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
      Long known = versions.put(notice.table(), notice.version());
      if (!Long.valueOf(notice.version()).equals(known) && notice.author() != instance) {
        requireNonNull(reader).read(notice);
      }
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
    versions.clear();
    new SchemaEventLog(home)
        .read().stream()
            .filter(notice -> !notice.table().equals(SchemaEvent.HOME_OBJECTS))
            .forEach(notice -> versions.put(notice.table(), notice.version()));
  }

  /**
   * Others took this gateway for gone, so its number may be taken and changes were not announced.
   */
  private void rejoin(AdminConnection home) {
    if (!home.tryLock(SCHEMA_LOCK, 1)) {
      throw Errors.busy(
          "This gateway can join the others once the schema change under way has ended");
    }
    try (AdminConnections connections = new AdminConnections(vertx)) {
      if (new GatewayRegistry(home, instance).standing() == null) {
        introduced = false;
        noteRejoined();
        requireNonNull(reader).doubtEverything();
        join(home, -1);
      }
      if (!introduced) {
        publisher(connections).rollCall();
        introduced = true;
      }
    } finally {
      home.unlock(SCHEMA_LOCK);
    }
  }

  private void leave() {
    if (reader != null) {
      reader = null;
      session.use(
          home -> {
            new GatewayRegistry(home, instance).leave();
            return instance;
          });
    }
  }
}
