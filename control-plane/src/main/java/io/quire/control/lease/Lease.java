package io.quire.control.lease;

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
import io.quire.router.metadata.NamedLock;
import io.quire.router.metadata.ServerSession;
import io.quire.router.sequence.OtherGateways;
import io.quire.router.txn.PeerGateway;
import io.quire.router.txn.Registration;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.security.SecureRandom;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The right to plan statements without asking home. Each reading of home that finds no unread
 * notice gives it for one more term.
 */
public final class Lease implements Registration, AutoCloseable {
  /** The named lock in home under which gateways join, and jobs take their {@link JobLocks}. */
  public static final NamedLock SCHEMA_LOCK = NamedLock.inDatabase("schema");

  private static final Logger LOG = LoggerFactory.getLogger(Lease.class);

  private static final int LEAVING_SECONDS = 2;

  /** Told of others' changes. It must return at once, and from then on serve nothing stale. */
  public interface Reader {
    void read(SchemaEvent notice);

    /** Any table may have changed without a notice. Running jobs' notices are still to be read. */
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
  private final LeaseTerm term;
  private final Membership membership;
  private final BlockRevocations revocations;
  private final Scheduler scheduler;
  private final ServerSession session;
  private final Map<Server, ShardLeaseProbe> probes = new HashMap<>();

  /** The lease's own, so that no other work can delay a renewal. */
  private final Workers thread;

  private final Job<Boolean> renewal;
  private final Job<Void> rollCall;
  private volatile @Nullable SqlError trouble;

  public Lease(Scheduler generation, ShardMap map, GatewayIdentity identity) {
    this.scheduler = generation.child();
    this.vertx = scheduler.vertx();
    this.map = map;
    this.identity = identity;
    this.term = new LeaseTerm(map.timeouts().leaseTerm());
    this.revocations = new BlockRevocations(scheduler, map, this);
    this.membership = new Membership(vertx, map, identity, instance, revocations);
    this.session = new ServerSession(scheduler, map.home());
    this.thread = scheduler.workers("lease", 1, 2);
    this.renewal = scheduler.job(() -> thread.call(this::tryToRenew));
    Workers caller = scheduler.workers("roll call", 1, 1);
    this.rollCall =
        scheduler.job(
            () ->
                caller
                    .run(this::removeSilent)
                    .onFailure(
                        failure -> LOG.debug("Could not remove the silent gateways", failure))
                    .eventually(() -> vertx.timer(map.timeouts().leaseRenewal().toMillis())));
    map.shards().values().stream()
        .collect(Collectors.groupingBy(Database::server))
        .forEach(
            (server, shards) ->
                probes.put(server, new ShardLeaseProbe(scheduler, shards, term, map.timeouts())));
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

  /**
   * Blocks. For a caller that has the schema lock, and is about to read the tables from the
   * servers. That makes all notices so far needless, except those of running jobs. Gives these
   * jobs' tables.
   */
  public Set<String> beginReading(AdminConnection home) {
    return membership.beginReading(home);
  }

  /** Blocks. The caller has had the schema lock since {@link #beginReading}. */
  public void begin(AdminConnections connections, Reader told) {
    AdminConnection home = connections.to(map.home());
    membership.begin(connections, told);
    renew(home);
    identity.add(this);
    renewal.every(map.timeouts().leaseRenewal());
    probes
        .values()
        .forEach(probe -> scheduler.job(probe::check).every(map.timeouts().leaseRenewal()));
    publisher(connections).rollCall();
    renew(home);
  }

  @Override
  public long instance() {
    return instance;
  }

  public OtherGateways otherGateways() {
    return revocations;
  }

  List<PeerGateway> peers() {
    return membership.peers();
  }

  boolean hasLostPeer() {
    return membership.hasLostPeer();
  }

  /** Tells of the other gateways, now and at each change. */
  public void tell(PeerListener listener) {
    membership.tell(listener);
  }

  /** Has this gateway's row say this soon, and before it acknowledges any notice. */
  public void publishTableLocks(String state) {
    if (membership.noteTableLocks(state)) {
      renewSoon();
    }
  }

  /** Removes silent gateways from the registry in the background, unless that is being done. */
  public void rollCallSoon() {
    if (!peers().isEmpty()) {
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

  /** It writes nothing if no other gateway runs. */
  public SchemaChangePublisher publisher(AdminConnections connections) {
    return membership.publisher(connections);
  }

  /** It writes every notice, since a gateway may start at any time during a job. */
  public SchemaChangePublisher jobPublisher(AdminConnections connections) {
    return new SchemaChangePublisher(map, connections, identity, instance, true);
  }

  @Override
  public boolean isHeld() {
    return term.lasts();
  }

  @Override
  public boolean isListed() {
    return isHeld() || probes.values().stream().anyMatch(ShardLeaseProbe::vouches);
  }

  /** Changes before any notice is acknowledged. Empty while the others need not wait for that. */
  OptionalLong noticesVersion() {
    return isHeld() && membership.isActive()
        ? OptionalLong.of(membership.readings())
        : OptionalLong.empty();
  }

  /** Whether the last renewal succeeded. */
  public boolean reachesHome() {
    return trouble == null;
  }

  /** Whether a server of this table shows that it has not changed since home last answered. */
  public boolean isVouchedFor(TableRule rule) {
    return rule.physical().stream()
        .map(table -> probes.get(table.server()))
        .anyMatch(probe -> probe != null && probe.vouches());
  }

  /** Succeeds once a renewal that began after this call has found every notice read. */
  @Override
  public Future<?> confirm(Context context) {
    return Scheduler.on(context, renewal.runSoon())
        .timeout(map.timeouts().schemaWait().toMillis(), TimeUnit.MILLISECONDS)
        .otherwise(false)
        .compose(
            confirmed ->
                confirmed
                    ? Future.succeededFuture()
                    : Future.failedFuture(
                        ClusterErrors.schemaUnknown(map.describe(map.home().server()), trouble)));
  }

  public void renewSoon() {
    renewal.runSoon();
  }

  /** Only for a gateway that plans no more statements. */
  @Override
  public void close() {
    identity.remove(this);
    renewal.close();
    try (scheduler) {
      Scheduler.await(
          thread.run(() -> membership.leave(session)).timeout(LEAVING_SECONDS, TimeUnit.SECONDS));
    } catch (SqlError failure) {
      LOG.debug("The next schema change will wait for this lease to run out", failure);
    }
  }

  private boolean tryToRenew() {
    if (!membership.isActive()) {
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
   * Says whether there is a registry. After uninstall there is none, and a change makes it anew
   * before it begins: so all is well at this moment, but nothing can be promised for the next.
   */
  private boolean renew(AdminConnection home) {
    try {
      long began;
      do {
        began = System.nanoTime();
      } while (!membership.confirm(home));
      term.renew(began);
      return true;
    } catch (SqlError error) {
      if (error.code() == SqlError.NO_SUCH_TABLE) {
        return false;
      }
      throw error;
    }
  }
}
