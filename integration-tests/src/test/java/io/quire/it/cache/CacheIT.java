package io.quire.it.cache;

import static io.quire.it.cache.CachedOrders.COUNT;
import static io.quire.it.cache.CachedOrders.agree;
import static io.quire.it.cache.CachedOrders.awaitRedis;
import static io.quire.it.cache.CachedOrders.page;
import static io.quire.it.rig.CacheFigures.LOCAL_HIT;
import static io.quire.it.rig.CacheFigures.MISS;
import static io.quire.it.rig.CacheFigures.REDIS_HIT;
import static io.quire.it.rig.CacheFigures.UNUSED;
import static java.util.concurrent.CompletableFuture.runAsync;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.CacheFigures;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Pages;
import io.quire.it.rig.Redis;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import io.quire.router.slowlog.SlowStore;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Two gateways share counts and cuts through one Redis. Each test has filters of its own. */
class CacheIT {
  private static final int ROWS = 16_000;

  @AutoClose private static Redis redis;
  @AutoClose private static Deployment first;
  @AutoClose private static Deployment second;

  @AutoClose private final Twin twin = first.twin();
  @AutoClose private final Twin other = second.twin();
  @AutoClose private final Shards shards = first.shards();

  @BeforeAll
  static void serve() {
    redis = new Redis("cache-redis");
    first =
        CachedOrders.using(
                new Deployment(
                    "cache",
                    CachedOrders.MAP
                        + Deployment.eightTables("small", "mod", "id", "cache: true")
                        + Deployment.eightTables("uncached", "mod", "id")),
                redis)
            .serve();
    try (Twin twin = first.twin()) {
      CachedOrders.create(twin, ROWS);
    }
    second = first.sibling();
    second.setMap(second.map() + "slow_millis: 0\n");
    second.serve();
  }

  @BeforeEach
  void connect() {
    awaitRedis(twin.gateway(), other.gateway());
  }

  @Test
  void aRepeatedCountReadsNoRowsOnEitherGateway() {
    String sql = COUNT + "amount > 100";
    assertThat(twin.gateway().plan(sql)).startsWith("CachedCount orders");
    assertThat(rowsRead(twin, sql, MISS)).isGreaterThanOrEqualTo(ROWS);
    assertThat(rowsRead(twin, sql, LOCAL_HIT)).isLessThan(1_000);
    assertThat(rowsRead(other, sql, REDIS_HIT)).isLessThan(1_000);
    try (Twin prepared = first.twin(Client.BINARY)) {
      prepared.agree(
          sql, sql, "SELECT COUNT(note) AS n, COUNT(*) FROM orders o WHERE o.amount > 100");
    }
  }

  @Test
  void aDirectWriteCostsOneTablesScan() {
    String sql = COUNT + "amount < 2000";
    agree(twin, sql, MISS);
    write(11, "amount = 2000");
    assertThat(rowsRead(twin, sql, MISS)).isBetween(ROWS / 8L, ROWS / 8L + 1_000);
    // Folding moves the writes from the deltas to the counter, which must not look like a change.
    shards.awaitFolding();
    agree(twin, sql, LOCAL_HIT);
  }

  @Test
  void laterPagesStartFromTheNearestCut() {
    String filter = "amount % 10 < 9";
    assertThat(twin.gateway().plan(page(filter, 12_000))).contains("locate: cached cuts");
    assertThat(rowsRead(twin, page(filter, 12_000), MISS)).isGreaterThan(12_000);
    assertThat(rowsRead(twin, page(filter, 12_020), LOCAL_HIT)).isLessThan(1_500);
    assertThat(rowsRead(other, page(filter, 12_040), REDIS_HIT)).isLessThan(1_500);
    assertThat(rowsRead(other, page(filter, 12_500), MISS)).isLessThan(6_000);
    write(12, "create_time = '2020-01-01', amount = 0");
    agree(twin, page(filter, 12_020), MISS);
    Pages.agree(twin, "SELECT * FROM orders WHERE " + filter, "create_time", "id");
    Pages.agree(other, "SELECT id FROM orders WHERE " + filter, "create_time", "id");
  }

