package io.quire.router.sequence;

import io.quire.protocol.error.ClusterErrors;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TransactionErrors;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.Workers;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.MetadataStore;
import io.quire.router.metadata.MetadataTable;
import io.quire.router.metadata.ServerSession;
import io.quire.router.metadata.ServerState;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.math.BigInteger;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The global ids of all tables. A statement that its table's block can serve never leaves its event
 * loop; any other waits for the one thread that fetches blocks.
 */
public final class Sequences {
  private static final Logger LOG = LoggerFactory.getLogger(Sequences.class);
  private static final int MOST_WAITING = 10_000;
  private static final Duration SLOT_CHECK = Duration.ofSeconds(1);

  /** How far ids leap past those in use when home may have forgotten blocks that are still held. */
  private static final BigInteger LEAP = BigInteger.ONE.shiftLeft(24);

  /** A leap takes at most 1 in 2^4 of what the column has left. A block has at most 1 in 2^8. */
  private static final int LEAP_SHARE_BITS = 4;

  private final Vertx vertx;
  private final ShardMap map;
  private final Stride defaultStride;
  private final Map<String, Sequence> sequences = new ConcurrentHashMap<>();
  private final Workers fetcher;
  private final ServerSession session;
  private final OtherGateways others;
  private final IdClaims claims;

  // Guarded by this object, which no event loop locks.
  private @Nullable AdminConnection slotHolder;
  private boolean holdsBlocks;
  private String slotServer = "";
  private @Nullable SqlError lastFailure;
  private long lastFailureAt;

  /** Blocks while it asks home for its defaults. */
  public Sequences(Scheduler scheduler, ShardMap map, AdminConnection home, OtherGateways others) {
    this.vertx = scheduler.vertx();
    this.map = map;
    AdminConnection.Row row =
        home.rows("SELECT @@auto_increment_increment, @@auto_increment_offset").get(0);
    this.defaultStride = new Stride((int) row.number(0), (int) row.number(1));
    this.fetcher = scheduler.workers("id allocation", 1, MOST_WAITING);
    this.session = new ServerSession(scheduler, map.home(), ServerSession.END_WHEN_SILENT);
    this.others = others;
    this.claims = new IdClaims(scheduler, others);
    others.onRevocation(this::revoke);
    scheduler
        .job(() -> sequences.isEmpty() ? Future.succeededFuture() : fetcher.run(this::checkSlot))
        .every(SLOT_CHECK);
  }

  /** For a client that has set neither variable. It is what home would tell that client. */
  public Stride defaultStride() {
    return defaultStride;
  }

  /**
   * The statement that asks for ids.
   *
   * @param column the name of the id's column
   * @param statement any object that is the same for all its writes
   */
  public record Caller(TableRule rule, String column, Object statement, Context context) {}

  /**
   * Runs a write with the ids of its rows. By then no gateway will generate any of them again, and
   * each other statement that generated one of them has written it.
   */
  public <T> Future<T> with(
      Caller caller, IdRequest demand, Function<List<BigInteger>, Future<T>> write) {
    Sequence sequence = sequence(caller.rule);
    if (!demand.hasExplicitIds() || sequence.unclaimed(demand).isEmpty()) {
      return use(caller, demand, sequence, write);
    }
    // It holds no ids while it waits for other gateways, since they may be waiting for this one.
    Future<?> givenOut =
        sequence.serves(demand)
            ? Future.succeededFuture()
            : fetchSoon(caller, demand, () -> sequence.serves(demand) ? sequence : null);
    return givenOut
        .compose(
            ignored ->
                Scheduler.on(
                    caller.context, claims.claim(caller.rule, caller.column, demand, sequence)))
        .compose(ignored -> use(caller, demand, sequence, write));
  }

  private <T> Future<T> use(
      Caller caller,
      IdRequest demand,
      Sequence sequence,
      Function<List<BigInteger>, Future<T>> write) {
    Sequence.Use atHand = sequence.take(demand, caller.statement);
    Future<Sequence.Use> taken =
        atHand != null
            ? Future.succeededFuture(atHand)
            : fetchSoon(caller, demand, () -> sequence.take(demand, caller.statement));
    return taken.compose(
        use ->
            awaitGenerators(caller, use)
                .compose(ignored -> write.apply(use.ids()))
                .andThen(done -> sequence.release(use)));
  }

