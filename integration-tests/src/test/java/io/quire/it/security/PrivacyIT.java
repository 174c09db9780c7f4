package io.quire.it.security;

import static io.quire.it.cache.CachedOrders.agree;
import static io.quire.it.cache.CachedOrders.awaitRedis;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import com.hazelcast.config.Config;
import com.hazelcast.config.JoinConfig;
import com.hazelcast.config.NetworkConfig;
import com.hazelcast.core.Hazelcast;
import com.hazelcast.core.HazelcastInstance;
import io.quire.gateway.local.LocalServer;
import io.quire.it.cache.CachedOrders;
import io.quire.it.rig.AdminClient;
import io.quire.it.rig.Answer;
import io.quire.it.rig.CacheFigures;
import io.quire.it.rig.Certificate;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Redis;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import io.quire.protocol.wire.Hashes;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What other users, and others on the gateway's networks, can learn or change. */
class PrivacyIT {
  private static final String SLOW = "SHOW QUIRE SLOW";
  private static final int SIGNATURE_BYTES = 12;

  @AutoClose private static Redis redis;
  @AutoClose private static Deployment deployment;
  private static Certificate certificate;

  @BeforeAll
  static void serve() throws Exception {
    redis = new Redis("privacy-redis");
    certificate = Certificate.create("privacy");
    deployment =
        CachedOrders.using(
            new Deployment(
                "privacy",
                "orders: { method: mod, shard_key: id, physical: ['s{0..1}.orders'], cache: true }"),
            redis);
    deployment.setMap(
        deployment.map() + "slow_millis: 0\ntls: { cert: privacy.pem, key: privacy.key }\n");
    try (Twin twin = deployment.serve().twin()) {
      CachedOrders.create(twin, 100);
      awaitRedis(twin.gateway());
    }
  }

  @Test
  void aUserSeesOnlyItsOwnSlowStatements() {
    try (Client app = deployment.connect();
        Client report =
            new MySql(deployment.gateway().port(), "report", "secret").connect("privacy")) {
      app.run("SELECT 1 AS of_app");
      report.run("SELECT 1 AS of_report");
      assertThat(app.rows(SLOW).toString()).contains("of_app").doesNotContain("of_report");
      assertThat(report.rows(SLOW).toString()).contains("of_report").doesNotContain("of_app");
    }
    AdminClient admin = new AdminClient(consoleUrl("http"));
    assertThat(admin.send("GET", "api/slow", admin.bearer("report", "secret")).body())
        .contains("of_report")
        .doesNotContain("of_app");
  }

  @Test
  void theConsoleUsesTheMapsCertificateAndHealthChecksNeedNone() throws Exception {
    HttpResponse<String> login =
        HttpClient.newBuilder()
            .sslContext(certificate.trusted())
            .proxy(HttpClient.Builder.NO_PROXY)
            .build()
            .send(
                HttpRequest.newBuilder(URI.create(consoleUrl("https") + "api/login"))
                    .POST(HttpRequest.BodyPublishers.noBody())
                    .header("Authorization", "Password report:secret")
                    .timeout(Duration.ofSeconds(30))
                    .build(),
                HttpResponse.BodyHandlers.ofString());
    assertThat(new JsonObject(login.body()).getString("token")).isNotEmpty();
    assertThat(AdminClient.of(deployment).url()).startsWith("https://");
    assertThat(new AdminClient(consoleUrl("http")).get("health").body()).isEqualTo("serving");
  }

  @Test
  void aCountThatIsForgedOrMovedInRedisIsIgnored() {
    String few = CachedOrders.COUNT + "amount < 100";
    String many = CachedOrders.COUNT + "amount < 900";
    try (Twin twin = deployment.twin()) {
      twin.gateway().run("SET quire_staleness = 600");
      String key = recentKey(twin, few);
      byte[] honest = redis.call("HGET", key, "count").toBytes();
      byte[] content = Arrays.copyOfRange(honest, SIGNATURE_BYTES, honest.length);
      content[content.length - 1]++;
      // A checksum of all that a stranger can see: the key's name, and the value.
      MessageDigest sum = Hashes.sha256();
      sum.update(key.replaceAll(".*\\{|}.*", "").getBytes(US_ASCII));
      put(
          key,
          ByteBuffer.allocate(honest.length)
              .put(sum.digest(content), 0, SIGNATURE_BYTES)
              .put(content)
              .array());
      twin.agree(few);

      put(recentKey(twin, many), honest);
      twin.agree(many);
      awaitRedis(twin.gateway());
      agree(twin, many, CacheFigures.REDIS_HIT);
    }
  }

