package io.quire.router.txn;

import static java.util.Objects.requireNonNull;

import io.quire.router.config.Server;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;

/**
 * Keeps one gateway's commits apart from the moments in which its readers open snapshots. All event
 * loops share it.
 *
 * <p>A window and a commit across servers exclude each other on every server that they share, and
 * take turns in groups. A commit or a read on one server holds nothing: it only waits for those of
 * the other kind that were inside when it came. So a stalled server holds up nobody who does not
 * need it.
 */
final class CommitGate {
  enum Kind {
    /** A reader is opening its snapshots. */
    WINDOW,
    /** A commit across servers is being decided, or has yet to reach them all. */
    COMMIT;

    private Kind other() {
      return this == WINDOW ? COMMIT : WINDOW;
    }
  }

  /** One who waits until no ticket up to this number is inside. */
  private record Waiter(long lastNumber, Runnable wake) {}

  /** One kind on one server. A client has one entry at a time, which bounds these. */
  private static final class Side {
    private final Set<Ticket> inside = new LinkedHashSet<>();
    private final Set<Ticket> queued = new LinkedHashSet<>();
    private final Deque<Waiter> waiters = new ArrayDeque<>();
    private volatile boolean occupied;

    /** How many have been let in or, for commits on one server, let through. */
    private final AtomicLong passed = new AtomicLong();
  }

  private final Map<Kind, Map<Server, Side>> sides = new EnumMap<>(Kind.class);
  private long lastNumber;

  CommitGate(Collection<Server> servers) {
    for (Kind kind : Kind.values()) {
      sides.put(kind, servers.stream().collect(Collectors.toMap(each -> each, each -> new Side())));
    }
  }

  /** Completes on the caller's event loop, once the other kind has left these servers. */
  synchronized Future<Ticket> enter(Kind kind, Collection<Server> servers, Executor loop) {
    Ticket ticket = new Ticket(kind, servers, loop);
    if (ticket.meetsNobody(true)) {
      ticket.admit();
      return Future.succeededFuture(ticket);
    }
    servers.forEach(server -> side(kind, server).queued.add(ticket));
    return ticket.admitted.future();
  }

  /** Completes once those of this kind that are inside now have left this server. */
  Future<Void> await(Kind kind, Server server, Executor loop) {
    Side side = side(kind, server);
    if (!side.occupied) {
      return Future.succeededFuture();
    }
    Promise<Void> passed = Promise.promise();
    synchronized (this) {
      if (!side.occupied) {
        return Future.succeededFuture();
      }
      side.waiters.add(new Waiter(lastNumber, () -> loop.execute(passed::complete)));
    }
    return passed.future();
  }

  /** Completes when a commit on this server alone may be sent. */
  Future<Void> passCommit(Server server, Executor loop) {
    return await(Kind.WINDOW, server, loop)
        .andThen(ignored -> side(Kind.COMMIT, server).passed.incrementAndGet());
  }

  /**
   * A number that grows with each commit that is let through to one of these servers. Empty while a
   * commit across servers is inside.
   */
  OptionalLong commitsPassed(Collection<Server> servers) {
    long sum = 0;
    for (Server server : servers) {
      Side side = side(Kind.COMMIT, server);
      // In this order, since a ticket occupies its side before it is counted.
      sum += side.passed.get();
      if (side.occupied) {
        return OptionalLong.empty();
      }
    }
    return OptionalLong.of(sum);
  }

  private Side side(Kind kind, Server server) {
    return requireNonNull(requireNonNull(sides.get(kind)).get(server));
  }

  /** One window's or one commit's place on its servers. */
  final class Ticket {
    private final Kind kind;
    private final Set<Server> servers;
    private final Executor loop;
    private final Promise<Ticket> admitted = Promise.promise();
    private long number;

    private Ticket(Kind kind, Collection<Server> servers, Executor loop) {
      this.kind = kind;
      this.servers = new HashSet<>(servers);
      this.loop = loop;
    }

    /** Says whether it was still inside there. */
    boolean leave(Server server) {
      synchronized (CommitGate.this) {
        if (!servers.remove(server)) {
          return false;
        }
        Side own = side(kind, server);
        own.inside.remove(this);
        own.occupied = !own.inside.isEmpty();
        long oldest = own.occupied ? own.inside.iterator().next().number : Long.MAX_VALUE;
        while (!own.waiters.isEmpty() && own.waiters.element().lastNumber < oldest) {
          own.waiters.remove().wake.run();
        }
        if (!own.occupied) {
          admitFrom(side(kind.other(), server), false);
          admitFrom(own, true);
        }
        return true;
      }
    }

    void leave() {
      synchronized (CommitGate.this) {
        List.copyOf(servers).forEach(this::leave);
      }
    }

    /** Leaves the servers on which somebody waits for it. */
    void giveWay() {
      synchronized (CommitGate.this) {
        for (Server server : List.copyOf(servers)) {
          if (!side(kind, server).waiters.isEmpty()
              || !side(kind.other(), server).queued.isEmpty()) {
            leave(server);
          }
        }
      }
    }

    /** With {@code inTurn} it also lets those go first who are queued, so that none starves. */
    private boolean meetsNobody(boolean inTurn) {
      for (Server server : servers) {
        Side others = side(kind.other(), server);
        if (others.occupied || (inTurn && !others.queued.isEmpty())) {
          return false;
        }
      }
      return true;
    }

    private void admit() {
      number = ++lastNumber;
      for (Server server : servers) {
        Side own = side(kind, server);
        own.queued.remove(this);
        own.inside.add(this);
        own.occupied = true;
        own.passed.incrementAndGet();
      }
    }
  }

  private static void admitFrom(Side side, boolean inTurn) {
    for (Ticket ticket : List.copyOf(side.queued)) {
      if (ticket.meetsNobody(inTurn)) {
        ticket.admit();
        ticket.loop.execute(() -> ticket.admitted.complete(ticket));
      }
    }
  }
}
