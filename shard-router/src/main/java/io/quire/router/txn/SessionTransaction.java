package io.quire.router.txn;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.TransactionErrors;
import io.quire.router.backend.Connection;
import io.quire.router.backend.HomeClock;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.Server;
import io.quire.router.move.MoveCounters;
import io.quire.router.txn.Transaction.Purpose;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.BitSet;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One client's transaction, if it has one, and the connections for each of its statements. */
public final class SessionTransaction {

  private final SessionConnections sessionConnections;
  private final IdleTimer idleTimer = new IdleTimer(this::expire);
  private final AtomicWrites batches = new AtomicWrites(this);
  private @Nullable Transaction open;
  private final SessionReads reads;
  private final ReservedConnection reserved;
  private final LockedTables locked;

  private Characteristics next = Characteristics.UNSET;

  private long ends;
  private Runnable jobCanceller = () -> {};
  private Runnable expiryAction = () -> {};

  public SessionTransaction(TransactionRuntime runtime, boolean foundRows) {
    this(new SessionConnections(runtime, foundRows));
  }

  private SessionTransaction(SessionConnections sessionConnections) {
    this.sessionConnections = sessionConnections;
    this.reads = new SessionReads(this, sessionConnections);
    this.reserved = new ReservedConnection(sessionConnections);
    this.locked = new LockedTables(sessionConnections, reserved);
  }

  /** For reads that must neither see nor start this client's transaction. */
  public SessionTransaction apart() {
    return new SessionTransaction(sessionConnections.beside());
  }

  public boolean hasWrittenShards() {
    Transaction transaction = current();
    return transaction != null && !transaction.written().isEmpty();
  }

  /** The tables to which its transaction has sent a write. */
  public Set<PhysicalTable> written() {
    Transaction transaction = current();
    return transaction == null ? Set.of() : Collections.unmodifiableSet(transaction.written());
  }

  /** Whether home holds table locks for it. */
  public boolean hasLockedTables() {
    return reserved.lock() != null;
  }

  public boolean isUnderLockTables() {
    return locked.any();
  }

  /** Notes that the gateways hold a lock for it, which ends as one in home would. */
  public void noteTableLocks(TableAccess tables, Runnable release) {
    locked.noteGatewayLock(tables, release);
  }

  /** Takes what to do when its transaction is rolled back for being idle. */
  public void onExpiry(Runnable action) {
    expiryAction = action;
  }

  /** For each write of a sharded or broadcast table. */
  public void requireWritable(String table) {
    locked.requireWritable(table);
  }

  @Nullable HomeTableLock homeLock() {
    return reserved.lock();
  }

  public boolean isOpen() {
    return current() != null;
  }

  /** Grows whenever a transaction ends, which a new one that follows at once would hide. */
  public long ends() {
    return ends;
  }

  public boolean isReadOnly(Settings settings) {
    return requireNonNull(characteristics(settings).readOnly());
  }

  /**
   * Runs statements that change rows: all of them or none.
   *
   * @param several false for a single statement, which MySQL undoes by itself
   */
  public <T> Future<T> write(
      Collection<Server> servers,
      Collection<PhysicalTable> tables,
      Settings settings,
      boolean several,
      Function<Connections, Future<T>> work) {
    return write(servers, List.of(), tables, settings, several, () -> OwnWrites.Kind.ANY, work);
  }

  /**
   * The same for a write that can tell its kind, which is asked only in a client's transaction.
   *
   * @param lockedOn servers on which it takes locks and may change nothing
   */
  public <T> Future<T> write(
      Collection<Server> servers,
      Collection<Server> lockedOn,
      Collection<PhysicalTable> tables,
      Settings settings,
      boolean several,
      Supplier<OwnWrites.Kind> kind,
      Function<Connections, Future<T>> work) {
    HomeTableLock held = reserved.lock();
    if (held != null && held.isChanged()) {
      throw TransactionErrors.splitUnderLock("writing sharded and plain tables in one transaction");
    }
    if (!several && lockedOn.isEmpty() && isPlainAutocommit(settings)) {
      Server server = servers.iterator().next();
      return sessionConnections.use(
          server,
          settings,
          connection ->
              sessionConnections
                  .awaitCommitsForWrite(servers, settings.characteristics())
                  .compose(ignored -> runtime().awaitWindows(server, connection))
                  .compose(ignored -> work.apply(new Connections(Map.of(server, connection))))
                  .recover(
                      cause -> Future.failedFuture(TwoPhaseCommit.ofOneServer(connection, cause))));
    }
    Transaction transaction = currentOrImplied(settings);
    if (transaction != null) {
      transaction.written().addAll(tables);
      transaction.ownWrites().noteWrite(tables, kind.get());
      return transaction.write(servers, lockedOn, settings, several, work);
    }
    Transaction own = start(Characteristics.UNSET, settings);
    return own.write(servers, lockedOn, settings, false, work)
        .compose(
            result -> own.commit().map(result),
            failure -> own.rollback().compose(ignored -> Future.failedFuture(failure)));
  }

