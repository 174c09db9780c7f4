package io.quire.bench;

import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/**
 * Times a count and a deep page where the servers allow no triggers, so that counts scan and pages
 * probe. A second gateway is told to leave the counters alone, which spares installing them again.
 */
final class WithoutTriggers {
  private static final int WARM_UP_CALLS = 200;

  private WithoutTriggers() {}

  /** No target is set for this mode. */
  static List<Target> measure(Stage stage) throws IOException, InterruptedException, SQLException {
    try (GatewayProcess gateway =
            stage
                .gateways()
                .start(
                    "triggerless",
                    map ->
                        map.replace("counter: true", "counter: false")
                            .replace("cache: true", "cache: false"));
        Connection quire = Jdbc.connect(gateway.account());
        Connection single = Jdbc.connect(stage.single())) {
      Pages pages = new Pages(stage.orders());
      for (int call = 0; call < WARM_UP_CALLS; call++) {
        Jdbc.query(quire, pages.plain(Math.min(10_000, stage.rows() / 2)));
      }
      Answers count = Answers.only(Jdbc.query(single, PagesAndCounts.COUNT));
      Match.run(
          stage,
          "COUNT(*) without triggers",
          List.of(
              new Runner("Quire", quire, offset -> PagesAndCounts.COUNT, count),
              new Runner("one MySQL", single, offset -> PagesAndCounts.COUNT, count)));
      Answers middle = pages.middle(single);
      Match.run(
          stage,
          "The middle page without triggers",
          List.of(
              new Runner("Quire", quire, pages::plain, middle),
              new Runner("one MySQL", single, pages::plain, middle),
              new Runner("one MySQL, deferred join", single, pages::deferredJoin, middle)));
    }
    return List.of();
  }
}
