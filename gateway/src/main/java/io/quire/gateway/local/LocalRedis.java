package io.quire.gateway.local;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A Redis server on loopback, with a password. It saves nothing unless told to, and stops when
 * closed or when the JVM ends.
 */
public final class LocalRedis implements AutoCloseable {
  private final List<String> command;
  private final Path log;
  private final int port;
  private final String password;
  private final Thread stopWithJvm = new Thread(this::kill, "stop-local-redis");
  private volatile @Nullable ServerProcess process;

  private LocalRedis(List<String> command, Path log, int port, String password) {
    this.command = command;
    this.log = log;
    this.port = port;
    this.password = password;
  }

  /**
   * Starts a server on a free port and returns once it listens.
   *
   * @param directory where its files are kept; a {@code password} file that is there already is
   *     obeyed
   * @param settings further lines of its configuration
   */
  public static LocalRedis start(Path directory, String... settings) throws IOException {
    Path program = Programs.ofThisProcess().redis();
    Path root = Files.createDirectories(directory).toAbsolutePath();
    String password = ServerDirectory.keptPassword(root);
    int port = LocalServer.freePort();
    Path file = root.resolve("redis.conf");
    // In a file, since every user can read a command line.
    ServerDirectory.writePrivate(
        file,
        """
        bind %1$s
        port %2$d
        requirepass %3$s
        masterauth %3$s
        save ""
        %4$s
        """
            .formatted(LocalServer.HOST, port, password, String.join("\n", settings)));
    LocalRedis redis =
        new LocalRedis(
            List.of(program.toString(), file.toString(), "--dir", root.toString()),
            root.resolve("server.log"),
            port,
            password);
    Runtime.getRuntime().addShutdownHook(redis.stopWithJvm);
    try {
      redis.restart();
      return redis;
    } catch (IOException | RuntimeException e) {
      redis.close();
      throw e;
    }
  }

  public int port() {
    return port;
  }

  public String password() {
    return password;
  }

  /** Its address as a shard map writes it. */
  public String url() {
    return "redis://:%s@%s:%d".formatted(password, LocalServer.HOST, port);
  }

  public long pid() {
    return requireNonNull(process).pid();
  }

  /** Ends the server with SIGKILL, and returns once it is gone. */
  public void kill() {
    ServerProcess running = process;
    if (running != null) {
      running.kill();
    }
  }

  /** Starts it anew on the same port, with what its last SAVE held. */
  public void restart() throws IOException {
    kill();
    ServerProcess started = ServerProcess.launch(command, log);
    process = started;
    started.await("Redis", this::listens);
  }

  @Override
  public void close() {
    kill();
    Command.removeHook(stopWithJvm);
  }

  private boolean listens() {
    try (Socket socket = new Socket(InetAddress.getAllByName(LocalServer.HOST)[0], port)) {
      return socket.isConnected();
    } catch (IOException notYet) {
      return false;
    }
  }
}
