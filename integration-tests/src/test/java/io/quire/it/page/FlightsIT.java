package io.quire.it.page;

import static io.quire.it.rig.Deployment.eightTables;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.Program;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import io.quire.it.rig.StockClients;
import io.quire.it.rig.Twin;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Pages and counts of real, skewed data in three layouts, and what they cost the servers. */
@LongRun
class FlightsIT {
  private static final List<String> LAYOUTS = List.of("by_flight", "by_carrier", "by_time");
  private static final String ASCENDING = " ORDER BY create_time, id";
  private static final String DESCENDING = " ORDER BY create_time DESC, id DESC";
  private static final int PAGE = 20;
  private static final String COUNT_BY = "count_by: [origin]";
  private static final String SPRING_AND_SUMMER =
      "create_time >= '2013-03-10 07:30:00' AND create_time < '2013-09-01'";
  static final List<String> COVERED =
      List.of(
          "origin = 'JFK'",
          "origin IN ('ewr', 'LGA')",
          SPRING_AND_SUMMER,
          "origin = 'LGA' AND " + SPRING_AND_SUMMER,
          "origin IN ('EWR', 'JFK') AND create_time BETWEEN '2013-01-20 12:10:00' AND '2013-12-02 17:45:00'");

  @AutoClose private static Deployment deployment;
  private static int size;

  @AutoClose private final Twin twin = deployment.twin();
  @AutoClose private final Shards shards = deployment.shards();

  @BeforeAll
  static void load() throws IOException {
    String bounds =
        """
        bounds: ["2013-02-01", "2013-02-08", "2013-04-01", "2013-07-01",
          "2013-08-15 12:00:00", "2013-10-01", "2013-12-24"]""";
    deployment =
        new Deployment(
                "flights",
                eightTables("by_flight", "hash", "flight", COUNT_BY)
                    + eightTables("by_carrier", "hash", "carrier", COUNT_BY)
                    + eightTables("by_time", "range", "create_time", bounds, COUNT_BY))
            .withoutTls();
    deployment.serve();
    List<String> rows = Flights.rows();
    size = rows.size();
    try (Twin twin = deployment.twin();
        Shards shards = deployment.shards()) {
      twin.oracle().run("CREATE TABLE flights (" + Flights.DEFINITION + ")");
      twin.oracle().fill("flights", size, rows::get);
      for (String layout : LAYOUTS) {
        twin.oracle().run("CREATE VIEW " + layout + " AS SELECT * FROM flights");
        twin.gateway().run("CREATE TABLE " + layout + " (" + Flights.DEFINITION + ")");
      }
      CompletableFuture.allOf(
              LAYOUTS.stream()
                  .map(layout -> startFilling(layout, rows))
                  .toArray(CompletableFuture<?>[]::new))
          .join();
      shards.awaitFolding();
    }
  }

