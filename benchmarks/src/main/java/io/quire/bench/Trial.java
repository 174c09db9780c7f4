package io.quire.bench;

import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** A {@link Script} on one size of the shop, with one MySQL's answer for each set of values. */
final class Trial {
  private static final int VARIANTS = 50;
  private static final Pattern CONTROL = Pattern.compile("BEGIN|COMMIT|(RELEASE )?SAVEPOINT .*");
  private static final Pattern ORDERED = Pattern.compile("(?i)ORDER BY");
  private static final int COUNTED_CALLS = 4;
  private static final Duration COUNTING_LIMIT = Duration.ofMillis(300);
  private static final Duration PAUSE_LIMIT = Duration.ofSeconds(10);

  /** Long enough that requests which are sent together are seen to overlap. */
  static final Duration COUNTING_DELAY = Duration.ofMillis(3);

  /** What one call asks of the servers. */
  record Cost(long trips, long rowsRead) {}

  private final Script script;
  private final Shop shop;
  private final List<List<Script.Bound>> variants;
  private final List<String> answers = new ArrayList<>();
  private final List<List<String>> checks = new ArrayList<>();

  Trial(Script script, Shop shop, Client single) throws SQLException {
    this.script = script;
    this.shop = shop;
    this.variants =
        IntStream.range(0, script.hasPlaceholders() ? VARIANTS : 1)
            .mapToObj(variant -> script.timed(shop, variant))
            .toList();
    resetAll(single);
    for (int variant = 0; variant < variants.size(); variant++) {
      answers.add(call(single, false, variant));
      checks.add(checkAndReset(single, variant));
    }
  }

  Script script() {
    return script;
  }

  Shop shop() {
    return shop;
  }

  /** Undoes what a run that was cut short may have left. */
  void resetAll(Client client) throws SQLException {
    for (List<String> reset :
        IntStream.range(0, variants.size())
            .mapToObj(variant -> script.untimed(Script.RESET, shop, variant))
            .distinct()
            .toList()) {
      for (String sql : reset) {
        client.runText(sql);
      }
    }
  }

  Runner runner(String name, Client client, boolean prepared) {
    return new Runner(
            name,
            variant -> List.of(call(client, prepared, (int) variant)),
            new Answers(0, answers.size(), 1, answers))
        .withCleanup(variant -> finish(name, client, (int) variant));
  }

  /** The least of a few calls, which leaves out planning and the gateway's upkeep. */
  Cost cost(String name, Client client, Network network, Servers servers)
      throws InterruptedException, SQLException {
    long trips = Long.MAX_VALUE;
    long rows = Long.MAX_VALUE;
    long deadline = 0;
    for (int i = 0; i < COUNTED_CALLS && (i < 2 || System.nanoTime() - deadline < 0); i++) {
      awaitPause(network);
      if (i == 1) {
        // The first call also plans, and opens connections.
        deadline = System.nanoTime() + COUNTING_LIMIT.toNanos();
      }
      long rowsBefore = servers.status("Innodb_rows_read");
      long tripsBefore = network.sequentialTrips();
      String answer = call(client, false, 0);
      trips = Math.min(trips, network.sequentialTrips() - tripsBefore);
      rows = Math.min(rows, servers.status("Innodb_rows_read") - rowsBefore);
      finish(name, client, 0);
      Answers.requireEqual(name, answer, answers.get(0));
    }
    return new Cost(trips, rows);
  }

  /**
   * What a gateway sends after its answer belongs to the call before, and its checks of tables and
   * counters to no call. After its start those go on for seconds.
   */
  private static void awaitPause(Network network) throws InterruptedException {
    long deadline = System.nanoTime() + PAUSE_LIMIT.toNanos();
    long before;
    do {
      before = network.sequentialTrips();
      Thread.sleep(5 * COUNTING_DELAY.toMillis());
    } while (network.sequentialTrips() != before && System.nanoTime() - deadline < 0);
  }

  private String call(Client client, boolean prepared, int variant) throws SQLException {
    List<String> answer = new ArrayList<>();
    for (Script.Bound statement : variants.get(variant)) {
      // Drivers send these as text.
      boolean control = CONTROL.matcher(statement.text()).matches();
      List<String> rows =
          prepared && !control
              ? client.run(statement.withMarks(), statement.values().toArray())
              : client.runText(statement.text());
      answer.addAll(
          ORDERED.matcher(statement.text()).find() ? rows : rows.stream().sorted().toList());
    }
    return String.join("\n", answer);
  }

  private void finish(String name, Client client, int variant) throws SQLException {
    Answers.requireEqual(
        "After its write, " + name, checkAndReset(client, variant), checks.get(variant));
  }

  private List<String> checkAndReset(Client client, int variant) throws SQLException {
    List<String> rows = new ArrayList<>();
    for (String sql : script.untimed(Script.CHECK, shop, variant)) {
      rows.addAll(client.runText(sql));
    }
    for (String sql : script.untimed(Script.RESET, shop, variant)) {
      client.runText(sql);
    }
    return rows;
  }
}
