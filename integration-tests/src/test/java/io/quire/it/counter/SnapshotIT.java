package io.quire.it.counter;

import static io.quire.it.rig.Deployment.eightTables;
import static io.quire.it.rig.Samples.time;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Writers;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Counts and pages belong to the reader's snapshot, as they do in one InnoDB table. */
class SnapshotIT {
  private static final int ROWS = 10_000;
  private static final String COUNT = "SELECT COUNT(*) FROM t";
  private static final String PAGE = "SELECT * FROM t ORDER BY create_time, id LIMIT 7000, 20";

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin a = deployment.twin();
  @AutoClose private final Twin b = deployment.twin();
  @AutoClose private final Twin c = deployment.twin();
  @AutoClose private final Shards shards = deployment.shards();

  @BeforeAll
  static void serve() {
    deployment = new Deployment("snapshots", eightTables("t", "mod", "id")).withoutTls();
    deployment.serve();
  }

  @BeforeEach
  void load() {
    a.create("t", "id BIGINT PRIMARY KEY, create_time DATETIME, v INT, KEY (create_time, id)");
    a.fill("t", ROWS, i -> i + ", " + time(60L * i) + ", 0");
  }

  @Test
  void threeSessionsSeeThreeCounts() {
    a.agree("BEGIN", COUNT);
    c.agree("INSERT INTO t VALUES (10000, '2020-01-01', 0)");
    b.agree("BEGIN", "INSERT INTO t VALUES (10005, '2020-01-01', 0)");

    assertThat(List.of(a, b, c))
        .extracting(session -> session.gateway().number(COUNT))
        .containsExactly(10_000L, 10_002L, 10_001L);
    List.of(a, b, c).forEach(session -> session.agree(COUNT, PAGE));
  }

  @ParameterizedTest
  @ValueSource(strings = {"BEGIN", "SET autocommit = 0", "START TRANSACTION READ ONLY"})
  void foldingDoesNotChangeWhatAnOpenTransactionSees(String begin) {
    a.agree(begin, COUNT);
    c.agree("DELETE FROM t WHERE id % 3 = 0");
    shards.awaitFolding();
    a.agree(COUNT, PAGE, "COMMIT", COUNT, PAGE);
  }

  @Test
  void aConsistentSnapshotStartsAtOnceOnEveryServer() {
    a.agree("START TRANSACTION WITH CONSISTENT SNAPSHOT");
    c.agree("DELETE FROM t WHERE id < 16");
    a.agree(COUNT, PAGE);
  }

  @Test
  void updatingARowNewerThanTheSnapshotMakesItCount() {
    a.agree("BEGIN", COUNT);
    c.agree("INSERT INTO t VALUES (10000, '2020-01-01', 0), (10005, '2020-01-01', 0)");
    a.agree(COUNT, "UPDATE t SET v = 1 WHERE id >= 10000", COUNT, PAGE);
  }

  @Test
  void lockingReadsSeeTheLatestRows() {
    a.agree("BEGIN", COUNT);
    c.agree("DELETE FROM t WHERE id < 16");
    a.agree(COUNT + " FOR UPDATE", PAGE + " LOCK IN SHARE MODE", COUNT, PAGE);
  }

  @Test
  void readCommittedSeesEachCommit() {
    a.agree("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", "BEGIN", COUNT, PAGE);
    c.agree("DELETE FROM t WHERE id < 16");
    b.agree("BEGIN", "DELETE FROM t WHERE id = 99");
    a.agree(COUNT, PAGE);
  }

  @Test
  void readUncommittedSeesOtherTransactionsRows() {
    b.agree("BEGIN", "DELETE FROM t WHERE id < 16");
    a.agree("SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED", COUNT, PAGE);
  }

  @Test
  void underWritersACountAgreesWithTheLatestRowsReadBesideIt() {
    Client reader = a.gateway();
    try (Writers writers =
        new Writers(
            4,
            writer -> deployment.connect(),
            (client, round) ->
                client.run(
                    "INSERT INTO t VALUES (%d, %s, 0)"
                        .formatted(ROWS + round, time(60L * (ROWS + round)))))) {
      for (int i = 0; i < 40; i++) {
        writers.awaitRounds(10);
        reader.run("BEGIN");
        long count = reader.number(COUNT);
        List<String> latest =
            reader.column("SELECT id FROM t ORDER BY create_time DESC, id DESC LIMIT 100");
        writers.awaitRounds(10);
        List<String> lastByOffset =
            reader.column(
                "SELECT id FROM t ORDER BY create_time, id LIMIT " + (count - 100) + ", 200");
        long scanned = reader.number(COUNT + " WHERE v = 0 AND id < " + latest.get(99));
        reader.run("COMMIT");

        assertThat(count).isEqualTo(scanned + 100);
        assertThat(lastByOffset).containsExactlyInAnyOrderElementsOf(latest);
      }
      writers.finish();
      assertThat(reader.number(COUNT)).isEqualTo(ROWS + writers.rounds());
    }
  }

  /** Each write keeps the number of early rows, so a late page moves only if its rounds tear. */
  @ParameterizedTest
  @ValueSource(strings = {"REPEATABLE READ", "READ COMMITTED"})
  void theRoundsOfOnePageShareASnapshot(String level) {
    a.agree("SET SESSION TRANSACTION ISOLATION LEVEL " + level);
    try (Writers writers =
        new Writers(
            2,
            writer -> deployment.connect(),
            (client, round) ->
                client.run(
                    "UPDATE t SET create_time = %s WHERE id = %d"
                        .formatted(time(round % 2 * 60L * 6990), round / 2 % 6000)))) {
      for (int i = 0; i < 40; i++) {
        writers.awaitRounds(2);
        a.agree(PAGE, COUNT);
      }
      writers.finish();
    }
  }
}
