package io.quire.gateway.local;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** {@code quire serve} in a JVM of its own, so that its heap, pauses and death are its own too. */
public final class LocalGateway implements AutoCloseable {
  public static final int HEAP_MEGABYTES = 256;

  private final List<String> command;
  private final Path log;
  private final int port;
  private final Thread stopWithJvm = new Thread(this::close, "stop-local-gateway");
  private @Nullable ServerProcess process;
  private boolean paused;
  private boolean closed;

  private LocalGateway(Path map, Path log, int port) {
    this.command =
        List.of(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-Xmx" + HEAP_MEGABYTES + "m",
            "-XX:+ExitOnOutOfMemoryError",
            "-cp",
            System.getProperty("java.class.path"),
            "io.quire.gateway.cli.Quire",
            "serve",
            map.toString());
    this.log = log;
    this.port = port;
  }

  /** Returns once it greets clients on the port, which must be the one in the map. */
  public static LocalGateway start(Path map, Path log, int port) throws IOException {
    Files.deleteIfExists(log);
    LocalGateway gateway = new LocalGateway(map, log, port);
    try {
      Runtime.getRuntime().addShutdownHook(gateway.stopWithJvm);
      gateway.restart();
      return gateway;
    } catch (IOException | RuntimeException e) {
      gateway.close();
      throw e;
    }
  }

  public int port() {
    return port;
  }

  public synchronized long pid() {
    return running().pid();
  }

  /** Starts it again, with a SIGTERM first if it still runs. */
  public void restart() throws IOException {
    // Waits outside the monitor, so that Ctrl-C can stop a gateway that is still starting.
    launch().awaitGreeting("The gateway", LocalServer.address(port));
  }

  /** Ends it with SIGKILL, as a crash would, and returns once it is gone. */
  public synchronized void kill() {
    running().kill();
  }

  public synchronized void pause() throws IOException {
    paused = true;
    running().signal("STOP");
  }

  public synchronized void resume() throws IOException {
    running().signal("CONT");
    paused = false;
  }

  @Override
  public synchronized void close() {
    closed = true;
    stop();
    Command.removeHook(stopWithJvm);
  }

  private synchronized ServerProcess launch() throws IOException {
    if (closed) {
      throw new IOException("The gateway on port " + port + " has been closed");
    }
    stop();
    process = ServerProcess.launch(command, log);
    return process;
  }

  private void stop() {
    if (process != null && paused) {
      process.kill();
    } else if (process != null) {
      process.stop();
    }
    paused = false;
  }

  private ServerProcess running() {
    if (process == null) {
      throw new IllegalStateException("The gateway on port " + port + " has not started");
    }
    return process;
  }
}
