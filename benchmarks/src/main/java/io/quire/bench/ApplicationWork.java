package io.quire.bench;

import static java.util.Objects.requireNonNull;

import io.quire.gateway.demo.Account;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Ordinary statements by one client, as multiples of one MySQL's time. */
final class ApplicationWork {
  private static final int LARGE = 400_000;
  private static final int SMALLEST = 200;
  private static final Duration WARM_UP = Duration.ofSeconds(40);
  private static final String LINE = "  %-46s %9s %9s %7s %9s %7s %7s %8s %19s%n";
  private static final String SINGLE = "one MySQL";

  private final Settings settings;
  private final Testbed bed;
  private final Schema schema;
  private final List<Trial> trials = new ArrayList<>();
  private final Map<Trial, List<Trial.Cost>> costs = new HashMap<>();
  private final List<Target> targets = new ArrayList<>();
  private final Set<String> failures = new LinkedHashSet<>();

  private ApplicationWork(Settings settings, Testbed bed, Schema schema) {
    this.settings = settings;
    this.bed = bed;
    this.schema = schema;
  }

  /** Times the scripts of a resource. One that fails ends the run once the others are done. */
  static List<Target> measure(Settings settings, String resource)
      throws IOException, InterruptedException, SQLException {
    int large = (int) Math.max(SMALLEST, Math.min(LARGE, settings.rows()));
    List<Shop> shops =
        List.of(new Shop("small_", Math.max(SMALLEST, large / 100)), new Shop("", large));
    Schema schema =
        new Schema("shop", shops.stream().flatMap(shop -> shop.tables().stream()).toList());
    try (Testbed bed = Testbed.start(settings, 2)) {
      bed.provide(schema, 2);
      ApplicationWork work = new ApplicationWork(settings, bed, schema);
      work.count(shops, Script.read(resource, settings));
      work.time();
      if (!work.failures.isEmpty()) {
        throw new IllegalStateException("These failed: " + String.join("; ", work.failures));
      }
      return work.targets;
    }
  }

  /** Through a gateway of its own, since the relays that count would slow the timed one. */
  private void count(List<Shop> shops, List<Script> scripts)
      throws IOException, InterruptedException, SQLException {
    System.out.println("Counting round trips and rows read");
    // The one MySQL has a network of its own, so that the gateway's upkeep does not count for it.
    try (Network ours = new Network(Trial.COUNTING_DELAY);
        Network theirs = new Network(Trial.COUNTING_DELAY);
        GatewayProcess gateway = bed.serve(schema, 2, ours);
        Servers servers = new Servers(bed.shards(schema, 2), bed.single(schema));
        Connection direct = Jdbc.connect(bed.single(schema));
        Connection single = Jdbc.connect(theirs.to(bed.single(schema)))) {
      // Meanwhile the gateway ends the work of its start.
      List<Trial> all = new ArrayList<>();
      for (Shop shop : shops) {
        for (Script script : scripts) {
          all.add(new Trial(script, shop, new Client(direct)));
        }
      }
      for (Trial trial : all) {
        try (Connection connection = Jdbc.connect(gateway.account())) {
          Client quire = new Client(connection);
          trial.resetAll(quire);
          costs.put(
              trial,
              List.of(
                  trial.cost(Contenders.QUIRE, quire, ours, servers),
                  trial.cost(SINGLE, new Client(single), theirs, servers)));
          trials.add(trial);
        } catch (SQLException | IllegalStateException e) {
          failed(trial, e);
        }
      }
    }
  }

  private void time() throws IOException, InterruptedException, SQLException {
    Optional<Path> haproxy = Child.obtain("haproxy");
    try (Network network = new Network(settings.latency());
        GatewayProcess gateway = bed.serve(schema, 2, network)) {
      Account single = network.to(bed.single(schema));
      try (Relay relay =
          haproxy.isEmpty() ? null : Relay.start(haproxy.get(), bed.directory(), single)) {
        warmUp(gateway.account());
        Shop shown = null;
        for (Trial trial : trials) {
          if (!trial.shop().equals(shown)) {
            shown = trial.shop();
            System.out.printf(
                Locale.ROOT,
                "%n%,d orders: median times, their multiples of one MySQL's, and Quire's cost / one MySQL's%n",
                shown.orders());
            System.out.printf(
                LINE,
                "",
                "MySQL ms",
                "Quire ms",
                "text",
                "prepared",
                "wanted",
                "relay",
                "trips",
                "rows read");
          }
          try {
            time(trial, single, gateway.account(), relay);
          } catch (SQLException | IllegalStateException e) {
            failed(trial, e);
          }
        }
      }
    }
  }

  /** On the small tables, where the most calls fit into the time. */
  private void warmUp(Account gateway) {
    System.out.println("Warming up the gateway");
    List<Trial> small = trials.stream().filter(trial -> !trial.shop().prefix().isEmpty()).toList();
    for (Trial trial : small) {
      Duration each = settings.byRounds(WARM_UP).dividedBy(2L * small.size());
      try (Connection connection = Jdbc.connectPreparing(gateway)) {
        trial.runner(Contenders.QUIRE, new Client(connection), false).repeat(each);
        trial.runner(Contenders.QUIRE, new Client(connection), true).repeat(each);
      } catch (SQLException | IllegalStateException e) {
        failed(trial, e);
      }
    }
  }

  private void time(Trial trial, Account single, Account gateway, @Nullable Relay relay)
      throws SQLException {
    try (Connection theirs = Jdbc.connectPreparing(single);
        Connection ours = Jdbc.connectPreparing(gateway);
        Connection relayed = relay == null ? null : Jdbc.connectPreparing(relay.account())) {
      List<Runner> runners = new ArrayList<>();
      for (boolean prepared : List.of(false, true)) {
        runners.add(trial.runner(SINGLE, new Client(theirs), prepared));
        runners.add(
            trial.runner(
                Contenders.QUIRE + (prepared ? ", prepared," : ""), new Client(ours), prepared));
      }
      if (relayed != null) {
        runners.add(trial.runner(Relay.NAME, new Client(relayed), false));
      }
      Match.briefly(settings, runners);
      report(trial, runners);
    }
  }

  private void report(Trial trial, List<Runner> runners) {
    Script script = trial.script();
    double text = runners.get(1).over(runners.get(0));
    double prepared = runners.get(3).over(runners.get(2));
    List<Trial.Cost> cost = requireNonNull(costs.get(trial));
    System.out.printf(
        LINE,
        script.name(),
        Timings.figure(runners.get(0).timings().median()),
        Timings.figure(runners.get(1).timings().median()),
        Timings.figure(text),
        Timings.figure(prepared),
        script.target() > 0 ? script.target() : "",
        runners.size() > 4 ? Timings.figure(runners.get(4).over(runners.get(0))) : "",
        cost.get(0).trips() + " / " + cost.get(1).trips(),
        String.format(Locale.ROOT, "%,d / %,d", cost.get(0).rowsRead(), cost.get(1).rowsRead()));
    if (script.target() > 0) {
      targets.add(
          Target.atMost(
              title(trial) + ", time over one MySQL's in the worse protocol",
              script.target(),
              Math.max(text, prepared)));
    }
  }

  private void failed(Trial trial, Exception failure) {
    System.out.println("  " + title(trial) + " failed: " + failure.getMessage());
    failures.add(title(trial));
  }

  private static String title(Trial trial) {
    return String.format(
        Locale.ROOT, "%s (%,d orders)", trial.script().name(), trial.shop().orders());
  }
}
