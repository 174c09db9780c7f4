package io.quire.router.txn;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.wire.Ok;
import io.quire.router.backend.Connection;
import io.quire.router.config.Server;
import io.quire.router.metadata.NamedLock;
import io.quire.router.xa.XaParticipant;
import io.quire.router.xa.XaParticipants;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Holds other gateways' commits off, through a named lock on each server that they wait for. Each
 * gateway has locks of its own, so no two gateways' readers wait for each other. Readers that ask
 * at the same time share one batch of locks, which the event loop of the first one takes.
 *
 * <p>A batch can also lock the commit records, which waits for the commits across servers that have
 * begun and keeps out the rest.
 */
final class WindowLocks {
  /** A server ends a paused gateway's locks after so long. */
  static final int IDLE_SECONDS = 2;

  /** A batch that takes longer has met a slow server, and the next need not wait for it. */
  private static final long TURN_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  private final List<Share> waiting = new ArrayList<>();
  private final Set<Server> busy = new HashSet<>();
  private @Nullable Batch latest;
  private volatile long recordsLockedUntil = System.nanoTime();

  /** The expression with which a commit waits until a lock is free. It outlasts any window. */
  static String passSql(NamedLock lock) {
    return lock.isFreeSql() + " OR " + lock.awaitFreeSql(IDLE_SECONDS + 1);
  }

  /**
   * Fails if the locks cannot be had in time.
   *
   * @param slots those whose commit records are to be locked too
   */
  Future<Share> acquire(
      TransactionRuntime loop, Collection<Server> servers, Set<Integer> slots, long millis) {
    Share share = new Share(loop, servers, slots, millis);
    if (!slots.isEmpty()) {
      recordsLockedUntil = System.nanoTime() + SnapshotWindow.LONGEST.toNanos();
    }
    synchronized (this) {
      waiting.add(share);
    }
    Vertx vertx = loop.context().owner();
    long timer = vertx.setTimer(millis, ignored -> share.granted.tryFail("No locks in time"));
    dispatch();
    return share
        .granted
        .future()
        .andThen(ignored -> vertx.cancelTimer(timer))
        .onFailure(ignored -> share.release());
  }

  /** Such a reader goes through the servers in order, and relies on commits to do the same. */
  boolean hasLockedRecordsLately() {
    return System.nanoTime() - recordsLockedUntil < 0;
  }

  private void dispatch() {
    Batch batch;
    synchronized (this) {
      List<Share> ready =
          waiting.stream().filter(share -> Collections.disjoint(share.servers, busy)).toList();
      if (ready.isEmpty() || (latest != null && latest.hasTurn())) {
        return;
      }
      batch = new Batch(ready);
      waiting.removeIf(share -> share.batch != null);
      busy.addAll(batch.users.keySet());
      latest = batch;
    }
    batch.leader.run(batch::start);
  }

  /** One reader's part in a batch. It belongs to that reader's event loop. */
  final class Share {
    private final TransactionRuntime loop;
    private final List<Server> servers;
    private final Set<Integer> slots;
    private final long millis;
    private final Set<Server> unreleased;
    private final Promise<Share> granted;
    private volatile @Nullable Batch batch;

    private Share(
        TransactionRuntime loop, Collection<Server> servers, Set<Integer> slots, long millis) {
      this.loop = loop;
      this.servers = List.copyOf(servers);
      this.slots = slots;
      this.millis = millis;
      this.unreleased = new HashSet<>(servers);
      this.granted = Promise.promise();
    }

    /**
     * When the locks were asked for, from which their server counts the idle time at the earliest.
     */
    long since() {
      return requireNonNull(batch).began;
    }

    /** Says whether the lock had lasted. */
    boolean release(Server server) {
      Batch joined = requireNonNull(batch);
      Connection holder = joined.holders.get(server);
      boolean lasted = holder != null && holder.isOpen();
      if (!unreleased.remove(server)) {
        return false;
      }
      joined.leader.run(() -> joined.leave(server));
      return lasted;
    }

    void release() {
      synchronized (WindowLocks.this) {
        waiting.remove(this);
      }
      if (batch != null) {
        List.copyOf(unreleased).forEach(this::release);
      }
    }
  }

