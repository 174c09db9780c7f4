package io.quire.it.ddl;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Users' triggers on sharded tables. */
class TriggersIT {
  private static final String MAP =
      """
        t: {method: hash, shard_key: k, physical: ["s0.t_{0..1}", "s1.t_{2..3}"]}
      """;
  private static final String SHOWN =
      "SELECT trigger_name, event_manipulation, event_object_table, action_order, action_statement, action_timing, sql_mode"
          + " FROM information_schema.triggers WHERE trigger_schema = DATABASE() ORDER BY trigger_name";

  @AutoClose private static Deployment deployment;
  @AutoClose private final Twin twin = deployment.twin();
  @AutoClose private final Shards shards = deployment.shards();

  @BeforeAll
  static void serve() {
    deployment = new Deployment("triggers", MAP).serve();
  }

  @BeforeEach
  void create() {
    twin.create(
        "t",
        "id INT AUTO_INCREMENT, k INT, v INT NOT NULL, s VARCHAR(30), create_time DATETIME(6), PRIMARY KEY (id, k), KEY (create_time, id)");
  }

  @Test
  void localVariablesNeverGetAnotherCollationThanHomes() {
    String sql =
        "CREATE TRIGGER compares BEFORE INSERT ON t FOR EACH ROW BEGIN DECLARE x VARCHAR(9) DEFAULT 'a'; SET NEW.v = x = 'A'; END";
    try (Shards shards = deployment.shards()) {
      String usual = shards.s1().column("SELECT @@collation_database").get(0);
      shards.s1().run("ALTER DATABASE COLLATE utf8mb4_bin");
      try {
        twin.refused(sql);
      } finally {
        shards.s1().run("ALTER DATABASE COLLATE " + usual);
      }
    }
    twin.agree(
        sql, "INSERT INTO t (k, v) VALUES (1, 0), (2, 0), (3, 0), (4, 0)", "SELECT k, v FROM t");
  }

  @Test
  void theyFireOnEveryPhysicalTableAndShowUnderTheirOwnNames() {
    twin.agree(
        "CREATE TRIGGER fills BEFORE INSERT ON t FOR EACH ROW SET NEW.v = IFNULL(NEW.v, 7) * 2, NEW.create_time = '2024-01-01' + INTERVAL NEW.k DAY",
        "CREATE TRIGGER triggers.First BEFORE INSERT ON triggers.t FOR EACH ROW PRECEDES fills SET NEW.v = NEW.v + 1, NEW.s = TRIM('x' FROM 'xit\\'sx')",
        "CREATE TRIGGER IF NOT EXISTS fills BEFORE INSERT ON t FOR EACH ROW SET NEW.v = 0",
        "CREATE TRIGGER counts BEFORE UPDATE ON t FOR EACH ROW b: BEGIN DECLARE n INT DEFAULT 1; SET NEW.v = OLD.v + n; END b",
        "CREATE TRIGGER keeps AFTER DELETE ON t FOR EACH ROW IF OLD.k = 3 THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'kept'; END IF",
        SHOWN);
    twin.fill("t", 12, i -> (i + 1) + ", " + i + ", " + i + ", NULL, NULL");
    for (String write :
        List.of(
            "INSERT INTO t (id, k) VALUES (20, 1), (21, 2), (22, 5)",
            "INSERT INTO t (id, k, v) SELECT id + 30, k, NULL FROM t",
            "INSERT INTO t (id, k) VALUES (20, 1), (23, 4) ON DUPLICATE KEY UPDATE s = 'again'",
            "REPLACE INTO t (id, k, v) VALUES (21, 2, 1)",
            "UPDATE t SET s = s",
            "UPDATE t SET s = s ORDER BY id LIMIT 5",
            "DELETE FROM t WHERE k > 8")) {
      twin.agree(write, "TABLE t", "SELECT COUNT(*) FROM t WHERE create_time >= '2024-01-04'");
    }
    twin.failAlike("DELETE FROM t");
    twin.failAlike("CREATE TRIGGER fills BEFORE UPDATE ON t FOR EACH ROW SET NEW.v = 0");
    twin.failAlike("CREATE TRIGGER bad BEFORE UPDATE ON t FOR EACH ROW SET NEW.nothing = 0");
    twin.agree(
        "TABLE t",
        "ALTER TABLE t ADD w INT",
        "DROP TRIGGER keeps",
        "DROP TRIGGER IF EXISTS keeps",
        "DROP TRIGGER First",
        SHOWN);
    twin.agree(
        "DELETE FROM t WHERE k > 2",
        "TRUNCATE t",
        "INSERT INTO t (k) VALUES (1), (2), (3)",
        "TABLE t");
    shards.s0().run("ALTER TABLE t_0 ADD x INT", "ALTER TABLE t_1 ADD x INT");
    shards.s1().run("ALTER TABLE t_2 ADD x INT", "ALTER TABLE t_3 ADD x INT");
    Await.until(
        "the stub is replaced",
        () ->
            twin.gateway().column("SHOW COLUMNS FROM t").contains("x")
                && twin.gateway().rows(SHOWN).size() == 2);
    twin.agree(SHOWN);
  }

