package io.quire.gateway.demo;

import io.quire.gateway.local.Installer;
import io.quire.gateway.local.LocalGateway;
import io.quire.gateway.local.LocalServer;
import io.quire.gateway.local.Programs;
import io.quire.gateway.server.Gateway;
import io.quire.router.config.MapReader;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;

/** {@code quire demo}: from nothing to a gateway with sample orders, until Ctrl-C. */
@Command(
    name = "demo",
    description = "Starts two local MySQL servers, loads sample orders and serves them.")
public final class DemoCommand implements Callable<Integer> {
  private static final long MAX_ROWS = 100_000_000;
  private static final int MAX_GATEWAYS = 8;

  @Option(
      names = "--rows",
      paramLabel = "N",
      description =
          "How many orders to load (default: ${DEFAULT-VALUE}). A number other than the last run's"
              + " replaces all of the demo's data.")
  private long rows = 1_000_000;

  @Option(
      names = "--port",
      paramLabel = "PORT",
      description = "The gateway's port, or 0 for any free one (default: ${DEFAULT-VALUE}).")
  private int port = 3307;

  @Option(
      names = "--gateways",
      paramLabel = "N",
      description =
          "How many gateways to run (default: ${DEFAULT-VALUE}). Several form a cluster on the ports"
              + " from --port up, and are taken through a kill, a pause and a restart under load.")
  private int gateways = 1;

  @Option(
      names = "--data",
      paramLabel = "DIR",
      description = "Where the servers keep their data (default: ~/.cache/quire/demo).")
  private @Nullable Path data;

  private final CountDownLatch stopping = new CountDownLatch(1);

  @Override
  public Integer call() throws InterruptedException {
    if (rows < 1 || rows > MAX_ROWS || port < 0 || port > 65_535) {
      System.err.println("--rows must be from 1 to " + MAX_ROWS + ", and --port from 0 to 65535.");
      return ExitCode.USAGE;
    }
    if (gateways < 1 || gateways > MAX_GATEWAYS || port + gateways - 1 > 65_535) {
      System.err.println(
          "--gateways must be from 1 to " + MAX_GATEWAYS + ", and their ports at most 65535.");
      return ExitCode.USAGE;
    }
    Runtime.getRuntime().addShutdownHook(new Thread(this::announceStop));
    try (DataDirectory directory = DataDirectory.take(data, "demo")) {
      for (int i = 0; port > 0 && i < gateways; i++) {
        checkPort(port + i);
      }
      serve(directory.path());
      return ExitCode.OK;
    } catch (IOException | RuntimeException e) {
      // Ctrl-C pulls the servers from under whatever step is running; that is not worth a message.
      if (stopping.getCount() > 0) {
        System.err.println("quire: " + e.getMessage());
      }
      return ExitCode.SOFTWARE;
    }
  }

  private void serve(Path directory) throws IOException, InterruptedException {
    System.out.println("Starting two MySQL servers in " + directory);
    try (SampleShop shop = SampleShop.start(directory, rows)) {
      if (gateways > 1) {
        serveCluster(shop);
        return;
      }
      Path map = shop.writeMap(port);
      try (Gateway gateway = Gateway.start(MapReader.read(map, Map.of()))) {
        Account account = SampleShop.gatewayAccount(gateway.port());
        Tour.show(account);
        System.out.printf(
            "%nThe orders lie in 8 tables, as %s says. Connect with:%n%n  %s%n%n",
            map, mysql(account));
        announceConsole(gateway.consoleUrl(), account);
        System.out.println("Serving. Ctrl-C stops the gateway and the servers.");
        stopping.await();
      }
    }
  }

  private void serveCluster(SampleShop shop) throws IOException, InterruptedException {
    try (SampleCluster cluster = SampleCluster.start(shop, gateways, port)) {
      Account first = SampleShop.gatewayAccount(cluster.gateways().get(0).port());
      Tour.show(first);
      System.out.println();
      announceConsole(cluster.consoleUrl(), first);
      Drill.show(cluster.gateways());
      System.out.printf("%nConnect to any gateway with:%n%n");
      for (LocalGateway gateway : cluster.gateways()) {
        System.out.printf(
            "  %s    # process %s%n",
            mysql(SampleShop.gatewayAccount(gateway.port())), gateway.pid());
      }
      System.out.printf("%nServing. Ctrl-C stops the gateways and the servers.%n");
      stopping.await();
    }
  }

  private static void announceConsole(String url, Account account) {
    System.out.printf(
        "The console is at %s (log in as %s, password %s).%n%n",
        url, account.user(), account.password());
  }

  private void announceStop() {
    stopping.countDown();
  }

  /** Before the servers start, which takes a while. */
  private static void checkPort(int port) throws IOException {
    try (ServerSocket probe = new ServerSocket()) {
      probe.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
    } catch (BindException e) {
      throw new IOException(
          "Cannot listen on port %d (%s). Choose another with --port."
              .formatted(port, e.getMessage()),
          e);
    }
  }

  private static String mysql(Account account) {
    String program =
        new Installer(System.getenv()).onPath("mysql").isPresent()
            ? "mysql"
            : Programs.ofThisProcess().client().map(DemoCommand::forStub).orElse("mysql");
    return String.join(
        " ",
        program,
        "-h " + LocalServer.HOST,
        "-P " + account.port(),
        "-u " + account.user(),
        "-p" + account.password(),
        account.database());
  }

  private static String forStub(Path program) {
    String path = program.toString();
    return path.matches("[\\w/.-]+") ? path : "'" + path.replace("'", "'\\''") + "'";
  }
}
