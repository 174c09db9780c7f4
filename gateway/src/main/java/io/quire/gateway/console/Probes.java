package io.quire.gateway.console;

import static io.netty.handler.codec.http.HttpResponseStatus.GATEWAY_TIMEOUT;

import com.github.benmanes.caffeine.cache.AsyncLoadingCache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.quire.counter.fold.Backlog;
import io.quire.counter.query.RowDistribution;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.UntrustedCounters;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.Workers;
import io.quire.router.metadata.AdminConnection;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Asks the servers how they are, outside the clients' pools. All who ask at about the same time
 * share one answer, so neither threads nor the servers' work grow with the number of viewers.
 */
final class Probes {
  private static final int PATIENCE_SECONDS = 2;
  private static final int DISTRIBUTION_SECONDS = 30;
  private static final Duration PING_LIFE = Duration.ofSeconds(2);
  private static final Duration COUNT_LIFE = Duration.ofSeconds(5);

  /** What came of a login and one statement. */
  record Ping(String version, boolean readOnly, double millis, @Nullable String trouble) {
    static Ping failed(String trouble) {
      return new Ping("", false, 0, trouble);
    }

    boolean isUp() {
      return trouble == null;
    }
  }

  /**
   * One server and its databases.
   *
   * @param backlogs by shard; empty if they could not be read in time
   */
  record ServerState(List<Database> databases, Ping ping, Map<String, Long> backlogs) {
    String address() {
      return databases.get(0).server().toString();
    }
  }

  private record Counted(ShardedTable table, UntrustedCounters untrusted) {}

  /** A cache lets go of a failure at once and logs it, so failures are kept as values. */
  private record Outcome<T>(@Nullable T value, @Nullable Throwable failure) {}

  private final Supplier<Context> context;
  private final Vertx vertx;
  private final Workers backlogReaders;
  private final Workers tableReaders;
  private final Shared<Database, Ping> pings = new Shared<>(PING_LIFE, this::logIn);
  private final Shared<List<Database>, Map<String, Long>> backlogs =
      new Shared<>(COUNT_LIFE, this::readBacklogs);
  private final Shared<Counted, RowDistribution> distributions =
      new Shared<>(COUNT_LIFE, this::readDistribution);

  Probes(Scheduler scheduler, Supplier<Context> context) {
    this.vertx = scheduler.vertx();
    this.backlogReaders = scheduler.serverWorkers("backlog");
    this.tableReaders = scheduler.serverWorkers("row distribution");
    this.context = context;
  }

  /** Never fails. */
  Future<Ping> ping(Database database) {
    return pings
        .get(database, PATIENCE_SECONDS)
        .otherwise(failure -> Ping.failed(String.valueOf(failure.getMessage())));
  }

  /** In the map's order. Never fails. */
  Future<List<ServerState>> servers(ShardMap map) {
    List<Future<ServerState>> states =
        map.databases().stream()
            .collect(
                Collectors.groupingBy(
                    database -> database.server().endpoint(),
                    LinkedHashMap::new,
                    Collectors.toList()))
            .values()
            .stream()
            .map(this::state)
            .toList();
    return Future.all(states).map(all -> all.list());
  }

  Future<RowDistribution> distribution(ShardedTable table, Catalog catalog) {
    return distributions.get(new Counted(table, catalog.untrustedCounters()), DISTRIBUTION_SECONDS);
  }

  private Future<ServerState> state(List<Database> databases) {
    return ping(databases.get(0))
        .compose(
            ping ->
                (ping.isUp()
                        ? backlogs.get(databases, PATIENCE_SECONDS).otherwise(Map.of())
                        : Future.succeededFuture(Map.<String, Long>of()))
                    .map(found -> new ServerState(databases, ping, found)));
  }

  private Future<Ping> logIn(Database database) {
    return AdminConnection.connect(vertx, database, List.of())
        .compose(
            connection -> {
              long start = System.nanoTime();
              return connection
                  .ask(
                      "SELECT VERSION(), IF(@@read_only, 1, 0)",
                      Duration.ofSeconds(DISTRIBUTION_SECONDS))
                  .map(
                      rows ->
                          new Ping(
                              rows.get(0).text(0),
                              rows.get(0).number(1) != 0,
                              (System.nanoTime() - start) / 1e6,
                              null))
                  .onComplete(ignored -> connection.disconnect());
            });
  }

  private Future<Map<String, Long>> readBacklogs(List<Database> databases) {
    return backlogReaders.call(
        AdminConnection.answering(vertx, databases),
        () -> {
          Map<String, Long> found = new LinkedHashMap<>();
          AdminConnection.visit(
              vertx, databases, shard -> found.put(shard.database().label(), Backlog.of(shard)));
          return found;
        });
  }

  private Future<RowDistribution> readDistribution(Counted counted) {
    ShardedTable table = counted.table;
    return tableReaders.call(
        AdminConnection.answering(
            vertx, table.rule().physical().stream().map(PhysicalTable::database).toList()),
        () -> RowDistribution.of(vertx, table, counted.untrusted));
  }

  /** Work that runs at most once at a time for each key, and whose outcome is kept for a while. */
  private final class Shared<K, V> {
    private final AsyncLoadingCache<K, Outcome<V>> outcomes;

    Shared(Duration life, Function<K, Future<V>> work) {
      outcomes =
          Caffeine.newBuilder()
              .executor(Runnable::run)
              .expireAfterWrite(life)
              .buildAsync(
                  (key, executor) ->
                      work.apply(key)
                          .toCompletionStage()
                          .toCompletableFuture()
                          .handle(Outcome::new));
    }

    Future<V> get(K key, int seconds) {
      CompletableFuture<Outcome<V>> bounded =
          outcomes
              .get(key)
              .copy()
              .completeOnTimeout(new Outcome<>(null, null), seconds, TimeUnit.SECONDS);
      return Future.fromCompletionStage(bounded, context.get())
          .compose(
              outcome ->
                  outcome.value != null
                      ? Future.succeededFuture(outcome.value)
                      : Future.failedFuture(
                          outcome.failure != null
                              ? outcome.failure
                              : new Refusal(GATEWAY_TIMEOUT, "No answer in " + seconds + " s.")));
    }
  }
}
