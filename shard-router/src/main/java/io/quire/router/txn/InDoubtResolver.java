package io.quire.router.txn;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.wire.Ok;
import io.quire.router.backend.Connection;
import io.quire.router.backend.ControlConnection;
import io.quire.router.backend.Pools;
import io.quire.router.config.Server;
import io.quire.router.xa.CommitRecords;
import io.quire.router.xa.OutcomeResolver;
import io.quire.router.xa.OutcomeResolver.Verdict;
import io.quire.router.xa.XaParticipant;
import io.quire.router.xa.XaParticipants;
import io.quire.router.xa.Xid;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One pass over all servers, which ends every prepared branch whose outcome they tell. It takes no
 * lock, and is right however many run at once.
 */
final class InDoubtResolver {
  private static final Logger LOG = LoggerFactory.getLogger(InDoubtResolver.class);
  private static final int ANSWER_SECONDS = 3;

  /**
   * A connection that has written commit records and then stays idle for so long belongs to a
   * gateway that has stalled.
   */
  private static final int IDLE_SECONDS = 5;

  private final Pools pools;
  private final TransactionMeters meters;
  private final XaParticipants participants;
  private final boolean mayAct;
  private final Set<XaParticipant> listed = new HashSet<>();
  private final Set<Server> missed = new HashSet<>();
  private final Set<Xid> prepared = new HashSet<>();

  /** Branches that could not be ended, which happens while a connection still has them. */
  private final Set<Xid> attached = new HashSet<>();

  private final Set<Long> rolledBack = new HashSet<>();
  private final Set<Xid> ended = new HashSet<>();
  private final OutcomeResolver evidence = new OutcomeResolver(new HashMap<>());

  InDoubtResolver(
      Pools pools, TransactionMeters meters, XaParticipants participants, boolean mayAct) {
    this.meters = meters;
    this.pools = pools;
    this.participants = participants;
    this.mayAct = mayAct;
  }

  static Future<Set<Xid>> preparedOn(XaParticipant participant, ControlConnection control) {
    return control
        .ask("XA RECOVER")
        .timeout(ANSWER_SECONDS, TimeUnit.SECONDS)
        .map(rows -> Xid.among(rows, participant));
  }

  Future<?> run() {
    return Steps.together(
            mayAct ? participants.byServer().values() : List.<XaParticipant>of(), this::list)
        .compose(
            ignored ->
                Steps.together(
                    participants.byServer().values().stream()
                        .filter(participant -> !missed.contains(participant.server()))
                        .toList(),
                    this::readRecords))
        .compose(ignored -> Steps.together(List.copyOf(prepared), this::end))
        .compose(ignored -> mayAct ? cutOffStalled() : Future.succeededFuture());
  }

  /** Whether the server gave no answer. */
  boolean missed(Server server) {
    return missed.contains(server);
  }

  boolean hasEnded(long transaction, List<XaParticipant> branches) {
    return branches.stream()
        .allMatch(
            participant ->
                listed.contains(participant)
                    && !prepared.contains(new Xid(transaction, participant)));
  }

  /**
   * The lack of a commit record proves nothing by itself, since later commits replace commit
   * records once all branches have ended.
   */
  Verdict outcome(long transaction) {
    return evidence.committedOn(transaction).isPresent()
        ? Verdict.COMMIT
        : rolledBack.contains(transaction) ? Verdict.ROLLBACK : Verdict.UNDECIDED;
  }

  /**
   * The commit records of the commits that were under way on this server, and that it did not end.
   */
  List<CommitRecords.Entry> uncommitted(Server server) {
    return participants
        .of(server)
        .map(participant -> evidence.views().get(participant.id()))
        .map(
            view ->
                view.uncommitted().stream()
                    .filter(
                        entry -> !ended.contains(new Xid(entry.transaction(), view.participant())))
                    .toList())
        .orElse(List.of());
  }

  /**
   * Whether any server shows this commit record's transaction as committed, be it a replica or not.
   */
  boolean isShownElsewhere(CommitRecords.Entry entry) {
    return evidence.views().values().stream()
        .anyMatch(view -> view.committed().has(entry.transaction()));
  }

  /**
   * Whether the peer of this commit record could say that its transaction has not committed. A
   * read-only gateway asks only what its own readers can have seen.
   */
  boolean canTell(CommitRecords.Entry entry) {
    return mayAct ? evidence.canTell(entry) : evidence.views().containsKey(entry.peer());
  }

  /** The servers that cannot tell only because the account may not ask for their backlog. */
  Set<Server> lackingGrant() {
    return prepared.stream()
        .flatMap(xid -> uncommitted(xid.participant().server()).stream())
        .filter(entry -> !evidence.canTell(entry))
        .flatMap(entry -> Stream.ofNullable(evidence.views().get(entry.peer())))
        .filter(view -> view.role().isPrimary())
        .map(view -> view.participant().server())
        .collect(Collectors.toSet());
  }

  private Future<Void> list(XaParticipant participant) {
    return unlessStalled(participant, () -> preparedOn(participant, control(participant)))
        .onSuccess(
            found -> {
              listed.add(participant);
              prepared.addAll(found);
            })
        .onFailure(failure -> note(participant, failure))
        .otherwiseEmpty()
        .mapEmpty();
  }

