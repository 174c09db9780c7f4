package io.quire.router.backend;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.wire.Ok;
import io.quire.router.config.Server;
import io.quire.router.config.ShardMap;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.net.NetClient;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One event loop's connections to one server.
 *
 * <p>Clients that hold a connection and wait for another could starve each other. So a quarter of
 * the pool is kept for them, and they go first. Transactions can still fill it, and then all need
 * one more for a moment. So a client may overdraw the pool by as many as it holds in it: whoever
 * was served last can then always go on.
 */
public final class Pool {
  public static final String READ_ONLY_SQL =
      "SELECT @@global.read_only + 0 OR @@global.innodb_read_only + 0";
  static final int CONNECT_MILLIS = 5_000;
  private static final int IDLE_CONTROL_BEATS = 10;

  private static final int MOST_OVERDRAWN = 3;

  private static final int PROBE_CONNECTIONS = 2;

  /** Any stored value can be asked for, and a table that DDL has locked holds others up briefly. */
  private static final String PROBE_SETTINGS =
      "SET lock_wait_timeout = 1, time_zone = '+00:00', sql_mode = 'ALLOW_INVALID_DATES'"
          + " /*!80000 , transaction_isolation = 'READ-COMMITTED', range_optimizer_max_mem_size = 0 */"
          + " /*M! , tx_isolation = 'READ-COMMITTED' */";

  private record Waiter(boolean foundRows, Promise<Connection> loan) {}

  private final Context context;
  private final NetClient network;
  private final Server server;
  private final @Nullable String database;
  private final byte[] attributes;
  private final String shards;
  private final int size;
  private final long waitMillis;
  private final Function<Connection, Future<?>> check;
  private final Deque<Connection> idle = new ArrayDeque<>();

  // By rank. A client waits for one connection at a time, so the limit on clients bounds these.
  private final List<Deque<Waiter>> waiting =
      Stream.<Deque<Waiter>>generate(ArrayDeque::new).limit(MOST_OVERDRAWN + 2).toList();
  private final Set<Connection> open = new HashSet<>();
  private final SharedPoolState shared;
  private final PoolMeters meters;
  private final ControlConnection quickControl = new ControlConnection(this::connectApart);
  private final ControlConnection slowControl = new ControlConnection(this::connectApart);
  private final ControlConnection checkControl = new ControlConnection(this::connectApart);
  private final ControlConnection lockControl = new ControlConnection(this::connectApart);
  private final List<ControlConnection> probeControls =
      Stream.generate(() -> new ControlConnection(this::connectApart, PROBE_SETTINGS))
          .limit(PROBE_CONNECTIONS)
          .toList();
  private final Heartbeat heartbeat = new Heartbeat(this, quickControl);
  private final AtomicLong answers = new AtomicLong();
  private long losses;
  private int lent;
  private int lastProbeControl;

  Pool(
      Context context,
      NetClient network,
      SharedPoolState shared,
      ShardMap map,
      Server server,
      int size,
      byte[] attributes,
      Function<Connection, Future<?>> check) {
    this.check = check;
    this.context = context;
    this.network = network;
    this.server = server;
    this.database = server.equals(map.home().server()) ? map.home().name() : null;
    this.shards = map.describe(server);
    this.size = size;
    this.attributes = attributes;
    this.waitMillis = map.timeouts().poolWait().toMillis();
    this.meters = shared.metersOf(server);
    this.shared = shared;
    meters.add(this);
  }

  SharedPoolState shared() {
    return shared;
  }

  int openCount() {
    return open.size();
  }

  int lentCount() {
    return lent;
  }

  int waitingCount() {
    return waiting.stream().mapToInt(Deque::size).sum();
  }

  boolean isHomes() {
    return database != null;
  }

  public String shards() {
    return shards;
  }

  /** For questions that the server answers at once. A slow one would pass for a stall. */
  public ControlConnection quickControl() {
    return quickControl;
  }

