package io.quire.bench;

import io.quire.gateway.demo.Account;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Pages from anywhere in a list, in each ranked order and of a large tenant, while clients insert.
 */
final class Lists {
  private static final String TABLE = "orders";
  private static final int WRITERS = 8;
  private static final Duration WARM_UP = Duration.ofSeconds(45);
  private static final Duration TURN = Duration.ofMillis(800);
  private static final int COUNTED_PAGES_PER_ROUND = 4;
  private static final int MOST_ROWS_READ = 3_000;
  private static final String LINE = "  %-26s %8s %8s %7s %9s %6s %10s %10s %15s%n";

  /** A page ends its snapshots with ROLLBACK, which tells its connections from those of upkeep. */
  private static final String READS_BY_THREAD =
      """
      SELECT thread_id, count_star, SUM(CAST(variable_value AS UNSIGNED))
      FROM performance_schema.status_by_thread
      JOIN performance_schema.events_statements_summary_by_thread_by_event_name USING (thread_id)
      WHERE variable_name LIKE 'Handler_read%' AND event_name = 'statement/sql/rollback'
      GROUP BY thread_id, count_star""";

  /** What one connection has done so far. */
  private record Reads(long snapshots, long rows) {
    static final Reads NONE = new Reads(0, 0);
  }

  /** What has been seen of one list. */
  private static final class Figures {
    final SalesList list;
    final AtomicLong length;
    final List<SalesList.Page> pages = new ArrayList<>();
    final List<Double> anywhere = new ArrayList<>();
    final List<Double> first = new ArrayList<>();
    final List<Double> rival = new ArrayList<>();
    final List<Double> rowsRead = new ArrayList<>();

    Figures(SalesList list, long loaded) {
      this.list = list;
      this.length = new AtomicLong(LongStream.rangeClosed(1, loaded).filter(list.holds()).count());
    }

    long anyOffset() {
      return ThreadLocalRandom.current().nextLong(length.get() - Pages.ROWS + 1);
    }
  }

  private final Settings settings;
  private final SalesServers servers;
  private final List<Figures> lists;
  private final AtomicLong lastId;

  /** For each writer, an id below which it has nothing on its way. */
  private final AtomicLongArray pending = new AtomicLongArray(WRITERS);

  private Lists(Settings settings, SalesServers servers) {
    this.settings = settings;
    this.servers = servers;
    this.lists = SalesList.ALL.stream().map(list -> new Figures(list, settings.rows())).toList();
    this.lastId = new AtomicLong(settings.rows());
    for (int i = 0; i < WRITERS; i++) {
      pending.set(i, settings.rows() + 1);
    }
  }

  static List<Target> measure(Settings settings)
      throws IOException, InterruptedException, SQLException {
    if (settings.rows() < 50 * Pages.ROWS) {
      return List.of(new Target("pages of lists", Target.Outcome.UNTESTED, "too few rows"));
    }
    try (SalesServers servers =
        SalesServers.start(
            settings.directory(),
            "lists",
            Map.of(TABLE, SalesServers.ALL_COUNTERS),
            settings.rows())) {
      servers.provide(settings.rows());
      try (GatewayProcess gateway = servers.serve(settings.gatewayOptions());
          ShardingSphere rival =
              ShardingSphere.start(settings.directory(), servers.accounts()).orElse(null)) {
        servers.awaitFolding(TABLE);
        Target space =
            Target.atMost(
                "counter tables as a percentage of the loaded orders' space",
                2,
                servers.counterSpace(TABLE));
        Lists work = new Lists(settings, servers);
        work.run(gateway.account(), rival);
        List<Target> targets = work.report();
        targets.add(space);
        return targets;
      }
    }
  }

  private void run(Account gateway, @Nullable ShardingSphere rival) throws SQLException {
    try (Connection quire = Jdbc.connect(gateway);
        Throughput writers = new Throughput(new Throughput.Load(gateway, WRITERS, this::insert))) {
      for (int round = 0; round < settings.rounds(); round++) {
        takeTurns(
            quire, settings.scaled(WARM_UP).dividedBy((long) settings.rounds() * lists.size()));
      }
      for (Figures each : lists) {
        each.anywhere.clear();
        each.first.clear();
        each.pages.clear();
      }
      long start = System.nanoTime();
      long before = writers.done();
      for (int round = 0; round < settings.rounds(); round++) {
        takeTurns(quire, TURN);
      }
      System.out.printf(
          Locale.ROOT,
          "%nPages of %d at any offset, greatest first, while %d clients insert %,.0f rows a second%n",
          Pages.ROWS,
          WRITERS,
          (writers.done() - before) * 1e9 / (System.nanoTime() - start));
      for (Figures each : lists) {
        countRows(quire, each);
      }
      if (rival != null) {
        for (Figures each : lists) {
          timeRival(rival, each);
        }
      }
    }
    try (Connection quire = Jdbc.connect(gateway)) {
      for (Figures each : lists) {
        String count = "SELECT COUNT(*) FROM " + TABLE + each.list.filter();
        Answers.requireEqual(count, Jdbc.number(quire, count), each.length.get());
        each.list.check(each.pages, settings.rows());
      }
    }
  }

