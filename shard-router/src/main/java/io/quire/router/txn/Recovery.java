package io.quire.router.txn;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TransactionErrors;
import io.quire.router.backend.Pools;
import io.quire.router.config.Server;
import io.quire.router.config.ShardMap;
import io.quire.router.jobs.Job;
import io.quire.router.jobs.JobOwnership;
import io.quire.router.xa.CommitRecords;
import io.quire.router.xa.OutcomeResolver.Verdict;
import io.quire.router.xa.ParticipantRegistry;
import io.quire.router.xa.XaParticipant;
import io.quire.router.xa.Xid;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Decides when one event loop looks for commits that were left unfinished, and keeps what it found.
 */
final class Recovery {
  static final String DUTY = "recovery";

  private static final Logger LOG = LoggerFactory.getLogger(Recovery.class);

  /** So long a gateway leaves a prepared branch to the one whose duty it is. */
  private static final int TICKS_FOR_OTHERS = 5;

  private static final int FOLLOW_PAUSE_MILLIS = 100;

  private final TransactionMeters meters;
  private final Context context;
  private final Pools pools;
  private final ParticipantRegistry participants;
  private final CommitOrder order;
  private final JobOwnership ownership;
  private final LostCommits lostCommits;

  /** How many connections each pool had lost when its server was last looked at. */
  private final Map<Server, Long> lossesSeen = new HashMap<>();

  /** The transactions whose clients wait for an outcome. */
  private final Map<Long, Verdict> followed = new HashMap<>();

  private Map<Xid, Integer> ticksPrepared = Map.of();
  private final Map<Server, List<CommitRecords.Entry>> uncommitted = new HashMap<>();
  private final Map<Server, Set<Integer>> stuckSlots = new HashMap<>();
  private final Job<InDoubtResolver> resolutions;
  private Set<Server> lackingGrant = Set.of();
  private boolean listing;

  Recovery(
      Context context,
      Pools pools,
      CommitOrder order,
      JobOwnership ownership,
      TransactionMeters meters) {
    this.meters = meters;
    this.context = context;
    this.resolutions = new Job<>(context, this::resolver);
    this.pools = pools;
    this.order = order;
    this.participants = order.participants();
    this.ownership = ownership;
    this.lostCommits = new LostCommits(pools, participants.map());
  }

  LostCommits lostCommits() {
    return lostCommits;
  }

  /** Slots that one commit has held on any of these servers, from one pass to the next. */
  Set<Integer> stuckSlots(Collection<Server> servers) {
    return stuckSlots.isEmpty()
        ? Set.of()
        : servers.stream()
            .flatMap(server -> stuckSlots.getOrDefault(server, Set.of()).stream())
            .collect(Collectors.toSet());
  }

  /** Looks, and says what this server may lack of the commits that others show. */
  Future<UnfinishedCommits.Finding> examine(Server server) {
    return resolutions.runSoon().map(resolver -> finding(resolver, server));
  }

  private UnfinishedCommits.Finding finding(InDoubtResolver resolver, Server server) {
    ShardMap map = participants.map();
    if (resolver.missed(server)) {
      throw Errors.connectionLost(map.describe(server));
    }
    List<CommitRecords.Entry> open = resolver.uncommitted(server);
    List<CommitRecords.Entry> inDoubt =
        open.stream()
            .filter(entry -> !resolver.isShownElsewhere(entry) && !resolver.canTell(entry))
            .toList();
    SqlError doubt = null;
    if (!inDoubt.isEmpty()) {
      Server peer = participants.current().possibleIds().get(inDoubt.get(0).peer());
      doubt =
          TransactionErrors.inDoubt(
              map.describe(server),
              peer == null ? "a server outside this map" : map.describe(peer));
    }
    return new UnfinishedCommits.Finding(
        open.stream().anyMatch(resolver::isShownElsewhere),
        doubt,
        inDoubt.stream().allMatch(entry -> order.unseen().contains(entry.transaction())));
  }

