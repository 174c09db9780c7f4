package io.quire.router.txn;

import static java.util.Objects.requireNonNull;

import io.quire.router.backend.Connection;
import io.quire.router.backend.HomeClock;
import io.quire.router.error.Errors;
import io.quire.router.error.TableErrors;
import io.quire.router.error.TransactionErrors;
import io.quire.router.locks.TableAccess;
import io.quire.router.map.PhysicalTable;
import io.quire.router.map.Server;
import io.quire.router.sql.RowAccess;
import io.quire.router.txn.Transaction.Purpose;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One client's transaction, if it has one, and the connections for each of its statements. */
public final class Transactions {
  private record GatewayLock(TableAccess tables, Runnable release) {}

  private final Borrower borrower;
  private final IdleTimer idleTimer = new IdleTimer(this::expire);
  private final Batches batches = new Batches(this);
  private @Nullable Transaction open;
  private final HomeHold hold;

  private Characteristics next = Characteristics.UNSET;
  private @Nullable GatewayLock gatewayLock;
  private long ends;
  private Runnable expiryAction = () -> {};

  public Transactions(Coordinator coordinator, boolean foundRows) {
    this(new Borrower(coordinator, foundRows));
  }

  private Transactions(Borrower borrower) {
    this.borrower = borrower;
    this.hold = new HomeHold(borrower);
  }

  /** For reads that must neither see nor start this client's transaction. */
  public Transactions apart() {
    return new Transactions(borrower.beside());
  }

  public boolean hasWrittenShards() {
    Transaction transaction = current();
    return transaction != null && !transaction.written().isEmpty();
  }

  /** Whether home holds table locks for it. */
  public boolean hasLockedTables() {
    return hold.lock() != null;
  }

  public boolean isUnderLockTables() {
    return hasLockedTables() || gatewayLock != null;
  }

  /** Notes that the gateways hold a lock for it, which ends as one in home would. */
  public void noteTableLocks(TableAccess tables, Runnable release) {
    gatewayLock = new GatewayLock(tables, release);
  }

  /** Takes what to do when its transaction is rolled back for being idle. */
  public void onExpiry(Runnable action) {
    expiryAction = action;
  }

  /** For each write of a sharded or broadcast table. */
  public void requireWritable(String table) {
    if (gatewayLock != null && !gatewayLock.tables.written().contains(table)) {
      throw TableErrors.lockedForRead(table);
    }
  }

  Future<Void> awaitCommits(Server server) {
    Transaction transaction = current();
    return transaction != null && transaction.hasSnapshot()
        ? Future.succeededFuture()
        : borrower.awaitCommits(List.of(server));
  }

