package io.quire.bench;

import static java.util.stream.Collectors.joining;

import io.quire.gateway.demo.Account;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;

/** What atomic commits cost: the check of snapshots to a page, and a second server to a commit. */
final class Transactions {
  private static final int MOST_CLIENTS = 16;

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
    try (GatewayProcess checked = stage.gateways().start("checked", LEDGER)) {
      Account quire = checked.account();
      Jdbc.execute(
          quire,
          "DROP TABLE IF EXISTS ledger",
          "CREATE TABLE ledger (id BIGINT PRIMARY KEY, writes BIGINT NOT NULL DEFAULT 0)",
          IntStream.range(0, 4 * MOST_CLIENTS)
              .mapToObj(id -> "(" + id + ")")
              .collect(joining(",", "INSERT INTO ledger (id) VALUES ", "")));
      List<Target> targets = new ArrayList<>(commits(quire, stage));
      Jdbc.execute(quire, "DROP TABLE ledger");
      // After the commits, so that the marks which the check reads are those of a used system.
      targets.addAll(pages(stage));
      return targets;
    }
  }

  private static List<Target> pages(Stage stage)
      throws IOException, InterruptedException, SQLException {
    try (GatewayProcess with = stage.gateways().start("with-check", "");
        GatewayProcess without = stage.gateways().start("without-check", "snapshot: per_server\n");
        Connection checked = Jdbc.connect(with.account());
        Connection unchecked = Jdbc.connect(without.account())) {
      List<Contender> contenders =
          List.of(
              new Contender("checked", checked, PagesAndCounts::page),
              new Contender("per_server", unchecked, PagesAndCounts::page));
      SplittableRandom random = new SplittableRandom(1);
      LongSupplier middle = () -> stage.rows() / 2 + random.nextLong(1 + stage.rows() / 100);
      Race.run(
          contenders, () -> random.nextBoolean() ? 0 : middle.getAsLong(), 200 * stage.rounds());
      List<Target> targets = new ArrayList<>();
      for (boolean first : List.of(true, false)) {
        String work = first ? "page one" : "the middle page";
        List<Timings> times = Race.run(contenders, first ? () -> 0 : middle, 60 * stage.rounds());
        System.out.printf(
            Locale.ROOT,
            "%s: checked %.2f ms, per_server %.2f ms%n",
            work,
            times.get(0).median(),
            times.get(1).median());
        targets.add(
            Target.atMost(
                "time of " + work + " with the snapshot check over that without",
                1.2,
                times.get(1).timesAsFastAs(times.get(0))));
      }
      return targets;
    }
  }

  private static List<Target> commits(Account quire, Stage stage)
      throws InterruptedException, SQLException {
    LongAdder commits = new LongAdder();
    List<Target> targets = new ArrayList<>();
    for (int clients : List.of(MOST_CLIENTS, 1)) {
      List<Double> rates =
          Throughput.race(
              List.of(
                  new Throughput.Load(quire, clients, twoWrites(1, commits)),
                  new Throughput.Load(quire, clients, twoWrites(2, commits))),
              Math.min(5, stage.rounds()),
              Duration.ofSeconds(2));
      System.out.printf(
          Locale.ROOT,
          "%d clients: %,.0f commits a second on two servers, %,.0f on one%n",
          clients,
          rates.get(0),
          rates.get(1));
      targets.add(
          Target.atLeast(
              "rate of two-server commits over one-server commits, clients: " + clients,
              0.4,
              rates.get(0) / rates.get(1)));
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