  @Test
  void aCutInTextHoldsWhateverCharacterSetResultsComeIn() {
    String sql = "SELECT id FROM orders WHERE amount <> 3 ORDER BY note, id LIMIT %d, 5";
    for (int offset = 1_000; offset < ROWS; offset += 3_000) {
      twin.agree("SET character_set_results = latin1");
      agree(twin, sql.formatted(offset), MISS);
      awaitRedis(twin.gateway());
      other.agree(sql.formatted(offset + 5));
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      quoteCharacter = '"',
      textBlock =
          """
          time_zone = '+09:00';                paid_at < '2024-01-02'
          sql_mode = 'PIPES_AS_CONCAT';        (amount || 1) = 1
          div_precision_increment = 0;         CAST(amount / 8 AS CHAR) LIKE '%.5%'
          collation_connection = utf8mb4_bin;  'a' = 'A' OR amount = 1
          lc_time_names = de_DE;               MONTHNAME(create_time) = 'January'
          default_week_format = 3;             WEEK(create_time) = 0
          """)
  void aVariableThatChangesTheAnswerChangesTheKey(String setting, String filter) {
    agree(twin, COUNT + filter, MISS);
    long before = twin.oracle().number(COUNT + filter);
    twin.agree("SET " + setting);
    assertThat(twin.oracle().number(COUNT + filter)).isNotEqualTo(before);
    agree(twin, COUNT + filter, MISS);
    agree(twin, COUNT + filter, LOCAL_HIT);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "amount > RAND() - 5",
        "amount > 5 /*!50000 AND RAND() < 2 */",
        "amount > @least",
        "amount > @@div_precision_increment",
        "amount > 5 AND create_time < NOW()",
        "amount > 5 AND create_time < CURRENT_DATE",
        "amount < UNIX_TIMESTAMP()",
        "note <> UUID()",
        "CONVERT_TZ(create_time, '+00:00', 'Asia/Tokyo') IS NULL OR amount > 5",
        "amount > SLEEP(0) AND id < 9"
      })
  void whatIsNotDeterministicIsNeverKept(String filter) {
    twin.agree("SET @least = 5", "SET div_precision_increment = 6");
    agree(twin, COUNT + filter, UNUSED);
    agree(twin, page(filter, 3_000), UNUSED);
  }

  @Test
  void theValueOfOneOfHomesVariablesIsPartOfTheKey() {
    String sql = COUNT + "amount > @@max_connect_errors";
    try (Client home = Servers.shared().first().connect("")) {
      for (String value : List.of("300", "700", "DEFAULT")) {
        home.run("SET GLOBAL max_connect_errors = " + value);
        twin.oracle().run("SET GLOBAL max_connect_errors = " + value);
        agree(twin, sql, MISS);
        agree(twin, sql, LOCAL_HIT);
      }
    }
  }

  @Test
  void aFilterThatReadsAnotherTableFollowsIt() {
    twin.create("wanted", "amount INT");
    for (int amount = 0; amount < 3; amount++) {
      twin.agree("INSERT INTO wanted VALUES (" + amount + ")");
      twin.agree(
          COUNT + "amount IN (SELECT amount FROM wanted)",
          COUNT + "amount > (SELECT MAX(amount) FROM wanted)",
          page("amount > (SELECT MAX(amount) FROM wanted)", 3_000));
    }
  }

  @Test
  void warningsLocksAndSqlNoCacheGoToTheRows() {
    for (int i = 0; i < 2; i++) {
      agree(twin, COUNT + "note = 7", MISS);
      twin.gateway().run(COUNT + "note = 7");
      assertThat(twin.gateway().rows("SHOW WARNINGS")).isNotEmpty();
    }
    agree(twin, COUNT + "amount > 7 FOR UPDATE", UNUSED);
    agree(twin, "SELECT SQL_NO_CACHE COUNT(*) FROM orders WHERE amount > 7", UNUSED);
    twin.create("uncached", "id INT PRIMARY KEY, amount INT");
    agree(twin, "SELECT COUNT(*) FROM uncached WHERE amount > 7", UNUSED);
  }

  @Test
  void aTransactionThatHasWrittenNeitherUsesNorLeavesEntries() {
    String sql = COUNT + "amount < 3000";
    agree(twin, sql, MISS);
    twin.agree("BEGIN", "UPDATE orders SET amount = 3000 WHERE id < 16");
    agree(twin, sql, UNUSED);
    agree(twin, page("amount < 3000", 5_000), UNUSED);
    twin.agree("ROLLBACK");
    agree(twin, sql, LOCAL_HIT);
    agree(twin, page("amount < 3000", 5_000), MISS);
  }

  @Test
  void anOldSnapshotAndANewOneEachGetTheirOwn() {
    String[] queries = {COUNT + "amount < 4000", page("amount < 4000", 9_000)};
    twin.agree("START TRANSACTION WITH CONSISTENT SNAPSHOT");
    write(13, "amount = 4000");
    write(14, "create_time = '2020-01-01'");
    write(15, "create_time = '2020-01-01'");
    for (int i = 0; i < 2; i++) {
      other.agree(queries);
      awaitRedis(other.gateway());
      twin.agree(queries);
      awaitRedis(twin.gateway());
    }
    assertThat(twin.gateway().number(queries[0])).isEqualTo(other.gateway().number(queries[0]) + 1);
    twin.agree("COMMIT");
    twin.agree(queries);
  }

