package io.quire.bench;

import io.quire.gateway.local.LocalRedis;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicLong;

/** Times a repeated count and page after page, under a filter that no counter or index serves. */
final class Cached {
  private static final String FILTER = " WHERE amount > 250";
  private static final int TIMES_AS_FAST = 50;

  /** More rows than a run can page through, so that no page is asked for twice. */
  private static final int MOST_ROWS_PAGED = 200_000;

  private Cached() {}

  static List<Target> measure(Stage stage) throws IOException, InterruptedException, SQLException {
    OrderTable table = OrderTable.cached(stage.rows());
    try (LocalRedis redis = LocalRedis.start(stage.directory().resolve("redis"));
        GatewayProcess gateway = stage.gateways().start("cached", "redis: " + redis.url() + "\n");
        Connection quire = Jdbc.connect(gateway.account());
        Connection single = Jdbc.connect(stage.single())) {

      return List.of(count(stage, table, quire, single), pages(stage, table, quire, single));
    }
  }

  private static Target count(Stage stage, OrderTable table, Connection quire, Connection single)
      throws SQLException {
    String sql = "SELECT COUNT(*) FROM " + table.name() + FILTER;
    Answers count = Answers.only(Jdbc.query(single, sql));
    return race(
        stage,
        String.format(Locale.ROOT, "A repeated filtered count of %,d rows", table.rows()),
        new Runner("Quire", quire, offset -> sql, count),
        new Runner("one MySQL", single, offset -> sql, count));
  }

  private static Target pages(Stage stage, OrderTable table, Connection quire, Connection single)
      throws SQLException {
    Pages pages = new Pages(table, FILTER);
    long first = table.rows() / 4;
    int spread = (int) Math.min(MOST_ROWS_PAGED, 1 + table.rows() / 5);
    Answers answers =
        new Answers(
            first,
            spread,
            Pages.ROWS,
            Jdbc.query(single, pages.select("", first + ", " + (spread + Pages.ROWS))));
    AtomicLong paged = new AtomicLong();
    return race(
        stage,
        String.format(Locale.ROOT, "The next filtered page, from offset %,d on", first),
        new Runner(
            "Quire",
            offset -> Jdbc.query(quire, pages.plain(offset)),
            answers,
            () -> first + paged.getAndAdd(Pages.ROWS) % spread),
        new Runner("one MySQL", single, pages::plain, answers));
  }

  private static Target race(Stage stage, String work, Runner ours, Runner plain)
      throws SQLException {
    double miss = ours.repeat(Duration.ZERO).get(0);
    Match.run(stage, work, List.of(ours, plain));
    System.out.printf(
        "  Quire's first call, which filled the cache, took %s ms%n", Timings.figure(miss));
    return Target.ofRatio(work, TIMES_AS_FAST, "one MySQL", plain.over(ours));
  }
}
