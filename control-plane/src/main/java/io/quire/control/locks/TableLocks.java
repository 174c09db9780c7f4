package io.quire.control.locks;

import static java.util.Objects.requireNonNull;

import io.quire.control.lease.Lease;
import io.quire.router.txn.PeerGateway;
import io.quire.router.txn.TableAccess;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The table locks of all gateways, as one of them knows them. Any thread may call it.
 *
 * <p>From the moment that a gateway knows of a request, it holds back the statements that the lock
 * would exclude. It consents once those that had begun are over, and their transactions too. A
 * request is granted when every gateway consents. Of two that conflict the lower number goes first,
 * and a new number is above all that its gateway has seen, as in Ricart and Agrawala's algorithm.
 */
public final class TableLocks implements Lease.PeerListener {
  private static final Comparator<Request> FIRST =
      Comparator.<Request>comparingLong(request -> request.number)
          .thenComparingLong(request -> request.instance);

  private final Lease lease;
  private final Set<Client> clients = ConcurrentHashMap.newKeySet();
  private final Map<String, Request> requests = new HashMap<>();
  private final Set<Client> waiting = new LinkedHashSet<>();
  private Map<Long, LockState> peers = Map.of();
  private long highestNumber;

  /** While there is no request, a statement costs one write and one read of a volatile field. */
  private volatile boolean inUse;

  public TableLocks(Lease lease) {
    this.lease = lease;
  }

  @Override
  public synchronized void follow(List<PeerGateway> others, boolean rejoined) {
    peers =
        others.stream()
            .collect(
                Collectors.toMap(
                    PeerGateway::instance, peer -> LockState.parse(peer.tableLocks())));
    for (Request request : List.copyOf(requests.values())) {
      LockState owner = peers.getOrDefault(request.instance, LockState.NONE);
      if (request.owner == null ? !owner.requests().containsKey(request.number) : rejoined) {
        requests.remove(request.name());
        request.lose();
      }
    }
    // Before any new request, so that one which is made again lets those through that it held up.
    admitWaiting();
    peers.forEach(
        (instance, state) ->
            state
                .requests()
                .forEach(
                    (number, access) -> {
                      Request request = new Request(instance, number, access, null);
                      if (!requests.containsKey(request.name())) {
                        add(request);
                        // It may have been granted while the others took this gateway for gone.
                        request.blockers.forEach(client -> client.overruled |= rejoined);
                      }
                    }));
    settle();
  }

  /** A gateway that has died holds its locks and withholds its consent until it is found out. */
  public void lookForSilentPeers() {
    lease.rollCallSoon();
  }

  /** Has the others' consent looked for now. */
  public void hurry() {
    lease.renewSoon();
  }

  private void add(Request request) {
    highestNumber = Math.max(highestNumber, request.number);
    requests.put(request.name(), request);
    inUse = true;
    clients.stream().filter(request::isBlockedBy).forEach(request.blockers::add);
  }

  private void settle() {
    inUse = !requests.isEmpty();
    Map<Long, TableAccess> own = new HashMap<>();
    Set<String> consents = new HashSet<>();
    for (Request request : requests.values()) {
      boolean free = request.blockers.isEmpty() && !isBehindOwn(request);
      if (request.owner == null) {
        if (free) {
          consents.add(request.name());
        }
      } else {
        own.put(request.number, request.access);
        if (free
            && peers.values().stream().allMatch(peer -> peer.consents().contains(request.name()))) {
          request.grant();
        }
      }
    }
    lease.publishTableLocks(new LockState(own, consents).text());
  }

  private boolean isBehindOwn(Request request) {
    return requests.values().stream()
        .anyMatch(
            other ->
                other.owner != null
                    && !other.equals(request)
                    && other.access.excludes(request.access)
                    && (other.granted || FIRST.compare(other, request) < 0));
  }

  private void admitWaiting() {
    List.copyOf(waiting).forEach(Client::tryToBegin);
  }

  /** One LOCK TABLES, of this gateway's client or of another's. */
  public final class Request {
    private final long instance;
    private final long number;
    private final TableAccess access;
    private final @Nullable Client owner;
    private final Set<Client> blockers = new HashSet<>();
    private final Promise<Void> outcome = Promise.promise();
    private boolean granted;
    private volatile boolean lost;

