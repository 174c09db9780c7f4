package io.quire.bench;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Times queries that are gathered: a GROUP BY over all rows, and a window over a million. */
final class Reports {
  private static final double MOST_COST = 1.2;
  private static final long GATHERED_ROWS = 1_000_000;
  private static final Duration SHARE = Duration.ofSeconds(4);

  private static final String BY_STATUS =
      "SELECT status, COUNT(*), SUM(amount), AVG(amount), MAX(create_time) FROM orders GROUP BY status ORDER BY status";
  private static final String BY_DAY =
      "SELECT DATE(create_time) AS day, COUNT(*), SUM(amount) FROM orders GROUP BY day ORDER BY day";
  private static final String BY_USER =
      "SELECT user_id, SUM(amount) AS spent FROM orders GROUP BY user_id ORDER BY spent DESC, user_id LIMIT 10";

  private Reports() {}

  static List<Target> measure(Stage stage) throws SQLException {
    List<Target> targets = new ArrayList<>();
    targets.add(bounded(stage, "GROUP BY status", BY_STATUS));
    targets.add(bounded(stage, "GROUP BY day", BY_DAY));
    cost(stage, "Top 10 of 100,000 users", BY_USER);
    long rows = Math.min(GATHERED_ROWS, stage.rows());
    String work = String.format(Locale.ROOT, "A window over %,d rows", rows);
    cost(
        stage,
        work,
        "SELECT SUM(CRC32(CONCAT(address, n))) FROM (SELECT address, ROW_NUMBER() OVER (ORDER BY amount, id) AS n FROM orders WHERE id <= "
            + rows
            + ") x");
    targets.add(
        new Target(
            work + ", gathered in a " + GatewayProcess.HEAP_MEGABYTES + " MB heap",
            Target.Outcome.MET,
            "the same answer as one MySQL"));
    return targets;
  }

  private static Target bounded(Stage stage, String work, String sql) throws SQLException {
    return Target.atMost(
        "time of " + work + " over one MySQL's", MOST_COST, cost(stage, work, sql));
  }

  /** Quire's time over one MySQL's. */
  private static double cost(Stage stage, String work, String sql) throws SQLException {
    try (Connection quire = Jdbc.connect(stage.quire());
        Connection single = Jdbc.connect(stage.single())) {
      Answers answer = Answers.whateverComesFirst();
      Runner plain = new Runner("one MySQL", single, offset -> sql, answer);
      Runner ours = new Runner("Quire", quire, offset -> sql, answer);
      Match.run(stage, work, List.of(plain, ours), SHARE);
      return ours.over(plain);
    }
  }
}
