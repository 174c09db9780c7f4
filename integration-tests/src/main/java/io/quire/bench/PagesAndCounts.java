package io.quire.bench;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.stream.LongStream;

/** Times pages at several depths and the count, and prints them as a table. */
final class PagesAndCounts {
  private static final int PAGE_ROWS = 20;
  private static final long TARGET_OFFSET = 1_000_000;

  /** A deep offset moves by up to this much each round, so that no answer can be remembered. */
  private static final int OFFSET_SPREAD = 1_000;

  private static final int WARM_UP_CALLS = 3_000;
  private static final Duration WARM_UP_LIMIT = Duration.ofSeconds(30);
  private static final String COUNT = "SELECT COUNT(*) FROM orders";
  private static final String LINE = "%-26s %9s %11s %9s %14s %9s%n";

  private final SplittableRandom random = new SplittableRandom(1);
  private final Connection quire;
  private final Connection single;
  private final long rows;
  private final int rounds;

  private PagesAndCounts(Connection quire, Connection single, long rows, int rounds) {
    this.quire = quire;
    this.single = single;
    this.rows = rows;
    this.rounds = rounds;
  }

  static List<Target> measure(Stage stage, int rounds) throws SQLException {
    try (Connection quire = Jdbc.connect(stage.quire());
        Connection single = Jdbc.connect(stage.single())) {
      PagesAndCounts work = new PagesAndCounts(quire, single, stage.rows(), rounds);
      work.warmUp();
      System.out.printf(
          Locale.ROOT,
          "%n%,d rows; MySQL %s; %d cores; medians of %d rounds in ms; ratio = their time / Quire's%n",
          stage.rows(),
          single.getMetaData().getDatabaseProductVersion(),
          Runtime.getRuntime().availableProcessors(),
          rounds);
      System.out.printf(LINE, "", "Quire", "one MySQL", "ratio", "deferred join", "ratio");
      List<Target> targets = new ArrayList<>(work.pages());
      targets.add(work.count());
      return targets;
    }
  }

  /** The gateway and the driver run on JVMs, which compile only what has run many times. */
  private void warmUp() throws SQLException {
    System.out.println("Warming up");
    long deadline = System.nanoTime() + WARM_UP_LIMIT.toNanos();
    for (int call = 0; call < WARM_UP_CALLS && System.nanoTime() - deadline < 0; call++) {
      Jdbc.query(quire, page(call % 4 == 0 ? 0 : random.nextLong(rows)));
      Jdbc.query(quire, COUNT);
      Jdbc.query(single, call % 2 == 0 ? page(0) : deferredJoin(0));
    }
  }

  private List<Target> pages() throws SQLException {
    List<Contender> contenders =
        List.of(
            new Contender("Quire", quire, PagesAndCounts::page),
            new Contender("one MySQL", single, PagesAndCounts::page),
            new Contender("the deferred join", single, PagesAndCounts::deferredJoin));
    String aim = pageAt(TARGET_OFFSET);
    List<Target> targets = List.of(new Target(aim, Target.Outcome.UNTESTED, "too few rows"));
    for (long offset : offsets()) {
      List<Timings> times =
          Race.run(
              contenders, () -> offset == 0 ? 0 : offset + random.nextInt(OFFSET_SPREAD), rounds);
      print(pageAt(offset), times);
      if (offset == TARGET_OFFSET) {
        Timings ours = times.get(0);
        targets =
            List.of(
                Target.ofRatio(aim, 100, "the plain query", ours.timesAsFastAs(times.get(1))),
                Target.ofRatio(aim, 8, "a deferred join", ours.timesAsFastAs(times.get(2))));
      }
    }
    return targets;
  }

  private Target count() throws SQLException {
    List<Contender> contenders =
        List.of(
            new Contender("Quire", quire, offset -> COUNT),
            new Contender("one MySQL", single, offset -> COUNT));
    List<Timings> times = Race.run(contenders, () -> 0, rounds);
    print("COUNT(*)", times);
    return Target.ofRatio("COUNT(*)", 100, "one MySQL", times.get(0).timesAsFastAs(times.get(1)));
  }

  private long[] offsets() {
    return LongStream.of(0, 10_000, rows / 4, TARGET_OFFSET, rows - rows / 40)
        .filter(offset -> offset == 0 || offset + OFFSET_SPREAD + PAGE_ROWS <= rows)
        .distinct()
        .sorted()
        .toArray();
  }

  static String page(long offset) {
    return "SELECT * FROM orders" + orderAndLimit(offset);
  }

  /** The best that one MySQL can do: skip along the index alone, then read the page's rows. */
  private static String deferredJoin(long offset) {
    return "SELECT orders.* FROM orders JOIN (SELECT id FROM orders"
        + orderAndLimit(offset)
        + ") AS page USING (id) ORDER BY create_time, id";
  }

  private static String orderAndLimit(long offset) {
    return " ORDER BY create_time, id LIMIT " + offset + ", " + PAGE_ROWS;
  }

  private static String pageAt(long offset) {
    return String.format(Locale.ROOT, "page at offset %,d", offset);
  }

  private static void print(String work, List<Timings> times) {
    Timings ours = times.get(0);
    boolean joined = times.size() > 2;
    System.out.printf(
        LINE,
        work,
        figure(ours.median()),
        figure(times.get(1).median()),
        figure(ours.timesAsFastAs(times.get(1))),
        joined ? figure(times.get(2).median()) : "",
        joined ? figure(ours.timesAsFastAs(times.get(2))) : "");
  }

  private static String figure(double number) {
    return String.format(Locale.ROOT, number < 10 ? "%.2f" : "%,.1f", number);
  }
}
