package io.quire.it.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.gateway.local.LocalServer;
import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Writers;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** No gateway generates an id that a client has given to a row, through whichever gateway. */
class ExplicitIdsIT {
  private static final int DUPLICATE = 1062;
  private static final String TABLE =
      "t: { method: mod, shard_key: k, physical: [s0.t_0, s1.t_1] }";
  private static final String CREATE =
      "CREATE TABLE t (id BIGINT AUTO_INCREMENT PRIMARY KEY, k INT, v INT)";

  @AutoClose private static final Deployment first = new Deployment("explicit_ids", TABLE).serve();

  @AutoClose private static final Deployment second = first.sibling().serve();

  @AutoClose private final Client a = first.connect();
  @AutoClose private final Client b = second.connect();
  @AutoClose private final Shards shards = first.shards();

  @BeforeEach
  void create() {
    a.run("DROP TABLE IF EXISTS t", CREATE);
  }

  private static long generate(Client client) {
    client.run("INSERT INTO t (k) VALUES (0)");
    return client.number("SELECT LAST_INSERT_ID()");
  }

  private long revocations() {
    return shards
        .home()
        .number(
            "SELECT COALESCE(SUM(version), 0) FROM _quire_notices WHERE table_name LIKE '_quire_ids.%'");
  }

  private static CompletableFuture<Answer> begin(Client client, String sql) {
    return CompletableFuture.supplyAsync(
        () -> client.answer(sql), task -> new Thread(task).start());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "INSERT INTO t (id, k) VALUES (%d, 1)",
        "UPDATE t SET id = %d WHERE k = 1",
        "INSERT INTO t (id, k) VALUES (-1, 1) ON DUPLICATE KEY UPDATE id = %d"
      })
  void anIdInAnotherGatewaysBlockIsNotGenerated(String write) {
    a.run("INSERT INTO t (id, k) VALUES (-1, 1)");
    long explicit = generate(a) + 1;
    b.run(write.formatted(explicit));
    assertThat(generate(a)).isGreaterThan(explicit);
    assertThat(a.column("SELECT id FROM t")).contains("" + explicit).doesNotHaveDuplicates();
  }

  @Test
  void loadsAndUpsertsOfExistingRowsDisturbNoGateway() {
    long base = generate(a);
    long before = revocations();
    b.run("INSERT INTO t (id, k) VALUES (%d, 0) ON DUPLICATE KEY UPDATE v = 1".formatted(base));
    for (long id = base + 5000; id < base + 15000; id += 500) {
      b.run("INSERT INTO t (id, k) VALUES (%d, 0)".formatted(id));
      a.run("INSERT INTO t (id, k) VALUES (%d, 1)".formatted(id + 1));
    }
    assertThat(revocations()).isEqualTo(before);
    assertThat(generate(b)).isGreaterThan(base + 14501);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anIdThatIsBeingInsertedIsADuplicate(boolean sameGateway) {
    long coming = generate(a) + 1;
    long before = revocations();
    shards.s0().run("BEGIN", "SELECT * FROM t_0 FOR UPDATE");
    CompletableFuture<Answer> generating = begin(a, "INSERT INTO t (k) VALUES (0)");
    try (Client watcher = first.connect();
        Client rival = (sameGateway ? first : second).connect()) {
      Await.until(
          "the insert waits",
          () -> shards.s0().rows("SHOW FULL PROCESSLIST").toString().contains(", " + coming + ")"));
      String explicit = "INSERT INTO t (id, k) VALUES (%d, 1)".formatted(coming);
      CompletableFuture<Answer> inserting = begin(rival, explicit);
      Await.until(
          "the explicit insert has begun",
          () ->
              inserting.isDone()
                  || (sameGateway
                      ? watcher.rows("SHOW FULL PROCESSLIST").toString().contains(explicit)
                      : revocations() > before));
      shards.s0().run("COMMIT");
      assertThat(generating.join()).isInstanceOf(Answer.Affected.class);
      assertThat(inserting.join())
          .isInstanceOfSatisfying(
              Answer.Failure.class, failure -> assertThat(failure.code()).isEqualTo(DUPLICATE));
    }
  }

  @Test
  void anInsertThatOutlastsItsGatewaysLeaseIsWaitedFor() {
    assertThat(keysAfterAStall(first, second)).containsExactly("0");
  }

  @Test
  @LongRun
  void anInsertThatOutlastsItsGatewaysLeaseIsEndedWhereTheServerTellsWhoseItIs() {
    try (LocalServer server = Servers.local("attributes", "--performance-schema=ON");
        Deployment one =
            new Deployment("stalled_ids", TABLE, MySql.of(server), MySql.of(server)).serve();
        Deployment other = one.sibling().serve();
        Client client = one.connect()) {
      client.run(CREATE);
      assertThat(keysAfterAStall(one, other)).containsExactly("1");
    }
  }

  /**
   * The keys of the rows with an id that one gateway generates for key 0, and another gives key 1.
   */
  private static List<String> keysAfterAStall(Deployment stalling, Deployment other) {
    try (Client generator = stalling.connect();
        Client rival = other.connect();
        Shards shards = stalling.shards()) {
      long coming = generate(generator) + 1;
      Supplier<String> running = () -> shards.s0().rows("SHOW FULL PROCESSLIST").toString();
      shards.s0().run("BEGIN", "SELECT * FROM t_0 FOR UPDATE");
      CompletableFuture<Answer> generating = begin(generator, "INSERT INTO t (k) VALUES (0)");
      Await.until("the insert waits", () -> running.get().contains(", " + coming + ")"));
      stalling.process().signal("STOP");
      try {
        CompletableFuture<Answer> inserting =
            begin(rival, "INSERT INTO t (id, k) VALUES (%d, 1)".formatted(coming));
        Await.until(
            "the lease has run out",
            () -> inserting.isDone() || running.get().contains("DO SLEEP(0.02)"));
        shards.s0().run("COMMIT");
        inserting.join();
      } finally {
        stalling.process().signal("CONT");
      }
      generating.join();
      return rival.column("SELECT k FROM t WHERE id = " + coming);
    }
  }

  @Test
  void racingWritersLeaveNoIdTwice() {
    AtomicLong latest = new AtomicLong(generate(a));
    try (Writers writers =
        new Writers(
            4,
            i -> (i % 2 == 0 ? first : second).connect(),
            (writer, round) -> {
              latest.set(generate(writer));
              writer.run("INSERT IGNORE INTO t (id, k) VALUES (%d, 1)".formatted(latest.get() + 1));
              latest.set(generate(writer));
            })) {
      writers.awaitRounds(60);
      writers.finish();
    }
    assertThat(a.column("SELECT id FROM t")).doesNotHaveDuplicates();
  }
}
