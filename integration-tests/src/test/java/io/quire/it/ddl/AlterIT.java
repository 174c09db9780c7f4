package io.quire.it.ddl;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.Program;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Writers;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A change of a sharded table's definition leaves what it would leave in one MySQL. */
class AlterIT {
  private static final String COUNT = "SELECT COUNT(*) FROM t";
  private static final String ALL = "SELECT * FROM t ORDER BY id";
  private static final int ROWS = 3000;

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();
  @AutoClose private final Shards shards = deployment.shards();

  @BeforeAll
  static void serve() {
    deployment =
        new Deployment(
                "alters",
                """
                t: { method: mod, shard_key: id, physical: [s0.t_0, s0.t_1, s1.t_2] }
                every: { method: union, physical: [s0.t_0, s0.t_1, s1.t_2] }
                "o`'\\\\": { method: hash, shard_key: k, physical: ["s0.o`'\\\\0", "s1.o`'\\\\1"] }
                """)
            .withoutTls()
            .serve();
  }

  @BeforeEach
  void load() {
    twin.create("t", "id INT AUTO_INCREMENT KEY, create_time DATETIME, v INT, s VARCHAR(9)");
    twin.fill(
        "t",
        ROWS,
        i -> "NULL, '2024-01-01' + INTERVAL %d HOUR, %d, 's%d'".formatted(i * 7 % 500, i, i % 9));
  }

  private void servedAlike() {
    twin.agree(ALL, COUNT, "SHOW FULL COLUMNS FROM t");
    twin.agreeWith("SELECT * FROM every ORDER BY id", ALL);
    assertThat(twin.gateway().plan(COUNT)).contains("CounterCount").doesNotContain("ScanCount");
    assertThat(shards.sum("SELECT COUNT(*) FROM _quire_counters")).isGreaterThanOrEqualTo(3);
  }

  private static String definition(Client client, String table) {
    return client
        .rows("SHOW CREATE TABLE " + table)
        .get(0)
        .get(1)
        .replaceFirst(" AUTO_INCREMENT=\\d+", "");
  }

  @Test
  void changesReachEveryTableAndKeepTheCounters() {
    // MySQL partitions only tables that have files of their own, which the shared servers spare.
    filePerTable("ON");
    try {
      twin.agree("DROP TABLE t");
      load();
      changeInManyWays();
    } finally {
      filePerTable("OFF");
    }
  }

  private void filePerTable(String state) {
    Stream.of(twin.oracle(), shards.s0(), shards.s1())
        .forEach(server -> server.run("SET GLOBAL innodb_file_per_table = " + state));
  }

  private void changeInManyWays() {
    String page = "SELECT * FROM t ORDER BY create_time, id LIMIT 2500, 5";
    for (String sql :
        List.of(
            "ALTER TABLE alters.t ADD w INT NOT NULL DEFAULT 7 AFTER id, COMMENT 'it''s'",
            "CREATE INDEX by_time ON t (create_time)",
            "ALTER TABLE t MODIFY id BIGINT AUTO_INCREMENT, DROP s, AUTO_INCREMENT = 9000",
            "ALTER TABLE t MODIFY create_time TIMESTAMP(3) NULL",
            "ALTER TABLE t RENAME COLUMN create_time TO made, RENAME COLUMN w TO create_time2",
            "DROP INDEX by_time ON t",
            "ALTER TABLE t CHANGE made create_time DATETIME",
            "ALTER TABLE t PARTITION BY RANGE (id) (PARTITION a VALUES LESS THAN (100), PARTITION b VALUES LESS THAN MAXVALUE)",
            "ALTER TABLE t TRUNCATE PARTITION a",
            "ALTER TABLE t DROP create_time")) {
      twin.agree(sql, "INSERT INTO t (v) VALUES (1), (2), (3)", "DELETE FROM t WHERE v = 2");
      servedAlike();
      if (definition(twin.oracle(), "t").contains("`create_time`")) {
        twin.agree(page);
      }
      assertThat(definition(twin.gateway(), "t")).isEqualTo(definition(twin.oracle(), "t"));
    }
    assertThat(shards.objects()).noneMatch(name -> name.contains("trial"));
  }

  @Test
  void readersAndWritersGoOnMeanwhile() {
    try (Writers writers =
        new Writers(
            2,
            i -> deployment.connect(),
            (client, round) -> {
              client.run("INSERT INTO t (v) VALUES (" + round + ")");
              client.rows("SELECT * FROM t WHERE v < 9");
              client.rows("SELECT * FROM t ORDER BY id LIMIT 9");
            })) {
      for (String change : List.of("ADD w INT FIRST", "CHANGE create_time made DATE", "DROP s")) {
        writers.awaitRounds(10);
        twin.gateway().run("ALTER TABLE t " + change);
      }
      writers.finish();
      assertThat(twin.gateway().number(COUNT)).isEqualTo(ROWS + writers.rounds());
    }
  }

  @Test
  void whatWouldMisplaceRowsIsRefused() {
    for (String change :
        List.of(
            "MODIFY id SMALLINT",
            "MODIFY id VARCHAR(20)",
            "RENAME COLUMN id TO n",
            "DROP id",
            "CHANGE id n INT, CHANGE v id INT",
            "RENAME TO u",
            "ENGINE = MyISAM",
            "MODIFY id INT, ADD n INT AUTO_INCREMENT UNIQUE",
            "DISCARD TABLESPACE")) {
      twin.refused("ALTER TABLE t " + change);
    }
    twin.failAlike("ALTER TABLE t ADD v INT");
    twin.failAlike("ALTER TABLE t DROP nothing");
    twin.failAlike("ALTER TABLE t MODIFY nothing INT");
    twin.failAlike("ALTER TABLE t ADD CHECK (v < 0)");
    twin.agree("ALTER TABLE t ADD w INT");
    servedAlike();
  }

