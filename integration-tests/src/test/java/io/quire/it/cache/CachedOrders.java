package io.quire.it.cache;

import static io.quire.it.rig.Deployment.eightTables;
import static io.quire.it.rig.Samples.scatter;
import static io.quire.it.rig.Samples.time;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.CacheFigures;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Redis;
import io.quire.it.rig.Twin;
import java.util.List;

/** The table of the cache's tests, and queries on it that no counter covers. */
public final class CachedOrders {
  static final String MAP = eightTables("orders", "mod", "id", "cache: true");
  static final String DEFINITION =
      "id INT PRIMARY KEY, create_time DATETIME NOT NULL, amount INT NOT NULL, note VARCHAR(20),"
          + " paid_at TIMESTAMP NULL, KEY (create_time), KEY (note, id)";
  public static final String COUNT = "SELECT COUNT(*) FROM orders WHERE ";

  private CachedOrders() {}

  static String row(int id) {
    return "%d, %s, %d, '%s', %s"
        .formatted(
            id,
            time(scatter(id, 9_000) * 600L),
            scatter(id, 1_000),
            List.of("gift", "GIFT", "prêt", "7 up", "😀").get(scatter(id, 5)),
            time(scatter(id, 48) * 3_600L));
  }

  public static void create(Twin twin, int rows) {
    twin.create("orders", DEFINITION);
    twin.fill("orders", rows, CachedOrders::row);
  }

  static String page(String filter, long offset) {
    return "SELECT * FROM orders WHERE %s ORDER BY create_time, id LIMIT %d, 20"
        .formatted(filter, offset);
  }

  /** With a timeout that a busy machine cannot reach, so that hits and misses are certain. */
  public static Deployment using(Deployment deployment, Redis redis) {
    deployment.setMap(
        deployment.map() + "redis: { url: '" + redis.url() + "', timeout_ms: 60000 }\n");
    return deployment;
  }

  /** The query gets the oracle's answer, in this way. */
  public static void agree(Twin twin, String sql, CacheFigures expected) {
    assertThat(CacheFigures.during(twin.gateway(), () -> twin.agree(sql)))
        .as(sql)
        .isEqualTo(expected);
  }

  /** Every key of the server is in a compact encoding, and expires. */
  static List<String> assertTidy(Redis redis) {
    List<String> keys = redis.keys("*").stream().filter(key -> !key.endsWith(":slow")).toList();
    assertThat(redis.forEach(keys, "OBJECT", "ENCODING").stream().distinct())
        .isSubsetOf("listpack", "ziplist");
    assertThat(redis.forEach(keys, "TTL").stream().map(Long::valueOf).distinct())
        .allMatch(seconds -> seconds > 0);
    return keys;
  }

  public static void awaitRedis(Client... gateways) {
    for (Client gateway : gateways) {
      CacheFigures.awaitNodes(gateway, 1);
    }
  }
}
