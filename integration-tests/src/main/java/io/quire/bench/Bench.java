package io.quire.bench;

import io.quire.gateway.cli.Version;
import io.quire.gateway.demo.DataDirectory;
import io.quire.gateway.demo.SampleServer;
import io.quire.gateway.demo.SampleShop;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.Callable;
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
    description = "Times pages and counts beside one MySQL with the same rows, then streams them.")
public final class Bench implements Callable<Integer> {
  @Option(
      names = "--rows",
      paramLabel = "N",
      description = "How many orders to load (default: ${DEFAULT-VALUE}).")
  private long rows = 1_000_000;

  @Option(
      names = "--rounds",
      paramLabel = "N",
      description = "How often each query is timed (default: ${DEFAULT-VALUE}).")
  private int rounds = 15;

  @Option(
      names = "--data",
      paramLabel = "DIR",
      description = "Where the rows are kept for the next run (default: ~/.cache/quire/bench).")
  private @Nullable Path data;

  @Option(
      names = "--only",
      paramLabel = "SECTION",
      split = ",",
      description = "Run only these, of: ${COMPLETION-CANDIDATES}.")
  private Set<Section> only = EnumSet.noneOf(Section.class);

  @Option(
      names = "--gateway-option",
      paramLabel = "OPTION",
      description = "An option for each gateway's JVM. {name} in it becomes that gateway's name.")
  private List<String> gatewayOptions = new ArrayList<>();

  public static void main(String[] arguments) {
    System.exit(
        new CommandLine(new Bench()).setCaseInsensitiveEnumValuesAllowed(true).execute(arguments));
  }

  @Override
  public Integer call() throws InterruptedException {
    if (rows < 1 || rounds < 1) {
      System.err.println("--rows and --rounds must be at least 1.");
      return ExitCode.USAGE;
    }
    try (DataDirectory directory = DataDirectory.take(data, "bench")) {
      report(measure(directory.path()));
      return ExitCode.OK;
    } catch (IOException | SQLException | RuntimeException e) {
      System.err.println("The benchmark stopped: " + e.getMessage());
      return ExitCode.SOFTWARE;
    }
  }

  private List<Target> measure(Path directory)
      throws IOException, InterruptedException, SQLException {
    System.out.println("Starting three MySQL servers and a gateway in " + directory);
    try (SampleShop shop = SampleShop.start(directory, rows);
        SampleServer single = SampleServer.start(directory.resolve("single"), rows)) {
      Gateways gateways = new Gateways(shop, gatewayOptions);
      try (GatewayProcess gateway = gateways.start("gateway", "")) {
        Stage stage = Stage.prepare(shop, gateways, gateway.account(), single, rows, rounds);
        List<Target> targets = new ArrayList<>();
        for (Section section : only.isEmpty() ? EnumSet.allOf(Section.class) : only) {
          targets.addAll(section.measure(stage));
        }
        return targets;
      }
    }
  }

  private void report(List<Target> targets) {
    System.out.println("\nAll answers were equal. Targets:");
    targets.forEach(System.out::println);
    if (rows != Target.FULL_ROWS) {
      System.out.printf(
          Locale.ROOT,
          "They are set for %,d rows, and this run had %,d.%n",
          Target.FULL_ROWS,
          rows);
    }
  }
}
