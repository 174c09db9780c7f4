package io.quire.bench;

import io.quire.gateway.demo.Account;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongFunction;

/** This build beside another, on one statement of each way through the gateway. */
final class Release {
  /** One ratio moves by about a tenth between runs. */
  private static final double NOISE = 1.1;

  private static final int WRITERS = 8;
  private static final Duration WARM_UP = Duration.ofSeconds(8);
  private static final Duration TURN = Duration.ofMillis(1500);
  private static final List<String> NAMES = List.of("the baseline", "this build");

  /** The last statement of each is the one whose answer is compared. */
  private record Work(String name, List<String> statements) {
    Work(String name, String... statements) {
      this(name, List.of(statements));
    }
  }

  private static final List<Work> WORK =
      List.of(
          new Work("a point select", "SELECT * FROM orders WHERE id = 7"),
          new Work(
              "a list of keys", "SELECT * FROM orders WHERE id IN (1, 2, 3, 4, 5) ORDER BY id"),
          new Work("a count", "SELECT COUNT(*) FROM orders"),
          new Work(
              "a small GROUP BY",
              "SELECT status, SUM(amount) FROM orders WHERE id <= 200 GROUP BY status ORDER BY status"),
          new Work(
              "a short transaction",
              "BEGIN",
              "UPDATE orders SET amount = amount WHERE id = 7",
              "COMMIT",
              "SELECT amount FROM orders WHERE id = 7"));

  private Release() {}

  static List<Target> measure(Stage stage) throws IOException, InterruptedException, SQLException {
    Path jar = stage.baseline();
    if (jar == null) {
      return List.of(
          new Target(
              "this build beside another",
              Target.Outcome.UNTESTED,
              "give its jar with --baseline"));
    }
    Gateways gateways = stage.gateways();
    try (GatewayProcess baseline =
            gateways.startIn(
                gateways.newHome("baseline"), "baseline", "", jar.toAbsolutePath().toString());
        GatewayProcess current = gateways.startIn(gateways.newHome("current"), "current", "");
        Connection single = Jdbc.connect(stage.single())) {
      List<Account> accounts = List.of(baseline.account(), current.account());
      List<Target> targets = new ArrayList<>();
      for (Work work : WORK) {
        List<String> first = work.statements.subList(0, work.statements.size() - 1);
        String last = work.statements.get(first.size());
        Answers answer = Answers.only(Jdbc.query(single, last));
        targets.add(time(stage, work.name, accounts, first, offset -> last, answer));
      }
      Pages pages = new Pages(stage.orders());
      targets.add(
          time(stage, "page one", accounts, List.of(), pages::plain, pages.near(single, 0)));
      targets.add(
          time(stage, "the middle page", accounts, List.of(), pages::plain, pages.middle(single)));
      targets.add(inserts(stage, accounts));
      return targets;
    }
  }

  private static Target time(
      Stage stage,
      String work,
      List<Account> accounts,
      List<String> first,
      LongFunction<String> sql,
      Answers answers)
      throws SQLException {
    try (Connection theirs = Jdbc.connect(accounts.get(0));
        Connection ours = Jdbc.connect(accounts.get(1))) {
      List<Runner> runners = new ArrayList<>();
      for (Connection connection : List.of(theirs, ours)) {
        Runner.Call call =
            offset -> {
              for (String each : first) {
                try (Statement statement = connection.createStatement()) {
                  statement.execute(each);
                }
              }
              return Jdbc.query(connection, sql.apply(offset));
            };
        Runner runner = new Runner(NAMES.get(runners.size()), call, answers);
        runner.repeat(stage.scaled(WARM_UP));
        runners.add(runner);
      }
      Match.run(stage, "Beside the baseline: " + work, runners);
      return Target.atMost(
          "time of " + work + " over the baseline's", NOISE, runners.get(1).over(runners.get(0)));
    }
  }

  private static Target inserts(Stage stage, List<Account> accounts)
      throws InterruptedException, SQLException {
    try (NewOrders orders = new NewOrders(accounts.get(1), OrderTable.empty(true))) {
      List<Throughput.Load> loads =
          accounts.stream()
              .map(
                  account ->
                      new Throughput.Load(
                          account,
                          WRITERS,
                          (statement, client) -> statement.execute(orders.insert(orders.take(1)))))
              .toList();
      Throughput.compare(loads, 1, stage.scaled(WARM_UP));
      System.out.printf("%nBeside the baseline: inserts by %d clients%n", WRITERS);
      List<Rate> rates = Throughput.compare(loads, stage.longRounds(), TURN);
      Rate.print(NAMES, rates);
      return Target.atMost(
          "cost of inserts over the baseline's", NOISE, rates.get(0).over(rates.get(1)));
    }
  }
}