  private static CompletableFuture<Void> startFilling(String layout, List<String> rows) {
    return CompletableFuture.runAsync(
        () -> {
          try (Client client = deployment.connect()) {
            client.fill(layout, rows.size(), rows::get);
          }
        },
        task -> new Thread(task).start());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        " WHERE origin = 'JFK' AND dep_delay > 0",
        " WHERE create_time >= '2013-03-10 07:30:00' AND create_time < '2013-09-01'",
        " WHERE carrier IN ('ua', 'HA') OR tailnum IS NULL"
      })
  void pagesAndCountsEqualOneMySql(String filter) {
    List<String> ids =
        new ArrayList<>(twin.oracle().column("SELECT id FROM flights" + filter + ASCENDING));
    assertThat(ids).hasSizeGreaterThan(10_000);
    for (String order : List.of(ASCENDING, DESCENDING)) {
      for (int offset : offsets(ids.size(), filter.isEmpty() ? 40 : 4)) {
        // The oracle ranked the ids once above: it would sort the table again for every offset.
        List<String> page = ids.subList(offset, Math.min(ids.size(), offset + PAGE));
        String wanted = page.isEmpty() ? "FALSE" : "id IN (" + String.join(",", page) + ")";
        for (String layout : LAYOUTS) {
          twin.agreeWith(
              "SELECT * FROM " + layout + filter + order + " LIMIT " + offset + ", " + PAGE,
              "SELECT * FROM flights WHERE " + wanted + order);
        }
      }
      Collections.reverse(ids);
    }
    for (String layout : LAYOUTS) {
      twin.agree("SELECT COUNT(*) FROM " + layout + filter);
    }
  }

  @ParameterizedTest
  @FieldSource("LAYOUTS")
  void aPageAtAnyOffsetReadsAtMost5000Rows(String layout) {
    List<Long> reads = new ArrayList<>();
    for (String order : List.of(ASCENDING, DESCENDING)) {
      List<Integer> offsets = offsets(size - PAGE, 60);
      // Around the depth at which merging from the start stops being cheap.
      offsets.addAll(List.of(100, 200, 300, 400, 500, 600, 800, 1000, 2000, 5000));
      for (int offset : offsets) {
        String sql = "SELECT * FROM " + layout + order + " LIMIT " + offset + ", " + PAGE;
        long read = shards.rowsReadBy(() -> assertThat(twin.gateway().rows(sql)).hasSize(PAGE));
        assertThat(read).as("rows read by %s", sql).isBetween((long) PAGE, 5000L);
        reads.add(read);
      }
    }
    Collections.sort(reads);
    System.out.printf(
        "Rows read by a page of %s (%,d rows, %d pages): median %,d, most %,d%n",
        layout, size, reads.size(), reads.get(reads.size() / 2), Collections.max(reads));
  }

  @ParameterizedTest
  @FieldSource("LAYOUTS")
  void aCountReadsAtMost1000Rows(String layout) {
    Client gateway = twin.gateway();
    long most = 0;
    for (String count : List.of("COUNT(*)", "COUNT(0)", "COUNT(1) AS total", "COUNT(distance)")) {
      String sql = "SELECT " + count + " FROM " + layout;
      long read = shards.rowsReadBy(() -> assertThat(gateway.number(sql)).isEqualTo(size));
      assertThat(read).as("rows read by %s", sql).isBetween(1L, 1000L);
      most = Math.max(most, read);
    }
    System.out.printf("Rows read by a count of %s: %,d%n", layout, most);
    twin.agree("SELECT COUNT(dep_delay), COUNT(*), COUNT(tailnum) FROM " + layout);
  }

  @ParameterizedTest
  @FieldSource("COVERED")
  void aCountOrDeepPageByOriginAndTimeReadsAtMost20000Rows(String filter) {
    String where = " WHERE " + filter;
    List<String> ids =
        new ArrayList<>(twin.oracle().column("SELECT id FROM flights" + where + ASCENDING));
    List<Long> counts = new ArrayList<>();
    List<Long> pages = new ArrayList<>();
    for (String layout : LAYOUTS) {
      counts.add(rowsRead("SELECT COUNT(*) FROM " + layout + where, List.of("" + ids.size())));
    }
    for (String order : List.of(ASCENDING, DESCENDING)) {
      List<Integer> offsets = offsets(ids.size(), 8);
      offsets.removeIf(offset -> offset < 1000);
      offsets.add(1000);
      for (int offset : offsets) {
        for (String layout : LAYOUTS) {
          pages.add(
              rowsRead(
                  "SELECT * FROM " + layout + where + order + " LIMIT " + offset + ", " + PAGE,
                  ids.subList(offset, Math.min(ids.size(), offset + PAGE))));
        }
      }
      Collections.reverse(ids);
    }
    Collections.sort(pages);
    System.out.printf(
        "Rows read where %s (%,d rows): a count at most %,d; %d pages, median %,d, most %,d%n",
        filter,
        ids.size(),
        Collections.max(counts),
        pages.size(),
        pages.get(pages.size() / 2),
        Collections.max(pages));
  }

  private long rowsRead(String sql, List<String> firstColumn) {
    long read =
        shards.rowsReadBy(
            () -> assertThat(twin.gateway().column(sql)).as(sql).isEqualTo(firstColumn));
    assertThat(read).as("rows read by %s", sql).isBetween(1L, 20_000L);
    return read;
  }

  @Test
  void theMysqlClientPrintsWhatOneMySqlGives() {
    Program.Outcome expected = StockClients.mysql(Servers.shared().oracle(), "flights", sample());
    assertThat(expected.status()).as(expected.err()).isZero();
    Program.Outcome actual = StockClients.mysql(deployment.gateway(), "flights", sample());
    assertThat(actual.out()).as(actual.err()).isEqualTo(expected.out());
  }

  @Test
  void pyMySqlFetchesWhatOneMySqlGives() {
    Program.Outcome expected = StockClients.pyMySql(Servers.shared().oracle(), "flights", sample());
    assertThat(expected.status()).as(expected.err()).isZero();
    assertThat(StockClients.pyMySql(deployment.gateway(), "flights", sample())).isEqualTo(expected);
  }

  private static List<String> sample() {
    List<String> statements = new ArrayList<>();
    for (String layout : LAYOUTS) {
      statements.add("SELECT COUNT(*) FROM " + layout);
      statements.add("SELECT * FROM " + layout + ASCENDING + " LIMIT 123456, 20");
      statements.add(
          "SELECT id, tailnum FROM %s WHERE origin = 'LGA'%s LIMIT 20 OFFSET 9000"
              .formatted(layout, DESCENDING));
    }
    return statements;
  }

  /** The edges and some offsets between them, up to and including {@code last}. */
  private static List<Integer> offsets(int last, int random) {
    List<Integer> offsets = new ArrayList<>(List.of(0, 1, last - PAGE / 2, last));
    new SplittableRandom(last).ints(random, 0, last).forEach(offsets::add);
    return offsets;
  }
}
