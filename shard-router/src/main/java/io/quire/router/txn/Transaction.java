package io.quire.router.txn;

import static java.util.Objects.requireNonNull;

import io.quire.router.backend.Connection;
import io.quire.router.error.Errors;
import io.quire.router.error.SqlError;
import io.quire.router.map.PhysicalTable;
import io.quire.router.map.Server;
import io.quire.router.wire.Ok;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One transaction: a local one on each server that it has reached. */
final class Transaction {
  private static final int MOST_SAVEPOINTS = 10_000;
  private static final String STATEMENT_SAVEPOINT = "SAVEPOINT quire_statement";

  private final Borrower borrower;
  private final Characteristics characteristics;
  private final boolean apart;
  private final Map<Server, Connection> branches = new LinkedHashMap<>();
  private final Set<Server> changedServers = new HashSet<>();
  private final Set<PhysicalTable> written = new HashSet<>();

  /** The client's names in lower case, oldest first. On the servers each is named by its index. */
  private final List<String> savepoints = new ArrayList<>();

  private @Nullable SqlError loss;
  private boolean ended;

  /**
   * Takes no connection yet.
   *
   * @param characteristics with nothing left open
   * @param apart whether it must stay off the connections of the client's own transaction
   */
  Transaction(Borrower borrower, Characteristics characteristics, boolean apart) {
    this.borrower = borrower;
    this.characteristics = characteristics;
    this.apart = apart;
  }

  Characteristics characteristics() {
    return characteristics;
  }

  Set<PhysicalTable> written() {
    return written;
  }

  /** Whether a server has rolled it back, as for a deadlock. */
  boolean hasEnded() {
    return ended;
  }

  boolean hasBranch(Server server) {
    return branches.containsKey(server);
  }

  /** Runs work that changes no rows. Its statements go out together with any BEGIN. */
  <T> Future<T> read(
      Collection<Server> servers, Settings settings, Function<Connections, Future<T>> work) {
    return reach(servers, settings, "", false)
        .compose(
            connections ->
                Steps.attempt(() -> work.apply(connections))
                    .recover(failure -> settle(connections, false, failure)));
  }

  /** Runs work that changes rows, and with {@code undoable} takes all of it back if it fails. */
  <T> Future<T> write(
      Collection<Server> servers,
      Settings settings,
      boolean undoable,
      Function<Connections, Future<T>> work) {
    return reach(servers, settings, "", true)
        .compose(
            connections -> {
              changedServers.addAll(servers);
              Future<?> marked =
                  undoable
                      ? onEach(connections.byServer().values(), STATEMENT_SAVEPOINT)
                      : Future.succeededFuture();
              return marked
                  .compose(ignored -> work.apply(connections))
                  .recover(failure -> settle(connections, undoable, failure));
            });
  }

  Future<Connections> openSnapshots(Settings settings) {
    return reach(borrower.all(), settings, "WITH CONSISTENT SNAPSHOT, ", true);
  }

  /** A write must not be sent behind a BEGIN that may yet fail, or it would commit by itself. */
  private Future<Connections> reach(
      Collection<Server> servers, Settings settings, String option, boolean awaitBegin) {
    Map<Server, Connection> reached = new LinkedHashMap<>();
    List<Future<Ok>> begun = new ArrayList<>();
    return requireIntact()
        .compose(
            ignored ->
                Steps.inTurn(
                    borrower.ordered(servers),
                    server ->
                        join(server, settings, option, begun)
                            .onSuccess(connection -> reached.put(server, connection))))
        .compose(ignored -> awaitBegin ? Future.join(begun).mapEmpty() : Future.succeededFuture())
        .map(ignored -> new Connections(reached));
  }

  private Future<Connection> join(
      Server server, Settings settings, String option, List<Future<Ok>> begun) {
    Connection branch = branches.get(server);
    if (branch != null) {
      return branch.assume(settings.variables());
    }
    Future<Connection> borrowed =
        apart
            ? borrower.borrowAnother(server, settings.variables())
            : borrower.borrow(server, settings.variables());
    return borrowed.map(
        connection -> {
          branches.put(server, connection);
          Isolation isolation = requireNonNull(characteristics.isolation());
          if (isolation != settings.characteristics().isolation()) {
            begun.add(connection.require("SET TRANSACTION ISOLATION LEVEL " + isolation.sql()));
          }
          String access = requireNonNull(characteristics.readOnly()) ? "READ ONLY" : "READ WRITE";
          begun.add(connection.require("START TRANSACTION " + option + access));
          IntStream.range(0, savepoints.size())
              .forEach(index -> begun.add(connection.require("SAVEPOINT s" + index)));
          return connection;
        });
  }