  private static Future<?> awaitGenerators(Caller caller, Sequence.Use use) {
    return use.generators().isEmpty()
        ? Future.succeededFuture()
        : Scheduler.on(caller.context, Future.join(use.generators()))
            .timeout(AdminConnection.LOCK_WAIT_SECONDS, TimeUnit.SECONDS)
            .recover(late -> Future.failedFuture(TransactionErrors.lockWaitTimeout()));
  }

  private Future<?> revoke(String table) {
    Sequence sequence = sequences.get(table);
    if (sequence == null) {
      return Future.succeededFuture();
    }
    Future<?> inserts = sequence.revoke();
    noteIfOutwaited(sequence);
    return inserts;
  }

  private void noteIfOutwaited(Sequence sequence) {
    if (!others.awaitThisOne()) {
      sequence.noteOutwaited();
    }
  }

  /**
   * Fails if ids that a statement has generated may have been claimed since. To be called once the
   * write has its connections, which a gateway that claims them later will end.
   */
  public Future<?> confirm(TableRule rule, Object statement, Context context) {
    Sequence sequence = sequence(rule);
    return others
        .confirmBlocks(rule, context)
        .compose(
            ignored ->
                sequence.isOutwaited(statement)
                    ? Future.failedFuture(ClusterErrors.idsTaken(rule.name()))
                    : Future.succeededFuture());
  }

  /** The next id of the block in hand, or null if the next one comes from home's record. */
  public @Nullable BigInteger nextAtHand(TableRule rule) {
    Sequence sequence = sequences.get(rule.name());
    return sequence == null ? null : sequence.next();
  }

  /** Blocks. Puts all later blocks past the ids that the physical tables have seen. */
  public void catchUp(TableRule rule, AdminConnections connections) {
    new IdRecords(connections.to(map.home()))
        .raise(rule.name(), IdRecords.highestCounter(rule, connections));
  }

  /**
   * Blocks. Has ids go on from the physical tables' own counters, which DDL has just set. They go
   * back only if no other gateway and no running statement can still hold a higher one.
   */
  public synchronized void restart(TableRule rule, AdminConnections connections) {
    boolean idle = sequence(rule).forfeit();
    catchUp(rule, connections);
    if (idle) {
      rewind(rule, connections, false);
    }
  }

  /** Blocks. The record of a dropped table stays while its ids may be held, for its successor. */
  public synchronized void forget(TableRule rule, AdminConnections connections) {
    if (sequence(rule).forfeit() && new IdRecords(connections.to(map.home())).has(rule.name())) {
      rewind(rule, connections, true);
    }
  }

  /** Gives up the block in hand, since another gateway may have set the table's next id. */
  public void forfeit(TableRule rule) {
    Sequence sequence = sequences.get(rule.name());
    if (sequence != null) {
      sequence.forfeit();
      noteIfOutwaited(sequence);
    }
  }

  private void rewind(TableRule rule, AdminConnections connections, boolean dropped) {
    // Whoever takes a slot after this check waits for the record, and finds the new value.
    IdRecords records = new IdRecords(connections.to(map.home()));
    BigInteger next = records.lock(rule.name());
    try {
      if (AllocatorLock.isAlone(holdsBlocks ? checkedSlot() : connections.to(map.home()))) {
        next = dropped ? null : IdRecords.highestCounter(rule, connections);
        records.noteBlock(rule.name(), "", BigInteger.ZERO);
      }
    } finally {
      records.commit(rule.name(), next);
    }
  }

  /** Fetches blocks until an attempt gives something. */
  private <T> Future<T> fetchSoon(Caller caller, IdRequest demand, Supplier<@Nullable T> attempt) {
    long askedAt = System.nanoTime();
    return Scheduler.on(
        caller.context, fetcher.call(() -> fetch(caller.rule, demand, attempt, askedAt)));
  }

