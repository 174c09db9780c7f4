package io.quire.bench;

import static java.util.stream.Collectors.joining;

import io.quire.gateway.demo.Account;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;

/** Inserts and look-ups by a unique key with a lookup index, on few and on many physical tables. */
final class LookupCost {
  private static final double MOST_COST = 1.3;
  private static final List<Integer> SIZES = List.of(8, 256);
  private static final List<String> NAMES = SIZES.stream().map(size -> size + " tables").toList();
  private static final int ROWS = 20_000;
  private static final int BATCH = 1000;
  private static final int WRITERS = 8;
  private static final Duration WARM_UP = Duration.ofSeconds(8);
  private static final Duration TURN = Duration.ofMillis(1500);
  private static final Duration PATIENCE = Duration.ofMinutes(1);

  private LookupCost() {}

  static List<Target> measure(Stage stage) throws IOException, InterruptedException, SQLException {
    Gateways gateways = stage.gateways();
    String entries = SIZES.stream().map(LookupCost::mapEntry).collect(joining());
    try (GatewayProcess gateway = gateways.startIn(gateways.newHome("lookup"), "lookup", entries)) {
      Account account = gateway.account();
      try {
        for (int size : SIZES) {
          create(account, size);
        }
        return List.of(lookUps(stage, account), inserts(stage, account));
      } finally {
        for (int size : SIZES) {
          Jdbc.execute(account, "DROP TABLE IF EXISTS " + table(size));
        }
      }
    }
  }

  private static String table(int size) {
    return "looked_up_" + size;
  }

  private static String mapEntry(int size) {
    return "  %1$s: { method: hash, shard_key: user_id, physical: [\"s{0..1}.%1$s_{0..%2$d}\"], lookup: [order_no] }\n"
        .formatted(table(size), size / 2 - 1);
  }

  private static void create(Account account, int size) throws SQLException, InterruptedException {
    Jdbc.execute(
        account,
        "DROP TABLE IF EXISTS " + table(size),
        "CREATE TABLE "
            + table(size)
            + " (id BIGINT AUTO_INCREMENT PRIMARY KEY, user_id BIGINT NOT NULL, order_no VARCHAR(24) NOT NULL, UNIQUE KEY (order_no))");
    for (int from = 0; from < ROWS; from += BATCH) {
      Jdbc.execute(account, insert(size, from, BATCH));
    }
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    try (Connection connection = Jdbc.connect(account)) {
      // Each table that is asked has a line of its own.
      while (Jdbc.query(connection, "EXPLAIN " + select(size, 0)).size() > size / 2) {
        if (System.nanoTime() - deadline > 0) {
          throw new IllegalStateException("The lookup index of " + table(size) + " is not used");
        }
        Thread.sleep(100);
      }
    }
  }

  private static String insert(int size, long from, int rows) {
    return LongStream.range(from, from + rows)
        .mapToObj(number -> "(" + number + ", 'no-" + number + "')")
        .collect(joining(", ", "INSERT INTO " + table(size) + " (user_id, order_no) VALUES ", ""));
  }

  private static String select(int size, long number) {
    return "SELECT user_id FROM " + table(size) + " WHERE order_no = 'no-" + number + "'";
  }

  private static Target lookUps(Stage stage, Account account) throws SQLException {
    Answers answers =
        new Answers(0, ROWS, 1, LongStream.range(0, ROWS).mapToObj(Long::toString).toList());
    try (Connection connection = Jdbc.connect(account)) {
      List<Runner> runners = new ArrayList<>();
      for (int size : SIZES) {
        Runner runner =
            new Runner(
                NAMES.get(runners.size()), connection, number -> select(size, number), answers);
        runner.repeat(stage.scaled(WARM_UP));
        runners.add(runner);
      }
      Match.run(stage, "A look-up by a unique key", runners);
      return Target.atMost(
          "time of a look-up on 256 tables over that on 8",
          MOST_COST,
          runners.get(1).over(runners.get(0)));
    }
  }

  private static Target inserts(Stage stage, Account account)
      throws InterruptedException, SQLException {
    AtomicLong next = new AtomicLong(ROWS);
    List<Throughput.Load> loads =
        SIZES.stream()
            .map(
                size ->
                    new Throughput.Load(
                        account,
                        WRITERS,
                        (statement, client) ->
                            statement.execute(insert(size, next.getAndIncrement(), 1))))
            .toList();
    Throughput.compare(loads, 1, stage.scaled(WARM_UP));
    System.out.printf("%nInserts with a unique key and its lookup index, by %d clients%n", WRITERS);
    List<Rate> rates = Throughput.compare(loads, stage.longRounds(), TURN);
    Rate.print(NAMES, rates);
    return Target.atMost(
        "cost of inserts on 256 tables over that on 8", MOST_COST, rates.get(0).over(rates.get(1)));
  }
}