  /**
   * After an error: finds out whether a server gave up the transaction, and has the rest follow.
   */
  private <T> Future<T> settle(Connections connections, boolean undo, Throwable failure) {
    Collection<Connection> used = connections.byServer().values();
    return onEach(used, "DO 0")
        .compose(
            ignored -> {
              if (!used.stream().allMatch(Connection::inTransaction)) {
                ended = true;
                return rollback();
              }
              return undo
                  ? onEach(used, "ROLLBACK TO " + STATEMENT_SAVEPOINT)
                  : Future.succeededFuture();
            })
        .transform(ignored -> requireIntact())
        .transform(ignored -> Future.failedFuture(failure));
  }

  /** Once a branch is lost the others are rolled back, and every later statement fails. */
  Future<Void> requireIntact() {
    for (Connection branch : branches.values()) {
      if (!branch.isOpen()) {
        loss = Errors.transactionLost(branch.shards());
      }
    }
    SqlError lost = loss;
    return lost == null
        ? Future.succeededFuture()
        : rollback().compose(ignored -> Future.failedFuture(lost));
  }

  Future<Void> savepoint(String name) {
    if (savepoints.size() >= MOST_SAVEPOINTS) {
      throw Errors.overLimit(MOST_SAVEPOINTS + " savepoints in a transaction", "Release some.");
    }
    String key = name.toLowerCase(Locale.ROOT);
    int old = savepoints.indexOf(key);
    if (old >= 0 && old < savepoints.size() - 1) {
      // No name is empty, so the older one of this name can never be found again.
      savepoints.set(old, "");
    }
    if (old < 0 || old < savepoints.size() - 1) {
      savepoints.add(key);
    }
    return onAll("SAVEPOINT s" + (savepoints.size() - 1));
  }

  Future<Void> rollBackTo(String name) {
    int index = indexOf(name);
    savepoints.subList(index + 1, savepoints.size()).clear();
    return onAll("ROLLBACK TO SAVEPOINT s" + index);
  }

  Future<Void> release(String name) {
    int index = indexOf(name);
    savepoints.subList(index, savepoints.size()).clear();
    return onAll("RELEASE SAVEPOINT s" + index);
  }

  private int indexOf(String name) {
    int index = savepoints.indexOf(name.toLowerCase(Locale.ROOT));
    if (index < 0 || name.isEmpty()) {
      throw Errors.noSuchSavepoint(name);
    }
    return index;
  }

  /**
   * Commits on one server after another. Those that only read go first: they have nothing to lose.
   */
  Future<Void> commit() {
    List<Server> order = new ArrayList<>(branches.keySet());
    order.sort(Comparator.comparing(changedServers::contains));
    List<String> committed = new ArrayList<>();
    return borrower.finishing(
        requireIntact()
            .compose(ignored -> Steps.inTurn(order, server -> commit(server, committed)))
            .andThen(ignored -> giveBackAll()));
  }

  private Future<Ok> commit(Server server, List<String> committed) {
    Connection branch = requireNonNull(branches.get(server));
    boolean changed = changedServers.contains(server);
    return branch
        .require("COMMIT AND NO CHAIN NO RELEASE")
        .onSuccess(ignored -> committed.addAll(changed ? List.of(branch.shards()) : List.of()))
        .recover(
            failure ->
                Future.failedFuture(
                    changed
                        ? Errors.commitFailed(
                            branch.shards(), committed, String.valueOf(failure.getMessage()))
                        : Errors.transactionLost(branch.shards())));
  }

  /** Never fails: a server rolls back what it has lost the connection of. */
  Future<Void> rollback() {
    return onEach(branches.values(), "ROLLBACK")
        .transform(
            ignored -> {
              giveBackAll();
              return Future.succeededFuture();
            });
  }

  /** Ends the transaction without waiting. Whatever is not committed is rolled back. */
  void giveBackAll() {
    List<Connection> ending = List.copyOf(branches.values());
    branches.clear();
    ending.forEach(branch -> borrower.giveBack(branch, false));
  }

  private Future<Void> onAll(String sql) {
    return requireIntact().compose(ignored -> onEach(branches.values(), sql));
  }

  private static Future<Void> onEach(Collection<Connection> connections, String sql) {
    return Steps.together(List.copyOf(connections), connection -> connection.require(sql))
        .mapEmpty();
  }
}