  public ControlConnection slowControl() {
    return slowControl;
  }

  /** For waiting until the commits that are under way have ended. */
  public ControlConnection checkControl() {
    return checkControl;
  }

  /** For the locks that hold commits off, whose release must queue behind nothing. */
  public ControlConnection lockControl() {
    return lockControl;
  }

  /**
   * Lends a connection at READ COMMITTED and in UTC, for reads that wait for no row. All clients
   * share it, so a write that needs one cannot be starved by the pool.
   */
  public <T> Future<T> probe(Function<Connection, Future<T>> work) {
    if (isStalled()) {
      return Future.failedFuture(stalled());
    }
    if (probeControls.get(lastProbeControl).isBusy()) {
      lastProbeControl = (lastProbeControl + 1) % PROBE_CONNECTIONS;
    }
    return probeControls
        .get(lastProbeControl)
        .use(work)
        .recover(
            cause -> Future.failedFuture(cause instanceof SqlError ? cause : unreachable(cause)));
  }

  /** Whether the server has left a trivial question unanswered for two seconds. */
  public boolean isSilent() {
    return heartbeat.isSilent();
  }

  /** Whether the server has stopped answering without closing anything. */
  public boolean isStalled() {
    return heartbeat.isStalled();
  }

  /** Grows whenever the server may have been restarted or replaced. */
  public long losses() {
    return losses;
  }

  /** Grows with all that the server says to clients' statements. Any thread may ask. */
  public long answers() {
    return answers.get();
  }

  void noteAnswer() {
    answers.setRelease(answers.getPlain() + 1);
  }

  /** A connection that is not the pool's, for its taker to close. */
  public Future<Connection> connectApart() {
    return connect(false).compose(opened -> opened.require(OwnSettings.SQL).map(opened));
  }

  /**
   * As {@link #connectApart}, for a client's own SQL. Its taker gives it the client's variables.
   */
  public Future<Connection> connectForJob() {
    return isStalled() ? Future.failedFuture(stalled()) : connectChecked(false);
  }

  /**
   * Lends a connection until its {@link Connection#release}.
   *
   * @param foundRows whether UPDATE counts matched rows, which is fixed at login
   * @param held the connections, to any server, that the client keeps while it waits
   * @param loan is completed with the connection; failing it ends the wait
   */
  public void borrow(boolean foundRows, Collection<Connection> held, Promise<Connection> loan) {
    if (isStalled()) {
      loan.fail(stalled());
      return;
    }
    long here = held.stream().filter(open::contains).count();
    int rank = held.isEmpty() ? 0 : 1 + (int) Math.min(here, MOST_OVERDRAWN);
    Waiter waiter = new Waiter(foundRows, loan);
    if (hasRoom(rank)) {
      serve(waiter);
      return;
    }
    waiting.get(rank).add(waiter);
    long timer = context.owner().setTimer(waitMillis, id -> giveUp(waiter, rank));
    loan.future()
        .onComplete(ignored -> context.owner().cancelTimer(timer))
        .onFailure(ignored -> waiting.get(rank).remove(waiter));
  }

  private void giveUp(Waiter waiter, int rank) {
    if (waiting.get(rank).remove(waiter)) {
      meters.timedOut();
      waiter.loan.fail(Errors.poolExhausted(shards));
    }
  }

  void giveBack(Connection connection) {
    if (connection.isOpen()) {
      idle.push(connection);
    }
    vacate();
  }

  void closed(Connection connection, Throwable cause) {
    idle.remove(connection);
    if (open.remove(connection) && SqlError.is(cause, Errors.CONNECTION_LOST)) {
      losses++;
    }
  }

