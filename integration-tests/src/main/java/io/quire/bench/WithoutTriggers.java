package io.quire.bench;

import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;

/**
 * Times a count and a deep page where the servers allow no triggers, so that counts scan and pages
 * probe. A second gateway is told to leave the counters alone, which spares installing them again.
 */
final class WithoutTriggers {
  private static final int MOST_ROUNDS = 7;
  private static final int WARM_UP_CALLS = 200;
  private static final String COUNT = "SELECT COUNT(*) FROM orders";

  private WithoutTriggers() {}

  /** No target is set for this mode. */
  static List<Target> measure(Stage stage) throws IOException, InterruptedException, SQLException {
    try (GatewayProcess gateway =
            stage
                .gateways()
                .start("triggerless", map -> map.replace("counter: true", "counter: false"));
        Connection quire = Jdbc.connect(gateway.account());
        Connection single = Jdbc.connect(stage.single())) {
      for (int call = 0; call < WARM_UP_CALLS; call++) {
        Jdbc.query(quire, page(Math.min(10_000, stage.rows() / 2)));
      }
      int few = Math.min(stage.rounds(), MOST_ROUNDS);
      long offset = stage.rows() / 4;
      System.out.printf(
          Locale.ROOT,
          "%nWithout triggers; medians of %d rounds in ms; ratio = one MySQL's time / Quire's%n",
          few);
      race("COUNT(*)", COUNT, quire, single, few);
      race(
          String.format(Locale.ROOT, "page at offset %,d", offset),
          page(offset),
          quire,
          single,
          few);
    }
    return List.of();
  }

  private static String page(long offset) {
    return "SELECT * FROM orders ORDER BY create_time, id LIMIT " + offset + ", 20";
  }

  private static void race(String work, String sql, Connection quire, Connection single, int rounds)
      throws SQLException {
    List<Timings> times =
        Race.run(
            List.of(
                new Contender("Quire", quire, offset -> sql),
                new Contender("one MySQL", single, offset -> sql)),
            () -> 0,
            rounds);
    System.out.printf(
        Locale.ROOT,
        "%-28s Quire %,9.1f   one MySQL %,9.1f   ratio %.2f%n",
        work,
        times.get(0).median(),
        times.get(1).median(),
        times.get(0).timesAsFastAs(times.get(1)));
  }
}
