package io.quire.bench;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;

/** What the counter costs writers, and what writers cost a page. */
final class Writes {
  private static final int WRITERS_BESIDE_PAGES = 8;
  private static final int WRITERS = 16;
  private static final Duration TURN = Duration.ofSeconds(3);

  /** After this the written table has its steady backlog of deltas, and the other has none. */
  private static final Duration SETTLING = Duration.ofSeconds(4);

  private Writes() {}

  /** The same clients insert all the while: into the paged table, or into one like it. */
  static List<Target> besidePages(Stage stage) throws InterruptedException, SQLException {
    System.out.printf("%nThe middle page while %d clients insert%n", WRITERS_BESIDE_PAGES);
    try (Connection quire = Jdbc.connect(stage.quire());
        Connection single = Jdbc.connect(stage.single());
        Servers servers = new Servers(stage);
        NewOrders same = new NewOrders(stage.quire(), stage.orders());
        NewOrders other = new NewOrders(stage.quire(), OrderTable.empty(true))) {
      Pages pages = new Pages(stage.orders());
      Answers middle = pages.middle(single);
      Runner quiet = new Runner("into another table", quire, pages::plain, middle);
      Runner written = new Runner("into the paged table", quire, pages::plain, middle);
      for (int turn = 0; turn < 2 * stage.longRounds(); turn++) {
        Runner runner = turn % 2 == 0 ? quiet : written;
        NewOrders orders = turn % 2 == 0 ? other : same;
        try (Throughput writers = new Throughput(orders.singly(WRITERS_BESIDE_PAGES))) {
          double rate = writers.rateOver(SETTLING);
          runner.turn(stage.scaled(TURN), Duration.ZERO, servers);
          System.out.printf(
              Locale.ROOT,
              "  %,.0f inserts a second %s, with %,d deltas to fold%n",
              rate,
              runner.name(),
              servers.backlog());
        }
      }
      same.requireAllCounted();
      other.requireAllCounted();
      Match.print(List.of(quiet, written));
      return List.of(
          Target.atMost(
              "time of the middle page while its table is written over that while another is",
              2,
              written.over(quiet)));
    }
  }

  static List<Target> inserts(Stage stage) throws InterruptedException, SQLException {
    System.out.printf("%nSingle-row inserts by %d clients%n", WRITERS);
    try (NewOrders counted = new NewOrders(stage.quire(), OrderTable.empty(true));
        NewOrders uncounted = new NewOrders(stage.quire(), OrderTable.empty(false))) {
      List<Rate> rates =
          Throughput.compare(
              List.of(counted.singly(WRITERS), uncounted.singly(WRITERS)),
              stage.longRounds(),
              stage.scaled(TURN));
      counted.requireAllCounted();
      uncounted.requireAllCounted();
      Rate.print(List.of("with the counter", "with counter: false"), rates);
      return List.of(
          Target.atLeast(
              "rate of inserts with the counter over that without",
              0.8,
              rates.get(0).over(rates.get(1))));
    }
  }
}
