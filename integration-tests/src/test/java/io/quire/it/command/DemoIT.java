package io.quire.it.command;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.AdminClient;
import io.quire.it.rig.Jvm;
import io.quire.it.rig.LongRun;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

// The limit only ends a run that hangs.
@Timeout(value = 10, unit = TimeUnit.MINUTES)
class DemoIT {

  private static final int ROWS = 80_000;
  private static final Pattern MYSQL_COMMAND =
      Pattern.compile("-h (\\S+) -P (\\d+) -u (\\S+) -p(\\S+) (\\S+)");

  @Test
  @LongRun
  void redoesAnInterruptedLoadAndReusesAWholeOne(@TempDir Path folder) throws Exception {
    Path data = folder.resolve("demo data");
    try (Demo interrupted = new Demo(data, 0)) {
      interrupted.awaitOutput("(10%)");
      interrupted.assertStopsAllThatItStarted(3);
      assertThat(interrupted.output()).doesNotContain("(100%)", "Exception");
    }
    try (Demo loading = new Demo(data, 0)) {
      assertThat(loading.awaitOutput("Serving"))
          .contains(
              "Redis holds the cache",
              "(100%)",
              "\n  " + ROWS + "\n",
              "OFFSET " + ROWS * 9 / 10,
              " ms")
          .doesNotContain("Reusing", "failed", "WARN");
      assertThat(AdminClient.namedIn(loading.output()).metric("quire_cluster_members")).isOne();
      assertThat(AdminClient.namedIn(loading.output()).logIn("demo", "demo").status())
          .isEqualTo(200);
      assertThat(loading.countAfter("DELETE FROM orders WHERE id = 7")).isEqualTo(ROWS - 1);
      try (Demo second = new Demo(data, 0)) {
        assertThat(second.refusal()).contains("Another demo is running", "--data");
      }
      loading.assertStopsAllThatItStarted(3);
    }
    Path empty = Files.createDirectory(folder.resolve("empty"));
    ProcessBuilder withoutRedis = Jvm.copyIn(empty);
    withoutRedis.environment().put("QUIRE_REDIS_SERVER", "no-such-program");
    try (Demo reusing = new Demo(withoutRedis, data, 0)) {
      assertThat(reusing.awaitOutput("Serving"))
          .contains("Reusing", "without Redis", "amount > 400")
          .doesNotContain("Loading");
      assertThat(reusing.countAfter("DELETE FROM orders WHERE id = 8")).isEqualTo(ROWS - 2);
    }
    assertThat(empty.toFile().list()).containsExactly("quire.jar");
  }

  @Test
  @LongRun
  void takesThreeGatewaysThroughItsDrillAndStopsThem(@TempDir Path folder) throws Exception {
    ProcessBuilder quire = Jvm.quireWithChildren();
    try (Demo demo = new Demo(quire, folder.resolve("demo"), 0, "--gateways=3")) {
      assertThat(demo.awaitOutput("Serving. "))
          .contains("Kill gateway 3", "Restart gateway 3", "No id was repeated")
          .doesNotContain("failed", "Exception");
      assertThat(demo.countAfter("DELETE FROM orders WHERE id = 7")).isEqualTo(ROWS - 1);
      assertThat(AdminClient.namedIn(demo.output()).logIn("demo", "demo").status()).isEqualTo(200);
      demo.assertStopsAllThatItStarted(6);
    }
  }

  @Test
  void refusesABusyPortBeforeStartingAServer(@TempDir Path folder) throws Exception {
    try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        Demo demo = new Demo(folder.resolve("demo"), taken.getLocalPort())) {
      assertThat(demo.refusal())
          .contains("port " + taken.getLocalPort(), "--port")
          .doesNotContain("Starting");
    }
  }

  /** One run of the packaged demo, whose output can be read while it runs. */
  private static final class Demo implements AutoCloseable {
    private final Path log;
    private final Process process;

    Demo(Path data, int port, String... more) throws IOException {
      this(new ProcessBuilder(Jvm.quire()), data, port, more);
    }

    Demo(ProcessBuilder quire, Path data, int port, String... more) throws IOException {
      log = Files.createTempFile(data.getParent(), "demo-", ".out");
      List<String> command = quire.command();
      command.addAll(List.of("demo", "--rows=" + ROWS, "--port=" + port, "--data=" + data));
      command.addAll(List.of(more));
      process = quire.redirectErrorStream(true).redirectOutput(log.toFile()).start();
    }

    String output() throws IOException {
      return Files.readString(log);
    }

    String awaitOutput(String text) throws IOException, InterruptedException {
      while (process.isAlive() && !output().contains(text)) {
        Thread.sleep(20);
      }
      assertThat(output()).contains(text);
      return output();
    }

    String refusal() throws IOException, InterruptedException {
      assertThat(process.waitFor()).isNotZero();
      assertThat(output()).doesNotContain("\tat ");
      return output();
    }

    /** Connects as the printed command says. */
    long countAfter(String change) throws IOException, SQLException {
      Matcher command = MYSQL_COMMAND.matcher(output());
      assertThat(command.find()).as("a mysql command in %s", output()).isTrue();
      String url =
          "jdbc:mysql://%s:%s/%s?allowPublicKeyRetrieval=true"
              .formatted(command.group(1), command.group(2), command.group(5));
      try (Connection client =
              DriverManager.getConnection(url, command.group(3), command.group(4));
          Statement statement = client.createStatement()) {
        statement.execute(change);
        try (ResultSet count = statement.executeQuery("SELECT COUNT(*) FROM orders")) {
          assertThat(count.next()).isTrue();
          return count.getLong(1);
        }
      }
    }

    /** With SIGTERM, which the JVM treats as it does Ctrl-C. */
    void assertStopsAllThatItStarted(int processes) {
      List<ProcessHandle> servers =
          process
              .children()
              .filter(child -> !child.info().command().orElse("").endsWith("sh"))
              .toList();
      close();
      assertThat(servers).hasSize(processes).noneMatch(ProcessHandle::isAlive);
    }

    @Override
    public void close() {
      process.toHandle().destroy();
      process.onExit().orTimeout(2, TimeUnit.MINUTES).join();
    }
  }
}