  /**
   * A live commit's branch is prepared for milliseconds, so one that is listed twice has been left.
   */
  void tick() {
    if (listing) {
      return;
    }
    listing = true;
    lackingGrant.forEach(server -> pools.of(server).slowControl().renew());
    Map<Xid, Integer> ticks = new HashMap<>();
    Steps.together(
            // A read-only gateway ends no branch, and its account may not be allowed to list them.
            participants.map().readOnly()
                ? List.<XaParticipant>of()
                : participants.current().byServer().values().stream()
                    .filter(participant -> !pools.of(participant.server()).isSilent())
                    .toList(),
            participant ->
                InDoubtResolver.preparedOn(
                        participant, pools.of(participant.server()).quickControl())
                    .onSuccess(
                        found ->
                            found.forEach(
                                xid -> ticks.put(xid, ticksPrepared.getOrDefault(xid, 0) + 1)))
                    .otherwiseEmpty())
        .onComplete(
            ignored -> {
              listing = false;
              ticksPrepared = ticks;
              meters.leftPrepared.set(ticks.values().stream().filter(age -> age > 1).count());
              ticks.forEach(
                  (xid, age) -> {
                    if (age > 1) {
                      order.doubt(xid.participant().server());
                    }
                  });
              int patience = ownership.isMine(DUTY) ? 1 : TICKS_FOR_OTHERS;
              if (!stuckSlots.isEmpty()
                  || ticks.values().stream().anyMatch(age -> age > patience)) {
                runPass();
              }
            });
  }

  /**
   * A server that has come back may hold prepared branches of commits that clients were told of. No
   * read must miss those.
   */
  Future<Void> settle(Server server) {
    return pools.of(server).losses() == lossesSeen.getOrDefault(server, 0L)
        ? Future.succeededFuture()
        : runPass();
  }

  /** Completes after a pass that began after this call. Never fails. */
  Future<Void> runPass() {
    return resolutions.runSoon().otherwiseEmpty().mapEmpty();
  }

  /**
   * Tries for a few seconds to end a transaction's branches on these participants, and says what is
   * known of its outcome. Never fails.
   */
  Future<Verdict> follow(long transaction, List<XaParticipant> branches) {
    long deadline = System.nanoTime() + participants.map().timeouts().outcomeWait().toNanos();
    followed.put(transaction, Verdict.UNDECIDED);
    boolean[] open = {true};
    return Steps.repeat(
            () -> open[0] && System.nanoTime() - deadline < 0,
            () ->
                resolutions
                    .runSoon()
                    .compose(
                        resolver -> {
                          open[0] = !resolver.hasEnded(transaction, branches);
                          return open[0]
                              ? context.owner().timer(FOLLOW_PAUSE_MILLIS)
                              : Future.succeededFuture();
                        }))
        .transform(ignored -> Future.succeededFuture(requireNonNull(followed.remove(transaction))));
  }

  private Future<InDoubtResolver> resolver() {
    InDoubtResolver resolver =
        new InDoubtResolver(pools, meters, participants.current(), !participants.map().readOnly());
    List<Runnable> conclusions =
        pools.servers().stream().map(server -> conclusion(resolver, server)).toList();
    return Steps.attempt(resolver::run)
        .onSuccess(
            ignored -> {
              conclusions.forEach(Runnable::run);
              followed.replaceAll(
                  (transaction, known) ->
                      known == Verdict.UNDECIDED ? resolver.outcome(transaction) : known);
              warnOfGrants(resolver.lackingGrant());
            })
        .map(resolver);
  }

  /** What is to be noted of one server after a recovery pass that has yet to begin. */
  private Runnable conclusion(InDoubtResolver resolver, Server server) {
    long losses = pools.of(server).losses();
    Runnable clear = order.clearer(server);
    return () -> {
      List<CommitRecords.Entry> now = resolver.uncommitted(server);
      if (!resolver.missed(server) && now.isEmpty()) {
        clear.run();
      } else if (losses != lossesSeen.getOrDefault(server, 0L)) {
        order.doubt(server);
      }
      if (!resolver.missed(server)) {
        lossesSeen.put(server, losses);
      }
      List<CommitRecords.Entry> before =
          Objects.requireNonNullElse(uncommitted.put(server, now), List.of());
      Set<Integer> stuck =
          now.stream()
              .filter(before::contains)
              .map(CommitRecords.Entry::slot)
              .collect(Collectors.toSet());
      stuckSlots.compute(server, (same, old) -> stuck.isEmpty() ? null : stuck);
    };
  }

  private void warnOfGrants(Set<Server> lacking) {
    for (Server server : lacking) {
      if (!lackingGrant.contains(server)) {
        LOG.warn(
            "A commit stays unfinished: {} has been replaced since it began, and may still be applying it. Grant the account REPLICATION CLIENT there, so that the gateway can tell.",
            participants.map().describe(server));
      }
    }
    lackingGrant = lacking;
  }
}