  private void insert(Statement statement, int writer) throws SQLException {
    long id = lastId.incrementAndGet();
    pending.set(writer, id);
    statement.execute(Sales.insert(TABLE, id, 1));
    for (Figures each : lists) {
      each.length.addAndGet(each.list.holds().test(id) ? 1 : 0);
    }
  }

  private void takeTurns(Connection quire, Duration turn) throws SQLException {
    for (Figures each : lists) {
      Runner.Call call = offset -> Jdbc.query(quire, each.list.page(offset));
      long deadline = System.nanoTime() + turn.toNanos();
      do {
        each.anywhere.add(time(call, each, each.anyOffset()));
        each.first.add(time(call, each, 0));
      } while (System.nanoTime() - deadline < 0);
    }
  }

  /** Apart from the timing, since asking the servers takes far longer than a page. */
  private void countRows(Connection quire, Figures figures) throws SQLException {
    Map<String, Reads> before = reads();
    for (int i = 0; i < COUNTED_PAGES_PER_ROUND * settings.rounds(); i++) {
      time(offset -> Jdbc.query(quire, figures.list.page(offset)), figures, figures.anyOffset());
      Map<String, Reads> after = reads();
      long rows = 0;
      for (Map.Entry<String, Reads> thread : after.entrySet()) {
        Reads earlier = before.getOrDefault(thread.getKey(), Reads.NONE);
        if (thread.getValue().snapshots > earlier.snapshots) {
          rows += thread.getValue().rows - earlier.rows;
        }
      }
      figures.rowsRead.add((double) rows);
      before = after;
    }
  }

  private Map<String, Reads> reads() throws SQLException {
    Map<String, Reads> reads = new HashMap<>();
    for (int server = 0; server < servers.shards().size(); server++) {
      for (String row : Jdbc.query(servers.shards().get(server), READS_BY_THREAD)) {
        String[] values = row.split("\t", -1);
        reads.put(
            server + "." + values[0],
            new Reads(Long.parseLong(values[1]), Long.parseLong(values[2])));
      }
    }
    return reads;
  }

  /** Each call takes many seconds, so its few offsets lie at even steps, around the middle. */
  private void timeRival(ShardingSphere rival, Figures figures) throws SQLException {
    SalesList list = figures.list;
    Runner.Call call = rival.streamed(list.select(" FORCE INDEX (" + list.index() + ")", "?"));
    for (int i = 0; i < 3; i++) {
      time(call, figures, figures.length.get() / 200);
    }
    int calls = Math.max(1, settings.rounds() / Stage.USUAL_ROUNDS);
    for (int i = 0; i < calls; i++) {
      figures.rival.add(time(call, figures, figures.length.get() * (2L * i + 1) / (2L * calls)));
    }
  }

  /** In milliseconds. The answer is kept, to be checked once the writers have stopped. */
  private double time(Runner.Call call, Figures figures, long offset) throws SQLException {
    long surely = Long.MAX_VALUE;
    for (int i = 0; i < WRITERS; i++) {
      surely = Math.min(surely, pending.get(i) - 1);
    }
    long start = System.nanoTime();
    List<String> rows = call.at(offset);
    double milliseconds = (System.nanoTime() - start) / 1e6;
    figures.pages.add(new SalesList.Page(offset, rows, surely, lastId.get()));
    return milliseconds;
  }

  private List<Target> report() {
    List<Target> targets = new ArrayList<>();
    System.out.printf(
        LINE,
        "",
        "median",
        "p99 ms",
        "calls",
        "page one",
        "ratio",
        "rows read",
        "at most",
        "ShardingSphere");
    for (Figures each : lists) {
      String page = "a page " + (each.list.filter().isEmpty() ? "" : "of ") + each.list.name();
      Timings anywhere = new Timings(each.anywhere);
      Timings first = new Timings(each.first);
      Timings rival = new Timings(each.rival);
      double mostRead = each.rowsRead.stream().mapToDouble(Double::doubleValue).max().orElseThrow();
      System.out.printf(
          LINE,
          each.list.name(),
          Timings.figure(anywhere.median()),
          Timings.figure(anywhere.p99()),
          each.anywhere.size(),
          Timings.figure(first.median()),
          Timings.figure(first.timesAsFastAs(anywhere)),
          Math.round(new Timings(each.rowsRead).median()),
          Math.round(mostRead),
          each.rival.isEmpty() ? "" : Timings.figure(rival.median()));
      targets.add(Target.atMost("most rows read by " + page, MOST_ROWS_READ, mostRead));
      targets.add(
          Target.atMost("time of " + page + " over page one's", 2, first.timesAsFastAs(anywhere)));
      targets.add(
          each.rival.isEmpty()
              ? Target.lacking(page, ShardingSphere.NAME)
              : Target.ofRatio(
                  page, each.list.speedUp(), ShardingSphere.NAME, anywhere.timesAsFastAs(rival)));
    }
    return targets;
  }
}
