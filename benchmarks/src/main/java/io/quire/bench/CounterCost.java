package io.quire.bench;

import io.quire.gateway.demo.Account;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;

/**
 * What counters cost writers, with the binary log on. All tables have the same indexes, and a turn
 * lasts until its last delta has been folded.
 */
final class CounterCost {
  /** Each table starts with this fraction of the run's rows, so that its rank trees have depth. */
  private static final int SHARE = 20;

  private static final Duration SINGLE_TURN = Duration.ofSeconds(6);
  private static final Duration BULK_TURN = Duration.ofSeconds(3);
  private static final int BULK_ROWS = 1_000;
  private static final String LINE = "  %-28s %16s %14s %7s%n";

  private record Contender(String name, String table, String keys, AtomicLong lastId) {
    boolean isCounted() {
      return !keys.equals("counter: false");
    }
  }

  /** In rows a second. */
  private record Turn(double whileWriting, double withFolding) {}

  private final Settings settings;
  private final SalesServers servers;
  private final Account gateway;
  private final List<Contender> contenders;

  private CounterCost(
      Settings settings, SalesServers servers, Account gateway, List<Contender> contenders) {
    this.settings = settings;
    this.servers = servers;
    this.gateway = gateway;
    this.contenders = contenders;
  }

  static List<Target> measure(Settings settings)
      throws IOException, InterruptedException, SQLException {
    long rows = Math.max(1, settings.rows() / SHARE);
    List<Contender> contenders =
        List.of(
            new Contender("no counter", "uncounted", "counter: false", new AtomicLong(rows)),
            new Contender("one order", "one_order", "counter: true", new AtomicLong(rows)),
            new Contender("two orders", "two_orders", "sort_by: [id]", new AtomicLong(rows)),
            new Contender(
                "three orders", "three_orders", "sort_by: [id, amount]", new AtomicLong(rows)),
            new Contender(
                "three orders and count_by",
                "tenants",
                SalesServers.ALL_COUNTERS,
                new AtomicLong(rows)));
    Map<String, String> tables = new LinkedHashMap<>();
    contenders.forEach(each -> tables.put(each.table, each.keys));
    try (SalesServers servers =
        SalesServers.start(settings.directory(), "counters", tables, settings.rows())) {
      servers.load(rows);
      try (GatewayProcess gateway = servers.serve(settings.gatewayOptions())) {
        CounterCost cost = new CounterCost(settings, servers, gateway.account(), contenders);
        List<Target> targets = new ArrayList<>();
        targets.addAll(cost.compare("single-row inserts", 16, 1, SINGLE_TURN, 0.8));
        targets.addAll(cost.compare("inserts of 1,000 rows", 4, BULK_ROWS, BULK_TURN, 0.4));
        targets.addAll(cost.space());
        return targets;
      }
    }
  }

  private List<Target> compare(String work, int clients, int rows, Duration turn, double wanted)
      throws InterruptedException, SQLException {
    System.out.printf("%nRows a second in %s by %d clients%n", work, clients);
    List<List<Turn>> turns = new ArrayList<>();
    for (Contender each : contenders) {
      turn(each, clients, rows, settings.scaled(turn).dividedBy(2));
      turns.add(new ArrayList<>());
    }
    for (int round = 0; round < settings.longRounds(); round++) {
      for (int step = 0; step < contenders.size(); step++) {
        int i = round % 2 == 0 ? step : contenders.size() - 1 - step;
        turns.get(i).add(turn(contenders.get(i), clients, rows, settings.scaled(turn)));
      }
    }
    List<Double> rates =
        turns.stream()
            .map(each -> new Timings(each.stream().map(Turn::withFolding).toList()).median())
            .toList();
    List<Target> targets = new ArrayList<>();
    System.out.printf(LINE, "", "while writing", "with folding", "ratio");
    for (int i = 0; i < contenders.size(); i++) {
      String name = contenders.get(i).name;
      double ratio = rates.get(i) / rates.get(0);
      System.out.printf(
          LINE,
          name,
          Math.round(new Timings(turns.get(i).stream().map(Turn::whileWriting).toList()).median()),
          Math.round(rates.get(i)),
          Timings.figure(ratio));
      if (i == 1) {
        targets.add(
            Target.atLeast("rate of " + work + " with a counter over that without", wanted, ratio));
      } else if (i == 2 || i == 3) {
        targets.add(
            Target.atMost(
                "time of " + work + " with " + name + " over that with one fewer",
                1.05,
                rates.get(i - 1) / rates.get(i)));
      }
    }
    return targets;
  }

  private Turn turn(Contender contender, int clients, int rows, Duration length)
      throws InterruptedException, SQLException {
    long before = contender.lastId.get();
    Throughput.Work insert =
        (statement, client) ->
            statement.execute(
                Sales.insert(contender.table, contender.lastId.getAndAdd(rows) + 1, rows));
    long start = System.nanoTime();
    try (Throughput writers = new Throughput(new Throughput.Load(gateway, clients, insert))) {
      writers.rateOver(length);
    }
    long written = System.nanoTime();
    if (contender.isCounted()) {
      servers.awaitFolding(contender.table);
    }
    double inserted = contender.lastId.get() - before;
    return new Turn(
        inserted * 1e9 / (written - start), inserted * 1e9 / (System.nanoTime() - start));
  }

  private List<Target> space() throws SQLException {
    System.out.println("\nCounter tables as a percentage of the rows and their indexes");
    List<Target> targets = new ArrayList<>();
    try (Connection quire = Jdbc.connect(gateway)) {
      for (Contender each : contenders) {
        String count = "SELECT COUNT(*) FROM " + each.table;
        Answers.requireEqual(count, Jdbc.number(quire, count), each.lastId.get());
        if (each.isCounted()) {
          double share = servers.counterSpace(each.table);
          System.out.printf(Locale.ROOT, "  %-28s %6.2f%n", each.name, share);
          targets.add(
              Target.atMost("percentage of space for counters with " + each.name, 2, share));
        }
      }
    }
    return targets;
  }
}
