package io.quire.control.lease;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.jobs.Scheduler;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.NamedLock;
import io.quire.router.metadata.ServerSession;
import io.quire.router.sequence.OtherGateways;
import io.quire.router.txn.PeerGateway;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Takes blocks of ids from other gateways, by a notice. A notice must be acknowledged at once, so a
 * gateway whose inserts are still under way holds a named lock in home until they have ended.
 */
final class BlockRevocations implements OtherGateways {
  private final Vertx vertx;
  private final ShardMap map;
  private final Lease lease;
  private final ServerSession lockHolder;
  private volatile Function<String, Future<?>> giveUp = table -> Future.succeededFuture();

  BlockRevocations(Scheduler scheduler, ShardMap map, Lease lease) {
    this.vertx = scheduler.vertx();
    this.map = map;
    this.lease = lease;
    this.lockHolder = new ServerSession(scheduler, map.home());
  }

  /** A gateway that joins serves only once this one has seen it, or has lost its lease. */
  @Override
  public boolean mayExist() {
    return !lease.isHeld() || !lease.peers().isEmpty();
  }

  @Override
  public void revokeBlocks(TableRule rule) {
    try (AdminConnections connections = new AdminConnections(vertx)) {
      lease.publisher(connections).announceRevocation(rule);
      endStrayConnections(rule, connections);
      AdminConnection home = connections.to(map.home());
      for (PeerGateway peer : lease.peers()) {
        String wait =
            insertsLock(peer.instance(), rule.name())
                .awaitFreeSql(AdminConnection.LOCK_WAIT_SECONDS);
        if (!home.value("SELECT " + wait).equals("1")) {
          throw Errors.busy(
              "An explicit id of %s waited in vain for an insert on gateway %s, which may have generated the same id"
                  .formatted(rule.name(), peer.number()));
        }
      }
    }
  }

  /** Also of gateways that were removed long ago, and so are no peers. */
  private void endStrayConnections(TableRule rule, AdminConnections connections) {
    StrayConnections strays = new StrayConnections(map, connections, lease.instance());
    Set<Long> leased = new GatewayRegistry(connections.to(map.home()), lease.instance()).unfenced();
    boolean likely =
        lease.peers().stream().anyMatch(peer -> !leased.contains(peer.instance()))
            || lease.hasLostPeer();
    for (List<PhysicalTable> tables :
        rule.physical().stream().collect(Collectors.groupingBy(PhysicalTable::server)).values()) {
      try {
        strays.end(tables, likely);
      } catch (SqlError failure) {
        // If the id must be unique on that server too, the write's own check will fail.
        if (!SqlError.is(failure, Errors.UNREACHABLE, Errors.CONNECTION_LOST)) {
          throw failure;
        }
      }
    }
  }

  @Override
  public boolean awaitThisOne() {
    return lease.isHeld();
  }

  @Override
  public Future<?> confirmBlocks(TableRule rule, Context context) {
    return lease.isHeld() || lease.isVouchedFor(rule)
        ? Future.succeededFuture()
        : lease.confirm(context);
  }

  @Override
  public void onRevocation(Function<String, Future<?>> giveUp) {
    this.giveUp = giveUp;
  }

  /** Blocks for one question to home at most. If it fails, the notice must be read again. */
  void read(String table) {
    Future<?> inserts = giveUp.apply(table);
    if (inserts.isComplete()) {
      return;
    }
    NamedLock lock = insertsLock(lease.instance(), table);
    AdminConnection holder =
        lockHolder
            .use(
                home ->
                    lock.acquire(
                        home, 1, () -> Errors.busy("Another gateway is taking ids of " + table)))
            .connection();
    inserts.onComplete(ended -> holder.ask("DO " + lock.releaseSql(), map.timeouts().leaseTerm()));
  }

  private static NamedLock insertsLock(long instance, String table) {
    return NamedLock.inDatabase("inserts/" + instance + "/" + table);
  }
}
