package io.quire.it.transaction;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Client;
import io.quire.it.rig.Samples;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Transfers that leave a total, a count and every page as they were. Each moves money between two
 * accounts, moves a coin to another server, and notes itself in a ledger on both of the coin's
 * servers.
 */
final class Bank {
  static final String[] TABLES = {"accounts", "coins", "ledger"};
  private static final int ACCOUNTS = 600;
  private static final int COINS = 3000;
  private static final String TOTAL = "SELECT SUM(balance) FROM accounts";
  private static final String COUNT = "SELECT COUNT(*) FROM coins";

  /** What readers saw that no order of whole transfers could show. */
  final Queue<String> torn = new ConcurrentLinkedQueue<>();

  /** How often each error was met. */
  final Map<Integer, Integer> errors = new ConcurrentHashMap<>();

  private final AtomicInteger transfers = new AtomicInteger();
  private final Set<Integer> acknowledged = ConcurrentHashMap.newKeySet();
  private final Set<Integer> inDoubt = ConcurrentHashMap.newKeySet();

  static Bank open(Client client) {
    client.run(
        "CREATE TABLE accounts (id INT PRIMARY KEY, balance INT NOT NULL)",
        "CREATE TABLE coins (id INT PRIMARY KEY, create_time DATETIME, KEY (create_time, id))",
        "CREATE TABLE ledger (id INT PRIMARY KEY)");
    client.fill("accounts", ACCOUNTS, i -> i + ", 1000");
    client.fill("coins", COINS, coin -> coin(coin, coin % 3));
    return new Bank();
  }

  int acknowledged() {
    return acknowledged.size();
  }

  /** Says whether it was committed. */
  boolean transfer(Client client) {
    ThreadLocalRandom random = ThreadLocalRandom.current();
    int number = transfers.getAndIncrement();
    int coin = random.nextInt(COINS);
    Answer found =
        ask(
            client,
            "SELECT id FROM coins WHERE id IN (%d, %d, %d)"
                .formatted(3 * coin, 3 * coin + 1, 3 * coin + 2));
    if (!(found instanceof Answer.Rows places) || places.rows().size() != 1) {
      return false;
    }
    int from = Integer.parseInt(places.rows().get(0).get(0)) % 3;
    int to = (from + 1 + random.nextInt(2)) % 3;
    boolean ready =
        ask(client, "BEGIN") instanceof Answer.Affected
            && Stream.of(
                    "UPDATE accounts SET balance = balance - 7 WHERE id = "
                        + random.nextInt(ACCOUNTS),
                    "UPDATE accounts SET balance = balance + 7 WHERE id = "
                        + random.nextInt(ACCOUNTS),
                    "DELETE FROM coins WHERE id = " + (3 * coin + from),
                    "INSERT INTO coins VALUES (" + coin(coin, to) + ")",
                    "INSERT INTO ledger VALUES (%d), (%d)"
                        .formatted(3 * number + from, 3 * number + to))
                .allMatch(
                    sql ->
                        ask(client, sql) instanceof Answer.Affected affected
                            && affected.rows() > 0);
    if (!ready) {
      ask(client, "ROLLBACK");
      return false;
    }
    if (ask(client, "COMMIT") instanceof Answer.Failure failure) {
      // Without a number it is the driver that has lost the gateway.
      if (failure.code() == 1180 || failure.code() == 0) {
        inDoubt.add(number);
      }
      return false;
    }
    return acknowledged.add(number);
  }

  /**
   * Checks the total, the count and a page, each by itself or all in one transaction. Says whether
   * all were answered.
   */
  boolean audit(Client client) {
    ThreadLocalRandom random = ThreadLocalRandom.current();
    int offset = random.nextInt(COINS - 20);
    String begin =
        List.of("DO 0", "DO 0", "BEGIN", "START TRANSACTION WITH CONSISTENT SNAPSHOT")
            .get(random.nextInt(4));
    boolean answered =
        ask(client, begin) instanceof Answer.Affected
            && expect(client, TOTAL, List.of(Integer.toString(ACCOUNTS * 1000)))
            && expect(client, COUNT, List.of(Integer.toString(COINS)))
            && expect(
                client,
                "SELECT id DIV 3 FROM coins ORDER BY create_time, id LIMIT " + offset + ", 20",
                IntStream.range(offset, offset + 20).mapToObj(Integer::toString).toList());
    ask(client, "ROLLBACK");
    return answered;
  }

  /**
   * Holds the shards' own rows against what clients were told, and the counters against those rows.
   */
  void balance(Client gateway, List<Client> shards) {
    Map<Integer, Integer> legs = new HashMap<>();
    for (int i = 0; i < 3; i++) {
      shards
          .get(i)
          .column("SELECT id DIV 3 FROM ledger_" + i)
          .forEach(number -> legs.merge(Integer.valueOf(number), 1, Integer::sum));
    }
    assertThat(Set.copyOf(legs.values())).as("legs of a transfer").allMatch(count -> count == 2);
    assertThat(acknowledged.stream().filter(number -> !legs.containsKey(number)))
        .as("acknowledged and lost")
        .isEmpty();
    assertThat(
            legs.keySet().stream()
                .filter(number -> !acknowledged.contains(number) && !inDoubt.contains(number)))
        .as("committed, and told that it failed")
        .isEmpty();
    for (String table : TABLES) {
      long rows =
          IntStream.range(0, 3)
              .mapToLong(i -> shards.get(i).number("SELECT COUNT(*) FROM " + table + "_" + i))
              .sum();
      assertThat(gateway.plan("SELECT COUNT(*) FROM " + table)).contains("CounterCount");
      assertThat(gateway.number("SELECT COUNT(*) FROM " + table)).as(table).isEqualTo(rows);
    }
    assertThat(audit(gateway)).isTrue();
    assertThat(torn).isEmpty();
  }

  private boolean expect(Client client, String sql, List<String> wanted) {
    if (!(ask(client, sql) instanceof Answer.Rows result)) {
      return false;
    }
    List<String> got = result.rows().stream().map(row -> row.get(0)).toList();
    if (!got.equals(wanted)) {
      torn.add(sql + " gave " + got);
    }
    return true;
  }

  private Answer ask(Client client, String sql) {
    Answer answer = client.answer(sql);
    if (answer instanceof Answer.Failure failure) {
      errors.merge(failure.code(), 1, Integer::sum);
    }
    return answer;
  }

  private static String coin(int coin, int server) {
    return (3 * coin + server) + ", " + Samples.time(60L * coin);
  }
}