  @Test
  void changesThatFireNoTriggerEndTheEntries() {
    String sql = "SELECT COUNT(*) FROM small WHERE amount > 1.2";
    twin.create("small", "id INT PRIMARY KEY, amount DECIMAL(5, 1)");
    for (String change :
        List.of("TRUNCATE small", "ALTER TABLE small MODIFY amount DECIMAL(5, 0)")) {
      twin.agree("INSERT INTO small VALUES (1, 1.4), (2, 7), (5, 9)");
      agree(twin, sql, MISS);
      twin.gateway().run(change);
      twin.oracle().run(change);
      agree(twin, sql, MISS);
    }
  }

  @Test
  void concurrentMissesOnBothGatewaysMakeOneScan() {
    String sql = COUNT + "SHA2(MD5(SHA2(id, 512)), 512) > '8'";
    long expected = twin.oracle().number(sql);
    List<Client> clients =
        IntStream.range(0, 12).mapToObj(i -> (i % 2 == 0 ? first : second).connect()).toList();
    shards.awaitFolding();
    List<CompletableFuture<Void>> counts = new ArrayList<>();
    long read =
        shards.rowsReadBy(
            () -> {
              // Holds the first scan back until it is sure to have company.
              shards.s1().run("LOCK TABLES orders_7 WRITE");
              for (Client client : clients) {
                counts.add(
                    runAsync(
                        () -> assertThat(client.number(sql)).isEqualTo(expected),
                        task -> new Thread(task).start()));
              }
              Await.until(
                  "all have begun",
                  () ->
                      running(twin, sql) == 6
                          || counts.stream().anyMatch(CompletableFuture::isDone));
              shards.s1().run("UNLOCK TABLES");
              counts.forEach(CompletableFuture::join);
            });
    clients.forEach(Client::close);
    assertThat(read).isBetween((long) ROWS, ROWS * 3L / 2);
  }

  @Test
  void garbageInKeysCostsOnlySpeed() {
    List<List<Object>> damages =
        List.of(
            List.of("SET", "text"),
            List.of("RPUSH", "a", "b"),
            List.of("HSET", 0, "", 1, "x".repeat(13), 2, "7", "count", "9".repeat(40)),
            List.of("HSET", 0, "x".repeat(1 << 20), "count", "x".repeat(1 << 20)),
            List.of("ZADD", 1, "", 2, "\0", 4_990, "\0" + "x".repeat(40), 4_999, "\u007f"),
            List.of("ZADD", 4_999, "x".repeat(1 << 20)));
    for (List<Object> damage : damages) {
      String filter = "amount > " + (200 + damages.indexOf(damage));
      String[] queries = {COUNT + filter, page(filter, 5_000)};
      redis.call("FLUSHALL");
      for (Twin each : List.of(twin, other)) {
        each.gateway().run("SET quire_staleness = " + (damages.indexOf(damage) % 2 == 0 ? 600 : 0));
      }
      twin.agree(queries);
      awaitRedis(twin.gateway());
      List<String> keys = redis.keys("*");
      assertThat(keys)
          .anyMatch(key -> key.contains(":counts:"))
          .anyMatch(key -> key.contains(":cuts:"));
      for (String key : keys) {
        List<Object> arguments = new ArrayList<>(damage);
        arguments.set(0, key);
        redis.call("DEL", key);
        redis.call((String) damage.get(0), arguments.toArray());
      }
      other.agree(queries);
      other.gateway().run("SHOW QUIRE SLOW");
      awaitRedis(other.gateway());
    }
    redis.call("FLUSHALL");
  }

  @Test
  void aFullRedisCostsOnlySpeed() {
    redis.call("CONFIG", "SET", "maxmemory", 1);
    try {
      for (Twin each : List.of(twin, other)) {
        agree(each, COUNT + "amount > 300", MISS);
        agree(each, page("amount > 300", 5_000), MISS);
        agree(each, COUNT + "amount > 300", LOCAL_HIT);
        each.gateway().run("SET quire_staleness = 600");
        each.agree(COUNT + "amount > 300", COUNT + "amount > 300");
        each.gateway().run("SET quire_staleness = 0");
      }
    } finally {
      redis.call("CONFIG", "SET", "maxmemory", 0);
    }
    agree(twin, COUNT + "amount > 301", MISS);
    awaitRedis(twin.gateway());
    agree(other, COUNT + "amount > 301", REDIS_HIT);
  }

