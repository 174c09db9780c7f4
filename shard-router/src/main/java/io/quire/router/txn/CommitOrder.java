package io.quire.router.txn;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.router.config.Database;
import io.quire.router.config.Server;
import io.quire.router.config.ShardMap;
import io.quire.router.metadata.NamedLock;
import io.quire.router.txn.PeerGateway.Role;
import io.quire.router.xa.ParticipantRegistry;
import io.quire.router.xa.XaParticipant;
import io.quire.router.xa.XaParticipants;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * What all event loops under one map share so that reads see commits whole and in order: the gate
 * for this gateway's commits, the locks for those of the others, and the servers on which a commit
 * may have been left unfinished. Any thread may call it.
 */
public final class CommitOrder {
  /** What the registry's rows come to. The list has the instances whose windows commits await. */
  private record Others(
      boolean exist,
      boolean write,
      boolean spanServers,
      boolean keepSums,
      List<Long> readers,
      Map<String, String> passSql) {}

  /** A participant's records about these peers. */
  record LockedRecords(XaParticipant participant, List<Long> peers) {}

  /** A server is in doubt while these two differ. */
  private record Doubt(AtomicLong raised, AtomicLong lifted) {}

  private final ParticipantRegistry participants;
  private final Registration registration;
  private final long instance;
  private final boolean checksReads;
  private final boolean ordersReads;
  private final boolean keepsSums;
  private final CommitGate gate;
  private final UnseenCommits unseen = new UnseenCommits();
  private final CommitSlots slots = new CommitSlots();
  private final RecordComparison.Total total = new RecordComparison.Total();
  private final WindowLocks locks = new WindowLocks();
  private final Map<Server, Doubt> doubts = new HashMap<>();
  private final Map<Server, Database> firstDatabases = new HashMap<>();
  private final Map<Server, Long> committingIds = new ConcurrentHashMap<>();
  private final AtomicLong changes = new AtomicLong();
  private @Nullable List<Long> known;
  private volatile Others others = new Others(false, false, false, true, List.of(), Map.of());

  public CommitOrder(ParticipantRegistry participants, Registration registration) {
    ShardMap map = participants.map();
    this.participants = participants;
    this.registration = registration;
    this.instance = registration.instance();
    this.checksReads = map.transactions().checksSnapshots() && map.servers().size() > 1;
    this.ordersReads = checksReads && Role.of(map).contains(Role.ORDERS_READS);
    this.keepsSums = XaParticipants.keepsSums(map);
    this.gate = new CommitGate(map.servers());
    for (Server server : map.servers()) {
      doubts.put(server, new Doubt(new AtomicLong(1), new AtomicLong()));
      firstDatabases.put(server, XaParticipants.databasesOn(server, map).get(0));
    }
  }

  /** Blocks until the windows and commits that began without regard to these peers are over. */
  public void follow(List<PeerGateway> peers, boolean rejoined) {
    List<Long> instances = peers.stream().map(PeerGateway::instance).toList();
    if (instances.equals(known) && !rejoined) {
      return;
    }
    known = instances;
    unseen.notePeers(peers.isEmpty());
    boolean write = peers.stream().anyMatch(peer -> peer.has(Role.WRITES));
    List<Long> readers = new ArrayList<>();
    peers.stream()
        .filter(peer -> peer.has(Role.ORDERS_READS))
        .forEach(peer -> readers.add(peer.instance()));
    if (write && ordersReads) {
      // A commit of its own may depend on another gateway's, which only the locks wait for.
      readers.add(instance);
    }
    List<PeerGateway> spanning =
        peers.stream().filter(peer -> peer.has(Role.SPANS_SERVERS)).toList();
    slots.divide(
        spanning.stream().filter(peer -> peer.instance() < instance).count(), spanning.size() + 1L);
    // One that has gone may have left a commit unfinished.
    doubts.keySet().forEach(this::doubt);
    others =
        new Others(
            !peers.isEmpty(),
            write,
            !spanning.isEmpty(),
            spanning.stream().allMatch(peer -> peer.has(Role.KEEPS_SUMS)),
            participants.map().servers().size() > 1 ? readers : List.of(),
            new ConcurrentHashMap<>());
    changes.incrementAndGet();
    List<Future<?>> begun = new ArrayList<>(slots.exclusiveUses());
    doubts
        .keySet()
        .forEach(server -> begun.add(gate.await(CommitGate.Kind.WINDOW, server, Runnable::run)));
    Future.join(begun)
        .toCompletionStage()
        .thenApply(ignored -> true)
        .toCompletableFuture()
        .completeOnTimeout(false, SnapshotWindow.LONGEST.toMillis(), TimeUnit.MILLISECONDS)
        .join();
  }

