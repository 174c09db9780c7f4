package io.quire.router.txn;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.RowAccess;
import io.quire.router.backend.Connection;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.Server;
import io.quire.router.txn.Transaction.Purpose;
import io.vertx.core.Future;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Tells what a client's read would see, and runs it in its transaction or in one of its own. */
public final class SessionReads {
  private final SessionTransaction transactions;
  private final SessionConnections sessionConnections;

  SessionReads(SessionTransaction transactions, SessionConnections sessionConnections) {
    this.transactions = transactions;
    this.sessionConnections = sessionConnections;
  }

  /** What a read of these tables, and perhaps of plain ones, would see now. */
  public Visibility visibility(
      Settings settings, Collection<PhysicalTable> tables, boolean readsPlain, RowAccess access) {
    Transaction transaction = transactions.current();
    Set<PhysicalTable> written = transaction == null ? Set.of() : transaction.written();
    boolean alone = transaction == null && settings.autocommit();
    boolean ownHome =
        !alone
            && (sessionConnections.pinned() != null
                || (transaction != null && transaction.hasChanged(sessionConnections.home())));
    return Visibility.of(
        access,
        requireNonNull(transactions.characteristics(settings).isolation()),
        alone,
        !Collections.disjoint(tables, written)
            && requireNonNull(transaction).ownWrites().mayHideRows(tables),
        !written.isEmpty() || (readsPlain && ownHome));
  }

  /** Whether the next consistent read would be the first of a transaction on all servers. */
  public boolean awaitsSnapshot(Settings settings) {
    Transaction transaction = transactions.currentOrImplied(settings);
    return transaction != null && transaction.awaitsSnapshot();
  }

  Future<Void> awaitCommits(Server server) {
    Transaction transaction = transactions.current();
    return transaction != null && transaction.hasSnapshot()
        ? Future.succeededFuture()
        : sessionConnections.awaitCommits(List.of(server));
  }

  /** Runs a read of several statements so that it has the visibility that was promised for it. */
  public <T> Future<T> read(
      Collection<Server> servers,
      Settings settings,
      Visibility visibility,
      Function<Connections, Future<T>> work) {
    Characteristics wanted = transactions.characteristics(settings);
    Transaction transaction = transactions.currentOrImplied(settings);
    boolean ownSnapshot =
        visibility == Visibility.SNAPSHOT
            && (transaction == null || wanted.isolation() == Isolation.READ_COMMITTED);
    if (transaction != null && !ownSnapshot) {
      return transaction.read(servers, settings, visibility, work);
    }
    transactions.forgetNext();
    StandaloneRead own =
        new StandaloneRead(
            sessionConnections,
            transaction == null ? Purpose.READ : Purpose.READ_APART,
            null,
            servers,
            settings);
    return (transaction == null ? Future.succeededFuture() : transaction.requireIntact())
        .compose(
            ignored -> own.run(ownSnapshot ? StandaloneRead.SNAPSHOT : wanted, visibility, work));
  }

  /**
   * As {@link #read} outside a transaction, where home's snapshot is opened on this connection and
   * outlasts the work.
   *
   * @param readOnly false if temporary tables may have to be made in that snapshot
   */
  public <T> Future<T> readWith(
      Connection home,
      boolean readOnly,
      Collection<Server> servers,
      Settings settings,
      Function<Connections, Future<T>> work) {
    transactions.forgetNext();
    return new StandaloneRead(sessionConnections, Purpose.READ, home, servers, settings)
        .run(new Characteristics(Isolation.REPEATABLE_READ, readOnly), Visibility.SNAPSHOT, work);
  }

  /**
   * For a read of several servers that is a transaction by itself: see {@link Snapshots#openOnce}.
   */
  public <T> Future<T> readWhileChecking(
      Collection<Server> servers,
      Settings settings,
      BiFunction<Connections, Future<Boolean>, Future<T>> work) {
    return new StandaloneRead(sessionConnections, Purpose.READ, null, servers, settings)
        .runWhileChecking(work);
  }

  /**
   * For work that sends one statement to each server and keeps the rows to itself: see {@link
   * QuietReads}. After null, the caller reads in one of the other ways.
   */
  public <T> Future<@Nullable T> readAtOnce(
      Collection<Server> servers,
      Settings settings,
      Visibility visibility,
      Function<Connections, Future<T>> work) {
    Transaction transaction = transactions.current();
    boolean ownSnapshot =
        transaction == null
            ? transactions.isPlainAutocommit(settings)
            : transaction.characteristics().isolation() == Isolation.READ_COMMITTED
                && settings.characteristics().isolation() == Isolation.READ_COMMITTED;
    if (visibility != Visibility.SNAPSHOT || !ownSnapshot) {
      return Future.succeededFuture();
    }
    QuietReads reads = sessionConnections.runtime().quietReads();
    return (transaction == null ? Future.succeededFuture() : transaction.requireIntact())
        .compose(
            ignored ->
                reads.attempt(sessionConnections, transaction != null, servers, settings, work));
  }

  /** Runs one statement that reads one server. */
  public <T> Future<T> readOne(
      Server server,
      Settings settings,
      Visibility visibility,
      Function<Connection, Future<T>> work) {
    if (transactions.isPlainAutocommit(settings)) {
      List<Server> servers = List.of(server);
      return sessionConnections
          .use(
              server,
              settings,
              connection ->
                  visibility.isConsistent()
                      ? sessionConnections
                          .awaitCommits(servers)
                          .compose(ignored -> work.apply(connection))
                      : work.apply(connection))
          .recover(
              failure ->
                  new StandaloneRead(sessionConnections, Purpose.READ, null, servers, settings)
                      .withLocksAfter(failure, all -> work.apply(all.to(server))));
    }
    boolean own =
        visibility == Visibility.SNAPSHOT
            && transactions.characteristics(settings).isolation() == Isolation.READ_COMMITTED;
    return read(
        List.of(server),
        settings,
        own ? Visibility.PER_STATEMENT : visibility,
        connections -> work.apply(connections.to(server)));
  }

  /** For a point select of one row in autocommit: see {@link PointReadBatcher#submit}. */
  public <T> Future<@Nullable T> share(
      Server server, String table, Settings settings, Function<Connection, Future<T>> work) {
    return sessionConnections
        .runtime()
        .batcher()
        .submit(sessionConnections, server, table, settings, work);
  }

  /**
   * As {@link SessionTransaction#onHome}, for SHOW that is not to open the snapshot. MySQL reads
   * its dictionary in the transaction's snapshot, which must not open on home alone.
   *
   * @param temporary whether it may concern a temporary table, which no other connection sees
   */
  public <T> Future<T> onDictionary(
      Settings settings, boolean temporary, Function<Connection, Future<T>> work) {
    Transaction transaction = transactions.current();
    return transaction != null
            && transaction.awaitsSnapshot()
            && !temporary
            && !transactions.hasLockedTables()
        ? sessionConnections.useAnother(sessionConnections.home(), settings, work)
        : transactions.onHome(settings, work);
  }
}
