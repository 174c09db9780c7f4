package io.quire.it.ddl;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Writers;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** ALTER TABLE and {@code check --rows} find rows that are equal in different physical tables. */
class NewUniqueKeyIT {
  private static final int DUPLICATE = 1062;

  @AutoClose
  private static final Deployment deployment =
      new Deployment("new_unique", "t: { method: mod, shard_key: k, physical: [s0.t_0, s1.t_1] }")
          .withoutTls()
          .serve();

  @AutoClose private static final Deployment other = deployment.sibling().serve();

  @AutoClose private final Twin twin = deployment.twin();
  @AutoClose private final Shards shards = deployment.shards();

  private static CompletableFuture<Answer> begin(Client client, String sql) {
    return CompletableFuture.supplyAsync(
        () -> client.answer(sql), task -> new Thread(task).start());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          v INT                                    | 1         | 1          | ALTER TABLE t ADD w INT, ADD UNIQUE u (v)
          v INT NOT NULL                           | 1         | 1          | ALTER TABLE t ADD PRIMARY KEY (v)
          v INT                                    | 1         | NULL       | ALTER TABLE t ADD PRIMARY KEY (v)
          v VARCHAR(9)                             | 'é'       | 'E'        | CREATE UNIQUE INDEX u ON t (v) INVISIBLE
          v TEXT                                   | 'abc'     | 'abd'      | ALTER TABLE t ADD UNIQUE (v(2))
          v INT                                    | 1         | -1         | ALTER TABLE t ADD UNIQUE u ((ABS(v)))
          v INT                                    | 1         | 3          | ALTER TABLE t ADD g INT AS (v % 2), ADD UNIQUE (g)
          v INT                                    | 1         | 2          | ALTER TABLE t ADD w INT NOT NULL UNIQUE
          v INT                                    | 1         | 1          | ALTER TABLE t CHANGE v w INT UNIQUE
          v CHAR(1) COLLATE utf8mb4_bin UNIQUE     | 'a'       | 'A'        | ALTER TABLE t MODIFY v CHAR(1) COLLATE utf8mb4_general_ci
          v CHAR(1) COLLATE utf8mb4_bin UNIQUE     | 'a'       | 'A'        | ALTER TABLE t CONVERT TO CHARACTER SET latin1
          v DECIMAL(5, 2) UNIQUE                   | 1.1       | 1.2        | ALTER TABLE t MODIFY v INT
          v ENUM('a', 'A') COLLATE utf8mb4_bin KEY | 'a'       | 'A'        | ALTER TABLE t MODIFY v CHAR(1)
          """)
  void equalRowsRefuseTheChangeAndLeaveTheTableAsItWas(
      String column, String one, String another, String change) {
    twin.create("t", "k INT, " + column);
    twin.agree("INSERT INTO t VALUES (0, %s), (1, %s)".formatted(one, another));
    Object before = shards.s0().rows("SHOW CREATE TABLE t_0");
    Answer.Failure expected = twin.oracle().failure(change);
    Answer.Failure actual = twin.gateway().failure(change);
    assertThat(actual.code()).isEqualTo(expected.code());
    // MySQL names whichever of the equal values it meets.
    assertThat(actual.message().replaceFirst("'.*?'", ""))
        .isEqualTo(expected.message().replaceFirst("'.*?'", ""));
    assertThat(shards.s0().rows("SHOW CREATE TABLE t_0")).isEqualTo(before);
    twin.agree("SELECT * FROM t", "UPDATE t SET v = v WHERE k = 0", "DELETE FROM t WHERE k = 1");
    twin.oracle().run(change);
    twin.gateway().run(change);
    twin.agree("SELECT * FROM t");
  }

  @Test
  void nullsAndManyDistinctValuesPass() {
    twin.create("t", "k INT PRIMARY KEY, v VARBINARY(9), made TIMESTAMP NULL");
    twin.fill(
        "t", 4500, i -> "%d, %s, FROM_UNIXTIME(%1$d + 9)".formatted(i, i % 9 == 0 ? "NULL" : i));
    twin.agree("ALTER TABLE t ADD UNIQUE (v), ADD UNIQUE (made)", "SELECT COUNT(*) FROM t");
  }

  @Test
  void aChangeThatStoppedHalfWayChecksAgain() {
    twin.create("t", "k INT PRIMARY KEY, v INT");
    String change = "ALTER TABLE t ADD UNIQUE (v), ADD CHECK (v > 0)";
    Client client = twin.gateway();
    client.run("INSERT INTO t VALUES (0, 7), (1, -1)");
    assertThat(client.failure(change).message()).contains("stopped half way");
    client.run("UPDATE t SET v = 7 WHERE k = 1");
    assertThat(client.failure(change).code()).isEqualTo(DUPLICATE);
    client.run("UPDATE t SET v = 8 WHERE k = 1", change);
  }

  @Test
  void aRowOfAnOpenTransactionCounts() {
    twin.create("t", "k INT PRIMARY KEY, v INT");
    try (Client writer = other.connect();
        Client late = other.connect()) {
      writer.run("INSERT INTO t VALUES (0, 7)", "BEGIN", "INSERT INTO t VALUES (1, 7)");
      CompletableFuture<Answer> altering = begin(twin.gateway(), "ALTER TABLE t ADD UNIQUE (v)");
      Await.until(
          "the change waits for the transaction",
          () -> shards.s1().rows("SHOW PROCESSLIST").toString().contains("metadata lock"));
      late.run("BEGIN");
      assertThat(late.failure("INSERT INTO t VALUES (2, 7)").code()).isEqualTo(1412);
      writer.run("COMMIT");
      assertThat(altering.join())
          .isInstanceOfSatisfying(
              Answer.Failure.class, failure -> assertThat(failure.code()).isEqualTo(DUPLICATE));
      writer.run("INSERT INTO t VALUES (2, 7)");
    }
  }

  @Test
  void writersInAutocommitWaitAndLoseNothing() {
    twin.create("t", "k INT PRIMARY KEY, v INT");
    AtomicInteger next = new AtomicInteger();
    try (Writers writers =
        new Writers(
            4,
            i -> (i % 2 == 0 ? deployment : other).connect(),
            (writer, round) ->
                writer.run("INSERT INTO t VALUES (%d, %1$d)".formatted(next.incrementAndGet())))) {
      writers.awaitRounds(20);
      twin.gateway().run("ALTER TABLE t ADD UNIQUE (v)");
      writers.awaitRounds(20);
      writers.finish();
    }
    assertThat(twin.gateway().number("SELECT COUNT(*) FROM t")).isEqualTo(next.get());
  }

  @Test
  void checkListsTheDuplicatesThatExist() {
    twin.create("t", "id INT PRIMARY KEY, k INT, v VARCHAR(9) UNIQUE, w TEXT, UNIQUE start (w(2))");
    shards
        .s0()
        .run("INSERT INTO t_0 VALUES (1, 0, 'é', 'abc'), (2, 0, NULL, NULL), (3, 0, 'x', 'x')");
    shards.s1().run("INSERT INTO t_1 VALUES (4, 1, 'E', 'abd'), (2, 1, NULL, NULL)");
    assertThat(deployment.command("check", "--rows"))
        .contains(
            "t: duplicate entry 2 for key PRIMARY, in s0.t_0, s1.t_1.",
            "t: duplicate entry 'é' for key v, in s0.t_0, s1.t_1.",
            "t: key v has 1 duplicated value.",
            "t: duplicate entry 'abc' for key start, in 2 rows.");
  }
}
