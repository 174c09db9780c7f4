package io.quire.router.txn;

import io.quire.protocol.error.Errors;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Pools;
import io.quire.router.config.ShardMap;
import io.quire.router.xa.CommitRecords;
import io.quire.router.xa.ServerRole;
import io.quire.router.xa.XaParticipant;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A server that was restored, or a replica that was promoted, may lack commits that its peers have.
 * Their commit records would then make every snapshot look torn.
 */
final class LostCommits {
  private static final Logger LOG = LoggerFactory.getLogger(LostCommits.class);
  private static final long PAUSE_NANOS = TimeUnit.SECONDS.toNanos(10);

  private final Pools pools;
  private final ShardMap map;
  private long next = System.nanoTime();

  LostCommits(Pools pools, ShardMap map) {
    this.pools = pools;
    this.map = map;
  }

  /** One reader's question whether the commits that some servers lack will never come. */
  final class Inquiry {
    /** As they were before the reader's latest snapshots, so a backlog cannot have ended since. */
    private final Map<XaParticipant, ServerRole> roles = new HashMap<>();

    /** Takes commit records that were read while these slots were locked. */
    Future<Boolean> areLost(
        Map<XaParticipant, CommitRecords> entries, Set<Integer> locked, long freshId) {
      List<Runnable> repairs = new ArrayList<>();
      boolean lost = true;
      for (Map.Entry<XaParticipant, CommitRecords> one : entries.entrySet()) {
        for (Map.Entry<XaParticipant, CommitRecords> other : entries.entrySet()) {
          XaParticipant first = one.getKey();
          XaParticipant second = other.getKey();
          Set<Integer> unlike = one.getValue().slotsUnlike(first, second, other.getValue());
          ServerRole role = roles.get(second);
          lost &=
              locked.containsAll(unlike)
                  && one.getValue().about(second, unlike).stream()
                      .allMatch(entry -> role != null && wouldKnow(role, entry));
          if (!unlike.isEmpty() && first.id() < second.id()) {
            repairs.add(() -> level(first, second, unlike, freshId));
          }
        }
      }
      if (lost) {
        repairs.forEach(Runnable::run);
        return Future.succeededFuture(true);
      }
      roles.clear();
      return Steps.together(
              entries.keySet(),
              participant ->
                  ServerRoles.ask(pools.of(participant.server()), true)
                      .onSuccess(role -> roles.put(participant, role)))
          .transform(ignored -> Future.succeededFuture(false));
    }
  }

  /** A read-only gateway may be reading a replica that has yet to receive the commit. */
  private boolean wouldKnow(ServerRole role, CommitRecords.Entry entry) {
    return role.wouldKnow(entry) && (!map.readOnly() || role.wrote(entry));
  }

  /**
   * Warns, and gives both sides the same commit records. Takes the participants in the order of
   * their ids.
   */
  private void level(XaParticipant first, XaParticipant second, Set<Integer> slots, long value) {
    if (System.nanoTime() - next < 0) {
      return;
    }
    next = System.nanoTime() + PAUSE_NANOS;
    LOG.warn(
        "{} and {} disagree about commits that wrote both. One has lost commits, as after a restore or failover, so those stay half done. Check the rows.",
        map.describe(first.server()),
        map.describe(second.server()));
    if (map.readOnly()) {
      return;
    }
    Map<Long, Long> noServerIds = Map.of(first.id(), 0L, second.id(), 0L);
    List<XaParticipant> pair = List.of(first, second);
    List<Connection> connections = new ArrayList<>();
    // Both sides are locked before either commits, so no branch is prepared in these slots.
    Steps.inTurn(
            pair,
            participant ->
                pools
                    .of(participant.server())
                    .connectApart()
                    .compose(
                        connection -> {
                          connections.add(connection);
                          connection.require("START TRANSACTION");
                          return Steps.inTurn(
                              slots.stream().sorted().toList(),
                              slot ->
                                  connection.require(
                                      participant.writeSql(
                                          noServerIds, slot, value + slot & Long.MAX_VALUE, 0)));
                        }))
        .compose(ignored -> Steps.together(connections, connection -> connection.require("COMMIT")))
        .onComplete(
            ignored -> connections.forEach(connection -> connection.close(Errors.interrupted())));
  }
}
