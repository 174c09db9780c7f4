package io.quire.bench;

import io.quire.counter.store.CounterTable;
import java.io.IOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.ToDoubleFunction;

/** A long mixed load, under which nothing may grow and nothing may fail. */
final class Soak {
  private static final int SAMPLES = 20;
  private static final int READERS = 4;
  private static final int ERRORS_SHOWN = 10;
  private static final double MOST_GROWTH = 1.2;
  private static final String LINE = "%8s %10s %10s %9s %12s %9s %7s%n";

  private record Sample(double heap, long connections, long deltas) {}

  private final Stage stage;
  private final AtomicLong errors = new AtomicLong();

  private Soak(Stage stage) {
    this.stage = stage;
  }

  static List<Target> measure(Stage stage, Duration length)
      throws IOException, InterruptedException, SQLException {
    System.out.printf(Locale.ROOT, "%nA mixed load for %,d s%n", length.toSeconds());
    Soak soak = new Soak(stage);
    List<Sample> samples = soak.run(length);
    // The first quarter is left out: pools and caches fill during it.
    List<Sample> early = samples.subList(SAMPLES / 4, SAMPLES / 2);
    List<Sample> late = samples.subList(SAMPLES - SAMPLES / 4, SAMPLES);
    String growth = " in the last quarter over the second";
    return List.of(
        Target.atMost(
            "live heap" + growth,
            MOST_GROWTH,
            most(late, Sample::heap) / most(early, Sample::heap)),
        Target.atMost(
            "server connections" + growth,
            MOST_GROWTH,
            most(late, Sample::connections) / most(early, Sample::connections)),
        Target.atMost(
            "deltas that wait to be folded",
            CounterTable.MOST_DELTAS,
            most(samples, Sample::deltas)),
        Target.atMost("errors under the mixed load", 0, soak.errors.doubleValue()));
  }

  private List<Sample> run(Duration length) throws IOException, InterruptedException, SQLException {
    List<Sample> samples = new ArrayList<>();
    try (NewOrders orders = new NewOrders(stage.quire(), stage.orders());
        Servers servers = new Servers(stage)) {
      Churn churn = new Churn(stage, orders);
      Throughput.Load reading = new Throughput.Load(stage.quire(), READERS, reader(churn));
      try (Throughput readers = new Throughput(countingErrors(reading));
          Throughput writers = new Throughput(countingErrors(churn.writers()))) {
        System.out.printf(
            LINE, "second", "reads/s", "writes/s", "heap MB", "connections", "deltas", "errors");
        long start = System.nanoTime();
        while (samples.size() < SAMPLES) {
          Duration half = length.dividedBy(2 * SAMPLES);
          double reads = readers.rateOver(half);
          double writes = writers.rateOver(half);
          Sample sample = sample(servers);
          samples.add(sample);
          System.out.printf(
              LINE,
              Duration.ofNanos(System.nanoTime() - start).toSeconds(),
              Math.round(reads),
              Math.round(writes),
              Timings.figure(sample.heap),
              sample.connections,
              sample.deltas,
              errors);
        }
      }
    }
    return samples;
  }

  private Sample sample(Servers servers) throws IOException, InterruptedException, SQLException {
    long connections =
        servers
            .onShards(
                "SELECT COUNT(*) - 1 FROM information_schema.processlist WHERE user = SUBSTRING_INDEX(USER(), '@', 1)")
            .sum();
    return new Sample(stage.gateway().liveHeapMegabytes(), connections, servers.backlog());
  }

  /** Look-ups, deep pages, whole snapshots, gathered queries, and clients that come and go. */
  private Throughput.Work reader(Churn churn) throws SQLException {
    Pages pages = new Pages(stage.orders());
    String byStatus =
        "SELECT status, COUNT(*), AVG(amount) FROM orders WHERE id <= %s GROUP BY status ORDER BY status"
            .formatted(Math.min(1_000, stage.rows()));
    Answers middle;
    List<String> groups;
    try (Connection single = Jdbc.connect(stage.single())) {
      middle = pages.middle(single);
      groups = Jdbc.query(single, byStatus);
    }
    return (statement, client) -> {
      Connection connection = statement.getConnection();
      String row = middle.rows().get((int) (middle.anyOffset() - middle.first()));
      String id = row.substring(0, row.indexOf('\t'));
      String lookUp = "SELECT * FROM orders WHERE id = ";
      switch (ThreadLocalRandom.current().nextInt(10)) {
        case 0, 1 -> new Runner("Quire", connection, pages::plain, middle).repeat(Duration.ZERO);
        case 2 -> churn.checkNewSnapshot(statement);
        case 3 -> Answers.requireEqual(byStatus, Jdbc.query(connection, byStatus), groups);
        case 4 -> {
          try (Connection visitor = Jdbc.connectPreparing(stage.quire());
              PreparedStatement prepared = visitor.prepareStatement(lookUp + "?")) {
            prepared.setLong(1, Long.parseLong(id));
            Answers.requireEqual(lookUp + id, Jdbc.rows(prepared.executeQuery()), List.of(row));
          }
        }
        default ->
            Answers.requireEqual(lookUp + id, Jdbc.query(connection, lookUp + id), List.of(row));
      }
    };
  }

  /** An error is counted and the load goes on. A wrong answer or a lost client ends it. */
  private Throughput.Load countingErrors(Throughput.Load load) {
    return new Throughput.Load(
        load.connector(),
        load.clients(),
        (statement, client) -> {
          try {
            load.work().run(statement, client);
          } catch (SQLException e) {
            if (errors.incrementAndGet() <= ERRORS_SHOWN) {
              System.out.println("Error " + e.getErrorCode() + ": " + e.getMessage());
            }
            statement.execute("ROLLBACK");
          }
        });
  }

  private static double most(List<Sample> samples, ToDoubleFunction<Sample> figure) {
    return samples.stream().mapToDouble(figure).max().orElseThrow();
  }
}
