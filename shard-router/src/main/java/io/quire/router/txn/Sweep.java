package io.quire.router.txn;

import static java.util.stream.Collectors.joining;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Metrics;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Line;
import io.quire.router.backend.Pools;
import io.quire.router.error.Errors;
import io.quire.router.error.SqlError;
import io.quire.router.map.Server;
import io.quire.router.wire.Ok;
import io.quire.router.xa.Evidence;
import io.quire.router.xa.Evidence.Verdict;
import io.quire.router.xa.Marks;
import io.quire.router.xa.Site;
import io.quire.router.xa.Sites;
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
 * One look at all servers, which ends every prepared branch whose outcome they tell. It takes no
 * lock, and is right however many run at once.
 */
final class Sweep {
  private static final Logger LOG = LoggerFactory.getLogger(Sweep.class);
  private static final int ANSWER_SECONDS = 3;

  /**
   * A connection that has written marks and then stays idle for so long belongs to a gateway that
   * has stalled.
   */
  private static final int IDLE_SECONDS = 5;

  private static final Counter COMMITTED = counter("committed");
  private static final Counter ROLLED_BACK = counter("rolled_back");

  private final Pools pools;
  private final Sites sites;
  private final boolean mayAct;
  private final Set<Site> listed = new HashSet<>();
  private final Set<Server> missed = new HashSet<>();
  private final Set<Xid> prepared = new HashSet<>();

  /** Branches that could not be ended, which happens while a connection still has them. */
  private final Set<Xid> attached = new HashSet<>();

  private final Set<Long> rolledBack = new HashSet<>();
  private final Set<Xid> ended = new HashSet<>();
  private final Evidence evidence = new Evidence(new HashMap<>());

  Sweep(Pools pools, Sites sites, boolean mayAct) {
    this.pools = pools;
    this.sites = sites;
    this.mayAct = mayAct;
  }

  static Future<Set<Xid>> preparedOn(Site site, Line line) {
    return line.ask("XA RECOVER")
        .timeout(ANSWER_SECONDS, TimeUnit.SECONDS)
        .map(rows -> Xid.among(rows, site));
  }

  Future<?> run() {
    return Steps.together(mayAct ? sites.byServer().values() : List.<Site>of(), this::list)
        .compose(
            ignored ->
                Steps.together(
                    sites.byServer().values().stream()
                        .filter(site -> !missed.contains(site.server()))
                        .toList(),
                    this::readMarks))
        .compose(ignored -> Steps.together(List.copyOf(prepared), this::end))
        .compose(ignored -> mayAct ? cutOffStalled() : Future.succeededFuture());
  }

  /** Whether the server gave no answer. */
  boolean missed(Server server) {
    return missed.contains(server);
  }

  boolean hasEnded(long transaction, List<Site> branches) {
    return branches.stream()
        .allMatch(site -> listed.contains(site) && !prepared.contains(new Xid(transaction, site)));
  }

  /**
   * The lack of a mark proves nothing by itself, since later commits replace marks once all
   * branches have ended.
   */
  Verdict outcome(long transaction) {
    return evidence.committedOn(transaction).isPresent()
        ? Verdict.COMMIT
        : rolledBack.contains(transaction) ? Verdict.ROLLBACK : Verdict.UNDECIDED;
  }

  /** The marks of the commits that were under way on this server, and that it did not end. */
  List<Marks.Mark> uncommitted(Server server) {
    return sites
        .of(server)
        .map(site -> evidence.views().get(site.id()))
        .map(
            view ->
                view.uncommitted().stream()
                    .filter(mark -> !ended.contains(new Xid(mark.transaction(), view.site())))
                    .toList())
        .orElse(List.of());
  }

  /** Whether any server shows this mark's transaction as committed, be it a replica or not. */
  boolean isShownElsewhere(Marks.Mark mark) {
    return evidence.views().values().stream()
        .anyMatch(view -> view.committed().has(mark.transaction()));
  }

  /**
   * Whether the peer of this mark could say that its transaction has not committed. A read-only
   * gateway asks only what its own readers can have seen.
   */
  boolean canTell(Marks.Mark mark) {
    return mayAct ? evidence.canTell(mark) : evidence.views().containsKey(mark.peer());
  }

  /** The servers that cannot tell only because the account may not ask for their backlog. */
  Set<Server> lackingGrant() {
    return prepared.stream()
        .flatMap(xid -> uncommitted(xid.site().server()).stream())
        .filter(mark -> !evidence.canTell(mark))
        .flatMap(mark -> Stream.ofNullable(evidence.views().get(mark.peer())))
        .filter(view -> view.role().isPrimary())
        .map(view -> view.site().server())
        .collect(Collectors.toSet());
  }

  private Future<Void> list(Site site) {
    return unlessStalled(site, () -> preparedOn(site, line(site)))
        .onSuccess(
            found -> {
              listed.add(site);
              prepared.addAll(found);
            })
        .onFailure(failure -> note(site, failure))
        .otherwiseEmpty()
        .mapEmpty();
  }

