package io.quire.bench;

import static java.util.Objects.requireNonNull;

import io.quire.gateway.demo.Account;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Quire, the relay and the peers, each with its own copy of one schema, for loads of many clients.
 */
final class Contenders implements AutoCloseable {
  static final String QUIRE = "Quire";
  static final String SPHERE = ShardingSphere.NAME + " with XA";

  /**
   * One of them.
   *
   * @param account null for a library, which has no port
   * @param compiles whether it runs in a JVM, and so needs a long warm-up
   */
  record Contender(
      String name, @Nullable Account account, Jdbc.Connector connector, boolean compiles) {
    static Contender at(String name, Account account, boolean compiles) {
      return new Contender(name, account, () -> Jdbc.connectPreparing(account), compiles);
    }
  }

  private final List<Contender> all = new ArrayList<>();
  private final List<Runnable> stops = new ArrayList<>();
  private final List<Target> missing = new ArrayList<>();
  private final Settings settings;

  private Contenders(Settings settings) {
    this.settings = settings;
  }

  static Contenders start(Settings settings, Testbed bed, Schema schema, Network network)
      throws IOException, InterruptedException, SQLException {
    Contenders contenders = new Contenders(settings);
    try {
      contenders.startAll(bed, schema, network);
      return contenders;
    } catch (IOException | InterruptedException | SQLException | RuntimeException e) {
      contenders.close();
      throw e;
    }
  }

  /** Quire comes first. */
  List<Contender> all() {
    return all;
  }

  /** A target for each contender that could not be installed. */
  List<Target> missing() {
    return missing;
  }

  void warmUp(Function<Contender, Throughput.Load> load, Duration usual)
      throws InterruptedException {
    for (Contender contender : all) {
      System.out.println("Warming up " + contender.name);
      try (Throughput running = new Throughput(load.apply(contender))) {
        running.rateOver(settings.byRounds(usual).dividedBy(contender.compiles ? 1 : 10));
      }
    }
  }

  /** Prints the rates, of which Quire's comes first, and holds it against each of the others. */
  static List<Target> judge(
      String work, List<Contender> ran, List<Rate> rates, double shareOfRelay) {
    System.out.printf("%n%s, by %d clients%n", work, Sysbench.CLIENTS);
    Rate.print(ran.stream().map(Contender::name).toList(), rates);
    Map<String, Double> wanted = Map.of(Relay.NAME, shareOfRelay, Spider.NAME, 2.0, SPHERE, 1.0);
    List<Target> targets = new ArrayList<>();
    for (int i = 1; i < ran.size(); i++) {
      String name = ran.get(i).name;
      targets.add(
          Target.atLeast(
              work + ", rate over that of " + name,
              requireNonNull(wanted.get(name)),
              rates.get(0).over(rates.get(i))));
    }
    return targets;
  }

  @Override
  public void close() {
    stops.forEach(Runnable::run);
  }

  private void startAll(Testbed bed, Schema schema, Network network)
      throws IOException, InterruptedException, SQLException {
    bed.provide(schema, 2);
    GatewayProcess gateway = bed.serve(schema, 2, network);
    stops.add(gateway::close);
    all.add(Contender.at(QUIRE, gateway.account(), true));
    Optional<Path> haproxy = Child.obtain("haproxy");
    if (isThere(haproxy, "haproxy")) {
      Relay relay =
          Relay.start(haproxy.orElseThrow(), bed.directory(), network.to(bed.single(schema)));
      stops.add(relay::close);
      all.add(Contender.at(Relay.NAME, relay.account(), false));
    }
    if (!settings.peers()) {
      return;
    }
    Optional<Path> mariadb = Spider.obtain(bed.directory());
    if (isThere(mariadb, Spider.NAME)) {
      Spider spider =
          Spider.start(
              mariadb.orElseThrow(),
              bed.directory(),
              schema,
              reached(network, bed.peerTables(schema, "spider")));
      stops.add(spider::close);
      all.add(Contender.at(Spider.NAME, spider.account(), false));
    }
    Optional<Jdbc.Connector> sphere =
        ShardingSphere.withXa(
            bed.directory(), schema, reached(network, bed.peerTables(schema, "shardingsphere")));
    if (isThere(sphere, SPHERE)) {
      all.add(new Contender(SPHERE, null, sphere.orElseThrow(), true));
    }
  }

  private boolean isThere(Optional<?> program, String name) {
    if (program.isEmpty()) {
      missing.add(Target.lacking("rates beside " + name, name));
    }
    return program.isPresent();
  }

  private static List<Account> reached(Network network, List<Account> servers) throws IOException {
    List<Account> accounts = new ArrayList<>();
    for (Account server : servers) {
      accounts.add(network.to(server));
    }
    return accounts;
  }
}
