package io.quire.router.txn;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.wire.Ok;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Variables;
import io.quire.router.config.Server;
import io.quire.router.xa.XaParticipants;
import io.quire.router.xa.Xid;
import io.vertx.core.Future;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The servers that one transaction has reached. A plain transaction cannot become an XA branch
 * later, so the first gets a plain one, which costs nothing extra, and the others get branches.
 */
final class Branches {
  /** MySQL allows temporary tables only in a branch that stays with its connection. */
  private static final String STAY_ATTACHED = "/*!80029 SET xa_detach_on_prepare = OFF */";

  private final SessionConnections sessionConnections;
  private final Characteristics characteristics;
  private final boolean mayWrite;
  private final XaParticipants participants;
  private final long id;
  private final long began = System.currentTimeMillis();
  private final Map<Server, Branch> byServer = new LinkedHashMap<>();
  private final boolean apart;
  private @Nullable Connection lent;

  Branches(
      SessionConnections sessionConnections,
      Characteristics characteristics,
      Transaction.Purpose purpose) {
    this.sessionConnections = sessionConnections;
    this.characteristics = characteristics;
    this.mayWrite =
        purpose == Transaction.Purpose.ANY && !requireNonNull(characteristics.readOnly());
    this.apart = purpose == Transaction.Purpose.READ_APART;
    this.participants = sessionConnections.runtime().participants().current();
    this.id = sessionConnections.runtime().newTransactionId();
  }

  long id() {
    return id;
  }

  /** Tells it from others that are open, and is larger for a younger one. */
  long seniority() {
    return began << 20 | (id & 0xfffff);
  }

  XaParticipants participants() {
    return participants;
  }

  List<Branch> all() {
    return List.copyOf(byServer.values());
  }

  Map<Server, Connection> connections() {
    Map<Server, Connection> connections = new LinkedHashMap<>();
    byServer.forEach((server, branch) -> connections.put(server, branch.connection()));
    return connections;
  }

  int size() {
    return byServer.size();
  }

  /**
   * Whether a statement for these servers could wait on one while it holds locks on another. If
   * not, any cycle through it shows as one through a transaction on a single server.
   */
  boolean mayLinkWaits(Collection<Server> servers) {
    int involved = 0;
    for (Branch branch : byServer.values()) {
      involved += branch.holdsLocks() || servers.contains(branch.server()) ? 1 : 0;
    }
    return involved > 1;
  }

  @Nullable Branch on(Server server) {
    return byServer.get(server);
  }

  /**
   * Has home's branch run on a connection that its lender gives back, and whose transaction it
   * ends.
   */
  void useForHome(Connection connection) {
    lent = connection;
  }

  /** Takes a connection. Nothing is begun on it yet. */
  Future<Branch> add(Server server, Variables variables) {
    Future<Connection> borrowed =
        lent != null && server.equals(sessionConnections.home())
            ? lent.assume(variables)
            : apart
                ? sessionConnections.borrowAnother(server, variables)
                : sessionConnections.borrow(server, variables);
    return borrowed.map(
        connection -> {
          boolean plain =
              !mayWrite
                  || participants.refusal() != null
                  || participants.of(server).isEmpty()
                  || byServer.values().stream().noneMatch(Branch::isPlain);
          if (!plain
              && server.equals(sessionConnections.home())
              && connection.notes().add(STAY_ATTACHED)) {
            connection.require(STAY_ATTACHED);
          }
          Branch branch =
              new Branch(
                  server,
                  connection,
                  plain ? null : new Xid(id, participants.of(server).orElseThrow()));
          byServer.putIfAbsent(server, branch);
          return branch;
        });
  }

  Future<Ok> begin(Branch branch, Settings settings, boolean withSnapshot) {
    return branch.begin(characteristics, settings.characteristics(), withSnapshot);
  }

  /**
   * Rolls back what has not ended. The result never fails: a server rolls back what it has lost the
   * connection of.
   */
  Future<?> drop(Branch branch) {
    byServer.remove(branch.server(), branch);
    if (branch.connection().equals(lent)) {
      return Future.succeededFuture();
    }
    Future<?> clean = branch.rollback().otherwiseEmpty();
    sessionConnections.giveBackAfter(branch.connection(), clean);
    return clean;
  }

  Future<Void> dropAll() {
    return Future.join(all().stream().map(this::drop).toList()).mapEmpty();
  }

  /** Such as {@code s0 (127.0.0.1:3401) and s1 (127.0.0.1:3402)}. */
  static String describe(Collection<Branch> branches) {
    return branches.stream().map(branch -> branch.connection().shards()).collect(joining(" and "));
  }
}
