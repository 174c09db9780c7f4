package io.quire.router.txn;

import static java.util.stream.Collectors.joining;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Metrics;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Line;
import io.quire.router.backend.Pool;
import io.quire.router.backend.Pools;
import io.quire.router.error.Errors;
import io.quire.router.error.SqlError;
import io.quire.router.map.Server;
import io.quire.router.wire.Ok;
import io.quire.router.wire.TextRow;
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
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Collectors;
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
  private final Set<Site> reached = new HashSet<>();
  private final Set<Server> missed = new HashSet<>();
  private final Set<Xid> prepared = new HashSet<>();

  /** Branches that could not be ended, which happens while a connection still has them. */
  private final Set<Xid> attached = new HashSet<>();

  private final Set<Long> rolledBack = new HashSet<>();
  private final Set<Long> ended = new HashSet<>();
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
    return Steps.together(sites.byServer().values(), this::list)
        .compose(ignored -> Steps.together(List.copyOf(reached), this::readMarks))
        .compose(ignored -> Steps.together(mayAct ? List.copyOf(prepared) : List.of(), this::end))
        .compose(ignored -> mayAct ? cutOffStalled() : Future.succeededFuture());
  }

  /** Whether the server gave no answer. */
  boolean missed(Server server) {
    return missed.contains(server);
  }

  boolean hasEnded(long transaction, List<Site> branches) {
    return branches.stream()
        .allMatch(site -> reached.contains(site) && !prepared.contains(new Xid(transaction, site)));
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

  Set<Marks.Mark> uncommitted() {
    return evidence.views().values().stream()
        .flatMap(view -> view.uncommitted().stream())
        .filter(mark -> !ended.contains(mark.transaction()))
        .collect(Collectors.toSet());
  }

  /** A read-only server may be a replica that lags, so it is neither believed nor touched. */
  private Future<Void> list(Site site) {
    return ask(site, connection -> connection.ask(Pool.READ_ONLY_SQL))
        .compose(
            rows ->
                rows.get(0).number(0) != 0
                    ? Future.succeededFuture()
                    : preparedOn(site, line(site))
                        .onSuccess(
                            found -> {
                              reached.add(site);
                              prepared.addAll(found);
                            })
                        .<Void>mapEmpty())
        .onFailure(failure -> note(site, failure))
        .otherwiseEmpty();
  }

  private Future<Void> readMarks(Site site) {
    return ask(
            site,
            connection -> {
              Future<List<TextRow>> readOnly = connection.ask(Pool.READ_ONLY_SQL);
              Future<Marks> written = read(connection, site, Isolation.READ_UNCOMMITTED);
              Future<Marks> committed = read(connection, site, Isolation.READ_COMMITTED);
              return Future.all(readOnly, written, committed)
                  .map(
                      ignored ->
                          readOnly.result().get(0).number(0) != 0
                              ? Optional.<Evidence.View>empty()
                              : Optional.of(
                                  new Evidence.View(site, written.result(), committed.result())));
            })
        .onSuccess(
            view ->
                view.filter(each -> !each.committed().all().isEmpty())
                    .ifPresent(each -> evidence.views().put(site.id(), each)))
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
    if (verdict == Verdict.UNDECIDED) {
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
              ended.add(xid.transaction());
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
            evidence.views().values(),
            view -> {
              Map<Long, Long> holders = new HashMap<>();
              for (Marks.Mark mark : view.uncommitted()) {
                Xid xid = new Xid(mark.transaction(), view.site());
                // The connection that prepared a branch may serve someone else by now.
                if (!ended.contains(mark.transaction())
                    && (!prepared.contains(xid) || attached.contains(xid))) {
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
    return pools.of(site.server()).isStalled()
        ? Future.failedFuture(Errors.connectionLost(site.server().toString()))
        : line(site).use(question).timeout(ANSWER_SECONDS, TimeUnit.SECONDS);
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
