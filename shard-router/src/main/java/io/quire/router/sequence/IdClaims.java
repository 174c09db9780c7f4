package io.quire.router.sequence;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.Server;
import io.quire.router.config.TableRule;
import io.quire.router.jobs.Job;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.Workers;
import io.quire.router.metadata.ServerSession;
import io.vertx.core.Future;
import java.math.BigInteger;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Makes sure that no other gateway generates an explicit id which may lie in its block. */
final class IdClaims {
  private static final int THREADS = 4;
  private static final int MOST_WAITING = 10_000;

  /** More ids than this are a load, for which one revocation is cheaper than all the searches. */
  private static final int MOST_SEARCHED = 100;

  private static final Duration SEARCH_WAIT = Duration.ofSeconds(1);

  private final Scheduler scheduler;
  private final OtherGateways others;
  private final Workers workers;
  private final Map<String, Job<Void>> revocations = new ConcurrentHashMap<>();

  /** Statements can share these, since a search is one query that changes no session. */
  private final Map<Server, ServerSession> sessions = new ConcurrentHashMap<>();

  IdClaims(Scheduler scheduler, OtherGateways others) {
    this.scheduler = scheduler;
    this.others = others;
    this.workers = scheduler.workers("id revocation", THREADS, MOST_WAITING);
  }

  /**
   * For a request whose ids home has given out. An id that a row has will not be generated again,
   * so an upsert of an existing row disturbs no other gateway.
   */
  Future<?> claim(TableRule rule, String column, IdRequest demand, Sequence sequence) {
    List<BigInteger> ids = sequence.unclaimed(demand);
    if (ids.isEmpty()) {
      return Future.succeededFuture();
    }
    Future<Boolean> stored =
        others.mayExist() && ids.size() <= MOST_SEARCHED
            ? areStored(rule, column, ids).otherwise(false)
            : Future.succeededFuture(false);
    return stored.compose(all -> all ? Future.succeededFuture() : revoke(rule, demand, sequence));
  }

  /** A revocation that is under way may have begun before these ids were given out. */
  private Future<Void> revoke(TableRule rule, IdRequest demand, Sequence sequence) {
    Job<Void> job =
        revocations.computeIfAbsent(
            rule.name(),
            name ->
                scheduler.job(
                    () -> workers.run(() -> sequence.claimAll(() -> others.revokeBlocks(rule)))));
    return job.runUnlessRunning()
        .compose(
            ignored ->
                sequence.unclaimed(demand).isEmpty() ? Future.succeededFuture() : job.runSoon());
  }

  private Future<Boolean> areStored(TableRule rule, String column, List<BigInteger> ids) {
    List<Future<List<String>>> searches = new ArrayList<>();
    rule.physical().stream()
        .collect(groupingBy(PhysicalTable::server))
        .values()
        .forEach(tables -> searches.add(search(tables, SqlBuilder.quoted(column), ids)));
    return Future.all(searches)
        .map(
            done -> {
              Set<String> found = new HashSet<>();
              searches.forEach(search -> found.addAll(search.result()));
              return ids.stream().map(BigInteger::toString).allMatch(found::contains);
            });
  }

  private Future<List<String>> search(
      List<PhysicalTable> tables, String column, List<BigInteger> ids) {
    String list = ids.stream().map(BigInteger::toString).collect(joining(", "));
    String sql =
        tables.stream()
            .map(
                table ->
                    "SELECT CAST(%1$s + 0 AS CHAR) FROM %2$s.%3$s WHERE %1$s IN (%4$s)"
                        .formatted(
                            column,
                            SqlBuilder.quoted(table.database().name()),
                            SqlBuilder.quoted(table.name()),
                            list))
            .collect(joining(" UNION "));
    PhysicalTable first = tables.get(0);
    return sessions
        .computeIfAbsent(first.server(), server -> new ServerSession(scheduler, first.database()))
        .ask(connection -> connection.ask(sql, SEARCH_WAIT))
        .map(rows -> rows.stream().map(row -> row.text(0)).toList());
  }
}
