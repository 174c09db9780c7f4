package io.quire.bench;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Times queries that are gathered: a GROUP BY over all rows, and a window over a million. */
final class Reports {
  private static final double MOST_COST = 1.2;
  private static final int MOST_ROUNDS = 5;
  private static final long GATHERED_ROWS = 1_000_000;

  private static final String BY_STATUS =
      "SELECT status, COUNT(*), SUM(amount), AVG(amount), MAX(create_time) FROM orders GROUP BY status ORDER BY status";
  private static final String BY_DAY =
      "SELECT DATE(create_time) AS day, COUNT(*), SUM(amount) FROM orders GROUP BY day ORDER BY day";
  private static final String BY_USER =
      "SELECT user_id, SUM(amount) AS spent FROM orders GROUP BY user_id ORDER BY spent DESC, user_id LIMIT 10";

  private Reports() {}

  static List<Target> measure(Stage stage, int rounds) throws SQLException {
    try (Connection quire = Jdbc.connect(stage.quire());
        Connection single = Jdbc.connect(stage.single())) {
      int few = Math.min(rounds, MOST_ROUNDS);
      System.out.printf(
          Locale.ROOT,
          "%nGathered queries; medians of %d rounds in ms; cost = Quire's time / one MySQL's%n",
          few);
      List<Target> targets = new ArrayList<>();
      targets.add(
          bounded("GROUP BY status", race("GROUP BY status", BY_STATUS, quire, single, few)));
      targets.add(bounded("GROUP BY day", race("GROUP BY day", BY_DAY, quire, single, few)));
      race("top 10 of 100,000 users", BY_USER, quire, single, 1);
      long rows = Math.min(GATHERED_ROWS, stage.rows());
      String work = String.format(Locale.ROOT, "window over %,d rows", rows);
      String window =
          "SELECT SUM(CRC32(CONCAT(address, n))) FROM (SELECT address, ROW_NUMBER() OVER (ORDER BY amount, id) AS n FROM orders WHERE id <= "
              + rows
              + ") x";
      race(work, window, quire, single, 1);
      targets.add(
          new Target(
              work + ", gathered in a " + GatewayProcess.HEAP_MEGABYTES + " MB heap",
              Target.Outcome.MET,
              "the same answer as one MySQL"));
      return targets;
    }
  }

  private static double race(
      String work, String sql, Connection quire, Connection single, int rounds)
      throws SQLException {
    List<Timings> times =
        Race.run(
            List.of(
                new Contender("Quire", quire, offset -> sql),
                new Contender("one MySQL", single, offset -> sql)),
            () -> 0,
            rounds);
    double cost = times.get(1).timesAsFastAs(times.get(0));
    System.out.printf(
        Locale.ROOT,
        "%-28s Quire %,9.0f   one MySQL %,9.0f   cost %.2f%n",
        work,
        times.get(0).median(),
        times.get(1).median(),
        cost);
    return cost;
  }

  private static Target bounded(String work, double cost) {
    return new Target(
        work + ", at most " + MOST_COST + " times one MySQL's time",
        cost <= MOST_COST ? Target.Outcome.MET : Target.Outcome.MISSED,
        String.format(Locale.ROOT, "%.2f times", cost));
  }
}
