package io.quire.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.quire.gateway.demo.Account;
import io.quire.gateway.local.Installer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Another program, which writes to a log and does not outlive the benchmark. */
final class Child implements AutoCloseable {
  private static final Duration START_LIMIT = Duration.ofMinutes(2);
  private static final Duration RUN_LIMIT = Duration.ofHours(1);

  private final Process process;

  private Child(List<String> command, Path log) throws IOException {
    process =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile()).start();
    Runtime.getRuntime().addShutdownHook(new Thread(this::close));
  }

  /** Starts a server, and returns once the account can log in. */
  static Child serve(List<String> command, Path log, Account account)
      throws IOException, InterruptedException {
    Child child = new Child(command, log);
    long deadline = System.nanoTime() + START_LIMIT.toNanos();
    while (true) {
      try {
        Jdbc.connect(account).close();
        return child;
      } catch (SQLException notYet) {
        if (child.process.waitFor(200, MILLISECONDS) || System.nanoTime() - deadline > 0) {
          child.close();
          throw new IOException(account + " accepts no login. See " + log + ".", notYet);
        }
      }
    }
  }

  /** Runs a program to its end, and gives what it printed. */
  static String run(List<String> command, Path log) throws IOException, InterruptedException {
    try (Child child = new Child(command, log)) {
      if (!child.process.waitFor(RUN_LIMIT.toSeconds(), SECONDS)
          || child.process.exitValue() != 0) {
        throw new IOException(command.get(0) + " failed. See " + log + ".");
      }
    }
    return new String(Files.readAllBytes(log), UTF_8);
  }

  /** A program of the JDK that runs the benchmark. */
  static String ofJdk(String name) {
    return Path.of(System.getProperty("java.home"), "bin", name).toString();
  }

  /** A program that is there already, or else conda-forge's, or else Debian's. */
  static Optional<Path> obtain(String name) {
    Installer installer = new Installer(System.getenv());
    return installed(installer, name)
        .or(() -> installer.fromCondaForge(name, name).flatMap(bin -> inPrefix(bin, name)))
        .or(() -> installer.fromDebian(name) ? installed(installer, name) : Optional.empty());
  }

  private static Optional<Path> installed(Installer installer, String name) {
    return installer.onPath(name).or(() -> inPrefix(Path.of("/usr/bin"), name));
  }

  private static Optional<Path> inPrefix(Path bin, String name) {
    return Stream.of(bin, bin.resolveSibling("sbin"))
        .map(folder -> folder.resolve(name))
        .filter(Files::isExecutable)
        .findFirst();
  }

  long pid() {
    return process.pid();
  }

  @Override
  public void close() {
    process.destroy();
    process.onExit().completeOnTimeout(process, 30, SECONDS).join();
    process.destroyForcibly().onExit().join();
  }
}
