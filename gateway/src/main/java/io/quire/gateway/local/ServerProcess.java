package io.quire.gateway.local;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.BooleanSupplier;

/** One run of a server program, which does not outlive the JVM. */
final class ServerProcess {
  /** Long enough for crash recovery on a busy machine. */
  private static final Duration START_LIMIT = Duration.ofMinutes(5);

  private static final int STOP_LIMIT_SECONDS = 60;
  private static final int PROTOCOL_VERSION = 10;

  /**
   * No shutdown hook runs when the JVM is killed, but its pipes close. So a stub waits for the end
   * of its input and then stops the server, even a paused one. It must survive the Ctrl-C that
   * mysqld ignores.
   */
  private static final String WATCHDOG =
      "trap '' INT HUP; read line; kill \"$0\"; kill -CONT \"$0\"";

  private final Process server;
  private final Path log;

  private ServerProcess(Process server, Path log) {
    this.server = server;
    this.log = log;
  }

  static ServerProcess launch(List<String> command, Path log) throws IOException {
    Process server =
        new ProcessBuilder(command)
            .redirectErrorStream(true)
            .redirectOutput(Redirect.appendTo(log.toFile()))
            .start();
    try {
      Process watchdog =
          new ProcessBuilder("/bin/sh", "-c", WATCHDOG, Long.toString(server.pid()))
              .redirectErrorStream(true)
              .redirectOutput(Redirect.DISCARD)
              .start();
      // Through its handle, which leaves the pipe open: the server's id may soon be another's.
      var unused = server.onExit().thenRun(() -> watchdog.toHandle().destroyForcibly());
    } catch (IOException e) {
      server.destroyForcibly();
      throw e;
    }
    return new ServerProcess(server, log);
  }

  /** Returns once the server greets a client, which it does only after its init file has run. */
  void awaitGreeting(String who, InetSocketAddress address) throws IOException {
    await(who, () -> greets(address));
  }

  void await(String who, BooleanSupplier ready) throws IOException {
    long deadline = System.nanoTime() + START_LIMIT.toNanos();
    try {
      while (!ready.getAsBoolean()) {
        if (server.waitFor(50, MILLISECONDS) || System.nanoTime() - deadline > 0) {
          String lines = Command.lastLines(new String(Files.readAllBytes(log), UTF_8));
          throw new IOException(who + " did not start. " + log + " ends:\n" + lines);
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException(who + " was still starting at an interrupt");
    }
  }

  long pid() {
    return server.pid();
  }

  /** Sends a signal by its name, unless the process has ended and its id may be another's. */
  void signal(String name) throws IOException {
    if (server.isAlive()) {
      Command.run(List.of("/bin/sh", "-c", "kill -" + name + " " + server.pid()));
    }
  }

  void stop() {
    server.destroy();
    try {
      server.waitFor(STOP_LIMIT_SECONDS, SECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    kill();
  }

  void kill() {
    server.destroyForcibly().onExit().join();
  }

  private static boolean greets(InetSocketAddress address) {
    try (Socket socket = new Socket()) {
      socket.connect(address, 1000);
      socket.setSoTimeout(1000);
      byte[] start = socket.getInputStream().readNBytes(5);
      return start.length == 5 && start[4] == PROTOCOL_VERSION;
    } catch (IOException notYet) {
      return false;
    }
  }
}
