package io.quire.bench;

import io.quire.gateway.demo.Account;
import io.quire.gateway.local.LocalServer;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.LongFunction;

/** What it costs that every read sees commits whole and in order. */
final class OrderCost {
  private static final int WRITERS = 8;
  private static final int READERS = 4;
  private static final int MEMBERS = 3;
  private static final Duration TURN = Duration.ofSeconds(2);
  private static final Duration WARM_UP = Duration.ofSeconds(40);

  private OrderCost() {}

  /** Beside another release if one is given, and otherwise beside {@code snapshot: per_server}. */
  static List<Target> besideBaseline(Stage stage)
      throws IOException, InterruptedException, SQLException {
    Gateways gateways = stage.gateways();
    Path jar = stage.baseline();
    String rival = jar == null ? "snapshot: per_server" : "the baseline";
    String home = gateways.newHome("baseline");
    try (GatewayProcess ordered = gateways.startIn(gateways.newHome("ordered"), "ordered", "");
        GatewayProcess baseline =
            jar == null
                ? gateways.startIn(home, "baseline", "snapshot: per_server\n")
                : gateways.startIn(home, "baseline", "", jar.toAbsolutePath().toString());
        Connection single = Jdbc.connect(stage.single())) {
      List<Account> accounts = List.of(baseline.account(), ordered.account());
      List<String> names = List.of(rival, "in order");
      Pages pages = new Pages(stage.orders());
      Answers middle = pages.middle(single);
      Throughput.Work reading =
          (statement, client) -> {
            long offset = middle.anyOffset();
            middle.check(
                "a reader", offset, Jdbc.query(statement.getConnection(), pages.plain(offset)));
          };
      for (Account account : accounts) {
        PagesAndCounts.warmUp(stage, account);
        mixed(account, reading, stage.scaled(WARM_UP));
      }
      double page = ratio(stage, "The middle page", names, accounts, pages::plain, middle);
      List<List<Double>> inserts = List.of(new ArrayList<>(), new ArrayList<>());
      List<List<Double>> reads = List.of(new ArrayList<>(), new ArrayList<>());
      for (int turn = 0; turn < 2 * stage.rounds(); turn++) {
        int side = (turn + turn / 2) % 2;
        double[] rates = mixed(accounts.get(side), reading, TURN);
        inserts.get(side).add(rates[0]);
        reads.get(side).add(rates[1]);
      }
      System.out.printf(
          "%n%d clients insert beside %d that read the middle page%n", WRITERS, READERS);
      for (int side = 0; side < 2; side++) {
        System.out.printf(
            Locale.ROOT,
            "  %-24s %,8.0f inserts and %,6.0f pages a second%n",
            names.get(side),
            new Timings(inserts.get(side)).median(),
            new Timings(reads.get(side)).median());
      }
      String over = " over that with " + rival;
      return List.of(
          Target.atMost("time of the middle page" + over, 1.3, page),
          Target.atMost("cost of inserts beside busy readers" + over, 1.3, cost(inserts)),
          Target.atMost("cost of those readers' pages" + over, 1.3, cost(reads)));
    }
  }

  static List<Target> inACluster(Stage stage)
      throws IOException, InterruptedException, SQLException {
    Gateways gateways = stage.gateways();
    List<String> addresses = new ArrayList<>();
    for (int i = 0; i < MEMBERS; i++) {
      addresses.add("\"" + LocalServer.HOST + ":" + LocalServer.freePort() + "\"");
    }
    List<GatewayProcess> members = new ArrayList<>();
    try (GatewayProcess alone = gateways.startIn(gateways.newHome("alone"), "alone", "");
        Connection single = Jdbc.connect(stage.single())) {
      String home = gateways.newHome("cluster");
      for (String address : addresses) {
        String cluster =
            "cluster: { name: bench, bind: %s, members: %s }\n".formatted(address, addresses);
        members.add(gateways.startIn(home, "member-" + members.size(), cluster));
      }
      List<Account> accounts = List.of(alone.account(), members.get(0).account());
      for (Account account : accounts) {
        PagesAndCounts.warmUp(stage, account);
      }
      List<String> names = List.of("one gateway", "a cluster of three");
      Pages pages = new Pages(stage.orders());
      LongFunction<String> lookUp = ignored -> "SELECT * FROM orders WHERE id = 1";
      ratio(
          stage,
          "A point select",
          names,
          accounts,
          lookUp,
          Answers.only(Jdbc.query(single, lookUp.apply(0))));
      String over = " through a cluster of three over that through one gateway";
      return List.of(
          Target.atMost(
              "time of page one" + over,
              1.5,
              ratio(stage, "Page one", names, accounts, pages::plain, pages.near(single, 0))),
          Target.atMost(
              "time of the middle page" + over,
              1.5,
              ratio(
                  stage, "The middle page", names, accounts, pages::plain, pages.middle(single))));
    } finally {
      members.forEach(GatewayProcess::close);
    }
  }

  /** The second account's time over the first's. */
  private static double ratio(
      Stage stage,
      String work,
      List<String> names,
      List<Account> accounts,
      LongFunction<String> sql,
      Answers answers)
      throws SQLException {
    try (Connection one = Jdbc.connect(accounts.get(0));
        Connection other = Jdbc.connect(accounts.get(1))) {
      Runner first = new Runner(names.get(0), one, sql, answers);
      Runner second = new Runner(names.get(1), other, sql, answers);
      Match.run(stage, work, List.of(first, second));
      return second.over(first);
    }
  }

  /** The inserts and the pages of a second. */
  private static double[] mixed(Account account, Throughput.Work reading, Duration time)
      throws InterruptedException, SQLException {
    try (NewOrders orders = new NewOrders(account, OrderTable.empty(true));
        Throughput writers = new Throughput(orders.singly(WRITERS));
        Throughput readers = new Throughput(new Throughput.Load(account, READERS, reading))) {
      // Logins are no part of the work.
      writers.rateOver(TURN.dividedBy(4));
      long before = readers.done();
      long start = System.nanoTime();
      double inserts = writers.rateOver(time);
      return new double[] {inserts, (readers.done() - before) * 1e9 / (System.nanoTime() - start)};
    }
  }

  private static double cost(List<List<Double>> rates) {
    return new Timings(rates.get(0)).median() / new Timings(rates.get(1)).median();
  }
}