  /** Has the open transaction count moved rows as it commits, and say so if it cannot. */
  public void noteMoves(MoveCounters counters, BitSet slots, Runnable onFailure) {
    requireNonNull(current()).movedRows().add(counters, slots, onFailure);
  }

  public SessionReads reads() {
    return reads;
  }

  /** A read that is a transaction by itself has used them up. */
  void forgetNext() {
    next = Characteristics.UNSET;
  }

  public AtomicWrites batches() {
    return batches;
  }

  public HomeTables homeTables() {
    return new HomeTables(this, sessionConnections.home(), reserved);
  }

  /** Runs a statement that reads no table, or DDL, on home. It starts no transaction. */
  public <T> Future<T> onHome(Settings settings, Function<Connection, Future<T>> work) {
    HomeTableLock held = reserved.lock();
    if (held != null) {
      return held.run(settings, work);
    }
    Transaction transaction = current();
    Server home = sessionConnections.home();
    return transaction != null && transaction.hasBranch(home)
        ? transaction.read(
            List.of(home),
            settings,
            Visibility.NO_TABLE,
            connections -> work.apply(connections.to(home)))
        : sessionConnections.use(home, settings, work);
  }

  /** Runs work outside the client's transaction, on a connection that has only its variables. */
  public <T> Future<T> aside(
      Server server, Settings settings, Function<Connection, Future<T>> work) {
    Settings autocommit =
        new Settings(
            settings.variables().with("autocommit", "1"), true, settings.characteristics());
    return sessionConnections.useAnother(server, autocommit, work);
  }

  /** Says whether the connection to home that is in use holds what must stay with this client. */
  public void keep(Connection connection, boolean needed) {
    reserved.keep(connection, needed);
  }

  /** Commits, but only if tables were locked. */
  public Future<Void> unlockTables() {
    return locked.any() ? locked.unlockAfter(this::commit) : Future.succeededFuture();
  }

  /** What SET TRANSACTION has said of a transaction that has yet to begin. */
  public Characteristics next() {
    return next;
  }

  public void characterizeNext(Characteristics characteristics) {
    if (isOpen()) {
      throw Errors.transactionInProgress();
    }
    next = characteristics.over(next);
  }

  public Future<Void> begin(
      Characteristics characteristics, boolean withSnapshot, Settings settings) {
    Characteristics wanted = characteristics.over(next);
    return unlockTables()
        .compose(ignored -> commit())
        .compose(
            ignored -> {
              Transaction transaction = start(wanted, settings);
              boolean opens =
                  withSnapshot
                      && transaction.characteristics().isolation() == Isolation.REPEATABLE_READ;
              return (opens
                      ? transaction.openSnapshots(List.of(), settings)
                      : Future.<Void>succeededFuture())
                  .onSuccess(ready -> open = transaction);
            })
        .mapEmpty();
  }

  public Future<Void> commit() {
    return locked.commitWith(() -> end(Transaction::commit), () -> end(Transaction::rollback));
  }

  public Future<Void> rollback() {
    return end(Transaction::rollback).compose(ignored -> locked.rollback());
  }

  /** The characteristics of the open transaction, or of the one that would start now. */
  public Characteristics characteristics(Settings settings) {
    Transaction transaction = current();
    return transaction != null
        ? transaction.characteristics()
        : next.over(settings.characteristics());
  }

  public Future<Void> savepoint(String name, Settings settings) {
    if (hasLockedTables()) {
      throw Errors.unsupported("savepoints under LOCK TABLES");
    }
    Transaction transaction = currentOrImplied(settings);
    return transaction == null ? Future.succeededFuture() : transaction.savepoint(name);
  }

