package io.quire.it.transaction;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Client;
import io.quire.it.rig.Customers;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Twin;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What reads see while others commit. Even ids lie on home's server, and odd ones on the other. */
class IsolationIT {
  private static final String TOTAL = "SELECT SUM(n) FROM t";
  private static final String TABLES =
      """
      t: { method: mod, shard_key: id, physical: [s0.t_0, s1.t_1] }
      """;

  @AutoClose private static Deployment deployment;
  @AutoClose private Twin twin;
  @AutoClose private Twin other;

  @BeforeAll
  static void deploy() {
    deployment = new Deployment("isolation", TABLES).serve();
    try (Twin twin = deployment.twin()) {
      twin.create("t", "id INT PRIMARY KEY, n INT");
      twin.create("plain", "id INT PRIMARY KEY, n INT");
      twin.create("audited", "id INT PRIMARY KEY, n INT");
      twin.agree(
          "CREATE TRIGGER looks BEFORE UPDATE ON audited FOR EACH ROW BEGIN DECLARE x INT;"
              + " SELECT n INTO x FROM plain WHERE id = 0; END",
          "CREATE PROCEDURE peek() BEGIN DECLARE x INT; SELECT n INTO x FROM plain WHERE id = 0; END");
    }
  }

  @BeforeEach
  void fill() {
    twin = deployment.twin();
    other = deployment.twin();
    for (String table : List.of("t", "plain", "audited")) {
      List.of(twin.gateway(), twin.oracle()).forEach(each -> each.run("DELETE FROM " + table));
      twin.fill(table, 4, i -> i + ", 0");
    }
  }

  /** Some of these open the snapshot and some do not, and each must do as on one MySQL. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT n FROM t WHERE id = 2",
        "SELECT n FROM t WHERE id = 3",
        "SELECT * FROM plain",
        "UPDATE t SET n = 5 WHERE id = 3",
        "UPDATE t SET n = 5 WHERE id = 3; SELECT n FROM t WHERE id = 3",
        "UPDATE plain SET n = 5 WHERE id = 3; SELECT * FROM plain",
        "SELECT n FROM t WHERE id = 2 FOR UPDATE",
        "SELECT n FROM plain WHERE id = 2 AND id IN (SELECT id FROM audited) FOR UPDATE",
        "SELECT n FROM t WHERE id = 3 AND id IN (SELECT id FROM audited) FOR UPDATE",
        "UPDATE t JOIN audited USING (id) SET t.n = 5 WHERE t.id = 2",
        "UPDATE plain SET n = 5 WHERE id = 3; UPDATE t JOIN audited USING (id) SET t.n = 5 WHERE t.id = 2",
        "UPDATE audited SET n = 5 WHERE id = 3",
        "UPDATE audited SET n = 5 WHERE id = 33",
        "CALL peek()",
        "SELECT * FROM t LIMIT 0",
        "SELECT * FROM plain WHERE 1 = 0",
        "SELECT ABS(-1)",
        "SAVEPOINT a; SELECT * FROM plain; ROLLBACK TO a",
        "UPDATE t SET n = 5 WHERE id = 3; SAVEPOINT a; SELECT * FROM plain; ROLLBACK TO a"
      })
  void aTransactionHasOneSnapshotHoweverItBegan(String start) {
    twin.agree("BEGIN");
    twin.agree(start.split("; "));
    for (int i = 0; i < 2; i++) {
      other.agree(
          "BEGIN",
          "UPDATE t SET n = n + 7 WHERE id < 2",
          "UPDATE plain SET n = n + 7 WHERE id = 0",
          "COMMIT");
      twin.agree("SELECT * FROM t", TOTAL, "SELECT * FROM plain");
    }
    twin.agree("CREATE TEMPORARY TABLE late (id INT)", "COMMIT");
  }

  @ParameterizedTest
  @CsvSource({
    "REPEATABLE READ, SELECT n FROM t WHERE id = 0 FOR UPDATE",
    "REPEATABLE READ, UPDATE t SET n = n + 1 WHERE id = 0",
    "READ COMMITTED, SELECT n FROM t WHERE id = 0 FOR UPDATE",
    "READ COMMITTED, UPDATE t SET n = n + 1 WHERE id = 0",
    "REPEATABLE READ, UPDATE audited SET n = n + 1 WHERE id = 0"
  })
  void aLockOnOneServerProtectsARowOnAnother(String isolation, String lock) {
    for (Supplier<Client> connector :
        List.<Supplier<Client>>of(deployment::connect, deployment::oracle)) {
      Runnable increments =
          () -> {
            try (Client client = connector.get()) {
              client.run("SET SESSION TRANSACTION ISOLATION LEVEL " + isolation);
              for (int i = 0; i < 40; i++) {
                client.run("BEGIN", lock);
                long n = client.number("SELECT n FROM t WHERE id = 1");
                client.run("UPDATE t SET n = " + (n + 1) + " WHERE id = 1", "COMMIT");
              }
            }
          };
      Stream.generate(() -> inBackground(increments))
          .limit(4)
          .toList()
          .forEach(CompletableFuture::join);
    }
    twin.agree("SELECT * FROM t");
  }

  @Test
  void aReaderThatPollsSkipsNoRow() {
    int last = 800;
    CompletableFuture<?> writer =
        inBackground(
            () ->
                IntStream.rangeClosed(4, last)
                    .forEach(id -> other.gateway().run("INSERT INTO t VALUES (" + id + ", 0)")));
    Runnable polling =
        () -> {
          try (Client client = deployment.connect()) {
            for (int seen = -1; seen < last && !writer.isCompletedExceptionally(); ) {
              for (String id :
                  client.column("SELECT id FROM t WHERE id > " + seen + " ORDER BY id LIMIT 100")) {
                assertThat(Integer.parseInt(id)).isEqualTo(++seen);
              }
            }
          }
        };
    List<CompletableFuture<?>> readers = List.of(inBackground(polling), inBackground(polling));
    writer.join();
    readers.forEach(CompletableFuture::join);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT SUM(n) FROM t WHERE id < 2",
        "SELECT (SELECT n FROM t WHERE id = 1) + (SELECT n FROM plain WHERE id = 0)"
      })
  void readCommittedSeesWholeCommitsAfterAWrite(String sum) {
    Predicate<Client> transfer =
        client -> {
          client.run(
              "BEGIN",
              "UPDATE t SET n = n + 1 WHERE id = 1",
              "UPDATE t SET n = n - 1 WHERE id = 0",
              "UPDATE plain SET n = n - 1 WHERE id = 0",
              "COMMIT");
          return true;
        };
    twin.agree("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
    try (Customers writers = new Customers(2, List.of(deployment), transfer)) {
      for (String table : List.of("plain", "t")) {
        twin.agree("BEGIN", "UPDATE " + table + " SET n = 1 WHERE id = 3");
        for (int goal = writers.total() + 100; writers.total() < goal; ) {
          twin.agree(sum);
        }
        twin.agree("ROLLBACK");
      }
    }
  }

  private static CompletableFuture<?> inBackground(Runnable work) {
    return CompletableFuture.runAsync(work, task -> new Thread(task).start());
  }
}
