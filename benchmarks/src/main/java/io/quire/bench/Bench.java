package io.quire.bench;

import io.quire.gateway.cli.Version;
import io.quire.gateway.demo.DataDirectory;
import io.quire.gateway.demo.SampleServer;
import io.quire.gateway.demo.SampleShop;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;

/** {@code quire bench}. A wrong answer fails the run; a missed target is only reported. */
@Command(
    name = "quire bench",
    mixinStandardHelpOptions = true,
    versionProvider = Version.class,
    description =
        "Times Quire beside one MySQL, ShardingSphere-JDBC, Spider and a TCP relay, on the same rows.")
public final class Bench implements Callable<Integer> {
  @Option(
      names = "--rows",
      paramLabel = "N",
      description = "How many orders to load (default: ${DEFAULT-VALUE}).")
  private long rows = 1_000_000;

  @Option(
      names = "--rounds",
      paramLabel = "N",
      description =
          "How many turns each contender gets. Warm-ups and loads grow with it (default: ${DEFAULT-VALUE}).")
  private int rounds = Stage.USUAL_ROUNDS;

  @Option(
      names = "--data",
      paramLabel = "DIR",
      description = "Where the rows are kept for the next run (default: ~/.cache/quire/bench).")
  private @Nullable Path data;

  @Option(
      names = "--only",
      paramLabel = "SECTION",
      split = ",",
      description =
          "Run only these, of: ${COMPLETION-CANDIDATES}. Without it, all run but release, soak, snapshot and micro.")
  private Set<Section> only = EnumSet.noneOf(Section.class);

  @Option(
      names = "--gateway-option",
      paramLabel = "OPTION",
      description = "An option for each gateway's JVM. {name} in it becomes that gateway's name.")
  private List<String> gatewayOptions = new ArrayList<>();

  @Option(
      names = "--chart",
      paramLabel = "FILE",
      description = "Where the pages' chart is written (default: pages.svg in the data folder).")
  private @Nullable Path chart;

  @Option(
      names = "--soak-seconds",
      paramLabel = "N",
      description =
          "How long soak lasts; snapshot takes a quarter of it (default: ${DEFAULT-VALUE}).")
  private int soakSeconds = 1200;

  @Option(
      names = "--baseline",
      paramLabel = "JAR",
      description = "Another build, for the sections release and order to compare with.")
  private @Nullable Path baseline;

  @Option(
      names = "--latency",
      paramLabel = "MS",
      description =
          "Milliseconds to add to each trip to a server, in the sections application, orm, sysbench, order-entry and servers.")
  private double latency;

  @Option(
      names = "--work",
      paramLabel = "REGEX",
      description = "In those sections, run only the statements and loads whose names match.")
  private Pattern work = Pattern.compile("");

  @Option(
      names = "--no-peers",
      description = "Leave Spider and ShardingSphere out of sysbench and order-entry.")
  private boolean noPeers;

  public static void main(String[] arguments) {
    System.exit(
        new CommandLine(new Bench()).setCaseInsensitiveEnumValuesAllowed(true).execute(arguments));
  }

  @Override
  public Integer call() throws InterruptedException {
    if (rows < 1 || rounds < 1 || soakSeconds < 1) {
      System.err.println("--rows, --rounds and --soak-seconds must be at least 1.");
      return ExitCode.USAGE;
    }
    if (!(latency >= 0 && latency <= 1000)) {
      System.err.println("--latency must be from 0 to 1000 milliseconds.");
      return ExitCode.USAGE;
    }
    if (chart != null && !Files.isDirectory(chart.toAbsolutePath().resolveSibling(""))) {
      System.err.println("The folder for --chart " + chart + " does not exist.");
      return ExitCode.USAGE;
    }
    if (baseline != null && !Files.isRegularFile(baseline)) {
      System.err.println("There is no file " + baseline + " for --baseline.");
      return ExitCode.USAGE;
    }
    try (DataDirectory directory = DataDirectory.take(data, "bench")) {
      List<Target> targets = new ArrayList<>();
      if (sections().anyMatch(Section::needsStage)) {
        targets.addAll(measure(directory.path()));
      }
      Settings settings =
          new Settings(
              directory.path(),
              rows,
              rounds,
              gatewayOptions,
              Duration.ofNanos((long) (latency * 1e6)),
              work,
              !noPeers);
      for (Section section : sections().filter(each -> !each.needsStage()).toList()) {
        long start = System.nanoTime();
        targets.addAll(shown(section, section.measure(settings), start));
      }
      if (!only.equals(Set.of(Section.MICRO))) {
        report(targets);
      }
      return ExitCode.OK;
    } catch (IOException | SQLException | RuntimeException e) {
      System.err.println("The benchmark stopped: " + e.getMessage());
      return ExitCode.SOFTWARE;
    }
  }

  private List<Target> measure(Path directory)
      throws IOException, InterruptedException, SQLException {
    System.out.println("Starting three MySQL servers and a gateway in " + directory);
    try (SampleShop shop = SampleShop.open(directory, rows);
        SampleServer single = SampleServer.start(directory.resolve("single"), rows)) {
      Gateways gateways = new Gateways(shop, rows, gatewayOptions);
      new Stock(gateways, single, rows).provide();
      try (GatewayProcess gateway = gateways.start("gateway", "")) {
        return measure(
            new Stage(
                gateways,
                gateway,
                single.account(SampleShop.DATABASE),
                directory,
                chart != null ? chart : directory.resolve("pages.svg"),
                rounds,
                Duration.ofSeconds(soakSeconds),
                baseline));
      }
    }
  }

  private List<Target> measure(Stage stage) throws IOException, InterruptedException, SQLException {
    try (Connection single = Jdbc.connect(stage.single())) {
      System.out.printf(
          Locale.ROOT,
          "%,d rows; MySQL %s; Java %s; %d cores. Warming up the gateway, process %d%n",
          rows,
          single.getMetaData().getDatabaseProductVersion(),
          System.getProperty("java.version"),
          Runtime.getRuntime().availableProcessors(),
          stage.gateway().pid());
    }
    PagesAndCounts.warmUp(stage, stage.quire());
    List<Target> targets = new ArrayList<>();
    for (Section section : sections().filter(Section::needsStage).toList()) {
      long start = System.nanoTime();
      targets.addAll(shown(section, section.measure(stage), start));
    }
    return targets;
  }

  private Stream<Section> sections() {
    return (only.isEmpty() ? Section.usual() : only).stream();
  }

  private static List<Target> shown(Section section, List<Target> reached, long start) {
    System.out.printf(
        Locale.ROOT, "%nSection %s took %.0f s%n", section, (System.nanoTime() - start) / 1e9);
    reached.forEach(System.out::println);
    return reached;
  }

  private void report(List<Target> targets) {
    System.out.println("\nAll answers were equal. Targets:");
    targets.forEach(System.out::println);
    if (rows != Target.FULL_ROWS && sections().anyMatch(Section::followsRows)) {
      System.out.printf(
          Locale.ROOT,
          "They are set for %,d rows, and this run had %,d.%n",
          Target.FULL_ROWS,
          rows);
    }
  }
}