    private Request(long instance, long number, TableAccess access, @Nullable Client owner) {
      this.instance = instance;
      this.number = number;
      this.access = access;
      this.owner = owner;
    }

    public TableAccess access() {
      return access;
    }

    /** Completes on its client's event loop, once it is granted or lost. */
    public Future<Void> outcome() {
      return outcome.future();
    }

    /** Whether the other gateways have gone on without it. */
    public boolean isLost() {
      return lost;
    }

    public void release() {
      synchronized (TableLocks.this) {
        if (requests.remove(name(), this)) {
          admitWaiting();
          settle();
        }
      }
    }

    private String name() {
      return instance + "." + number;
    }

    private boolean isBlockedBy(Client client) {
      return !client.equals(owner) && access.excludes(client.access());
    }

    private void grant() {
      if (!granted) {
        granted = true;
        requireNonNull(owner).loop.execute(outcome::tryComplete);
      }
    }

    private void lose() {
      lost = true;
      if (owner != null) {
        owner.loop.execute(outcome::tryComplete);
      }
    }
  }

  /** The tables that one client uses. Its methods are for that client's event loop. */
  public final class Client {
    private final Executor loop;
    private volatile TableAccess held = TableAccess.NONE;
    private volatile @Nullable Supplier<TableAccess> running;
    private volatile boolean overruled;
    private @Nullable Supplier<TableAccess> wanted;
    private @Nullable Promise<Void> admission;

    public Client(Executor loop) {
      this.loop = loop;
      clients.add(this);
    }

    /**
     * Begins a statement, whose tables any thread may ask for. Gives null if it may run, and
     * otherwise what completes when it may. Failing that ends the wait.
     */
    public @Nullable Promise<Void> begin(Supplier<TableAccess> statement) {
      running = statement;
      if (!inUse) {
        return null;
      }
      synchronized (TableLocks.this) {
        // A request that came in between has taken it for running.
        Promise<Void> admitted = Promise.promise();
        running = null;
        reconsider();
        wanted = statement;
        if (tryToBegin()) {
          return null;
        }
        admission = admitted;
        waiting.add(this);
        return admitted;
      }
    }

    /**
     * Ends a statement or its wait. A transaction keeps the tables that it has used.
     *
     * @param earlierEnded whether any transaction that was open before the statement is over
     */
    public void end(boolean inTransaction, boolean earlierEnded) {
      Supplier<TableAccess> statement = running;
      if (!inTransaction || earlierEnded) {
        held = TableAccess.NONE;
        overruled = false;
      }
      if (inTransaction && statement != null) {
        held = held.plus(statement.get());
      }
      running = null;
      if (inUse || admission != null) {
        synchronized (TableLocks.this) {
          waiting.remove(this);
          admission = null;
          running = null;
          reconsider();
        }
      }
    }

    public boolean hasWritten() {
      return !held.written().isEmpty();
    }

    /** Whether another client may have locked what its transaction has used. */
    public boolean isOverruled() {
      return overruled;
    }

    public Request request(TableAccess access) {
      synchronized (TableLocks.this) {
        Request request = new Request(lease.instance(), highestNumber + 1, access, this);
        add(request);
        settle();
        return request;
      }
    }

    public void close() {
      clients.remove(this);
      end(false, true);
    }

    /** The statement is read first, since its end moves it into what is held. */
    private TableAccess access() {
      Supplier<TableAccess> statement = running;
      return statement == null ? held : held.plus(statement.get());
    }

    /** One that a request waits for may go on, or neither would ever get anywhere. */
    private boolean tryToBegin() {
      TableAccess access = requireNonNull(wanted).get();
      for (Request request : requests.values()) {
        if (!equals(request.owner)
            && request.access.excludes(access)
            && !request.blockers.contains(this)) {
          return false;
        }
      }
      running = wanted;
      wanted = null;
      Promise<Void> admitted = admission;
      if (waiting.remove(this) && admitted != null) {
        loop.execute(admitted::tryComplete);
      }
      return true;
    }

    private void reconsider() {
      boolean changed = false;
      for (Request request : requests.values()) {
        changed |= !request.isBlockedBy(this) && request.blockers.remove(this);
      }
      if (changed) {
        settle();
      }
    }
  }
}