  @Test
  void aForgedSlowStatementIsIgnored() {
    try (Client client = deployment.connect()) {
      client.run("SELECT 1 AS honest");
      awaitRedis(client);
      String key = redis.keys("*:slow").get(0);
      String entry =
          new String(
              redis.call("LRANGE", key, 0, -1).stream()
                  .filter(each -> each.toString().contains("honest"))
                  .findFirst()
                  .orElseThrow()
                  .toBytes(),
              ISO_8859_1);
      String forged = entry.replace("honest", "forged");
      for (String each : List.of(forged, forged.substring(forged.indexOf("{\"ended")))) {
        redis.call("LPUSH", key, Buffer.buffer(each.getBytes(ISO_8859_1)));
      }
      assertThat(client.rows(SLOW).toString()).contains("honest").doesNotContain("forged");
    }
  }

  @Test
  void noClientCanReadTheSecret() {
    try (Client client = deployment.connect();
        Shards shards = deployment.shards()) {
      String query = "SELECT secret FROM _quire_cluster_key";
      assertThat(shards.home().column(query)).hasSize(1);
      assertThat(client.answer(query)).isInstanceOf(Answer.Failure.class);
    }
  }

  @Test
  void aMemberWithoutTheSecretCannotJoinTheCluster() throws Exception {
    String address = LocalServer.HOST + ":" + LocalServer.freePort();
    try (Deployment clustered = deployment.sibling()) {
      clustered.setMap(
          clustered.map() + "cluster: { bind: '%s', members: ['%<s'] }\n".formatted(address));
      clustered.serve().connect().close();
      assertThat(joins(seeking(address))).isFalse();
    }
  }

  private static boolean joins(Config config) {
    HazelcastInstance member;
    try {
      member = Hazelcast.newHazelcastInstance(config);
    } catch (IllegalStateException gaveUp) {
      assertThat(gaveUp).hasMessageContaining("failed to start");
      return false;
    }
    try {
      return member.getCluster().getMembers().size() > 1;
    } finally {
      member.shutdown();
    }
  }

  /** Like a gateway's member in all that a stranger can know, and confined to loopback. */
  private static Config seeking(String address) throws IOException {
    Config config =
        new Config()
            .setClusterName("quire")
            .setLiteMember(true)
            .setProperty("hazelcast.logging.type", "none")
            .setProperty("hazelcast.phone.home.enabled", "false")
            .setProperty("hazelcast.socket.bind.any", "false")
            .setProperty("hazelcast.local.localAddress", LocalServer.HOST)
            .setProperty("hazelcast.partition.count", "1")
            .setProperty("hazelcast.max.join.seconds", "5");
    NetworkConfig network = config.getNetworkConfig();
    network.setPort(LocalServer.freePort()).setPortAutoIncrement(false);
    network.getInterfaces().setEnabled(true).addInterface(LocalServer.HOST);
    JoinConfig join = network.getJoin();
    join.getAutoDetectionConfig().setEnabled(false);
    join.getMulticastConfig().setEnabled(false);
    join.getTcpIpConfig().setEnabled(true).setConnectionTimeoutSeconds(1).addMember(address);
    return config;
  }

  private static String recentKey(Twin twin, String count) {
    List<String> before = redis.keys("*:recent:*");
    twin.agree(count);
    awaitRedis(twin.gateway());
    return redis.keys("*:recent:*").stream()
        .filter(key -> !before.contains(key))
        .findFirst()
        .orElseThrow();
  }

  private static void put(String key, byte[] value) {
    redis.call("HSET", key, "count", Buffer.buffer(value));
  }

  private static String consoleUrl(String scheme) {
    return AdminClient.of(deployment).url().replaceFirst("https?", scheme);
  }
}
