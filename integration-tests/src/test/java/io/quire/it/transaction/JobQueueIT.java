package io.quire.it.transaction;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.AutumnZone;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Twin;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Locking reads and writes with a LIMIT over several physical tables, as job queues use them. */
class JobQueueIT {
  private static final int WORKERS = 4;
  private static final int JOBS = Integer.getInteger("quire.jobs", 120);
  private static final String NEXT = "SELECT id FROM jobs WHERE state = 'new' ORDER BY id LIMIT ";

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();
  @AutoClose private final Twin other = deployment.twin();

  @BeforeAll
  static void serve() {
    Servers.shared().all().forEach(AutumnZone::addTo);
    deployment =
        new Deployment(
                "job_queue",
                "jobs: { method: hash, shard_key: k, physical: [\"s{0..1}.jobs_{0..1}\"] }\n")
            .withoutTls();
    deployment.serve();
  }

  private void createJobs(int count, String keys) {
    twin.create(
        "jobs",
        "id INT PRIMARY KEY, k INT NOT NULL, state VARCHAR(9) NOT NULL, claims INT NOT NULL"
            + keys);
    twin.fill("jobs", count, i -> "%d, %d, 'new', 0".formatted(10 * (i + 1), i));
  }

  @ParameterizedTest
  @ValueSource(strings = {"", ", KEY (state)"})
  void workersThatClaimByUpdateNeverDeadlock(String keys) throws Exception {
    createJobs(JOBS, keys);
    String claim =
        "UPDATE jobs SET state = 'done', claims = claims + 1 WHERE state = 'new' ORDER BY id LIMIT 1";
    assertEachClaimedOnce(client -> client.run(claim), JOBS / WORKERS);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          REPEATABLE READ | DO 0                      | SKIP LOCKED | , KEY (state)
          REPEATABLE READ | SELECT COUNT(*) FROM jobs | SKIP LOCKED | ''
          REPEATABLE READ | DO 0                      | ''          | ''
          REPEATABLE READ | SELECT COUNT(*) FROM jobs | ''          | ''
          REPEATABLE READ | SELECT COUNT(*) FROM jobs | ''          | , KEY (state)
          READ COMMITTED  | SELECT COUNT(*) FROM jobs | ''          | , KEY (state)
          """)
  void workersThatLockAndThenUpdateGetEveryJobOnce(
      String isolation, String before, String option, String keys) throws Exception {
    createJobs(JOBS, keys);
    assertEachClaimedOnce(
        client -> {
          client.run("SET TRANSACTION ISOLATION LEVEL " + isolation, "BEGIN", before);
          List<String> ids = client.column(NEXT + "2 FOR UPDATE " + option);
          assertThat(ids).hasSize(2);
          client.run(
              "UPDATE jobs SET state = 'done', claims = claims + 1 WHERE id IN ("
                  + String.join(",", ids)
                  + ") AND k IN ("
                  + (Integer.parseInt(ids.get(0)) / 10 - 1)
                  + ","
                  + (Integer.parseInt(ids.get(1)) / 10 - 1)
                  + ")",
              "COMMIT");
        },
        JOBS / WORKERS / 2);
  }

  /** Each worker claims its share, so none may fail or come away empty. */
  private void assertEachClaimedOnce(Consumer<Client> claim, int times) throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(WORKERS);
    try {
      Callable<Boolean> worker =
          () -> {
            try (Client client = deployment.connect()) {
              IntStream.range(0, times).forEach(ignored -> claim.accept(client));
              return true;
            }
          };
      for (var each : pool.invokeAll(Collections.nCopies(WORKERS, worker))) {
        each.get();
      }
    } finally {
      pool.shutdownNow();
    }
    assertThat(twin.gateway().number("SELECT COUNT(*) FROM jobs WHERE claims = 1")).isEqualTo(JOBS);
  }

  @Test
  void skipLockedPassesOverOnlyWhatOthersWereGiven() {
    createJobs(100, "");
    twin.agree("BEGIN", NEXT + "1 FOR UPDATE SKIP LOCKED");
    other.agree("BEGIN", NEXT + "1, 3 FOR UPDATE SKIP LOCKED");
    twin.agree(NEXT + "80 FOR SHARE SKIP LOCKED");
    other.agree(
        NEXT + "9 FOR UPDATE OF jobs SKIP LOCKED",
        "SELECT * FROM jobs LIMIT 6 FOR UPDATE SKIP LOCKED",
        "SELECT id FROM jobs ORDER BY id DESC LIMIT 30 FOR UPDATE SKIP LOCKED",
        "SELECT id FROM jobs WHERE claims = 1 ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED");
  }

  @Test
  void aWriteMayJoinTheRowsThatNobodyHasLocked() {
    createJobs(12, "");
    twin.agree("BEGIN", NEXT + "2 FOR UPDATE");
    other.agree(
        "UPDATE jobs JOIN (" + NEXT + "3 FOR UPDATE SKIP LOCKED) x USING (id) SET claims = 1");
    twin.agree("COMMIT", "SELECT * FROM jobs");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", ", KEY (state)"})
  void rowsBeyondThePageStayFree(String keys) {
    createJobs(12, keys);
    for (String first :
        List.of(
            NEXT + "2 FOR UPDATE",
            "UPDATE jobs SET claims = 1 WHERE state = 'new' ORDER BY id LIMIT 2")) {
      twin.agree("BEGIN", first);
      other.agree("SELECT * FROM jobs FORCE INDEX (PRIMARY) WHERE id > 20 FOR UPDATE NOWAIT");
      other.failAlike(NEXT + "1 FOR UPDATE NOWAIT");
      twin.agree("ROLLBACK");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"", ", KEY (state)"})
  void noRowCanEnterALockedPage(String keys) {
    createJobs(12, keys);
    twin.agree("UPDATE jobs SET state = 'done' WHERE id = 10", "BEGIN", NEXT + "1 FOR UPDATE");
    other.agree("SET innodb_lock_wait_timeout = 1");
    other.failAlike("UPDATE jobs SET state = 'new' WHERE id = 10 AND k = 0");
    other.failAlike("INSERT INTO jobs VALUES (15, 3, 'new', 0)");
  }

  @Test
  void aLockingReadSeesNewerCommitsAndItsOwnWritesAndKeepsItsSnapshot() {
    createJobs(12, "");
    twin.agree("BEGIN", NEXT + "3");
    other.agree("INSERT INTO jobs VALUES (5, 77, 'new', 0)", "DELETE FROM jobs WHERE id = 10");
    twin.agree(
        NEXT + "3 FOR UPDATE SKIP LOCKED",
        NEXT + "3 FOR UPDATE",
        NEXT + "3",
        "INSERT INTO jobs VALUES (7, 78, 'new', 0)",
        "UPDATE jobs SET state = 'done' WHERE id = 20",
        NEXT + "3 FOR UPDATE SKIP LOCKED",
        NEXT + "3 LOCK IN SHARE MODE");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          TIMESTAMP(3) NULL       | IF(id = 30, 0, FROM_UNIXTIME(1729990800 - 3000 + id * 50.001))
          DATETIME                | IF(id < 40, '2024-00-00', '2024-01-01' + INTERVAL id % 70 HOUR)
          VARCHAR(9)              | ELT(1 + id / 10 % 5, 'a', 'B', 'é', 'A ', '')
          FLOAT                   | id % 70 / 3
          ENUM('z', 'a', 'm')     | 1 + id % 3
          """)
  void pagesOfAnyTypeOfOrderAreRight(String type, String value) {
    createJobs(14, ", v " + type + " INVISIBLE, KEY (v)");
    twin.agree(
        "SET sql_mode = '', time_zone = '+00:00'",
        "UPDATE jobs SET v = " + value + " WHERE id % 50 > 0",
        "SET sql_mode = DEFAULT, time_zone = '" + AutumnZone.NAME + "'");
    for (String order : List.of("v, id", "v DESC, id")) {
      for (int rows = 1; rows <= 15; rows += 2) {
        String query = "SELECT id FROM jobs ORDER BY " + order + " LIMIT " + rows;
        twin.agree(query + " FOR UPDATE", query + " FOR UPDATE SKIP LOCKED");
      }
    }
  }
}
