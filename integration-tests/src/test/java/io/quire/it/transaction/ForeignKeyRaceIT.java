package io.quire.it.transaction;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Customers;
import io.quire.it.rig.Deployment;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/**
 * Sixteen writers on two gateways delete parents and add children. {@code quire.race.kills} sets
 * how often a gateway is killed meanwhile.
 */
class ForeignKeyRaceIT {
  private static final String TABLES =
      """
      parents: { method: mod, shard_key: id, physical: [s0.parents_0, s1.parents_1] }
      cascading: { method: hash, shard_key: id, physical: [s1.cascading_0, s0.cascading_1] }
      restricting: { method: hash, shard_key: id, physical: [s0.restricting_0, s1.restricting_1] }
      """;
  private static final int WRITERS = 16;

  /** A parent's id is never used again, so that an orphan would stay one. */
  private final AtomicInteger newest = new AtomicInteger();

  private final AtomicInteger children = new AtomicInteger();
  private final Map<Integer, Integer> errors = new ConcurrentHashMap<>();

  @Test
  void noChildLosesItsParent() {
    try (Deployment first = new Deployment("key_race", TABLES).serve()) {
      try (Client client = first.connect()) {
        client.run(
            "CREATE TABLE parents (id INT PRIMARY KEY, code INT UNIQUE)",
            "CREATE TABLE cascading (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES parents (code) ON DELETE CASCADE)",
            "CREATE TABLE restricting (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES parents (id))",
            "CREATE TABLE plain (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES parents (id) ON DELETE SET NULL)");
      }
      try (Deployment second = first.sibling().serve()) {
        race(List.of(first, second));
        try (Client client = first.connect()) {
          for (String child : List.of("cascading", "restricting", "plain")) {
            assertThat(client.column("SELECT DISTINCT p FROM " + child + " WHERE p IS NOT NULL"))
                .as(child)
                .isSubsetOf(client.column("SELECT id FROM parents"));
            assertThat(client.number("SELECT COUNT(*) FROM " + child))
                .isEqualTo(client.column("SELECT id FROM " + child).size());
          }
        }
      }
    }
  }

  private void race(List<Deployment> gateways) {
    try (Customers writers = new Customers(WRITERS, gateways, this::write)) {
      writers.awaitEach(10);
      Await.until("both sides have lost", () -> errors.keySet().containsAll(List.of(1451, 1452)));
      assertThat(errors.keySet()).isSubsetOf(1451, 1452, 1213);
      for (int kill = 0; kill < Integer.getInteger("quire.race.kills", 2); kill++) {
        gateways.get(kill % 2).kill();
        gateways.get(kill % 2).serve();
        writers.awaitEach(5);
      }
      System.out.printf("%d writes, errors by number %s%n", writers.total(), errors);
    }
  }

  private boolean write(Client client) {
    ThreadLocalRandom random = ThreadLocalRandom.current();
    int parent = newest.get() - random.nextInt(4);
    String child = " VALUES (" + children.incrementAndGet() + ", " + parent + ")";
    String write =
        switch (random.nextInt(12)) {
          case 0, 1 ->
              "INSERT INTO parents VALUES (%1$s, %1$s)".formatted(newest.incrementAndGet());
          case 2, 3, 4 -> "DELETE FROM parents WHERE id = " + parent;
          case 5 -> "INSERT INTO restricting" + child;
          case 6, 7 -> "INSERT INTO plain" + child;
          case 8 ->
              "UPDATE cascading SET id = -id WHERE id = " + (children.get() - random.nextInt(20));
          default -> "INSERT INTO cascading" + child;
        };
    // Without gap locks, only the parent's lock keeps out a child that a cascade would miss.
    String isolation = random.nextBoolean() ? "READ-COMMITTED" : "REPEATABLE-READ";
    for (String sql : List.of("SET transaction_isolation = '" + isolation + "'", write)) {
      if (client.answer(sql) instanceof Answer.Failure failure) {
        errors.merge(failure.code(), 1, Integer::sum);
        return failure.code() == 1451 || failure.code() == 1452;
      }
    }
    return true;
  }
}
