package io.quire.it.transaction;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Client;
import io.quire.it.rig.Customers;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Program;
import io.quire.it.rig.StockClients;
import io.quire.it.rig.Twin;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** LOCK TABLES keeps others from a sharded table as from a plain one, through any gateway. */
class LockTablesIT {
  private static final String TOTAL = "SELECT SUM(v) FROM t";

  @AutoClose private static Deployment first;
  @AutoClose private static Deployment second;
  @AutoClose private Twin holder;

  @BeforeAll
  static void deploy() {
    first =
        new Deployment(
                "lock_tables",
                """
                t: { method: mod, shard_key: id, physical: [s0.t_0, s1.t_1] }
                u: { method: mod, shard_key: id, physical: [s0.u_0, s1.u_1] }
                b: { method: broadcast }
                """)
            .serve();
    try (Twin twin = first.twin()) {
      for (String table : List.of("t", "u", "b", "plain")) {
        twin.create(table, "id INT PRIMARY KEY, v INT");
        twin.fill(table, 10, i -> i + ", 100");
      }
    }
    second = first.sibling().serve();
  }

  @BeforeEach
  void connect() {
    holder = first.twin();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void othersWaitAsOnOneMySql(boolean elsewhere) {
    try (Twin other = (elsewhere ? second : first).twin()) {
      other.agree("SET lock_wait_timeout = 1");
      holder.agree("LOCK TABLES t WRITE, b READ");
      other.failAlike("UPDATE t SET v = 0 WHERE id = 1");
      other.failAlike("SELECT v FROM t WHERE id = 2");
      other.failAlike("UPDATE b SET v = 0");
      other.agree("SELECT * FROM u JOIN b USING (id)", "UPDATE u SET v = v + 1");
      other.agree("SET lock_wait_timeout = 60");
      holder.agree("UNLOCK TABLES");
      other.agree(TOTAL);

      holder.agree("LOCK TABLES t READ, plain READ");
      other.agree(TOTAL, "LOCK TABLES t READ", "UNLOCK TABLES", "SET lock_wait_timeout = 1");
      other.failAlike("SELECT v FROM t WHERE id = 1 FOR UPDATE");
      other.failAlike("LOCK TABLES t WRITE");
      other.agree("SET lock_wait_timeout = 60");
      holder.close();
      other.agree("UPDATE t SET v = v WHERE id = 1");
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aLockWaitsForOpenTransactionsWhichMayGoOn(boolean elsewhere) {
    try (Twin other = (elsewhere ? second : first).twin()) {
      other.agree("BEGIN", "UPDATE t SET v = v - 5 WHERE id = 0");
      holder.agree("LOCK TABLES u WRITE", "SET lock_wait_timeout = 1");
      holder.failAlike("LOCK TABLES t READ");
      holder.agree("SET lock_wait_timeout = 60");
      CompletableFuture<Answer> locked = inBackground(holder.gateway(), "LOCK TABLES t READ");
      other.agree("UPDATE t SET v = v + 5 WHERE id = 1");
      assertThat(locked).isNotDone();
      other.agree("COMMIT");
      assertThat(locked.join()).isEqualTo(new Answer.Affected(0));
      holder.agree("SELECT * FROM t");
    }
  }

  @Test
  void theHolderIsKeptToWhatItLocked() {
    for (String more : List.of("", ", plain READ")) {
      holder.agree("LOCK TABLES t WRITE, u READ" + more);
      holder.failAlike("UPDATE u SET v = 1");
      holder.failAlike("SELECT * FROM b");
      holder.agree("UPDATE t SET v = v WHERE id IN (SELECT id FROM u)", TOTAL, "UNLOCK TABLES");
    }
    holder.agree("LOCK TABLES t READ");
    holder.failAlike("SELECT * FROM plain");
    holder.agree("BEGIN", "SELECT * FROM plain", "COMMIT");
  }

  @Test
  void aCommitUnderLocksIsAtomicOrRefused() {
    holder.agree(
        "SET autocommit = 0",
        "LOCK TABLES u WRITE, b WRITE",
        "UPDATE u SET v = 1",
        "SAVEPOINT half",
        "UPDATE b SET v = 2",
        "ROLLBACK TO half",
        "UPDATE b SET v = 3 WHERE id = 1",
        "UNLOCK TABLES",
        "SELECT * FROM u JOIN b USING (id)",
        "LOCK TABLES u WRITE, b WRITE, plain WRITE");
    holder.refused("UPDATE b SET v = 4");
    holder.agree("UPDATE plain SET v = v + 1");
    holder.refused("UPDATE u SET v = 4");
    holder.agree("UNLOCK TABLES", "SELECT * FROM u JOIN plain USING (id)");
  }

  @ParameterizedTest
  @ValueSource(strings = {"0", "1"})
  void aWriteInBatchesIsUndoneWholeInALockedPlainTable(String autocommit) {
    holder.create("copy", "id INT PRIMARY KEY");
    holder.agree(
        "INSERT INTO copy VALUES (909)",
        "SET autocommit = " + autocommit,
        "LOCK TABLES copy WRITE, t READ, u READ, b READ");
    holder.failAlike(
        "INSERT INTO copy SELECT 100 * t.id + 10 * u.id + b.id FROM t, u, b ORDER BY 1");
    holder.agree("UNLOCK TABLES", "SELECT * FROM copy", "COMMIT");
  }

  @ParameterizedTest
  @ValueSource(strings = {"u", "plain"})
  void defaultDumpsAreConsistentUnderTransfers(String last) {
    Predicate<Client> transfer =
        client -> {
          int from = ThreadLocalRandom.current().nextInt(5) * 2;
          client.run(
              "BEGIN",
              "UPDATE t SET v = v - 1 WHERE id = " + from,
              "UPDATE t SET v = v + 2 WHERE id = " + (from + 1),
              "UPDATE " + last + " SET v = v - 1 WHERE id = " + from,
              "COMMIT");
          return true;
        };
    long total =
        holder.gateway().number(TOTAL) + holder.gateway().number("SELECT SUM(v) FROM " + last);
    try (Customers writers = new Customers(4, List.of(first, second), transfer)) {
      for (int i = 0; i < 4; i++) {
        writers.awaitEach(2);
        Program.Outcome dump = StockClients.mysqldump(first.gateway(), "lock_tables", last, "t");
        assertThat(dump.status()).as(dump.err()).isZero();
        assertThat(
                Pattern.compile("\\(\\d+,(-?\\d+)\\)")
                    .matcher(dump.out())
                    .results()
                    .mapToLong(row -> Long.parseLong(row.group(1)))
                    .sum())
            .isEqualTo(total);
      }
    } finally {
      for (Client each : List.of(holder.gateway(), holder.oracle())) {
        each.run("UPDATE t SET v = 100", "UPDATE " + last + " SET v = 100");
      }
    }
  }

  @Test
  void theLockOfAKilledGatewayEnds() {
    try (Deployment third = first.sibling().serve();
        Client doomed = third.connect()) {
      doomed.run("LOCK TABLES t WRITE");
      CompletableFuture<Answer> waiting = inBackground(holder.gateway(), TOTAL);
      third.kill();
      Twin.assertSame(TOTAL, waiting.join(), holder.oracle().answer(TOTAL));
    }
  }

  @Test
  void aPausedGatewayCannotCommitPastALockThatWasGrantedMeanwhile() {
    try (Deployment third = first.sibling().serve();
        Client paused = third.connect()) {
      paused.run("BEGIN", "UPDATE t SET v = 0");
      third.process().signal("STOP");
      try {
        holder.agree("LOCK TABLES t READ");
      } finally {
        third.process().signal("CONT");
      }
      assertThat(paused.failure("COMMIT").code()).isEqualTo(1430);
      holder.agree(TOTAL);
    }
  }

  private static CompletableFuture<Answer> inBackground(Client client, String sql) {
    return CompletableFuture.supplyAsync(
        () -> client.answer(sql), task -> new Thread(task).start());
  }
}