  /** It belongs to its leader's event loop. */
  private final class Batch {
    private final TransactionRuntime leader;
    private final List<Share> shares;
    private final long began = System.nanoTime();
    private final Map<Server, Integer> users = new HashMap<>();
    private final Map<Server, Future<Connection>> grants = new HashMap<>();
    private final Map<Server, Connection> holders = new ConcurrentHashMap<>();

    private final Set<Server> locksRecords = new HashSet<>();

    /** Guarded by the outer object. */
    private int unfreed;

    Batch(List<Share> shares) {
      this.leader = shares.get(0).loop;
      this.shares = shares;
      for (Share share : shares) {
        share.batch = this;
        share.servers.forEach(server -> users.merge(server, 1, Integer::sum));
      }
      unfreed = users.size();
    }

    boolean hasTurn() {
      return unfreed > 0 && System.nanoTime() - began < TURN_NANOS;
    }

    void start() {
      users.keySet().forEach(this::grant);
      List<Share> draining = shares.stream().filter(share -> !share.slots.isEmpty()).toList();
      Future<?> drained = draining.isEmpty() ? Future.succeededFuture() : lockRecords(draining);
      for (Share share : shares) {
        (share.slots.isEmpty() ? allOf(share.servers) : drained)
            .onComplete(
                ignored -> share.loop.run(() -> share.granted.tryComplete(share)),
                failure -> share.loop.run(() -> share.granted.tryFail(failure)));
      }
    }

    private Future<?> allOf(Collection<Server> servers) {
      return Future.all(servers.stream().map(this::grant).toList());
    }

    /** The statement fails unless the lock is granted. */
    private Future<Connection> grant(Server server) {
      return grants.computeIfAbsent(
          server,
          ignored ->
              leader
                  .pools()
                  .of(server)
                  .lockControl()
                  .use(
                      connection ->
                          connection
                              .execute(
                                  "SET wait_timeout = IF(%s, %d, NULL)"
                                      .formatted(
                                          leader.order().windowLock(server).acquireSql(1),
                                          IDLE_SECONDS))
                              .map(connection))
                  .onSuccess(connection -> holders.put(server, connection)));
    }

    /** In the order in which commits lock them. */
    private Future<?> lockRecords(List<Share> draining) {
      XaParticipants participants = leader.participants().current();
      Set<Server> servers = new HashSet<>();
      Set<Integer> slots = new TreeSet<>();
      for (Share share : draining) {
        servers.addAll(share.servers);
        slots.addAll(share.slots);
      }
      long millis = draining.stream().mapToLong(share -> share.millis).max().orElseThrow();
      List<XaParticipant> marked =
          servers.stream()
              .flatMap(server -> participants.of(server).stream())
              .filter(participant -> participants.byServer().size() > 1)
              .sorted(Comparator.comparing(XaParticipant::id))
              .toList();
      return allOf(servers)
          .compose(
              ignored ->
                  Steps.inTurn(
                      marked,
                      participant -> {
                        CommitOrder.LockedRecords rows =
                            leader.order().lockedByCommits(participant);
                        return lock(
                            participant.server(),
                            rows.participant().lockSql(rows.peers(), slots, millis));
                      }));
    }

    private Future<?> lock(Server server, String sql) {
      Connection connection = holders.get(server);
      if (connection == null) {
        return Future.failedFuture(Errors.interrupted());
      }
      connection.require("START TRANSACTION READ ONLY");
      locksRecords.add(server);
      return connection
          .execute(sql)
          .recover(
              failure ->
                  SqlError.is(failure, SqlError.NO_SUCH_TABLE)
                      ? Future.succeededFuture(Ok.NOTHING)
                      : Future.failedFuture(failure));
    }

    void leave(Server server) {
      if (users.merge(server, -1, Integer::sum) == 0) {
        grant(server)
            .compose(connection -> unlock(server, connection))
            .onComplete(ignored -> free(server));
      }
    }

    private Future<Ok> unlock(Server server, Connection connection) {
      holders.remove(server);
      if (locksRecords.contains(server)) {
        connection.require("ROLLBACK");
      }
      return connection.require(
          "SET wait_timeout = IF(%s, 28800, NULL)"
              .formatted(leader.order().windowLock(server).releaseSql()));
    }

    private void free(Server server) {
      synchronized (WindowLocks.this) {
        busy.remove(server);
        unfreed--;
      }
      dispatch();
    }
  }
}
