package io.quire.it.cache;

import static io.quire.it.cache.CachedOrders.COUNT;
import static io.quire.it.cache.CachedOrders.agree;
import static io.quire.it.cache.CachedOrders.page;
import static io.quire.it.rig.CacheFigures.MISS;
import static io.quire.it.rig.CacheFigures.REDIS_HIT;
import static io.quire.it.rig.CacheFigures.awaitNodes;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Await;
import io.quire.it.rig.CacheFigures;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Redis;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Writers;
import java.io.IOException;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** The cache on three masters and a replica of the first. The last test breaks that cluster. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class RedisClusterIT {
  private static final int FILTERS = Integer.getInteger("quire.cache.filters", 1_200);
  private static final int ROWS = 800;

  private static List<Redis> nodes;
  @AutoClose private static Deployment first;
  @AutoClose private static Deployment second;

  @AutoClose private final Twin twin = first.twin();
  @AutoClose private final Twin other = second.twin();

  @BeforeAll
  static void serve() throws IOException {
    nodes = Redis.cluster("cluster-redis");
    first = new Deployment("cache_cluster", CachedOrders.MAP);
    first.setMap(
        first.map()
            + nodes.stream()
                .limit(2)
                .map(Redis::url)
                .collect(joining("', '", "redis: { timeout_ms: 60000, cluster: ['", "'] }\n")));
    try (Twin twin = first.serve().twin()) {
      CachedOrders.create(twin, ROWS);
    }
    second = first.sibling().serve();
  }

  @AfterAll
  static void stopRedis() {
    nodes.forEach(Redis::close);
  }

  @Test
  @Order(1)
  void keysAreCompactExpireAndSpreadEvenly() {
    awaitNodes(twin.gateway(), 4);
    nodes.forEach(node -> node.call("CONFIG", "RESETSTAT"));
    // One listing with a cut in every cell that it has.
    for (int offset = 0; offset < ROWS; offset += 20) {
      twin.agree(page("amount >= 0", offset));
    }
    try (Writers readers =
        new Writers(
            4,
            i -> (i % 2 == 0 ? first : second).connect(),
            (client, round) -> {
              client.run(
                  round % 10 == 0 ? page("amount > -" + round, 600) : COUNT + "amount > -" + round);
            })) {
      while (readers.rounds() < FILTERS) {
        readers.awaitRounds(Math.min(2_000, FILTERS - readers.rounds()));
        System.out.printf("%,d of %,d filters%n", readers.rounds(), FILTERS);
      }
      readers.finish();
    }
    List<String> commands =
        nodes.stream().limit(3).flatMap(node -> node.commandsRun().stream()).distinct().toList();
    assertThat(commands)
        .contains("hmget", "zrange")
        .isSubsetOf(
            "hmget",
            "hset",
            "zrange",
            "zadd",
            "zremrangebyscore",
            "expire",
            "multi",
            "exec",
            "set",
            "pttl",
            "pexpire",
            "unlink",
            "lpush",
            "ltrim",
            // Not on a statement's way: the test's own, the cluster's and the gateways' surveys.
            "config",
            "replconf",
            "ping",
            "cluster");
    awaitNodes(twin.gateway(), 4);
    awaitNodes(other.gateway(), 4);
    LongSummaryStatistics keys =
        nodes.stream()
            .limit(3)
            .mapToLong(node -> CachedOrders.assertTidy(node).size())
            .summaryStatistics();
    System.out.println("Keys on each master: " + keys);
    assertThat(keys.getSum()).isGreaterThanOrEqualTo(FILTERS);
    assertThat((double) keys.getMax()).isLessThanOrEqualTo(1.2 * keys.getAverage());
  }

  @Test
  @Order(2)
  void theReplicaTakesAShareOfTheReads() {
    awaitNodes(twin.gateway(), 4);
    awaitNodes(other.gateway(), 4);
    nodes.get(3).call("CONFIG", "RESETSTAT");
    for (int i = 0; !nodes.get(3).commandsRun().contains("hmget"); i++) {
      assertThat(i).as("counts before the replica is asked").isLessThan(500);
      agree(twin, COUNT + "amount <> " + i, MISS);
      awaitNodes(twin.gateway(), 4);
      // What a replica lacks is asked of its master before any table is scanned.
      agree(other, COUNT + "amount <> " + i, REDIS_HIT);
    }
  }

  @Test
  @Order(3)
  void aLostMasterCostsItsOwnKeysUntilItsReplicaTakesOver() {
    nodes.get(0).kill();
    awaitNodes(twin.gateway(), 3);
    awaitNodes(other.gateway(), 3);
    assertThat(sharedOf(60, "amount + 1 > ")).isBetween(1L, 59L);
    nodes.get(3).call("CLUSTER", "FAILOVER", "TAKEOVER");
    AtomicInteger attempt = new AtomicInteger(2);
    Await.until(
        "all slots are served again",
        () -> sharedOf(30, "amount + " + attempt.getAndIncrement() + " > ") == 30);
  }

  /** How many of so many new counts the second gateway gets from the first. */
  private long sharedOf(int counts, String filter) {
    String[] queries =
        IntStream.range(0, counts).mapToObj(i -> COUNT + filter + i).toArray(String[]::new);
    twin.agree(queries);
    awaitNodes(twin.gateway(), 3);
    return CacheFigures.during(other.gateway(), () -> other.agree(queries)).redisHits();
  }
}