  ParticipantRegistry participants() {
    return participants;
  }

  Registration registration() {
    return registration;
  }

  CommitGate gate() {
    return gate;
  }

  UnseenCommits unseen() {
    return unseen;
  }

  CommitSlots slots() {
    return slots;
  }

  RecordComparison.Total total() {
    return total;
  }

  WindowLocks locks() {
    return locks;
  }

  /** False with one server, and under {@code snapshot: per_server}. */
  boolean checksReads() {
    return checksReads;
  }

  /** False also for a read-only gateway outside the cluster, for which no commit waits. */
  boolean ordersReads() {
    return ordersReads;
  }

  boolean keepsSums() {
    return keepsSums;
  }

  int serverCount() {
    return doubts.size();
  }

  boolean needsLocks() {
    return ordersReads && others.write;
  }

  boolean othersSpanServers() {
    return others.spanServers;
  }

  /** Whether no other gateway commits across servers, and this one reads no replicas. */
  boolean gateSeesAllCommits() {
    return ordersReads
        && !othersSpanServers()
        && !participants.map().readOnly()
        && registration.isHeld();
  }

  /**
   * Whether every commit that can be under way on this server has changed a sum there. One of an
   * earlier release has not, and a read-only gateway cannot tell who wrote what it reads.
   */
  boolean sumsCoverCommits(Server server) {
    return keepsSums
        && !participants.map().readOnly()
        && registration.isHeld()
        && others.keepSums
        && !isDoubted(server);
  }

  /** The fewest rows among which each commit under way on a server has locked one in its slot. */
  LockedRecords lockedByCommits(XaParticipant participant) {
    return sumsCoverCommits(participant.server())
        ? new LockedRecords(participant.sums(), List.of(XaParticipant.SUM))
        : new LockedRecords(participant, participants.current().ids());
  }

  /**
   * Whether nobody but this gateway's commits is locking commit records. A read-only gateway's
   * readers may, even if no commit waits for their windows.
   */
  boolean commitsLockAlone() {
    return !others.exist && !locks.hasLockedRecordsLately() && registration.isHeld();
  }

  /** Grows when the gateways change, or the MySQL that commits find at a server's address. */
  long changes() {
    return changes.get();
  }

  /** Notes the {@code server_id} behind a connection that is about to commit across servers. */
  void noteCommitOn(Server server, long serverId) {
    Long before = committingIds.put(server, serverId);
    if (before != null && before != serverId) {
      changes.incrementAndGet();
    }
  }

  /** Whether the latest commit across servers found another MySQL at this address. */
  boolean commitsElsewhere(Server server, long serverId) {
    return committingIds.getOrDefault(server, serverId) != serverId;
  }

  /** Whether a server without commit records may have got some since it was last looked at. */
  boolean mayGainRecords(Server server) {
    return (othersSpanServers() || participants.map().readOnly())
        && !participants.current().withTable().contains(server);
  }

  /** The named lock that this gateway holds on a server while its readers open snapshots. */
  NamedLock windowLock(Server server) {
    return windowLock(instance, suffix(server));
  }

  /** What a commit runs first, to wait for other gateways' windows. Null if there are none. */
  @Nullable String passSql(Server server) {
    Others now = others;
    return now.readers.isEmpty()
        ? null
        : now.passSql.computeIfAbsent(
            suffix(server),
            suffix ->
                now.readers.stream()
                    .map(reader -> WindowLocks.passSql(windowLock(reader, suffix)))
                    .collect(joining(", ", "DO ", "")));
  }

  /** Two accounts on one MySQL count as two servers, whose locks must not meet. */
  private String suffix(Server server) {
    Database database =
        participants
            .current()
            .of(server)
            .map(XaParticipant::database)
            .orElse(firstDatabases.get(server));
    return HexFormat.of()
        .toHexDigits((requireNonNull(database).label() + "." + database.name()).hashCode());
  }

  private static NamedLock windowLock(long instance, String suffix) {
    return NamedLock.named("quire.window." + instance + "." + suffix);
  }

  /** Notes that a commit may be unfinished on this server, with nobody here seeing to it. */
  void doubt(Server server) {
    requireNonNull(doubts.get(server)).raised.incrementAndGet();
  }

  boolean isDoubted(Server server) {
    Doubt doubt = requireNonNull(doubts.get(server));
    return doubt.raised.get() != doubt.lifted.get();
  }

  /**
   * Gives what clears the doubts raised so far, for a recovery pass that begins after this call.
   */
  Runnable clearer(Server server) {
    Doubt doubt = requireNonNull(doubts.get(server));
    long raised = doubt.raised.get();
    return () -> doubt.lifted.accumulateAndGet(raised, Math::max);
  }
}