  @Nullable TableLock homeLock() {
    return hold.lock();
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

  /** What a read of these tables, and perhaps of plain ones, would see now. */
  public Visibility visibility(
      Settings settings, Collection<PhysicalTable> tables, boolean readsPlain, RowAccess access) {
    Transaction transaction = current();
    Set<PhysicalTable> written = transaction == null ? Set.of() : transaction.written();
    boolean alone = transaction == null && settings.autocommit();
    boolean ownHome =
        !alone
            && (borrower.pinned() != null
                || (transaction != null && transaction.hasChanged(borrower.home())));
    return Visibility.of(
        access,
        requireNonNull(characteristics(settings).isolation()),
        alone,
        !Collections.disjoint(tables, written),
        !written.isEmpty() || (readsPlain && ownHome));
  }

  /** Whether the next consistent read would be the first of a transaction on all servers. */
  public boolean awaitsSnapshot(Settings settings) {
    Transaction transaction = currentOrImplied(settings);
    return transaction != null && transaction.awaitsSnapshot();
  }

  /** Runs a read of several statements so that it has the visibility that was promised for it. */
  public <T> Future<T> read(
      Collection<Server> servers,
      Settings settings,
      Visibility visibility,
      Function<Connections, Future<T>> work) {
    Characteristics wanted = characteristics(settings);
    Transaction transaction = currentOrImplied(settings);
    boolean ownSnapshot =
        visibility == Visibility.SNAPSHOT
            && (transaction == null || wanted.isolation() == Isolation.READ_COMMITTED);
    if (transaction != null && !ownSnapshot) {
      return transaction.read(servers, settings, visibility, work);
    }
    next = Characteristics.UNSET;
    LoneRead own =
        new LoneRead(
            borrower,
            transaction == null ? Purpose.READ : Purpose.READ_APART,
            null,
            servers,
            settings);
    return (transaction == null ? Future.succeededFuture() : transaction.requireIntact())
        .compose(ignored -> own.run(ownSnapshot ? LoneRead.SNAPSHOT : wanted, visibility, work));
  }

  /**
   * As {@link #read} outside a transaction, where home's snapshot is opened on this connection and
   * outlasts the work.
   */
  public <T> Future<T> readWith(
      Connection home,
      Collection<Server> servers,
      Settings settings,
      Function<Connections, Future<T>> work) {
    next = Characteristics.UNSET;
    return new LoneRead(borrower, Purpose.READ, home, servers, settings)
        .run(LoneRead.SNAPSHOT, Visibility.SNAPSHOT, work);
  }

  /**
   * For a read of several servers that is a transaction by itself: see {@link Snapshots#openOnce}.
   */
  public <T> Future<T> readWhileChecking(
      Collection<Server> servers,
      Settings settings,
      BiFunction<Connections, Future<Boolean>, Future<T>> work) {
    return new LoneRead(borrower, Purpose.READ, null, servers, settings).runWhileChecking(work);
  }

  /** Runs one statement that reads one server. */
  public <T> Future<T> readOne(
      Server server,
      Settings settings,
      Visibility visibility,
      Function<Connection, Future<T>> work) {
    if (isPlainAutocommit(settings)) {
      List<Server> servers = List.of(server);
      return borrower
          .use(
              server,
              settings,
              connection ->
                  visibility.isConsistent()
                      ? borrower.awaitCommits(servers).compose(ignored -> work.apply(connection))
                      : work.apply(connection))
          .recover(
              failure ->
                  new LoneRead(borrower, Purpose.READ, null, servers, settings)
                      .withLocksAfter(failure, all -> work.apply(all.to(server))));
    }
    boolean own =
        visibility == Visibility.SNAPSHOT
            && characteristics(settings).isolation() == Isolation.READ_COMMITTED;
    return read(
        List.of(server),
        settings,
        own ? Visibility.PER_STATEMENT : visibility,
        connections -> work.apply(connections.to(server)));
  }

  /** For a look-up of one row in autocommit: see {@link Convoys#ride}. */
  public <T> Future<@Nullable T> share(
      Server server, String table, Settings settings, Function<Connection, Future<T>> work) {
    return borrower.coordinator().convoys().ride(borrower, server, table, settings, work);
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
    TableLock held = hold.lock();
    if (held != null && held.isChanged()) {
      throw TransactionErrors.splitUnderLock("writing sharded and plain tables in one transaction");
    }
    if (!several && isPlainAutocommit(settings)) {
      Server server = servers.iterator().next();
      return borrower.use(
          server,
          settings,
          connection ->
              borrower
                  .awaitCommitsForWrite(servers, settings.characteristics())
                  .compose(ignored -> borrower.coordinator().awaitWindows(server, connection))
                  .compose(ignored -> work.apply(new Connections(Map.of(server, connection))))
                  .recover(cause -> Future.failedFuture(Commit.ofOneServer(connection, cause))));
    }
    Transaction transaction = currentOrImplied(settings);
    if (transaction != null) {
      transaction.written().addAll(tables);
      return transaction.write(servers, settings, several, work);
    }
    Transaction own = start(Characteristics.UNSET, settings);
    return own.write(servers, settings, false, work)
        .compose(
            result -> own.commit().map(result),
            failure -> own.rollback().compose(ignored -> Future.failedFuture(failure)));
  }

  public Batches batches() {
    return batches;
  }

  public HomeTables homeTables() {
    return new HomeTables(this, borrower.home(), hold);
  }

  /** Runs a statement that reads no table, or DDL, on home. It starts no transaction. */
  public <T> Future<T> onHome(Settings settings, Function<Connection, Future<T>> work) {
    TableLock held = hold.lock();
    if (held != null) {
      return held.run(settings, work);
    }
    Transaction transaction = current();
    Server home = borrower.home();
    return transaction != null && transaction.hasBranch(home)
        ? transaction.read(
            List.of(home),
            settings,
            Visibility.NO_TABLE,
            connections -> work.apply(connections.to(home)))
        : borrower.use(home, settings, work);
  }

  /**
   * As {@link #onHome}, for SHOW that is not to open the snapshot. MySQL reads its dictionary in
   * the transaction's snapshot, which must not open on home alone.
   *
   * @param temporary whether it may concern a temporary table, which no other connection sees
   */
  public <T> Future<T> onDictionary(
      Settings settings, boolean temporary, Function<Connection, Future<T>> work) {
    Transaction transaction = current();
    return transaction != null && transaction.awaitsSnapshot() && !temporary && !hasLockedTables()
        ? borrower.useAnother(borrower.home(), settings, work)
        : onHome(settings, work);
  }

  /** Runs work outside the client's transaction, on a connection that has only its variables. */
  public <T> Future<T> aside(
      Server server, Settings settings, Function<Connection, Future<T>> work) {
    Settings autocommit =
        new Settings(
            settings.variables().with("autocommit", "1"), true, settings.characteristics());
    return borrower.useAnother(server, autocommit, work);
  }

  /** Says whether the connection to home that is in use holds what must stay with this client. */
  public void keep(Connection connection, boolean needed) {
    hold.keep(connection, needed);
  }

  /** Commits, but only if tables were locked. */
  public Future<Void> unlockTables() {
    if (!isUnderLockTables()) {
      return Future.succeededFuture();
    }
    TableLock held = hold.lock();
    GatewayLock shared = gatewayLock;
    gatewayLock = null;
    return commit()
        .eventually(() -> held == null ? Future.succeededFuture() : hold.unlock(held))
        .andThen(
            ignored -> {
              if (shared != null) {
                shared.release.run();
              }
            });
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
    TableLock held = hold.lock();
    return held == null
        ? end(Transaction::commit)
        : borrower
            .finishing(held.commitAfter(() -> end(Transaction::commit)))
            .eventually(() -> end(Transaction::rollback));
  }

  public Future<Void> rollback() {
    TableLock held = hold.lock();
    return end(Transaction::rollback)
        .compose(ignored -> held == null ? Future.succeededFuture() : held.rollback());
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
    borrower.interrupt();
  }

  /** The connection to home that holds the client's locks or temporary tables. */
  public @Nullable Connection pinned() {
    return borrower.pinned();
  }

  public HomeClock clock() {
    return borrower.coordinator().pools().clock();
  }

  /** The id under which home knows the pinned connection. May be called from any event loop. */
  public OptionalLong pinnedThread() {
    Connection pinned = borrower.pinned();
    return pinned == null ? OptionalLong.empty() : OptionalLong.of(pinned.threadId());
  }

  /** A wait of the client's statement, which {@link #interrupt} and {@link #abandon} fail. */
  public <T> Future<T> awaiting(Promise<T> wait) {
    return borrower.awaiting(wait);
  }

  public boolean holdsConnections() {
    return borrower.holdsConnections();
  }

  /** Whether a new object could take this one's place without the client noticing. */
  public boolean holdsNothing() {
    return current() == null
        && !isUnderLockTables()
        && next.equals(Characteristics.UNSET)
        && borrower.pinned() == null
        && borrower.isIdle();
  }

  /** The client has gone. */
  public void abandon() {
    idleTimer.cancel();
    borrower.abandon();
  }

  /** Runs one statement of the client's, and times the pause after it. */
  public <T> Future<T> attending(Supplier<Future<T>> statement) {
    idleTimer.busy();
    return statement
        .get()
        .andThen(
            ignored -> {
              if (isOpen()) {
                idleTimer.idleInTransaction(borrower.coordinator());
              }
            });
  }

  private void expire() {
    if (open != null) {
      open.expire(
          TransactionErrors.idleTooLong(borrower.coordinator().map().transactions().idleSeconds()));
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

  private @Nullable Transaction current() {
    if (open != null && open.hasEnded()) {
      open = null;
      TableLock held = hold.lock();
      if (held != null) {
        held.rollback();
      }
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
    return new Transaction(borrower, characteristics, Purpose.ANY);
  }
}
