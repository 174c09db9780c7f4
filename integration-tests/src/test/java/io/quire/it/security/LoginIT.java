package io.quire.it.security;

import static io.quire.it.rig.Deployment.eightTables;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.quire.gateway.local.LocalServer;
import io.quire.gateway.server.Gateway;
import io.quire.it.rig.BlankData;
import io.quire.it.rig.Certificate;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.MySql;
import io.quire.it.rig.StockClients;
import io.quire.it.rig.Wire;
import io.quire.it.rig.Workspace;
import io.quire.protocol.wire.AuthPlugin;
import io.quire.protocol.wire.Capability;
import io.quire.router.config.MapReader;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Socket;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Logins, and TLS to clients and to servers. */
class LoginIT {
  private static final String DATABASE = "logins";
  private static final String SERVER_PASSWORD = "hunter-of-the-server";
  private static final String SHA2 = AuthPlugin.CACHING_SHA2.wireName();

  private static Certificate certificate;
  private static Certificate stranger;
  private static LocalServer server;
  private static Deployment deployment;
  private static String plainMap;

  /** The gateway's account on the server cannot log in without TLS. */
  @BeforeAll
  static void serve() throws Exception {
    certificate = Certificate.create("ours");
    stranger = Certificate.create("stranger");
    server =
        LocalServer.start(
            BlankData.in(Workspace.path("tls-server")),
            "--performance-schema=OFF",
            "--innodb-flush-method=nosync",
            "--skip-log-bin",
            "--ssl-cert=" + certificate.file(),
            "--ssl-key=" + certificate.key());
    MySql owner = MySql.of(server);
    try (Client client = owner.connect("")) {
      client.run(
          "CREATE USER secure IDENTIFIED BY '" + SERVER_PASSWORD + "' REQUIRE SSL",
          "GRANT ALL ON *.* TO secure");
    }
    MySql secure = new MySql(server.port(), "secure", SERVER_PASSWORD, /* needsTls= */ true);
    deployment = new Deployment(DATABASE, eightTables("t", "mod", "id"), secure, secure);
    plainMap = deployment.map();
    deployment.setMap(
        map("?ssl-mode=verify_identity&ssl-ca=ours.pem")
            + "tls: { cert: ours.pem, key: ours.key }\n");
    try (Client client = deployment.serve().connect()) {
      client.run("CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (1), (6)");
    }
  }

  @AfterAll
  static void stopAndReadTheLogs() throws IOException {
    deployment.close();
    server.close();
    try (DirectoryStream<Path> logs =
        Files.newDirectoryStream(Workspace.path(""), DATABASE + "-*.{out,err}")) {
      for (Path log : logs) {
        assertThat(log).content().doesNotContain("hunter", deployment.gateway().password());
      }
    }
  }

  private static String map(String urlOptions) {
    return plainMap.replaceAll("mysql://\\S+", "$0" + urlOptions);
  }

  /** A gateway in this process, which starts faster than a packaged one. */
  private static Gateway start(String map) throws IOException {
    Path file =
        Files.writeString(
            Workspace.path("another.yaml"), map.replaceFirst("listen: .*", "listen: 127.0.0.1:0"));
    return Gateway.start(MapReader.read(file, Map.of("APP_PASSWORD", "hunter")));
  }

  @ParameterizedTest
  @ValueSource(strings = {"caching_sha2_password", "mysql_native_password", "sha256_password"})
  void anyPluginLeadsToALoginWithAndWithoutTls(String plugin) throws IOException {
    for (String mode : List.of("DISABLED", "REQUIRED")) {
      try (Client client =
          deployment.connect("sslMode=" + mode, "defaultAuthenticationPlugin=" + plugin)) {
        assertThat(client.column("SELECT id FROM t ORDER BY id")).containsExactly("1", "6");
      }
    }
    try (Wire wire = new Wire(deployment.gateway())) {
      assertThat(wire.logIn(DATABASE, Wire.USUAL, plugin)).startsWith("ok");
    }
    try (Wire wire = new Wire(new MySql(deployment.gateway().port(), "app", "hunter"))) {
      assertThat(wire.logIn(DATABASE, Wire.USUAL, plugin)).isEqualTo("error 1045");
      assertThat(wire.readToEnd()).isEmpty();
    }
  }

  @Test
  void aChangeOfUserNeedsThePasswordAndChangesTheRights() throws IOException {
    try (Wire wire = Wire.to(deployment.gateway(), DATABASE, Wire.USUAL)) {
      assertThat(wire.changeUser("report", "secret", DATABASE)).startsWith("ok");
      assertThat(wire.query("DELETE FROM t")).containsExactly("error 1142");
      assertThat(wire.prepare("DELETE FROM t").lines()).containsExactly("error 1142");
      assertThat(wire.changeUser("app", "hunter", DATABASE)).isEqualTo("error 1045");
      assertThat(wire.readToEnd()).isEmpty();
    }
  }

