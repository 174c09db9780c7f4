package io.quire.it.rig;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.gateway.local.LocalServer;
import io.quire.router.config.Timeouts;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * A shard map with empty databases of its own, and the packaged gateway that serves it. Home and
 * shard {@code s0} are on the first server, {@code s1} on the second. The oracle has one database,
 * named like home.
 */
public final class Deployment implements AutoCloseable {
  /** Small, so that a gateway which holds a whole result in memory fails. */
  public static final int HEAP_MEGABYTES = 128;

  static final String HEAP_OPTION = "-Xmx" + HEAP_MEGABYTES + "m";

  private static final String PASSWORD = "s3cret pass";

  private final String name;
  private final List<MySql> shardServers;
  private final MySql oracle = Servers.shared().oracle();
  private final MySql gateway = new MySql(freePort(), "app", PASSWORD);
  private final Path map;
  private Program serving;
  private String timeouts = "";
  private String urlOptions = "";

  /** A deployment on the shared servers, with these entries under {@code tables}. */
  public Deployment(String name, String tables) {
    this(name, tables, Servers.shared().first(), Servers.shared().second());
  }

  public Deployment(String name, String tables, MySql first, MySql second) {
    this.name = name;
    this.shardServers = List.of(first, second);
    this.map = Workspace.path(name + ".yaml");
    createDatabase(oracle, name);
    createDatabase(first, name);
    createDatabase(first, name + "_0");
    createDatabase(second, name + "_1");
    setTables(tables);
  }

  private Deployment(Deployment original) {
    this.name = original.name;
    this.timeouts = original.timeouts;
    this.urlOptions = original.urlOptions;
    this.shardServers = original.shardServers;
    this.map = Workspace.path(name + "-" + gateway.port() + ".yaml");
    setMap(original.map().replaceFirst("(?m)^listen: .*", "listen: 127.0.0.1:" + gateway.port()));
  }

  /**
   * Shortens {@link Timeouts} from the next start on, and for later siblings, as in {@code
   * heartbeat=200}.
   */
  public Deployment withTimeouts(String millisByName) {
    timeouts = millisByName;
    return this;
  }

  /** For a test that sends a great deal, since TLS is slow in a JVM that does not optimize. */
  public Deployment withoutTls() {
    urlOptions = "?ssl-mode=disabled";
    setMap(map().replaceAll("mysql://.*", "$0" + urlOptions));
    return this;
  }

  /** Another gateway for the same databases, with its own port and its own copy of the map. */
  public Deployment sibling() {
    return new Deployment(this);
  }

  /** The map's entry for a table spread over {@code s0.table_0..3} and {@code s1.table_4..7}. */
  public static String eightTables(String table, String method, String key, String... moreKeys) {
    return """
    %1$s:
      method: %2$s
      shard_key: %3$s
      physical: ["s0.%1$s_{0..3}", "s1.%1$s_{4..7}"]
    %4$s"""
        .formatted(table, method, key, String.join("\n", moreKeys).indent(2));
  }

  public void setTables(String tables) {
    setMap(
        """
        listen: 127.0.0.1:%d
        admin: 127.0.0.1:0
        users:
          app: { password: "${APP_PASSWORD}" }
          report: { password: secret, read_only: true }
        home: %s
        shards:
          s0: %s
          s1: %s
        tables:
        %s"""
            .formatted(
                gateway.port(),
                shardServers.get(0).url(name) + urlOptions,
                shardServers.get(0).url(name + "_0") + urlOptions,
                shardServers.get(1).url(name + "_1") + urlOptions,
                tables.indent(2)));
  }

  public String map() {
    try {
      return Files.readString(map);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public void setMap(String text) {
    try {
      Files.writeString(map, text);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Starts the gateway, or starts it anew, and returns as soon as its port is open. */
  public Deployment serve(String... arguments) {
    if (!tryServe(arguments)) {
      throw new AssertionError("The gateway did not start: " + serving.outcome());
    }
    return this;
  }

  /** As {@link #serve}, from a copy of the jar that is alone in the folder and runs there. */
  public Deployment serveFromCopyIn(Path folder) throws IOException {
    serving =
        new Program(name + "-serve", Jvm.copyIn(folder, "serve", map.toString()), environment());
    Await.until("the gateway listens or ends", () -> !serving.isAlive() || listens());
    assertThat(serving.isAlive()).as(serving.log()).isTrue();
    return this;
  }

  /** What the gateway says when, as it must, it refuses to start. */
  public String refusalToServe() {
    assertThat(tryServe()).as("the gateway has started").isFalse();
    Program.Outcome outcome = serving.outcome();
    assertThat(outcome.status()).as("exit status of %s", outcome).isNotZero();
    assertThat(outcome.err()).as("a message for the user").isNotBlank().doesNotContain("\tat ");
    return outcome.err();
  }

  /** Runs a command such as {@code check} on the map. */
  public Program.Outcome attempt(String command, String... arguments) {
    try (Program program = begin(command, arguments)) {
      return program.outcome();
    }
  }

  /** Starts a command, and does not wait for it. */
  public Program begin(String command, String... arguments) {
    List<String> words = new ArrayList<>(List.of(command, map.toString()));
    words.addAll(List.of(arguments));
    return Jvm.start(name + "-" + command, words, environment());
  }

  /** Runs a command that must succeed, and returns all that it printed. */
  public String command(String command, String... arguments) {
    Program.Outcome outcome = attempt(command, arguments);
    assertThat(outcome.status()).as("exit status of %s: %s", command, outcome).isZero();
    return outcome.out() + outcome.err();
  }

  /** Ends the gateway with SIGKILL. */
  public void kill() {
    serving.kill();
  }

  /** The gateway's process. */
  public Program process() {
    return serving;
  }

  public String database() {
    return name;
  }

  public MySql gateway() {
    return gateway;
  }

  public Client connect(String... driverOptions) {
    return gateway.connect(name, driverOptions);
  }

  public Client oracle() {
    return oracle.connect(name);
  }

  public Twin twin(String... driverOptions) {
    return new Twin(connect(driverOptions), oracle.connect(name, driverOptions));
  }

  /** Connections to home and to the shards that bypass the gateway. */
  public Shards shards() {
    return new Shards(
        shardServers.get(0).connect(name),
        shardServers.get(0).connect(name + "_0"),
        shardServers.get(1).connect(name + "_1"));
  }

  /** Stops the gateway; the data stays. */
  public void stop() {
    if (serving != null) {
      serving.close();
      serving = null;
    }
  }

  @Override
  public void close() {
    stop();
  }

  private boolean tryServe(String... arguments) {
    stop();
    serving = begin("serve", arguments);
    Await.until("the gateway listens or ends", () -> !serving.isAlive() || listens());
    return serving.isAlive();
  }

  private boolean listens() {
    try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), gateway.port())) {
      return socket.isConnected();
    } catch (IOException notYet) {
      return false;
    }
  }

  private Map<String, String> environment() {
    // Many tests count the rows that a server reads, so the audit runs only where it is asked for.
    return Map.of("APP_PASSWORD", PASSWORD, Timeouts.VARIABLE, "audit=86400000," + timeouts);
  }

  private static void createDatabase(MySql server, String database) {
    try (Client client = server.connect("")) {
      client.run("DROP DATABASE IF EXISTS " + database, "CREATE DATABASE " + database);
    }
  }

  private static int freePort() {
    try {
      return LocalServer.freePort();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
