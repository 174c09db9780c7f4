package io.quire.bench;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.quire.gateway.cli.Quire;
import io.quire.gateway.demo.Account;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** {@code quire serve} in a JVM of its own, so that its heap and its pauses are its own too. */
final class GatewayProcess implements AutoCloseable {
  static final int HEAP_MEGABYTES = 256;

  private static final Duration START_LIMIT = Duration.ofMinutes(2);

  private final Process process;
  private final Account account;

  private GatewayProcess(Process process, Account account) {
    this.process = process;
    this.account = account;
  }

  /** Returns once the account can log in. */
  static GatewayProcess start(Path map, Account account) throws IOException, InterruptedException {
    return start(map, account, "gateway", List.of());
  }

  static GatewayProcess start(Path map, Account account, String name, List<String> options)
      throws IOException, InterruptedException {
    Path log = map.resolveSibling(name + ".log");
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-Xmx" + HEAP_MEGABYTES + "m", "-XX:+ExitOnOutOfMemoryError"));
    options.forEach(option -> command.add(option.replace("{name}", name)));
    command.addAll(List.of("-cp", System.getProperty("java.class.path")));
    command.addAll(List.of(Quire.class.getName(), "serve", map.toString()));
    Process process =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile()).start();
    GatewayProcess gateway = new GatewayProcess(process, account);
    Runtime.getRuntime().addShutdownHook(new Thread(gateway::close));
    long deadline = System.nanoTime() + START_LIMIT.toNanos();
    while (true) {
      try {
        Jdbc.connect(account).close();
        return gateway;
      } catch (SQLException notYet) {
        if (process.waitFor(200, MILLISECONDS) || System.nanoTime() - deadline > 0) {
          gateway.close();
          throw new IOException("The gateway accepts no login. See " + log + ".", notYet);
        }
      }
    }
  }

  Account account() {
    return account;
  }

  @Override
  public void close() {
    process.destroy();
    process.onExit().completeOnTimeout(process, 10, SECONDS).join();
    process.destroyForcibly().onExit().join();
  }
}