  @Test
  void oddNamesStayNamesAndMessagesAreAboutTheLogicalTable() {
    String table = "`o``'\\`";
    String alter = "ALTER TABLE " + table + " ";
    twin.create(table, "k VARCHAR(9), `v``'\\` INT, n INT, UNIQUE (k), CHECK (n < 9)");
    twin.agree(
        "INSERT INTO " + table + " VALUES ('a', 1, 1), ('b', 2, 2), ('c', 3, 3)",
        alter + "ADD CONSTRAINT `c``'\\` CHECK (`v``'\\` < 5), MODIFY k VARCHAR(20)");
    twin.failAlike("INSERT INTO " + table + " VALUES ('d', 5, 1)");
    twin.failAlike("INSERT INTO " + table + " VALUES ('d', 1, 9)");
    twin.failAlike("INSERT INTO " + table + " VALUES ('a', 1, 1)");
    twin.failAlike(alter + "RENAME COLUMN n TO m");
    twin.refused(alter + "CONVERT TO CHARACTER SET latin1");
    twin.refused(alter + "MODIFY k VARCHAR(20) COLLATE utf8mb4_bin");
    twin.agree(
        alter + "DROP CHECK `c``'\\`, DROP CONSTRAINT `o``'\\_chk_1`",
        "INSERT INTO " + table + " VALUES ('d', 9, 9)",
        "SELECT * FROM " + table);
    twin.gateway().run("CREATE UNIQUE INDEX loose ON " + table + " (n)");
    assertThat(twin.gateway().rows("SHOW WARNINGS")).isEmpty();
    twin.gateway()
        .run("DROP TABLE " + table, "CREATE TABLE " + table + " (k INT, n INT PRIMARY KEY)");
    assertThat(twin.gateway().rows("SHOW WARNINGS")).isEmpty();
    twin.create(table, "k INT, `i``d` INT PRIMARY KEY");
    twin.agree("INSERT INTO " + table + " VALUES (1, 1), (2, 2)", "SELECT COUNT(*) FROM " + table);
  }

  @Test
  void keysAreDisabledWithoutTouchingTheStubAndTablesAreAnalyzed() {
    shards.home().run("LOCK TABLES t WRITE");
    twin.agree("/*!40000 ALTER TABLE `t` DISABLE KEYS */", "ALTER TABLE t ENABLE KEYS");
    twin.agree("SHOW WARNINGS");
    shards.home().run("UNLOCK TABLES");
    twin.agree("ANALYZE TABLE t", "OPTIMIZE TABLE t");
    servedAlike();
  }

  @Test
  void aChangeThatOneTablesRowsRefuseIsFinishedOrUndone() {
    String change =
        "ALTER TABLE t ADD w INT, CHANGE create_time made DATETIME, ADD CONSTRAINT u CHECK (v <> -1)";
    twin.agree("UPDATE t SET v = -1 WHERE id = 2");
    for (int attempt = 0; attempt < 2; attempt++) {
      Answer.Failure failure = twin.gateway().failure(change);
      assertThat(failure.code()).isEqualTo(3819);
      assertThat(failure.message()).contains("constraint 'u'", "stopped half way");
    }
    twin.agree("INSERT INTO t (v) VALUES (-2), (-3), (-4)", COUNT);
    twin.agreeWith(ALL, "SELECT id, v, s FROM t ORDER BY id");
    twin.agreeWith("SELECT * FROM every", "SELECT id, v, s FROM t");
    assertThat(twin.gateway().failure("ALTER TABLE t ADD x INT").message()).contains(change);
    assertThat(twin.gateway().failure("UPDATE t SET w = 1").code()).isEqualTo(1412);
    twin.gateway().run("ALTER TABLE t DROP w, CHANGE made create_time DATETIME, DROP CHECK u");
    servedAlike();
    twin.gateway().failure(change);
    twin.agree("DELETE FROM t WHERE id = 2");
    twin.oracle().run(change);
    // It counts only the rows of the table that was left.
    twin.gateway().run(change.replace(" ADD ", "  add "));
    servedAlike();
  }

  @Test
  @LongRun
  void aChangeOutlivesItsGateway() {
    String change = "ALTER TABLE t ADD INDEX (v), DROP create_time";
    shards.s1().run("BEGIN", "SELECT * FROM t_2 LIMIT 1");
    CompletableFuture<Answer> lost =
        CompletableFuture.supplyAsync(() -> twin.gateway().answer(change));
    Await.until(
        "the change waits for the last table",
        () -> shards.s1().rows("SHOW PROCESSLIST").toString().contains("metadata lock"));
    deployment.kill();
    assertThat(lost.join()).isInstanceOf(Answer.Failure.class);
    shards.s1().run("COMMIT");
    Program.Outcome check = deployment.attempt("check");
    assertThat(check.status()).isOne();
    assertThat(check.out()).contains(change, "stopped half way");
    try (Twin anew = deployment.serve().twin()) {
      anew.agree("INSERT INTO t (id, v) VALUES (9000, 1), (9001, 1), (9002, 1)", COUNT);
      anew.agreeWith(ALL, "SELECT id, v, s FROM t ORDER BY id");
      anew.gateway().run(change);
      anew.oracle().run(change);
      anew.agree(ALL, COUNT);
      assertThat(definition(shards.s0(), "t_0").replace("t_0", "t"))
          .isEqualTo(definition(shards.s1(), "t_2").replace("t_2", "t"))
          .isEqualTo(definition(anew.oracle(), "t"));
      assertThat(shards.sum("SELECT COUNT(*) FROM _quire_counters")).isGreaterThanOrEqualTo(3);
    }
  }
}
