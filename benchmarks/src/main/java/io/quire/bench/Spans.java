package io.quire.bench;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** The rank index counts by time, so its cost must not hang on how closely the rows lie in time. */
final class Spans {
  private Spans() {}

  static List<Target> measure(Stage stage) throws SQLException {
    try (Connection quire = Jdbc.connect(stage.quire());
        Connection single = Jdbc.connect(stage.single());
        Servers servers = new Servers(stage)) {
      List<Target> targets = new ArrayList<>();
      for (OrderTable table :
          List.of(OrderTable.oneHour(stage.rows()), OrderTable.thirtyYears(stage.rows()))) {
        Pages pages = new Pages(table);
        Answers middle = pages.middle(single);
        String count = "SELECT COUNT(*) FROM " + table.name();
        Runner deep = new Runner("Quire, the middle page", quire, pages::plain, middle);
        Runner first = new Runner("Quire, page one", quire, pages::plain, pages.near(single, 0));
        long bucket =
            servers
                .onShards(
                    "SELECT MAX(bucket_seconds) FROM _quire_counters WHERE table_name LIKE '"
                        + table.name()
                        + "%'")
                .max()
                .orElseThrow();
        Match.run(
            stage,
            String.format(
                Locale.ROOT, "%s: %,d rows in buckets of %d s", table.name(), table.rows(), bucket),
            List.of(
                deep,
                first,
                new Runner(
                    "Quire, COUNT(*)",
                    quire,
                    offset -> count,
                    Answers.only(Jdbc.query(single, count))),
                new Runner(
                    "one MySQL, deferred join to the middle",
                    single,
                    pages::deferredJoin,
                    middle)));
        targets.add(
            Target.atMost(
                table.name() + ": time of the middle page over page one's", 3, deep.over(first)));
      }
      return targets;
    }
  }
}