  @Test
  void clientsCanVerifyTheGateway() throws SQLException {
    String url =
        "jdbc:mariadb://127.0.0.1:%d/%s?sslMode=verify-full&serverSslCert="
            .formatted(deployment.gateway().port(), DATABASE);
    String password = deployment.gateway().password();
    try (Connection connection =
        DriverManager.getConnection(url + certificate.file(), "app", password)) {
      assertThat(connection.isValid(0)).isTrue();
    }
    assertThatThrownBy(() -> DriverManager.getConnection(url + stranger.file(), "app", password))
        .hasStackTraceContaining("SSLHandshakeException");
    assertThat(
            StockClients.mysqlWith(
                    deployment.gateway(), "--ssl-ca=" + certificate.file(), "--execute=status")
                .out())
        .contains("Cipher in use");
  }

  /** A gateway that stalls for a moment finds the request for TLS and the hello in one read. */
  @Test
  void theTlsHelloMayArriveWithItsRequest() throws Exception {
    try (Wire wire = new Wire(deployment.gateway())) {
      Socket plain = wire.socket();
      OutputStream gathered = new BufferedOutputStream(plain.getOutputStream());
      gathered.write(wire.frame(Wire.loginHead(Wire.USUAL | Capability.SSL).build()));
      SSLSocket encrypted =
          (SSLSocket)
              certificate
                  .trusted()
                  .getSocketFactory()
                  .createSocket(writingTo(gathered, plain), "127.0.0.1", plain.getPort(), true);
      encrypted.startHandshake();
      wire.use(encrypted);
      assertThat(wire.logIn(DATABASE, Wire.USUAL | Capability.SSL, SHA2)).startsWith("ok");
      assertThat(wire.query("SELECT COUNT(*) FROM t")).contains("row \\012");
    }
  }

  private static Socket writingTo(OutputStream output, Socket connected) {
    return new Socket() {
      @Override
      public boolean isConnected() {
        return true;
      }

      @Override
      public InputStream getInputStream() throws IOException {
        return connected.getInputStream();
      }

      @Override
      public OutputStream getOutputStream() {
        return output;
      }

      @Override
      public synchronized void close() throws IOException {
        super.close();
        connected.close();
      }
    };
  }

  @Test
  void tlsCanBeRequiredOfClients() throws IOException {
    try (Gateway gateway =
        start(
            map("?ssl-mode=required") + "tls: { cert: ours.pem, key: ours.key, required: true }")) {
      MySql account = new MySql(gateway.port(), "app", "hunter", /* needsTls= */ true);
      try (Wire plain = new Wire(account);
          Client client = account.connect(DATABASE)) {
        assertThat(plain.logIn(DATABASE, Wire.USUAL, SHA2)).isEqualTo("error 3159");
        assertThat(client.number("SELECT COUNT(*) FROM t")).isEqualTo(2);
      }
    }
  }

  @Test
  void aKeyOfAnotherCertificateStopsTheStart() {
    assertThatThrownBy(
            () ->
                start(map("?ssl-mode=required") + "tls: { cert: ours.pem, key: stranger.key }")
                    .close())
        .hasMessageContaining("belongs to another certificate");
  }

  @Test
  void serversAreVerifiedAsFarAsAsked() throws IOException {
    String byName = "@localhost:";
    try (Gateway gateway =
            start(map("?ssl-mode=verify_ca&ssl-ca=ours.pem").replace("@127.0.0.1:", byName));
        Client client = new MySql(gateway.port(), "app", "hunter").connect(DATABASE)) {
      assertThat(client.number("SELECT COUNT(*) FROM t")).isEqualTo(2);
    }
    Map.of(
            map("?ssl-mode=disabled"), "Access denied",
            map("?ssl-mode=required").replace(SERVER_PASSWORD, "hunter-wrong"), "Access denied",
            map("?ssl-mode=verify_ca&ssl-ca=stranger.pem"), "certification path",
            map("?ssl-mode=verify_identity&ssl-ca=ours.pem").replace("@127.0.0.1:", byName),
                "localhost")
        .forEach(
            (map, reason) ->
                assertThatThrownBy(() -> start(map).close())
                    .hasMessageContaining(reason)
                    .hasMessageNotContaining("hunter"));
  }

  /** The check at start passes, so this is the check of the connections that carry rows. */
  @Test
  void aServerWhoseCertificateChangesIsNoLongerTrusted() throws IOException {
    try (Gateway gateway = start(map("?ssl-ca=ours.pem"));
        Client owner = MySql.of(server).connect("");
        Wire wire = Wire.to(new MySql(gateway.port(), "app", "hunter"), DATABASE, Wire.USUAL)) {
      presentAs(stranger, owner);
      try {
        assertThat(wire.query("SELECT * FROM t")).containsExactly("error 1429");
      } finally {
        presentAs(certificate, owner);
      }
      assertThat(wire.query("SELECT COUNT(*) FROM t")).contains("row \\012");
    }
  }

  private static void presentAs(Certificate shown, Client owner) {
    owner.run(
        "SET GLOBAL ssl_cert = '%s', GLOBAL ssl_key = '%s'".formatted(shown.file(), shown.key()),
        "ALTER INSTANCE RELOAD TLS");
  }
}
