package io.quire.it.cache;

import static io.quire.it.cache.CachedOrders.COUNT;
import static io.quire.it.cache.CachedOrders.agree;
import static io.quire.it.cache.CachedOrders.awaitRedis;
import static io.quire.it.rig.CacheFigures.LOCAL_HIT;
import static io.quire.it.rig.CacheFigures.MISS;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.gateway.local.LocalServer;
import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.CacheFigures;
import io.quire.it.rig.Certificate;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Redis;
import io.quire.it.rig.Relay;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** How the cache reaches Redis, and what it makes of a MySQL server that is no longer the same. */
class CacheServersIT {
  private static final String ACCOUNT = "cache_failover";
  private static final String ALL = COUNT + "amount >= 0";
  private static final String DELTAS =
      " FROM _quire_counter_orders_0 WHERE _quire_kind > 100 AND _quire_id <> 0";
  private static final String ONE_TABLE =
      "orders: { method: mod, shard_key: id, cache: true, physical: [s1.orders_0] }";

  @Test
  @LongRun
  void redisIsReachedWithTlsAndAnAccountOrDoneWithout() throws Exception {
    Certificate certificate = Certificate.create("redis-tls");
    int port = LocalServer.freePort();
    try (Redis redis =
            new Redis(
                "tls-redis",
                "tls-port " + port,
                "tls-auth-clients no",
                "tls-cert-file \"" + certificate.file() + "\"",
                "tls-key-file \"" + certificate.key() + "\"",
                "user quire on >p@ss ~quire:* -@all +ping +select +hello +client +multi +exec +time"
                    + " +hget +hmget +hset +zrange +zadd +zremrangebyscore +lpush +ltrim +lrange +set"
                    + " +pttl +expire +pexpire +unlink +dbsize +info +scan +memory");
        Deployment deployment = new Deployment("cache_tls", ONE_TABLE).serve();
        Twin twin = deployment.twin()) {
      CachedOrders.create(twin, 100);
      // Without any Redis, each gateway has its own entries.
      agree(twin, COUNT + "amount > 5", MISS);
      agree(twin, COUNT + "amount > 5", LOCAL_HIT);
      String map =
          deployment.map()
              + "redis: { timeout_ms: 60000, url: 'rediss://quire:%s@127.0.0.1:"
              + port
              + "/2%s' }\n";
      String trusting = "?ssl-mode=VERIFY_IDENTITY&ssl-ca=" + certificate.file();
      redis.call("SELECT", 2);
      for (String wrong :
          List.of(map.formatted("wrong-word", trusting), map.formatted("p%40ss", ""))) {
        deployment.setMap(wrong);
        try (Twin without = deployment.serve().twin()) {
          agree(without, COUNT + "amount > 5", MISS);
          Await.until("it says why", () -> !state(without.gateway()).endsWith("not connected yet"));
          assertThat(state(without.gateway()))
              .containsAnyOf("WRONGPASS", "certification path")
              .doesNotContain("wrong-word");
          assertThat(redis.keys("*")).isEmpty();
        }
      }
      deployment.setMap(map.formatted("p%40ss", trusting));
      try (Twin secured = deployment.serve().twin()) {
        awaitRedis(secured.gateway());
        agree(secured, COUNT + "amount > 5", MISS);
        awaitRedis(secured.gateway());
        assertThat(CachedOrders.assertTidy(redis)).hasSize(1);
        assertThat(redis.call("ACL", "LOG").toString()).doesNotContain("command");
      }
    }
  }

  /** The worst that lost commits can do: other rows under the very same incarnation and version. */
  @Test
  void entriesEndWithTheRunOfTheServerThatTheyCameFrom() throws Exception {
    MySql primary = Servers.shared().second();
    try (Redis redis = new Redis("failover-redis");
        LocalServer replica =
            Servers.local(
                "cache-replica",
                "--server-id=77",
                "--skip-slave-start",
                "--replicate-wild-do-table=cache_failover_1.%");
        Client source = primary.connect("");
        Client copy = MySql.of(replica).connect("");
        Relay address = new Relay(new MySql(primary.port(), ACCOUNT, ACCOUNT))) {
      for (Client server : List.of(source, copy)) {
        server.run(
            "CREATE USER IF NOT EXISTS %1$s IDENTIFIED BY '%1$s'".formatted(ACCOUNT),
            "GRANT ALL ON *.* TO " + ACCOUNT);
      }
      List<String> start = source.rows("SHOW BINARY LOG STATUS").get(0);
      copy.run(
          ("CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = %d, SOURCE_USER = '%s',"
                  + " SOURCE_PASSWORD = '%2$s', GET_SOURCE_PUBLIC_KEY = 1, SOURCE_LOG_FILE = '%s', SOURCE_LOG_POS = %s")
              .formatted(primary.port(), ACCOUNT, start.get(0), start.get(1)),
          "START REPLICA");
      try (Deployment deployment =
              new Deployment(
                  "cache_failover", ONE_TABLE, Servers.shared().first(), address.server());
          Twin twin = CachedOrders.using(deployment, redis).serve().twin();
          Shards shards = deployment.shards()) {
        CachedOrders.create(twin, 100);
        agree(twin, ALL, MISS);
        Await.until(
            "the deltas are folded", () -> shards.s1().number("SELECT COUNT(*)" + DELTAS) == 0);
        List<String> end = source.rows("SHOW BINARY LOG STATUS").get(0);
        assertThat(
                copy.number(
                    "SELECT SOURCE_POS_WAIT('%s', %s, 100)".formatted(end.get(0), end.get(1))))
            .isNotNegative();
        copy.run("STOP REPLICA", "RESET REPLICA ALL", "USE cache_failover_1");
        loseARow(copy, 1);
        agree(twin, ALL, LOCAL_HIT);

        address.leadTo(MySql.of(replica));
        address.cut();
        address.restore();
        assertThat(firstCount(deployment)).isEqualTo(99);

        Await.until(
            "the count is kept",
            () ->
                CacheFigures.during(twin.gateway(), () -> firstCount(deployment))
                    .equals(LOCAL_HIT));
        loseARow(copy, 2);
        assertThat(firstCount(deployment))
            .as("nothing but the server's run tells it")
            .isEqualTo(99);
        replica.restart();
        assertThat(firstCount(deployment)).isEqualTo(98);
      } finally {
        source.run("DROP DATABASE IF EXISTS cache_failover_1", "DROP USER " + ACCOUNT);
      }
    }
  }

  /** Takes a row out of the filter and leaves the version as it was. */
  private static void loseARow(Client server, int id) {
    server.run(
        "BEGIN", "UPDATE orders_0 SET amount = -1 WHERE id = " + id, "DELETE" + DELTAS, "COMMIT");
  }

  private static long firstCount(Deployment deployment) {
    List<Answer> answers = new ArrayList<>();
    try (Client client = deployment.connect()) {
      Await.until(
          "the server is reached",
          () -> {
            answers.add(0, client.answer(ALL));
            return answers.get(0) instanceof Answer.Rows;
          });
    }
    return Long.parseLong(((Answer.Rows) answers.get(0)).rows().get(0).get(0));
  }

  private static String state(Client gateway) {
    return gateway.rows("SHOW QUIRE CACHE").get(1).get(3);
  }
}
