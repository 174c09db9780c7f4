package io.quire.gateway.console;

import static io.netty.handler.codec.http.HttpResponseStatus.GATEWAY_TIMEOUT;

import com.github.benmanes.caffeine.cache.AsyncLoadingCache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.quire.counter.maintenance.Backlog;
import io.quire.counter.query.RowDistribution;
import io.quire.protocol.error.SqlError;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.config.Database;
import io.quire.router.config.ShardMap;
import io.quire.router.jobs.JobThreads;
import io.quire.router.metadata.AdminConnection;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Asks the servers how they are, outside the clients' pools. All who ask at about the same time
 * share one answer, so neither threads nor the servers' work grow with the number of viewers.
 */
final class Probes implements AutoCloseable {
  private static final int PATIENCE_SECONDS = 2;
  private static final int CENSUS_SECONDS = 30;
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

  /** A cache lets go of a failure at once and logs it, so failures are kept as values. */
  private record Outcome<T>(@Nullable T value, @Nullable SqlError failure) {}

  private final Supplier<Context> context;
  private final ExecutorService threads =
      Executors.newCachedThreadPool(new JobThreads("quire-probe"));
  private final Shared<Database, Ping> pings = new Shared<>(PING_LIFE, this::logIn);
  private final Shared<List<Database>, Map<String, Long>> backlogs =
      new Shared<>(COUNT_LIFE, this::readBacklogs);
  private final Shared<ShardedTable, RowDistribution> censuses =
      new Shared<>(COUNT_LIFE, this::takeCensus);

  Probes(Supplier<Context> context) {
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

  Future<RowDistribution> distribution(ShardedTable table) {
    return censuses.get(table, CENSUS_SECONDS);
  }

  @Override
  public void close() {
    threads.shutdownNow();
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

  private Ping logIn(Database database) {
    try (AdminConnection connection = AdminConnection.open(context.get().owner(), database)) {
      long start = System.nanoTime();
      AdminConnection.Row row = connection.rows("SELECT VERSION(), IF(@@read_only, 1, 0)").get(0);
      double millis = (System.nanoTime() - start) / 1e6;
      return new Ping(row.text(0), row.number(1) != 0, millis, null);
    }
  }

  private Map<String, Long> readBacklogs(List<Database> databases) {
    Map<String, Long> found = new LinkedHashMap<>();
    AdminConnection.visit(
        context.get().owner(),
        databases,
        shard -> found.put(shard.database().label(), Backlog.of(shard)));
    return found;
  }

  private RowDistribution takeCensus(ShardedTable table) {
    return RowDistribution.of(context.get().owner(), table);
  }

  /** Blocking work that runs at most once at a time for each key. */
  private final class Shared<K, V> {
    private final AsyncLoadingCache<K, Outcome<V>> outcomes;

    Shared(Duration life, Function<K, V> work) {
      outcomes =
          Caffeine.newBuilder()
              .executor(threads)
              .expireAfterWrite(life)
              .buildAsync(
                  key -> {
                    try {
                      return new Outcome<>(work.apply(key), null);
                    } catch (SqlError failure) {
                      return new Outcome<>(null, failure);
                    }
                  });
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