  /**
   * Called each second. Those who wait for a stalled server hold connections to healthy ones, so
   * they must not wait long.
   */
  void beat() {
    Stream.concat(Stream.of(slowControl, checkControl, lockControl), probeControls.stream())
        .forEach(control -> control.closeIfUnusedFor(IDLE_CONTROL_BEATS, Errors.interrupted()));
    if (isStalled()) {
      waiting.stream()
          .flatMap(Deque::stream)
          .toList()
          .forEach(waiter -> waiter.loan.tryFail(stalled()));
      List.copyOf(open).forEach(each -> each.close(Errors.connectionLost(shards)));
    }
    heartbeat.beat();
  }

  ServerClock clock() {
    return heartbeat.clock();
  }

  void keepAlive(int elapsedMillis) {
    List.copyOf(open).forEach(each -> each.keepAlive(elapsedMillis));
  }

  /** New connections may reach another server, where the locks of open ones count for nothing. */
  void warnOfFailover() {
    List.copyOf(open).forEach(Connection::reportLoss);
  }

  /** Has every connection replaced by a new one, as soon as it is free. */
  void renew() {
    losses++;
    open.forEach(Connection::retire);
    List.copyOf(idle).forEach(each -> each.close(Errors.interrupted()));
    Stream.concat(
            Stream.of(quickControl, slowControl, checkControl, lockControl), probeControls.stream())
        .forEach(control -> control.close(Errors.interrupted()));
  }

  private SqlError stalled() {
    return Errors.unreachable(shards, "it has stopped answering");
  }

  /** Sends a KILL over a connection of its own, so that it gets through when the pool is full. */
  Future<Ok> kill(String what) {
    return connect(false)
        .compose(
            killer ->
                killer
                    .execute("KILL " + what)
                    .andThen(ignored -> killer.close(Errors.interrupted())));
  }

  private boolean hasRoom(int rank) {
    return lent < (rank == 0 ? size - size / 4 : size + rank - 1);
  }

  private void vacate() {
    lent--;
    for (int rank = waiting.size() - 1; rank >= 0 && hasRoom(rank); rank--) {
      Waiter next = waiting.get(rank).poll();
      if (next != null) {
        serve(next);
        return;
      }
    }
  }

  private void serve(Waiter waiter) {
    lend(waiter.foundRows)
        .onComplete(
            connection -> {
              if (!waiter.loan.tryComplete(connection)) {
                giveBack(connection);
              }
            },
            waiter.loan::tryFail);
  }

  private Future<Connection> lend(boolean foundRows) {
    lent++;
    for (Iterator<Connection> each = idle.iterator(); each.hasNext(); ) {
      Connection connection = each.next();
      if (connection.foundRows() == foundRows) {
        each.remove();
        return Future.succeededFuture(connection);
      }
    }
    if (!idle.isEmpty() && lent + idle.size() > size) {
      idle.getLast().close(Errors.interrupted());
    }
    return connectChecked(foundRows).onFailure(ignored -> vacate());
  }

  private Future<Connection> connectChecked(boolean foundRows) {
    return connect(foundRows)
        .compose(
            opened ->
                check
                    .apply(opened)
                    .timeout(CONNECT_MILLIS, TimeUnit.MILLISECONDS)
                    .onFailure(opened::close)
                    .map(opened))
        .recover(cause -> Future.failedFuture(unreachable(cause)));
  }

  private SqlError unreachable(Throwable cause) {
    return Errors.unreachable(
        shards,
        cause instanceof TimeoutException
            ? "no answer to a login"
            : String.valueOf(cause.getMessage()));
  }

  private Future<Connection> connect(boolean foundRows) {
    return network
        .connect(server.endpoint().port(), server.endpoint().host())
        .compose(
            socket -> {
              Connection connection = new Connection(context, this, socket, foundRows);
              return connection
                  .logIn(server, database, attributes)
                  .timeout(CONNECT_MILLIS, TimeUnit.MILLISECONDS)
                  .onFailure(connection::close)
                  .onSuccess(ignored -> open.add(connection))
                  .map(connection);
            });
  }
}