  @Test
  void stalenessIsAnsweredFromRedisAloneAndOnlyInAutocommit() {
    String sql = COUNT + "amount < 5000";
    Client client = twin.gateway();
    client.run("SET quire_staleness = 600");
    other.gateway().run("SET @a = 1, SESSION quire_staleness = 600.5");
    assertThat(other.gateway().rows("SELECT @@quire_staleness, @a"))
        .containsExactly(List.of("600.5", "1"));
    assertThat(client.plan(sql)).startsWith("RecentCount orders");
    twin.agree(sql);
    Answer old = client.answer(sql);
    awaitRedis(client);
    write(17, "amount = 5000");
    assertThat(other.gateway().answer(sql)).isEqualTo(old);
    shards.s0().run("LOCK TABLES _quire_counters WRITE, orders_0 WRITE, orders_1 WRITE");
    assertThat(client.answer(sql)).isEqualTo(old);
    shards.s0().run("UNLOCK TABLES");

    twin.agree("BEGIN", sql, "COMMIT", "SET autocommit = 0", sql, "SET autocommit = 1");
    twin.agree(sql + " FOR UPDATE", page("amount < 5000", 9_000));
    try (Twin exact = first.twin()) {
      exact.agree(sql);
    }
    assertThat(client.answer(sql)).isEqualTo(old);
    redis.call("FLUSHALL");
    twin.agree(sql);
  }

  @Test
  void aStaleCountIsNeverOlderThanAllowed() {
    String sql = COUNT + "amount < 6000";
    twin.gateway().run("SET quire_staleness = 0.3");
    long old = twin.gateway().number(sql);
    write(18, "amount = 6000");
    long written = System.nanoTime();
    Await.until("the allowance has passed", () -> System.nanoTime() - written > 305_000_000);
    assertThat(twin.gateway().number(sql)).isEqualTo(old - 1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"-1", "'soon'", "86401", "1e3", "NULL"})
  void aWrongStalenessChangesNothing(String value) {
    Client client = twin.gateway();
    assertThat(client.failure("SET @a = 1, quire_staleness = " + value).code()).isEqualTo(1231);
    assertThat(client.rows("SELECT @@quire_staleness, @a"))
        .containsExactly(List.of("0", Answer.NULL));
  }

  @Test
  void showNamesTheLargestAndTheHottestKeys() {
    redis.call("FLUSHALL");
    for (int i = 0; i < 50; i++) {
      twin.agree(COUNT + "amount > 990 AND id < 50");
    }
    List<List<String>> rows = twin.gateway().rows("SHOW QUIRE CACHE");
    String key = redis.keys("*:counts:*").get(0);
    List<String> node = rows.get(1);
    assertThat(node.subList(0, 4)).containsExactly("master", "127.0.0.1:" + redis.port(), "", "up");
    assertThat(Long.parseLong(node.get(6))).isBetween(1L, 2L);
    assertThat(Long.parseLong(node.get(7))).isPositive();
    assertThat(
            rows.stream()
                .filter(row -> row.get(0).equals("hottest"))
                .findFirst()
                .orElseThrow()
                .subList(2, 6))
        .containsExactly(key.replaceFirst("0$", "*"), "orders", "49", "1");
    assertThat(
            rows.stream().filter(row -> row.get(2).equals(key)).map(row -> row.get(0) + row.get(7)))
        .containsExactly("largest" + redis.call("MEMORY", "USAGE", key));
  }

  @Test
  void theSlowLogIsSharedCappedAndWithoutLiterals() {
    for (int i = 0; i <= SlowStore.CAPACITY; i++) {
      other.gateway().run("DO 1");
    }
    other.gateway().run("SELECT id AS marked FROM orders WHERE id = 4711 AND note = 'private'");
    awaitRedis(other.gateway());
    String key = redis.keys("*:slow").get(0);
    assertThat(redis.call("LLEN", key).toInteger()).isEqualTo(SlowStore.CAPACITY);
    assertThat(redis.call("TTL", key).toLong()).isPositive();
    assertThat(redis.call("LRANGE", key, 0, 9).toString())
        .contains("marked")
        .doesNotContain("= 4711", "private");
    for (Twin each : List.of(twin, other)) {
      assertThat(
              each.gateway().rows("SHOW QUIRE SLOW").stream()
                  .filter(row -> row.get(7).contains("marked"))
                  .map(row -> row.get(2)))
          .containsExactly("127.0.0.1:" + second.gateway().port());
    }
  }

  /** Changes one row behind the gateways' backs. */
  private void write(int id, String assignments) {
    String change = "UPDATE orders%s SET " + assignments + " WHERE id = " + id;
    shards.of(id % 8).run(change.formatted("_" + id % 8));
    try (Twin apart = first.twin()) {
      apart.oracle().run(change.formatted(""));
    }
  }

  /** Once the deltas are folded, since the folder's reads would be counted too. */
  private long rowsRead(Twin asked, String sql, CacheFigures expected) {
    shards.awaitFolding();
    awaitRedis(twin.gateway(), other.gateway());
    return shards.rowsReadBy(() -> agree(asked, sql, expected));
  }

  private static long running(Twin twin, String sql) {
    return twin.gateway().rows("SHOW FULL PROCESSLIST").stream()
        .filter(row -> row.contains(sql))
        .count();
  }
}