  @Test
  void allRowsOfAStatementGetOneTime() {
    twin.gateway()
        .run("CREATE TRIGGER stamps BEFORE INSERT ON t FOR EACH ROW SET NEW.create_time = NOW(6)");
    twin.gateway().fill("t", 12, i -> "NULL, " + i + ", 0, NULL, NULL");
    assertThat(twin.gateway().number("SELECT COUNT(DISTINCT create_time) FROM t")).isOne();
  }

  @Test
  void oneThatNeedsMoreThanItsRowIsRefused() {
    Stream.of(
            "SET NEW.k = 1",
            "SET NEW.v = 1, `new`.`K` := 1",
            "SET NEW.v = NEW.id",
            "SET NEW.v = (SELECT COUNT(*) FROM t)",
            "SET NEW.v = @v",
            "SET NEW.s = CURRENT_USER",
            "SET NEW.v = LAST_INSERT_ID()",
            "SET time_zone = '+01:00'",
            "INSERT INTO log VALUES (1)",
            "CALL p(NEW.v)")
        .forEach(body -> twin.refused("CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW " + body));
  }

  @Test
  void aFailureOnOneTableLeavesNoTrigger() {
    shards.s1().run("CREATE TRIGGER g_t_3 AFTER DELETE ON t_2 FOR EACH ROW DO 0");
    assertThat(
            twin.gateway()
                .failure("CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.v = 9")
                .code())
        .isEqualTo(1359);
    twin.fill("t", 12, i -> (i + 1) + ", " + i + ", 0, NULL, NULL");
    twin.agree("TABLE t", SHOWN);
  }

  @Test
  void aChangeThatStoppedHalfWayStopsWritesUntilTheTriggerIsDropped() {
    twin.gateway().run("CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.v = 9");
    deployment.kill();
    shards.s1().run("DROP TRIGGER g_t_3");
    shards
        .home()
        .run(
            "INSERT INTO _quire_jobs (table_name, kind, format_version, description, started_at, steps_done, steps, checkpoint, last_error)"
                + " VALUES ('t', 'TRIGGER', 1, 'CREATE TRIGGER g', NOW(), 3, 4, '{\"trigger\": \"g\"}', '')");
    try (Twin again = deployment.serve().twin()) {
      assertThat(again.gateway().failure("INSERT INTO t (k, v) VALUES (1, 1)").message())
          .contains("CREATE TRIGGER g stopped half way");
      again.gateway().run("DROP TRIGGER g");
      again.fill("t", 12, i -> (i + 1) + ", " + i + ", 0, NULL, NULL");
      again.agree("TABLE t");
    }
  }

  @Test
  void anAdoptedTriggerThatSetsTheShardKeyMisplacesNoRow() {
    try (Deployment adopted =
            new Deployment(
                "moving", "  a: {method: mod, shard_key: k, physical: [s0.a_0, s1.a_1]}\n");
        Shards servers = adopted.shards()) {
      servers
          .s0()
          .run(
              "CREATE TABLE a_0 (k INT PRIMARY KEY, v INT)",
              "INSERT INTO a_0 VALUES (2, 0)",
              "CREATE TRIGGER shifts BEFORE INSERT ON a_0 FOR EACH ROW SET NEW.k = NEW.k + 1");
      servers.s1().run("CREATE TABLE a_1 (k INT PRIMARY KEY, v INT)");
      try (Twin client = adopted.serve().twin()) {
        client.refused("INSERT INTO a VALUES (4, 0)");
        client.gateway().run("UPDATE a SET v = 1");
        assertThat(adopted.command("check")).contains("the trigger shifts sets k in the shard key");
        servers
            .s1()
            .run(
                "CREATE TRIGGER later BEFORE UPDATE ON a_1 FOR EACH ROW SET NEW.v = 'it\\'s' = 1, /* and */ NEW.k = 0");
        Await.until(
            "the new trigger is seen",
            () ->
                client.gateway().answer("UPDATE a SET v = 1") instanceof Answer.Failure failure
                    && failure.code() == Twin.NOT_SUPPORTED);
      }
    }
  }
}