  public Future<Void> rollBackTo(String name) {
    return holding(name).rollBackTo(name);
  }

  public Future<Void> release(String name) {
    return holding(name).release(name);
  }

  /** Stops what the servers are running for the client now. Its transaction goes on. */
  public void interrupt() {
    cancelJob();
    sessionConnections.interrupt();
  }

  /**
   * Waits for a job that runs apart from the client. KILL cancels it, and a disconnect does not.
   */
  public <T> Future<T> awaitJob(Future<T> job, Runnable cancel) {
    jobCanceller = cancel;
    return job.andThen(ignored -> jobCanceller = () -> {});
  }

  public void cancelJob() {
    jobCanceller.run();
  }

  /** The connection to home that holds the client's locks or temporary tables. */
  public @Nullable Connection pinned() {
    return sessionConnections.pinned();
  }

  public TransactionRuntime runtime() {
    return sessionConnections.runtime();
  }

  public HomeClock clock() {
    return sessionConnections.runtime().pools().clock();
  }

  /** The id under which home knows the pinned connection. May be called from any event loop. */
  public OptionalLong pinnedThread() {
    Connection pinned = sessionConnections.pinned();
    return pinned == null ? OptionalLong.empty() : OptionalLong.of(pinned.threadId());
  }

  /** A wait of the client's statement, which {@link #interrupt} and {@link #abandon} fail. */
  public <T> Future<T> awaiting(Promise<T> wait) {
    return sessionConnections.awaiting(wait);
  }

  /** A pause of the client's statement, which KILL and a disconnect end with an error. */
  public Future<Void> pause(int millis) {
    return sessionConnections.pause(millis);
  }

  /** Whether its UPDATEs count the rows that they match, rather than those that they change. */
  public boolean countsFoundRows() {
    return sessionConnections.foundRows();
  }

  public boolean holdsConnections() {
    return sessionConnections.holdsConnections();
  }

  /** Whether a new object could take this one's place without the client noticing. */
  public boolean holdsNothing() {
    return current() == null
        && !isUnderLockTables()
        && next.equals(Characteristics.UNSET)
        && sessionConnections.pinned() == null
        && sessionConnections.isIdle();
  }

  /** The client has gone. */
  public void abandon() {
    idleTimer.cancel();
    sessionConnections.abandon();
  }

  /** Runs one statement of the client's, and times the pause after it. */
  public <T> Future<T> attending(Supplier<Future<T>> statement) {
    idleTimer.busy();
    return statement
        .get()
        .andThen(
            ignored -> {
              if (isOpen()) {
                idleTimer.idleInTransaction(runtime());
              }
            });
  }

  private void expire() {
    if (open != null) {
      open.expire(TransactionErrors.idleTooLong(runtime().map().transactions().idleSeconds()));
      expiryAction.run();
    }
  }

  private Transaction holding(String savepoint) {
    Transaction transaction = current();
    if (transaction == null) {
      throw Errors.noSuchSavepoint(savepoint);
    }
    return transaction;
  }

  private Future<Void> end(Function<Transaction, Future<Void>> ending) {
    Transaction transaction = current();
    ends++;
    open = null;
    next = Characteristics.UNSET;
    return transaction == null ? Future.succeededFuture() : ending.apply(transaction);
  }

  /** Whether the next statement is a transaction by itself, with the session's characteristics. */
  public boolean isPlainAutocommit(Settings settings) {
    return current() == null && settings.autocommit() && next.equals(Characteristics.UNSET);
  }

  @Nullable Transaction current() {
    if (open != null && open.hasEnded()) {
      open = null;
      locked.rollback();
    }
    return open;
  }

  @Nullable Transaction currentOrImplied(Settings settings) {
    if (current() == null && !settings.autocommit()) {
      open(settings);
    }
    return open;
  }

  void open(Settings settings) {
    open = start(Characteristics.UNSET, settings);
  }

  private Transaction start(Characteristics given, Settings settings) {
    Characteristics characteristics = given.over(next).over(settings.characteristics());
    next = Characteristics.UNSET;
    return new Transaction(sessionConnections, characteristics, Purpose.ANY);
  }
}
