package io.quire.gateway.local;

import io.quire.router.metadata.GuardedDriver;
import io.vertx.core.Vertx;
import io.vertx.mysqlclient.MySQLConnectOptions;
import io.vertx.mysqlclient.MySQLConnection;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * A MySQL server on loopback with one account that may do everything. It stops when closed or when
 * the JVM ends; its data and its password stay in its directory for the next start.
 */
public final class LocalServer implements AutoCloseable {
  public static final String HOST = "127.0.0.1";

  private final ServerDirectory directory;
  private final List<String> command;
  private final int port;
  private final Thread stopWithJvm = new Thread(this::close, "stop-local-server");
  private @Nullable ServerProcess process;
  private boolean closed;

  private LocalServer(Path program, ServerDirectory directory, int port, List<String> options) {
    List<String> words = new ArrayList<>();
    words.add(program.toString());
    words.addAll(directory.options());
    words.add("--bind-address=" + HOST);
    words.add("--port=" + port);
    words.add("--skip-name-resolve");
    words.add("--loose-mysqlx=OFF");
    words.add("--character-set-server=utf8mb4");
    words.add("--local-infile=1");
    words.addAll(options);
    this.command = List.copyOf(words);
    this.directory = directory;
    this.port = port;
  }

  /**
   * Starts a server on a free port and returns once it accepts logins.
   *
   * @param directory where its files are kept; made if missing, reused otherwise
   * @param options further mysqld options; begin those that MariaDB lacks with {@code --loose-}
   */
  public static LocalServer start(Path directory, String... options) throws IOException {
    Path program = Programs.ofThisProcess().server();
    ServerDirectory files = ServerDirectory.open(directory, program);
    LocalServer server = null;
    try {
      server = new LocalServer(program, files, freePort(), List.of(options));
      Runtime.getRuntime().addShutdownHook(server.stopWithJvm);
      server.restart();
      return server;
    } catch (IOException | RuntimeException e) {
      if (server != null) {
        server.close();
      }
      files.close();
      throw e;
    }
  }

  /** Makes a server's first data, in {@code data} under the directory, and starts nothing. */
  public static void initialize(Path directory) throws IOException {
    ServerDirectory.open(directory, Programs.ofThisProcess().server()).close();
  }

  /**
   * A loopback port that nothing listens on. It lies below the range that the kernel gives to
   * outgoing connections, so none of those takes it while its server is down.
   */
  public static int freePort() throws IOException {
    for (int attempt = 1; ; attempt++) {
      int port = ThreadLocalRandom.current().nextInt(20_000, 32_000);
      try (ServerSocket probe = new ServerSocket()) {
        probe.bind(address(port));
        return port;
      } catch (BindException taken) {
        if (attempt == 100) {
          throw taken;
        }
      }
    }
  }

  public int port() {
    return port;
  }

  public String user() {
    return ServerDirectory.USER;
  }

  public String password() {
    return directory.password();
  }

  /** The address of a database on this server, as a shard map writes it. Loopback needs no TLS. */
  public String url(String database) {
    return "mysql://%s:%s@%s:%d/%s?ssl-mode=disabled"
        .formatted(user(), password(), HOST, port, database);
  }

  /** Runs set-up statements, such as CREATE DATABASE, in order on one new connection. */
  public void execute(String... statements) {
    MySQLConnectOptions account =
        new MySQLConnectOptions()
            .setHost(HOST)
            .setPort(port)
            .setUser(user())
            .setPassword(password());
    Vertx vertx = Vertx.vertx();
    try {
      MySQLConnection connection = GuardedDriver.connect(vertx, account).await();
      for (String statement : statements) {
        connection.query(statement).execute().await();
      }
      connection.close().await();
    } finally {
      vertx.close().await();
    }
  }

  /** Ends the server with SIGKILL, as a crash would, and returns once it is gone. */
  public synchronized void kill() {
    if (process != null) {
      process.kill();
    }
  }

  /** Starts the server again on the same port and data, stopping it first if it still runs. */
  public void restart() throws IOException {
    // Waits outside the monitor, so that Ctrl-C can stop a server that is still starting.
    launch().awaitGreeting("The MySQL server", address(port));
  }

  /** Shuts the server down in order and returns once it is gone. */
  @Override
  public synchronized void close() {
    closed = true;
    if (process != null) {
      process.stop();
    }
    Command.removeHook(stopWithJvm);
    try {
      directory.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static InetSocketAddress address(int port) throws IOException {
    return new InetSocketAddress(InetAddress.getByAddress(new byte[] {127, 0, 0, 1}), port);
  }

  private synchronized ServerProcess launch() throws IOException {
    if (closed) {
      throw new IOException("The server on port " + port + " has been closed");
    }
    if (process != null) {
      process.stop();
    }
    process = ServerProcess.launch(command, directory.log());
    return process;
  }
}