  /** The role is asked first, so that a backlog cannot end between the two. */
  private Future<Void> readMarks(Site site) {
    return unlessStalled(site, () -> ServerRoles.ask(pools.of(site.server()), !prepared.isEmpty()))
        .compose(
            role ->
                ask(
                    site,
                    connection -> {
                      Future<Long> id = connection.serverId();
                      Future<Marks> written = read(connection, site, Isolation.READ_UNCOMMITTED);
                      Future<Marks> committed = read(connection, site, Isolation.READ_COMMITTED);
                      return Future.all(id, written, committed)
                          .map(
                              ignored -> {
                                if (id.result() != role.serverId()) {
                                  throw Errors.connectionLost(connection.shards());
                                }
                                return new Evidence.View(
                                    site, role, written.result(), committed.result());
                              });
                    }))
        .onSuccess(
            view -> {
              if (!view.committed().all().isEmpty()) {
                evidence.views().put(site.id(), view);
              }
              if (!view.role().isPrimary()) {
                listed.remove(site);
              }
            })
        .onFailure(failure -> note(site, failure))
        .otherwiseEmpty()
        .mapEmpty();
  }

  private static Future<Marks> read(Connection connection, Site site, Isolation isolation) {
    connection.require("SET SESSION TRANSACTION ISOLATION LEVEL " + isolation.sql());
    return connection.ask(site.readSql()).map(Marks::of);
  }

  private Future<Void> end(Xid xid) {
    Verdict verdict = evidence.on(xid);
    // A replica's branches are ended by what it replicates.
    if (verdict == Verdict.UNDECIDED || !listed.contains(xid.site())) {
      return Future.succeededFuture();
    }
    boolean commits = verdict == Verdict.COMMIT;
    // Without a binary log InnoDB shows a commit just before it is on disk.
    Future<?> sure =
        evidence
            .committedOn(xid.transaction())
            .<Future<?>>map(
                witness -> ask(witness, connection -> connection.execute(witness.flushSql())))
            .orElse(Future.succeededFuture());
    return sure.compose(
            ignored ->
                ask(
                    xid.site(),
                    connection ->
                        connection.execute((commits ? "XA COMMIT " : "XA ROLLBACK ") + xid.sql())))
        .onSuccess(
            ignored -> {
              prepared.remove(xid);
              ended.add(xid);
              if (!commits) {
                rolledBack.add(xid.transaction());
              }
              (commits ? COMMITTED : ROLLED_BACK).increment();
              LOG.info(
                  "{} the prepared branch {} on {}",
                  commits ? "Committed" : "Rolled back",
                  xid.sql(),
                  pools.of(xid.site().server()).shards());
            })
        .onFailure(ignored -> attached.add(xid))
        .otherwiseEmpty()
        .mapEmpty();
  }

  /**
   * Ends the connections of transactions that hold marks and do nothing, so that the next sweep
   * finds their outcome.
   */
  private Future<?> cutOffStalled() {
    Set<Long> busy = new HashSet<>();
    Map<Holder, Long> idle = new HashMap<>();
    return Steps.together(
            evidence.views().values().stream()
                .filter(view -> listed.contains(view.site()))
                .toList(),
            view -> {
              Map<Long, Long> holders = new HashMap<>();
              for (Marks.Mark mark : view.uncommitted()) {
                Xid xid = new Xid(mark.transaction(), view.site());
                // The connection that prepared a branch may serve someone else by now.
                if (!ended.contains(xid) && (!prepared.contains(xid) || attached.contains(xid))) {
                  holders.put(mark.holder(), mark.transaction());
                }
              }
              return holders.isEmpty()
                  ? Future.succeededFuture()
                  : idleAmong(holders.keySet(), view.site())
                      .otherwise(Set.of())
                      .onSuccess(
                          found ->
                              holders.forEach(
                                  (thread, transaction) -> {
                                    if (found.contains(thread)) {
                                      idle.put(new Holder(view.site(), thread), transaction);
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

  private Future<Set<Long>> idleAmong(Set<Long> threads, Site site) {
    String sql =
        "SELECT id FROM information_schema.processlist WHERE command = 'Sleep' AND time >= %d AND user = %s AND id IN (%s)"
            .formatted(
                IDLE_SECONDS,
                "SUBSTRING_INDEX(USER(), '@', 1)",
                threads.stream().map(String::valueOf).collect(joining(", ")));
    return ask(site, connection -> connection.ask(sql))
        .map(rows -> rows.stream().map(row -> row.number(0)).collect(Collectors.toSet()));
  }

  private Future<Ok> kill(Holder holder) {
    LOG.warn(
        "Ending connection {} to {}, whose gateway has stalled in a commit",
        holder.thread,
        pools.of(holder.site.server()).shards());
    return ask(holder.site, connection -> connection.execute("KILL " + holder.thread))
        .otherwiseEmpty();
  }

  private void note(Site site, Throwable failure) {
    LOG.debug("Could not look at {}", site.server(), failure);
    if (!SqlError.is(failure, SqlError.NO_SUCH_TABLE, 1227, 1401)) {
      missed.add(site.server());
    }
  }

  private <T> Future<T> ask(Site site, Function<Connection, Future<T>> question) {
    return unlessStalled(site, () -> line(site).use(question));
  }

  private <T> Future<T> unlessStalled(Site site, Supplier<Future<T>> question) {
    return pools.of(site.server()).isSilent()
        ? Future.failedFuture(Errors.connectionLost(site.server().toString()))
        : question.get().timeout(ANSWER_SECONDS, TimeUnit.SECONDS);
  }

  private Line line(Site site) {
    return pools.of(site.server()).slowLine();
  }

  private static Counter counter(String outcome) {
    return Counter.builder("quire.recovery.branches")
        .description("Prepared branches that recovery has ended")
        .tag("outcome", outcome)
        .register(Metrics.globalRegistry);
  }

  private record Holder(Site site, long thread) {}
}
