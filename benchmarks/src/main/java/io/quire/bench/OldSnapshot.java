package io.quire.bench;

import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;

/**
 * One transaction stays open under writes. MySQL must then keep every folded delta and every old
 * count for it, and all readers step over those.
 */
final class OldSnapshot {
  private static final int SAMPLES = 10;
  private static final int SAMPLES_AFTERWARDS = 2;
  private static final Duration TURN = Duration.ofMillis(500);
  private static final String LINE = "%-14s %9s %20s %20s %20s %20s%n";

  private OldSnapshot() {}

  static List<Target> measure(Stage stage, Duration length)
      throws InterruptedException, SQLException {
    System.out.printf(
        Locale.ROOT,
        "%nOne snapshot held for %,d s under writes; median and p99 in ms%n",
        length.toSeconds());
    System.out.printf(
        LINE, "", "writes/s", "count", "middle page", "its own count", "its own page");
    Duration step = length.dividedBy(SAMPLES);
    try (NewOrders orders = new NewOrders(stage.quire(), stage.orders());
        Connection single = Jdbc.connect(stage.single());
        Connection fresh = Jdbc.connect(stage.quire());
        Connection old = Jdbc.connect(stage.quire());
        Statement checker = fresh.createStatement();
        Statement holder = old.createStatement()) {
      Answers middle = new Pages(stage.orders()).middle(single);
      Churn churn = new Churn(stage, orders);
      try (Throughput writers = new Throughput(churn.writers())) {
        print("before", writers.rateOver(step), times(fresh, middle), List.of("", ""));
        holder.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT");
        long start = System.nanoTime();
        List<String> count = Jdbc.query(old, PagesAndCounts.COUNT);
        for (int sample = 1; sample <= SAMPLES; sample++) {
          Duration left = step.multipliedBy(sample).minusNanos(System.nanoTime() - start);
          double rate = writers.rateOver(Collections.max(List.of(left, TURN)));
          long age = Duration.ofNanos(System.nanoTime() - start).toSeconds();
          print("held " + age + " s", rate, times(fresh, middle), times(old, middle));
          Answers.requireEqual("The old count", Jdbc.query(old, PagesAndCounts.COUNT), count);
          churn.check(old);
          churn.checkNewSnapshot(checker);
        }
        holder.execute("COMMIT");
        for (int sample = 0; sample < SAMPLES_AFTERWARDS; sample++) {
          print(
              "afterwards",
              writers.rateOver(step.dividedBy(2)),
              times(fresh, middle),
              List.of("", ""));
          churn.checkNewSnapshot(checker);
        }
      }
    }
    return List.of(
        new Target(
            "counts and pages beside a snapshot that is held for " + length.toSeconds() + " s",
            Target.Outcome.MET,
            "right in the old snapshot and in new ones"));
  }

  /** Of the count, which moves and is checked apart from this, and of the middle page. */
  private static List<String> times(Connection connection, Answers middle) throws SQLException {
    Runner.Call count = offset -> List.of("" + Jdbc.query(connection, PagesAndCounts.COUNT).size());
    List<String> cells = new ArrayList<>();
    for (Runner runner :
        List.of(
            new Runner("Quire", count, Answers.only(List.of("1"))),
            new Runner("Quire", connection, PagesAndCounts::page, middle))) {
      Timings times = new Timings(runner.repeat(TURN));
      cells.add(Timings.figure(times.median()) + " / " + Timings.figure(times.p99()));
    }
    return cells;
  }

  private static void print(String when, double rate, List<String> fresh, List<String> old) {
    System.out.printf(
        LINE, when, Math.round(rate), fresh.get(0), fresh.get(1), old.get(0), old.get(1));
  }
}
