package io.quire.bench;

import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;

/**
 * Times contenders whose speeds may lie far apart. They take turns of equal length, so a fast one
 * makes many calls, and a slow one sits out once it has had its share of time.
 */
final class Match {
  private static final Duration TURN = Duration.ofMillis(100);
  private static final Duration WARM_UP = Duration.ofSeconds(1);

  /** A call so long warms itself up, and is too dear to throw away. */
  private static final Duration WARMS_ITSELF = Duration.ofSeconds(2);

  private static final Duration SHARE = Duration.ofSeconds(10);
  private static final String LINE = "  %-44s %10s %10s %7s %11s %10s%n";

  private Match() {}

  /** Prints the times, each beside those of the first runner. */
  static void run(Stage stage, String work, List<Runner> runners) throws SQLException {
    run(stage, work, runners, SHARE);
  }

  static void run(Stage stage, String work, List<Runner> runners, Duration fullShare)
      throws SQLException {
    System.out.printf("%n%s%n", work);
    double share = stage.scaled(fullShare).toMillis() / 1e3;
    try (Servers servers = new Servers(stage)) {
      for (Runner runner : runners) {
        runner.turn(stage.scaled(WARM_UP), WARMS_ITSELF, servers);
      }
      for (int round = 0; round < stage.rounds(); round++) {
        for (int turn = 0; turn < runners.size(); turn++) {
          Runner runner = runners.get((round + turn) % runners.size());
          if (runner.secondsSpent() < share) {
            runner.turn(TURN, Duration.ZERO, servers);
          }
        }
      }
    }
    print(runners);
  }

  static void print(List<Runner> runners) {
    System.out.printf(LINE, "", "median ms", "p99 ms", "calls", "rows read", "ratio");
    for (Runner runner : runners) {
      Timings times = runner.timings();
      System.out.printf(
          LINE,
          runner.name(),
          Timings.figure(times.median()),
          Timings.figure(times.p99()),
          times.milliseconds().size(),
          String.format(Locale.ROOT, "%,.0f", runner.rowsRead()),
          Timings.figure(runner.over(runners.get(0))));
    }
  }
}
