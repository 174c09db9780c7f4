package io.quire.bench;

import io.quire.gateway.demo.Account;
import java.io.IOException;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Times pages at several depths and the count, beside all that could serve them otherwise. */
final class PagesAndCounts {
  static final String COUNT = "SELECT COUNT(*) FROM orders";

  private static final Duration WARM_UP = Duration.ofSeconds(60);
  private static final String PLAIN = "one MySQL";
  private static final String DEFERRED = "one MySQL, deferred join";

  private final Stage stage;
  private final Connection quire;
  private final Connection single;
  private final @Nullable ShardingSphere rival;
  private final Chart chart;
  private final List<Target> targets = new ArrayList<>();

  private interface Part {
    void measure(PagesAndCounts work) throws IOException, SQLException;
  }

  private PagesAndCounts(
      Stage stage, Connection quire, Connection single, @Nullable ShardingSphere rival) {
    this.stage = stage;
    this.quire = quire;
    this.single = single;
    this.rival = rival;
    this.chart = new Chart(String.format(Locale.ROOT, "A page of 20 from %,d rows", stage.rows()));
  }

  static List<Target> measure(Stage stage) throws IOException, InterruptedException, SQLException {
    return measure(stage, PagesAndCounts::unfiltered);
  }

  private static List<Target> measure(Stage stage, Part part)
      throws IOException, InterruptedException, SQLException {
    try (Connection quire = Jdbc.connect(stage.quire());
        Connection single = Jdbc.connect(stage.single());
        ShardingSphere rival = ShardingSphere.start(stage).orElse(null)) {
      PagesAndCounts work = new PagesAndCounts(stage, quire, single, rival);
      part.measure(work);
      return work.targets;
    }
  }

  static List<Target> measureFiltered(Stage stage)
      throws IOException, InterruptedException, SQLException {
    return measure(stage, PagesAndCounts::filtered);
  }

  static List<Target> measureCount(Stage stage) throws SQLException {
    try (Connection quire = Jdbc.connect(stage.quire());
        Connection single = Jdbc.connect(stage.single())) {
      Answers count = Answers.only(Jdbc.query(single, COUNT));
      Runner ours = new Runner("Quire", quire, offset -> COUNT, count);
      Runner plain = new Runner(PLAIN, single, offset -> COUNT, count);
      Match.run(stage, "COUNT(*)", List.of(ours, plain));
      return List.of(Target.ofRatio("COUNT(*)", 1000, PLAIN, plain.over(ours)));
    }
  }

  /** The gateway and the driver run on JVMs, which compile only what has run many times. */
  static void warmUp(Stage stage, Account gateway) throws SQLException {
    long deadline = System.nanoTime() + stage.scaled(WARM_UP).toNanos();
    try (Connection connection = Jdbc.connect(gateway)) {
      while (System.nanoTime() - deadline < 0) {
        Jdbc.query(connection, page(0));
        Jdbc.query(connection, page(ThreadLocalRandom.current().nextLong(stage.rows())));
        Jdbc.query(connection, COUNT);
      }
    }
  }

  static String page(long offset) {
    return new Pages(OrderTable.orders(0)).plain(offset);
  }

  private void unfiltered() throws IOException, SQLException {
    Pages pages = new Pages(stage.orders());
    Answers first = pages.near(single, 0);
    firstPage(pages, first);
    for (long offset : new long[] {stage.rows() / 10_000, stage.rows() / 100}) {
      if (offset > 0) {
        deepPage("Page", pages, pages.near(single, offset));
      }
    }
    Answers middle = pages.middle(single);
    List<Runner> runners = deepPage("The middle page", pages, middle);
    againstRival("middle page", 1000, runners);
    targets.add(
        Target.ofRatio(
            "middle page", 100, "the deferred join", runners.get(2).over(runners.get(0))));

    Pages tenth = new Pages(OrderTable.tenth(stage.rows()));
    Runner deep = new Runner("the middle page", quire, pages::plain, middle);
    Runner one = new Runner("page one", quire, pages::plain, first);
    Runner small =
        new Runner("the middle of a tenth of the rows", quire, tenth::plain, tenth.middle(single));
    Match.run(stage, "Quire beside itself", List.of(deep, one, small));
    targets.add(Target.atMost("time of the middle page over page one's", 3, deep.over(one)));
    targets.add(
        Target.atMost(
            "time of the middle page over that at a tenth of the rows", 1.5, deep.over(small)));
    Files.writeString(stage.chart(), chart.svg());
    System.out.println("\nThe chart is in " + stage.chart());
  }

  private void firstPage(Pages pages, Answers first) throws SQLException {
    List<Runner> runners = contenders(pages, first);
    List<Runner> theirs = rival == null ? List.of() : rival.shallow(stage, pages, first);
    Match.run(stage, "Page one", Stream.concat(runners.stream(), theirs.stream()).toList());
    runners.forEach(runner -> chart.add(runner.name(), 0, runner.timings().median()));
    String aim = "time of page one over " + ShardingSphere.NAME + "'s";
    Runner best =
        theirs.stream().min(Comparator.comparing(each -> each.timings().median())).orElse(null);
    if (best == null) {
      targets.add(Target.lacking(aim, ShardingSphere.NAME));
    } else {
      chart.add(ShardingSphere.NAME, 0, best.timings().median());
      targets.add(Target.atMost(aim, 1, runners.get(0).over(best)));
    }
  }

  private void filtered() throws SQLException {
    Pages pages = new Pages(stage.orders(), OrderTable.FILTER);
    if (rival != null) {
      rival
          .deep(pages, pages.near(single, stage.rows() / 10_000))
          .repeat(stage.scaled(WARM_UP).dividedBy(5));
    }
    Answers middle = pages.middle(single);
    new Runner("Quire", quire, pages::plain, middle).repeat(stage.scaled(WARM_UP).dividedBy(5));
    List<Runner> runners = deepPage("The middle page" + OrderTable.FILTER, pages, middle);
    againstRival("middle page under a filter outside the rank index", 10, runners);
  }

  /** Gives Quire, the plain query, the deferred join, and ShardingSphere if it is there. */
  private List<Runner> deepPage(String work, Pages pages, Answers answers) throws SQLException {
    List<Runner> runners = new ArrayList<>(contenders(pages, answers));
    if (rival != null) {
      runners.add(rival.deep(pages, answers));
    }
    Match.run(
        stage, String.format(Locale.ROOT, "%s, from offset %,d", work, answers.first()), runners);
    runners.forEach(runner -> chart.add(runner.name(), answers.first(), runner.timings().median()));
    return runners;
  }

  private List<Runner> contenders(Pages pages, Answers answers) {
    return List.of(
        new Runner("Quire", quire, pages::plain, answers),
        new Runner(PLAIN, single, pages::plain, answers),
        new Runner(DEFERRED, single, pages::deferredJoin, answers));
  }

  private void againstRival(String work, int wanted, List<Runner> runners) {
    targets.add(
        rival == null
            ? Target.lacking(work, ShardingSphere.NAME)
            : Target.ofRatio(
                work, wanted, ShardingSphere.NAME, runners.get(3).over(runners.get(0))));
  }
}
