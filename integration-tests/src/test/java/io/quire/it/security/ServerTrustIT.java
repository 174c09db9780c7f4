package io.quire.it.security;

import static io.quire.it.rig.MockServer.PASSWORD;
import static io.quire.it.rig.MockServer.greeting;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.MockServer;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Program;
import io.quire.it.rig.Relay;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Workspace;
import io.quire.protocol.wire.AuthPlugin;
import io.quire.protocol.wire.Capability;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.router.backend.Pools;
import io.quire.router.config.MapReader;
import io.quire.router.config.ShardMap;
import io.vertx.core.Context;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a server can get from the gateway, by either of its codecs, and how the two talk. */
class ServerTrustIT {
  private static final String SHA2 = AuthPlugin.CACHING_SHA2.wireName();
  private static final String CLEAR = "mysql_clear_password";
  private static final String TABLES = "t: { method: mod, shard_key: id, physical: ['s{0..1}.t'] }";
  private static final byte[] OK = {0, 0, 0, 2, 0, 0, 0};
  private static final byte[] WANTS_PASSWORD = {1, 4};

  @AutoClose private final Deployment deployment = new Deployment("server_trust", TABLES);

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aServerGetsNoFile(boolean afterAResult) throws IOException {
    Path file = Files.writeString(Workspace.path("private.txt"), "the file's content");
    byte[] request =
        new PayloadWriter().fixed(1, 0xfb).bytes(file.toString().getBytes(UTF_8)).build();
    byte[] moreFollows = {0, 0, 0, 10, 0, 0, 0};
    MockServer.Script script =
        peer -> {
          peer.send(greeting(SHA2, 0));
          peer.awaitPacket();
          peer.send(OK);
          peer.awaitPacket();
          if (afterAResult) {
            peer.send(moreFollows);
          }
          peer.send(request);
          peer.awaitPacket();
          peer.fallSilent();
        };
    assertThat(withheld("content", script)).contains("asked for a local file");
  }

  @Test
  void aGreetingCannotAskForThePlainPassword() throws IOException {
    MockServer.Script script =
        peer -> {
          peer.send(greeting(CLEAR, 0));
          peer.awaitPacket();
          peer.fallSilent();
        };
    assertThat(withheld(PASSWORD, script)).contains("password in the clear");
  }

  @ParameterizedTest
  @ValueSource(strings = {CLEAR, "sha256_password", "dialog"})
  void aSwitchOfPluginsCannotEither(String plugin) throws IOException {
    byte[] change =
        new PayloadWriter().fixed(1, 0xfe).terminated(plugin).terminated(MockServer.NONCE).build();
    MockServer.Script script =
        peer -> {
          peer.send(greeting(SHA2, 0));
          peer.awaitPacket();
          peer.send(change);
          peer.fallSilent();
        };
    assertThat(withheld(PASSWORD, script))
        .contains(plugin.equals(CLEAR) ? "password in the clear" : plugin);
  }

  @Test
  void withoutTlsAFullLoginNeverSendsThePasswordAsItIs() throws IOException {
    MockServer.Script script =
        peer -> {
          peer.send(greeting(SHA2, 0));
          peer.awaitPacket();
          peer.send(WANTS_PASSWORD);
          peer.awaitPacket();
          peer.fallSilent();
        };
    assertThat(withheld(PASSWORD, script)).contains("Cannot reach");
  }

  @Test
  void nothingThatComesAheadOfTlsIsAnswered() throws IOException {
    MockServer.Script script =
        peer -> {
          peer.send(greeting(SHA2, Capability.SSL), WANTS_PASSWORD);
          peer.awaitPacket();
          peer.fallSilent();
        };
    assertThat(withheld(PASSWORD, script, "?ssl-mode=required")).contains("more than its greeting");
  }

  @Test
  void aFailedHandshakeIsNotFollowedByALoginWithoutTls() throws IOException {
    MockServer.Script script =
        peer -> {
          peer.send(greeting(SHA2, Capability.SSL));
          peer.awaitPacket();
          peer.fallSilent();
        };
    assertThat(withheld(SHA2, script)).contains("Cannot reach");
  }

  @Test
  void tlsIsUsedWhereItIsOfferedUnlessTheUrlSaysOtherwise() throws IOException {
    MySql server = Servers.shared().first();
    MySql secure = new MySql(server.port(), "only_tls", "secret");
    String cipher = "SHOW SESSION STATUS LIKE 'Ssl_cipher'";
    String plain = deployment.map();
    try (Client root = server.connect("");
        Relay withoutTls = new Relay(server)) {
      root.run(
          "CREATE USER IF NOT EXISTS only_tls IDENTIFIED BY 'secret' REQUIRE SSL",
          "GRANT ALL ON *.* TO only_tls");
      deployment.setMap(plain.replace(server.url(""), secure.url("")));
      try (Client client = deployment.serve().connect()) {
        client.run("CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (1), (2)");
        assertThat(client.column("SELECT id FROM t ORDER BY id")).containsExactly("1", "2");
        assertThat(client.rows(cipher).get(0).get(1)).contains("GCM");
      } finally {
        deployment.stop();
        root.run("DROP USER only_tls");
      }
      for (String map :
          new String[] {
            plain.replace(server.url(""), withoutTls.server().url("")),
            plain.replaceAll("mysql://.*", "$0?ssl-mode=disabled")
          }) {
        deployment.setMap(map);
        try (Client client = deployment.serve().connect()) {
          assertThat(client.rows(cipher).get(0).get(1)).isEmpty();
        }
      }
    }
  }

  private String withheld(String secret, MockServer.Script script) throws IOException {
    return withheld(secret, script, "");
  }

  /** Has a command and then a pool meet the script, and gives what the command says. */
  private String withheld(String secret, MockServer.Script script, String options)
      throws IOException {
    try (MockServer mock = new MockServer(script)) {
      String map =
          deployment
              .map()
              .replaceFirst("(?m)^home: .*", "home: " + mock.account().url("home") + options);
      deployment.setMap(map);
      Program.Outcome outcome = deployment.attempt("install");
      assertThat(mock.received()).doesNotContain(secret);
      assertThat(outcome.status()).isNotZero();

      int before = mock.connections();
      assertThat(pooledQuery(map)).isNotNull();
      assertThat(mock.connections()).isGreaterThan(before);
      assertThat(mock.received()).doesNotContain(secret);
      return outcome.err();
    }
  }

  /** Why a query over the data path's own codec fails, or null. */
  private static Throwable pooledQuery(String text) throws IOException {
    ShardMap map =
        MapReader.read(
            Files.writeString(Workspace.path("mock.yaml"), text), Map.of("APP_PASSWORD", "any"));
    Vertx vertx = Vertx.vertx();
    try {
      Context loop = vertx.getOrCreateContext();
      Promise<Throwable> failure = Promise.promise();
      loop.runOnContext(
          ignored ->
              new Pools(loop, map, 1)
                  .of(map.home().server())
                  .connectApart()
                  .compose(
                      connection ->
                          connection.execute("DO 1").compose(ok -> connection.execute("DO 2")))
                  .onComplete(result -> failure.complete(result.cause())));
      return failure.future().await();
    } finally {
      vertx.close().await();
    }
  }
}