  /** The role is asked first, so that a backlog cannot end between the two. */
  private Future<Void> readRecords(XaParticipant participant) {
    return unlessStalled(
            participant, () -> ServerRoles.ask(pools.of(participant.server()), !prepared.isEmpty()))
        .compose(
            role ->
                ask(
                    participant,
                    connection -> {
                      Future<Long> id = connection.serverId();
                      Future<CommitRecords> written =
                          read(connection, participant, Isolation.READ_UNCOMMITTED);
                      Future<CommitRecords> committed =
                          read(connection, participant, Isolation.READ_COMMITTED);
                      return Future.all(id, written, committed)
                          .map(
                              ignored -> {
                                if (id.result() != role.serverId()) {
                                  throw Errors.connectionLost(connection.shards());
                                }
                                return new OutcomeResolver.View(
                                    participant, role, written.result(), committed.result());
                              });
                    }))
        .onSuccess(
            view -> {
              if (!view.committed().all().isEmpty()) {
                evidence.views().put(participant.id(), view);
              }
              if (!view.role().isPrimary()) {
                listed.remove(participant);
              }
            })
        .onFailure(failure -> note(participant, failure))
        .otherwiseEmpty()
        .mapEmpty();
  }

  private static Future<CommitRecords> read(
      Connection connection, XaParticipant participant, Isolation isolation) {
    connection.require("SET SESSION TRANSACTION ISOLATION LEVEL " + isolation.sql());
    return connection.ask(participant.readSql()).map(CommitRecords::of);
  }

  private Future<Void> end(Xid xid) {
    Verdict verdict = evidence.on(xid);
    // A replica's branches are ended by what it replicates.
    if (verdict == Verdict.UNDECIDED || !listed.contains(xid.participant())) {
      return Future.succeededFuture();
    }
    boolean commits = verdict == Verdict.COMMIT;
    // Without a binary log InnoDB shows a commit just before it is on disk.
    Future<?> sure =
        evidence
            .committedOn(xid.transaction())
            .<Future<?>>map(other -> ask(other, connection -> connection.execute(other.flushSql())))
            .orElse(Future.succeededFuture());
    return sure.compose(
            ignored ->
                ask(
                    xid.participant(),
                    connection ->
                        connection.execute((commits ? "XA COMMIT " : "XA ROLLBACK ") + xid.sql())))
        .onSuccess(
            ignored -> {
              prepared.remove(xid);
              ended.add(xid);
              if (!commits) {
                rolledBack.add(xid.transaction());
              }
              (commits ? meters.branchesCommitted : meters.branchesRolledBack).increment();
              LOG.info(
                  "{} the prepared branch {} on {}",
                  commits ? "Committed" : "Rolled back",
                  xid.sql(),
                  pools.of(xid.participant().server()).shards());
            })
        .onFailure(ignored -> attached.add(xid))
        .otherwiseEmpty()
        .mapEmpty();
  }

  /**
   * Ends the connections of transactions that hold commit records and do nothing, so that the next
   * recovery pass finds their outcome.
   */
  private Future<?> cutOffStalled() {
    Set<Long> busy = new HashSet<>();
    Map<Holder, Long> idle = new HashMap<>();
    return Steps.together(
            evidence.views().values().stream()
                .filter(view -> listed.contains(view.participant()))
                .toList(),
            view -> {
              Map<Long, Long> holders = new HashMap<>();
              for (CommitRecords.Entry entry : view.uncommitted()) {
                Xid xid = new Xid(entry.transaction(), view.participant());
                // The connection that prepared a branch may serve someone else by now.
                if (!ended.contains(xid) && (!prepared.contains(xid) || attached.contains(xid))) {
                  holders.put(entry.holder(), entry.transaction());
                }
              }
              return holders.isEmpty()
                  ? Future.succeededFuture()
                  : idleAmong(holders.keySet(), view.participant())
                      .otherwise(Set.of())
                      .onSuccess(
                          found ->
                              holders.forEach(
                                  (thread, transaction) -> {
                                    if (found.contains(thread)) {
                                      idle.put(new Holder(view.participant(), thread), transaction);
                                    } else {
                                      busy.add(transaction);
                                    }
                                  }))
                      .<Void>mapEmpty();
            })
        .compose(
            ignored -> {
              idle.values().removeIf(busy::contains);
              return Steps.together(idle.keySet(), this::kill);
            });
  }

  private Future<Set<Long>> idleAmong(Set<Long> threads, XaParticipant participant) {
    String sql =
        "SELECT id FROM information_schema.processlist WHERE command = 'Sleep' AND time >= %d AND user = %s AND id IN (%s)"
            .formatted(
                IDLE_SECONDS,
                "(SELECT user FROM information_schema.processlist WHERE id = CONNECTION_ID())",
                threads.stream().map(String::valueOf).collect(joining(", ")));
    return ask(participant, connection -> connection.ask(sql))
        .map(rows -> rows.stream().map(row -> row.number(0)).collect(Collectors.toSet()));
  }

  private Future<Ok> kill(Holder holder) {
    LOG.warn(
        "Ending connection {} to {}, whose gateway has stalled in a commit",
        holder.thread,
        pools.of(holder.participant.server()).shards());
    return ask(holder.participant, connection -> connection.execute("KILL " + holder.thread))
        .otherwiseEmpty();
  }

  private void note(XaParticipant participant, Throwable failure) {
    LOG.debug("Could not look at {}", participant.server(), failure);
    if (!SqlError.is(failure, SqlError.NO_SUCH_TABLE, 1227, 1401)) {
      missed.add(participant.server());
    }
  }

  private <T> Future<T> ask(XaParticipant participant, Function<Connection, Future<T>> question) {
    return unlessStalled(participant, () -> control(participant).use(question));
  }

  private <T> Future<T> unlessStalled(XaParticipant participant, Supplier<Future<T>> question) {
    return pools.of(participant.server()).isSilent()
        ? Future.failedFuture(Errors.connectionLost(participant.server().toString()))
        : question.get().timeout(ANSWER_SECONDS, TimeUnit.SECONDS);
  }

  private ControlConnection control(XaParticipant participant) {
    return pools.of(participant.server()).slowControl();
  }

  private record Holder(XaParticipant participant, long thread) {}
}
