package io.quire.it.transaction;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.gateway.local.LocalServer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Gateways;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Servers;
import io.quire.it.rig.ThreeServers;
import java.io.IOException;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/**
 * Random concurrent transactions on three servers, whose history must be one that a single MySQL
 * could have given. {@code quire.history.seed}, {@code .transactions} and {@code .kills} make other
 * runs.
 */
class HistoryIT {
  private static final long SEED = Long.getLong("quire.history.seed", 1);
  private static final int TRANSACTIONS = Integer.getInteger("quire.history.transactions", 2000);
  private static final int KILLS = Integer.getInteger("quire.history.kills", 5);

  private static List<LocalServer> processes;
  private static List<MySql> servers;

  @BeforeAll
  static void startServers() {
    processes =
        IntStream.range(0, 3).parallel().mapToObj(i -> Servers.local("history" + i)).toList();
    servers = processes.stream().map(MySql::of).toList();
  }

  @AfterAll
  static void stopServers() {
    processes.parallelStream().forEach(LocalServer::kill);
    processes.forEach(LocalServer::close);
  }

  @Test
  void oneMySqlGivesNoFault() {
    try (Deployment unused = deploy("history_oracle")) {
      assertClean(List.of(unused::oracle));
    }
  }

  @Test
  void oneGatewayGivesNoFaultAndNoError() {
    try (Deployment gateway = deploy("history_one").serve()) {
      assertClean(List.of(gateway::connect));
    }
  }

  @Test
  void twoGatewaysGiveNoFaultAndNoError() {
    try (Deployment first = deploy("history_two").serve();
        Deployment second = first.sibling().serve()) {
      assertClean(List.of(first::connect, second::connect));
    }
  }

  @Test
  void aClusterGivesNoFaultThroughKills() throws IOException {
    try (Gateways gateways = new Gateways(deploy("history_kills"), 2, "").serve()) {
      HistoryLoad load = start(List.of(gateways.get(0)::connect, gateways.get(1)::connect));
      SplittableRandom random = new SplittableRandom(SEED);
      try (load) {
        for (int kill = 0; kill < KILLS; kill++) {
          load.awaitMore(TRANSACTIONS / (KILLS + 1));
          int victim = random.nextInt(5);
          if (victim < 2) {
            gateways.get(victim).kill();
            gateways.get(victim).serve();
          } else {
            processes.get(victim - 2).kill();
            processes.get(victim - 2).restart();
          }
          System.out.printf(
              "Kill %d of %d, after %d transactions%n", kill + 1, KILLS, load.transactions());
        }
        load.awaitMore(TRANSACTIONS / (KILLS + 1));
      }
      report(load);
      assertThat(load.history.faults()).isEmpty();
      assertThat(gateways.get(0).process().log() + gateways.get(1).process().log())
          .doesNotContain("disagree");
    }
  }

  @Test
  void perServerSnapshotsGiveFaults() {
    try (Deployment first = deploy("history_unchecked")) {
      first.setMap(first.map() + "snapshot: per_server\n");
      first.serve();
      try (Deployment second = first.sibling().serve()) {
        Set<History.Fault> found = EnumSet.noneOf(History.Fault.class);
        Await.until(
            "the checker finds faults of each kind",
            Await.PATIENCE.multipliedBy(2),
            () -> {
              found.addAll(
                  run(List.of(first::connect, second::connect), 1500).history.faults().keySet());
              return found.containsAll(
                  List.of(
                      History.Fault.TORN_READ,
                      History.Fault.LOST_UPDATE,
                      History.Fault.OUT_OF_ORDER));
            });
        System.out.println("Under per_server: " + found);
      }
    }
  }

  private static Deployment deploy(String name) {
    return ThreeServers.deploy(name, servers, HistoryLoad.TABLES);
  }

  private static void assertClean(List<Supplier<Client>> connectors) {
    HistoryLoad load = run(connectors, TRANSACTIONS);
    assertThat(load.history.faults()).isEmpty();
    assertThat(load.errors).isEmpty();
  }

  private static HistoryLoad run(List<Supplier<Client>> connectors, int transactions) {
    HistoryLoad load = start(connectors);
    try (load) {
      load.awaitMore(transactions);
    }
    report(load);
    return load;
  }

  private static HistoryLoad start(List<Supplier<Client>> connectors) {
    try (Client client = connectors.get(0).get()) {
      HistoryLoad.createTables(client);
    }
    return new HistoryLoad(SEED, connectors);
  }

  private static void report(HistoryLoad load) {
    System.out.printf(
        "%d transactions: %s; errors %s%n",
        load.transactions(), load.history.summary(), load.errors);
  }
}
