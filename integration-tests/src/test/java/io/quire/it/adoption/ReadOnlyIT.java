package io.quire.it.adoption;

import static io.quire.it.rig.Deployment.eightTables;
import static io.quire.it.rig.Samples.scatter;
import static io.quire.it.rig.Samples.time;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.Plans;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/**
 * A read-only gateway answers with SELECT alone, and leaves the shards alone whatever it may do.
 */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ReadOnlyIT {
  private static final int ROWS = 4000;
  private static final String COLUMNS =
      " (id BIGINT AUTO_INCREMENT PRIMARY KEY, create_time DATETIME, status INT, KEY (create_time, id))";
  private static final int READ_ONLY = 1290;
  private static final String TALLY =
      "SELECT status, COUNT(*) AS n FROM t GROUP BY status ORDER BY status";

  @AutoClose private static Deployment deployment;
  @AutoClose private static Shards shards;
  private static String ownersMap;

  @BeforeAll
  static void shardByHand() {
    deployment =
        new Deployment(
            "read_only",
            eightTables("t", "mod", "id", "count_by: [status]")
                + "u: { method: union, physical: [s0.t_1, s1.t_5] }\nb: { method: broadcast }\n");
    ownersMap = deployment.map() + "listings:\n  tally: { query: '" + TALLY + "' }\n";
    shards = deployment.shards();
    shards.onEachTable("CREATE TABLE t_%d" + COLUMNS);
    IntStream.range(0, 8)
        .forEach(n -> shards.of(n).fill("t_" + n, ROWS / 8, i -> row(8 * i + n + 8)));
    try (Client oracle = Servers.shared().oracle().connect("read_only")) {
      oracle.run("CREATE TABLE t" + COLUMNS, "CREATE VIEW u AS SELECT * FROM t WHERE id % 4 = 1");
      oracle.fill("t", ROWS, i -> row(i + 8));
      for (Client each : List.of(oracle, shards.home(), shards.s0(), shards.s1())) {
        each.run(
            "CREATE TABLE b (status INT PRIMARY KEY, name CHAR(4))",
            "INSERT INTO b VALUES (0, 'new'), (1, 'paid')");
      }
    }
  }

  private static String row(int id) {
    return id + ", " + time(300L * scatter(id, 5000)) + ", " + id % 3;
  }

  private static String readersMap() {
    for (Client server : List.of(shards.s0(), shards.s1())) {
      server.run(
          "DROP USER IF EXISTS reader",
          "CREATE USER reader IDENTIFIED BY 'pw'",
          "GRANT SELECT ON `read\\_only\\__`.* TO reader");
    }
    shards
        .home()
        .run(
            "GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, CREATE TEMPORARY TABLES ON `read\\_only`.* TO reader");
    return ownersMap.replaceAll("mysql://[^@]*@", "mysql://reader:pw@");
  }

  private static void assertNoTrouble() {
    assertThat(deployment.process().log())
        .doesNotContain("ERROR", "\tat ", "denied", "read_only_0", "read_only_1");
  }

  @Test
  void needsOnlySelectOnTheShards() {
    deployment.setMap(readersMap());
    try (Twin twin = deployment.serve("--read-only").twin()) {
      readsAgree(twin);
    }
    assertNoTrouble();
  }

  /** Last, since the other gateway leaves its own tables on the shards. */
  @Test
  @Order(Integer.MAX_VALUE)
  @LongRun
  void followsAGatewayThatWrites() {
    deployment.stop();
    deployment.setMap(ownersMap);
    try (Deployment writer = deployment.sibling().serve();
        Twin writing = writer.twin()) {
      writer.command("install", "t", "--rest", "0");
      deployment.setMap(readersMap());
      checkWarnsUnlessItFindsTheMarks();
      try (Twin twin = deployment.serve("--read-only").twin()) {
        // With SELECT alone, it could not see that a counter has lost its triggers.
        assertThat(Plans.scanned(twin.gateway(), "SELECT COUNT(*) FROM t")).isEqualTo(8);
        assertThat(deployment.process().log()).contains("needs the TRIGGER privilege");
        writing.agree("UPDATE t SET status = 1 WHERE id < 100");
        readsAgree(twin);
        writing.agree("ALTER TABLE t ADD note INT DEFAULT 7");
        twin.agree("SELECT * FROM t ORDER BY create_time, id LIMIT 900, 20");
        writing.gateway().run("REFRESH LISTING tally");
        assertThat(twin.gateway().rows("SELECT * FROM tally"))
            .isEqualTo(twin.gateway().rows(TALLY));
      }
    }
    // Marks that disagree, as after a restore, send a reader down its last path, which takes locks.
    shards.s1().run("UPDATE _quire_marks SET transaction_id = transaction_id + 1 WHERE lane = 0");
    try (Twin twin = deployment.twin()) {
      twin.agree("SELECT COUNT(*) FROM t WHERE status = 1");
    }
    assertThat(deployment.process().log()).contains("disagree about commits");
    assertNoTrouble();
  }

  private static void checkWarnsUnlessItFindsTheMarks() {
    String warning = "checks snapshots only if";
    assertThat(deployment.command("check", "--read-only")).doesNotContain(warning);

    String sharing = deployment.map();
    shards
        .home()
        .run(
            "DROP DATABASE IF EXISTS read_only_apart",
            "CREATE DATABASE read_only_apart",
            "GRANT ALL ON `read\\_only\\_apart`.* TO reader");
    deployment.setMap(
        sharing.replaceFirst("(?m)^home: .*", "$0_apart").replace("b: { method: broadcast }", ""));
    assertThat(deployment.command("check", "--read-only"))
        .contains(warning, "their home", "SELECT on _quire_marks");
    deployment.setMap(sharing);
    shards.home().run("DROP DATABASE read_only_apart");
  }

  @Test
  void refusesWritesAndChangesNothingThoughItsAccountMay() {
    deployment.setMap("read_only: true\n" + ownersMap);
    List<Object> before = shardsState();
    try (Twin twin = deployment.serve().twin("readOnlyPropagatesToServer=false")) {
      readsAgree(twin);
      for (String write :
          List.of(
              "INSERT INTO t SET id = 1",
              "UPDATE t SET status = 0",
              "DELETE FROM b",
              "TRUNCATE t",
              "DROP TABLE t",
              "ALTER TABLE t ADD c INT",
              "OPTIMIZE TABLE t",
              "ANALYZE TABLE t",
              "REFRESH LISTING tally",
              "CREATE TABLE plain (id INT)",
              "LOCK TABLES t WRITE",
              "START TRANSACTION READ WRITE",
              "SET transaction_read_only = 0")) {
        Answer.Failure failure = twin.gateway().failure(write);
        assertThat(failure.code()).as("%s gave %s", write, failure).isEqualTo(READ_ONLY);
        assertThat(failure.message()).contains("--read-only");
      }
    }
    deployment.stop();
    assertThat(shardsState()).isEqualTo(before);
  }

  @Test
  void refusesAHomeThatIsAShard() {
    deployment.setMap("read_only: true\n" + ownersMap.replaceFirst("(?m)^home: .*", "$0_0"));
    assertThat(deployment.refusalToServe()).contains("Home is also the shard s0");
  }

  private static void readsAgree(Twin twin) {
    for (String table : List.of("t", "u")) {
      twin.agree(
          "SELECT COUNT(*) FROM " + table + " WHERE status = 1",
          "SELECT * FROM " + table + " ORDER BY create_time, id LIMIT 900, 20");
    }
    twin.agree(
        "SELECT * FROM t WHERE id = 77",
        "SELECT name, COUNT(*), SUM(id) FROM t JOIN b USING (status) GROUP BY name",
        "SELECT COUNT(*) FROM t x JOIN t y ON y.id = x.id + 1",
        "BEGIN",
        "SELECT COUNT(*) FROM t",
        "SELECT MAX(id) FROM t",
        "COMMIT");
    assertThat(twin.gateway().column("SHOW TABLES"))
        .filteredOn(name -> !name.equals("tally"))
        .containsExactly("b", "t", "u");
  }

  private static List<Object> shardsState() {
    return List.of(
        shards.objects().stream().filter(name -> !name.startsWith("home.")).toList(),
        IntStream.range(0, 8).mapToObj(n -> shards.of(n).number("CHECKSUM TABLE t_" + n)).toList(),
        shards.sum("CHECKSUM TABLE b"));
  }
}
