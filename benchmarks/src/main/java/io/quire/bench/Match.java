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
  private static final Duration BRIEF_TURN = Duration.ofMillis(25);
  private static final Duration WARM_UP = Duration.ofSeconds(1);

  /** A call so long warms itself up, and is too dear to throw away. */
  private static final Duration WARMS_ITSELF = Duration.ofSeconds(2);

  private static final Duration SHARE = Duration.ofSeconds(10);
  private static final String LINE = "  %-44s %10s %10s %7s %11s %10s%n";

  private interface Turn {
    void take(Runner runner) throws SQLException;
  }

  private Match() {}

  /** Prints the times, each beside those of the first runner. */
  static void run(Stage stage, String work, List<Runner> runners) throws SQLException {
    run(stage, work, runners, SHARE);
  }

  static void run(Stage stage, String work, List<Runner> runners, Duration fullShare)
      throws SQLException {
    try (Servers servers = new Servers(stage)) {
      run(stage.settings(), servers, work, runners, fullShare);
    }
  }

  static void run(Settings settings, Servers servers, String work, List<Runner> runners)
      throws SQLException {
    run(settings, servers, work, runners, SHARE);
  }

  private static void run(
      Settings settings, Servers servers, String work, List<Runner> runners, Duration fullShare)
      throws SQLException {
    System.out.printf("%n%s%n", work);
    for (Runner runner : runners) {
      runner.turn(settings.scaled(WARM_UP), WARMS_ITSELF, servers);
    }
    takeTurns(
        settings.rounds(),
        runners,
        settings.scaled(fullShare),
        runner -> runner.turn(TURN, Duration.ZERO, servers));
    print(runners);
  }

  /** Short turns for many pieces of work. One that takes long sits out after its share of time. */
  static void briefly(Settings settings, List<Runner> runners) throws SQLException {
    for (Runner runner : runners) {
      runner.repeat(BRIEF_TURN);
    }
    takeTurns(
        settings.rounds(),
        runners,
        BRIEF_TURN.multipliedBy(2L * settings.rounds()),
        runner -> runner.turn(BRIEF_TURN));
  }

  private static void takeTurns(int rounds, List<Runner> runners, Duration share, Turn turn)
      throws SQLException {
    for (int round = 0; round < rounds; round++) {
      for (int i = 0; i < runners.size(); i++) {
        Runner runner = runners.get((round + i) % runners.size());
        if (runner.secondsSpent() < share.toMillis() / 1e3) {
          turn.take(runner);
        }
      }
    }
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