  private synchronized <T> T fetch(
      TableRule rule, IdRequest demand, Supplier<@Nullable T> attempt, long askedAt) {
    T result = attempt.get();
    // Those who queued behind a failed attempt share its fate, rather than each wait as long again.
    if (result == null && lastFailure != null && lastFailureAt - askedAt > 0) {
      throw lastFailure;
    }
    try {
      while (result == null) {
        fetchBlock(rule, demand, sequence(rule));
        result = attempt.get();
      }
      return result;
    } catch (RuntimeException failure) {
      session.disconnect();
      lastFailure = failure instanceof SqlError error ? error : null;
      lastFailureAt = System.nanoTime();
      throw failure;
    }
  }

  private void fetchBlock(TableRule rule, IdRequest demand, Sequence sequence) {
    IdRecords records = new IdRecords(checkedSlot());
    long losses = sequence.losses();
    boolean missing = !records.has(rule.name());
    if (missing) {
      // Uninstall has run beside this gateway.
      try (AdminConnections connections = new AdminConnections(vertx)) {
        records.raise(
            rule.name(), IdRecords.highestCounter(rule, connections).max(sequence.reach()));
      }
    }
    BigInteger recorded = records.lock(rule.name());
    if (recorded == null) {
      throw Errors.busy("The ids of " + rule.name() + " are being removed");
    }
    String origin = records.origin(slotServer);
    BigInteger start =
        safeStart(rule, demand, sequence, recorded, records.hasMoved(rule.name(), origin));
    // A record that has forgotten blocks has also forgotten which of them generate.
    BigInteger generatedBelow =
        missing || !start.equals(recorded) ? start : records.generatedBelow(rule.name());
    BigInteger end = sequence.endFor(demand, start);
    records.noteBlock(rule.name(), origin, demand.generates() ? end : generatedBelow);
    records.commit(rule.name(), end);
    sequence.receive(new Sequence.Block(start, end, demand.generates(), generatedBelow), losses);
  }

  /**
   * A promoted replica or a restored backup may have forgotten blocks. Their ids may be in rows, in
   * statements under way, or with a gateway that has yet to notice. Only the first can be seen, so
   * the next block starts far beyond them.
   */
  private BigInteger safeStart(
      TableRule rule, IdRequest demand, Sequence sequence, BigInteger recorded, boolean moved) {
    // A greater reach is that of a dropped table with a wider column.
    BigInteger limit = demand.greatest().add(BigInteger.ONE);
    BigInteger used =
        sequence.reach().compareTo(limit) > 0 ? recorded : recorded.max(sequence.reach());
    if (moved || sequence.isUnchecked() || !used.equals(recorded)) {
      try (AdminConnections connections = new AdminConnections(vertx)) {
        used = used.max(IdRecords.highestCounter(rule, connections));
      }
    }
    if (!moved && used.equals(recorded)) {
      return recorded;
    }
    BigInteger start =
        used.add(LEAP.min(limit.subtract(used).max(BigInteger.ZERO).shiftRight(LEAP_SHARE_BITS)));
    LOG.warn("Home may have lost commits, so the ids of {} go on from {}", rule.name(), start);
    return start;
  }

  /** The connection that has this gateway's slot. Blocks from before a lost slot are void. */
  private AdminConnection checkedSlot() {
    Scheduler.await(session.prepare());
    AdminConnection home = session.connection();
    if (home.equals(slotHolder)) {
      return home;
    }
    try {
      AllocatorLock.take(home);
      // A start migrates it only if some table has global ids, but an adopted one may draw ids too.
      new MetadataStore(home).migrate(MetadataTable.IDS);
      slotServer = ServerState.identity(home);
    } catch (SqlError refused) {
      session.disconnect();
      throw refused;
    }
    sequences.values().forEach(holdsBlocks ? Sequence::loseTrack : Sequence::forfeit);
    slotHolder = home;
    holdsBlocks = true;
    return home;
  }

  private synchronized void checkSlot() {
    try {
      if (holdsBlocks) {
        checkedSlot();
      }
    } catch (SqlError failure) {
      LOG.debug("Ids come from the blocks in hand until home is back", failure);
    }
  }

  private Sequence sequence(TableRule rule) {
    return sequences.computeIfAbsent(rule.name(), name -> new Sequence());
  }
}
