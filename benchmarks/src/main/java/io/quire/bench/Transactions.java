package io.quire.bench;

import static java.util.stream.Collectors.joining;

import io.quire.gateway.demo.Account;
import io.quire.gateway.demo.SampleShop;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;

/** What atomic commits cost: the check of snapshots to a page, and a second server to a commit. */
final class Transactions {
  private static final int MOST_CLIENTS = 16;
  private static final Duration WARM_UP = Duration.ofSeconds(30);

  /** Rows 0 and 2 of every four are on one server, and rows 1 and 3 on the other. */
  private static final String LEDGER =
      """
        ledger:
          method: mod
          shard_key: id
          physical: [s0.ledger_0, s1.ledger_1, s0.ledger_2, s1.ledger_3]
      """;

  private Transactions() {}

  static List<Target> measure(Stage stage) throws IOException, InterruptedException, SQLException {
    Gateways gateways = stage.gateways();
    for (SampleShop.Shard shard : stage.shop().shards()) {
      Jdbc.execute(shard.account(), "DROP TABLE IF EXISTS ledger_0, ledger_1, ledger_2, ledger_3");
    }
    String home = gateways.newHome("checked");
    List<Target> targets = new ArrayList<>();
    try (GatewayProcess checked = gateways.startIn(home, "checked", LEDGER)) {
      Account quire = checked.account();
      Jdbc.execute(
          quire,
          "CREATE TABLE ledger (id BIGINT PRIMARY KEY, writes BIGINT NOT NULL DEFAULT 0)",
          IntStream.range(0, 4 * MOST_CLIENTS)
              .mapToObj(id -> "(" + id + ")")
              .collect(joining(",", "INSERT INTO ledger (id) VALUES ", "")));
      targets.addAll(commits(quire, stage));
      Jdbc.execute(quire, "DROP TABLE ledger");
    }
    // After the commits, so that the marks which the check reads are those of a used system.
    targets.addAll(pages(stage, home));
    return targets;
  }

  private static List<Target> pages(Stage stage, String home)
      throws IOException, InterruptedException, SQLException {
    Gateways gateways = stage.gateways();
    try (GatewayProcess with = gateways.startIn(home, "with-check", "");
        GatewayProcess without =
            gateways.startIn(
                gateways.newHome("unchecked"), "without-check", "snapshot: per_server\n");
        Connection checked = Jdbc.connect(with.account());
        Connection unchecked = Jdbc.connect(without.account());
        Connection single = Jdbc.connect(stage.single())) {
      PagesAndCounts.warmUp(stage, with.account());
      PagesAndCounts.warmUp(stage, without.account());
      Pages pages = new Pages(stage.orders());
      List<Target> targets = new ArrayList<>();
      for (boolean first : List.of(true, false)) {
        String work = first ? "page one" : "the middle page";
        Answers answers = first ? pages.near(single, 0) : pages.middle(single);
        Runner bare = new Runner("snapshot: per_server", unchecked, pages::plain, answers);
        Runner usual = new Runner("snapshot: checked", checked, pages::plain, answers);
        Match.run(stage, "The snapshot check on " + work, List.of(bare, usual));
        targets.add(
            Target.atMost(
                "time of " + work + " with the snapshot check over that without",
                1.2,
                usual.over(bare)));
      }
      return targets;
    }
  }

  private static List<Target> commits(Account quire, Stage stage)
      throws InterruptedException, SQLException {
    LongAdder commits = new LongAdder();
    List<Target> targets = new ArrayList<>();
    try (Throughput warming =
        new Throughput(new Throughput.Load(quire, MOST_CLIENTS, twoWrites(1, commits)))) {
      warming.rateOver(stage.scaled(WARM_UP));
    }
    for (int clients : List.of(MOST_CLIENTS, 1)) {
      System.out.printf("%nCommits of two writes, clients: %d%n", clients);
      List<Rate> rates =
          Throughput.compare(
              List.of(
                  new Throughput.Load(quire, clients, twoWrites(1, commits)),
                  new Throughput.Load(quire, clients, twoWrites(2, commits))),
              stage.longRounds(),
              stage.scaled(Duration.ofMillis(1500)));
      Rate.print(List.of("on two servers", "on one server"), rates);
      targets.add(
          Target.atLeast(
              "rate of two-server commits over one-server commits, clients: " + clients,
              0.4,
              rates.get(0).over(rates.get(1))));
    }
    try (Connection connection = Jdbc.connect(quire)) {
      List<String> writes = Jdbc.query(connection, "SELECT SUM(writes) FROM ledger");
      if (!writes.equals(List.of("" + 2 * commits.sum()))) {
        throw new IllegalStateException(commits + " commits of two writes left " + writes);
      }
    }
    return targets;
  }

  /** Each client has four rows of its own. Half of the clients begin on each server. */
  private static Throughput.Work twoWrites(int distance, LongAdder commits) {
    return (statement, client) -> {
      int first = 4 * client + client % 2;
      statement.execute("BEGIN");
      statement.execute("UPDATE ledger SET writes = writes + 1 WHERE id = " + first);
      statement.execute("UPDATE ledger SET writes = writes + 1 WHERE id = " + (first + distance));
      statement.execute("COMMIT");
      commits.increment();
    };
  }
}
