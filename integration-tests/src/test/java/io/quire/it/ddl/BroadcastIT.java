package io.quire.it.ddl;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.Program;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Workspace;
import io.quire.it.rig.Writers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A broadcast table behaves as a table of one MySQL, and its copies stay identical. */
class BroadcastIT {
  private static final String MAP = "b: { method: broadcast }";
  private static final String ALL = "SELECT * FROM b";
  private static final String CODES =
      "id INT AUTO_INCREMENT KEY, code VARCHAR(40) UNIQUE, v INT DEFAULT 0, CONSTRAINT c CHECK (v < 1e9)";

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin("allowLoadLocalInfile=true");
  @AutoClose private final Shards shards = deployment.shards();

  @BeforeAll
  static void serve() {
    deployment = new Deployment("copies", MAP).serve();
  }

  private static void identical(Shards copies, String after) {
    for (Client shard : List.of(copies.s0(), copies.s1())) {
      assertThat(shard.rows(ALL))
          .as(after)
          .containsExactlyInAnyOrderElementsOf(copies.home().rows(ALL));
      assertThat(shard.number("CHECKSUM TABLE b"))
          .as(after)
          .isEqualTo(copies.home().number("CHECKSUM TABLE b"));
    }
  }

  private void write(String... statements) {
    for (String sql : statements) {
      Answer expected = twin.oracle().answer(sql);
      Twin.assertSame(sql, twin.gateway().answer(sql), expected);
      // MySQL leaves the last id undefined after an error.
      String known = expected instanceof Answer.Failure ? "1" : "";
      twin.agree("SHOW WARNINGS", "SELECT LAST_INSERT_ID(" + known + ") + 0", ALL);
      identical(shards, sql);
    }
  }

  private void writeByChance(String... statements) {
    for (String sql : statements) {
      twin.gateway().run(sql);
      identical(shards, sql);
    }
  }

  @Test
  void isCreatedAndDroppedEverywhereAndReadInHome() {
    twin.create("b", CODES);
    write("INSERT INTO b (code) VALUES ('a'), ('b')");
    twin.agree(
        "SELECT COUNT(*) FROM b x, copies.b y",
        "SET @n = (SELECT MAX(id) FROM b)",
        "SELECT @n",
        "SHOW CREATE TABLE b",
        "CREATE TABLE spare AS SELECT * FROM b",
        "SELECT * FROM spare JOIN b USING (id)");
    twin.refused("RENAME TABLE b TO c");
    twin.refused("RENAME TABLE spare TO b");
    twin.refused("CREATE TEMPORARY TABLE b (id INT)");
    write("TRUNCATE b", "INSERT INTO b (code) VALUES ('c')");
    twin.agree("DROP TABLE b, spare");
    assertThat(shards.objects()).doesNotContain("home.b", "s0.b", "s1.b");
    twin.failAlike(ALL);
  }

  @Test
  void writesAnswerAsOneMySql() throws SQLException {
    twin.create("b", CODES);
    // The copies' own counters must play no part.
    shards.s1().run("ALTER TABLE b AUTO_INCREMENT = 700");
    write(
        "INSERT INTO b (code) VALUES ('a'), ('b'), ('c')",
        "INSERT b VALUES (NULL, 'd', 1), (NULL, 'e', '2.5')",
        "INSERT INTO copies.b SET code = 'f', v = 6",
        "INSERT INTO b SET id = NULL, code = 'g'",
        "INSERT INTO b VALUES (20, 'h', 1), (0, 'i', 1), (DEFAULT, 'j', id)",
        "INSERT INTO b VALUES ()",
        "INSERT INTO b (code) VALUES ('k'), ('a')",
        "INSERT INTO b (code, v) VALUES ('l', 2e9)",
        "INSERT IGNORE INTO b (code, v) VALUES ('a', 1), ('m', 'x'), ('b', 1), ('n', 1)",
        "INSERT IGNORE INTO b (code) VALUES ('a')",
        "INSERT INTO b (code) VALUES ('a'), ('o') ON DUPLICATE KEY UPDATE v = v + 1",
        "INSERT INTO b (code) VALUES ('b') ON DUPLICATE KEY UPDATE id = LAST_INSERT_ID(id)",
        "INSERT INTO b VALUES (1, 'z', 5) AS new ON DUPLICATE KEY UPDATE v = new.v + b.v",
        "REPLACE INTO b VALUES (2, 'c', 9)",
        "REPLACE INTO b (code) VALUES ('d')",
        "SET auto_increment_increment = 5",
        "INSERT INTO b (code) VALUES ('p'), ('q')",
        "UPDATE b SET v = v + 1 WHERE id < 6",
        "UPDATE b AS x SET x.id = x.id + 1 ORDER BY id DESC",
        "UPDATE IGNORE b SET code = 'same' WHERE id < 9 ORDER BY id",
        "UPDATE b SET v = LAST_INSERT_ID(v + 40) WHERE code = 'p'",
        "UPDATE b SET v = 1 / 0",
        "DELETE FROM b ORDER BY id LIMIT 2",
        "DELETE FROM b WHERE copies.b.v = 1");
    assertThat(keys(twin.gateway())).hasSize(2).isEqualTo(keys(twin.oracle()));
    assertThat(twin.gateway().plan("INSERT INTO b (code) VALUES (NOW())"))
        .contains("ReplayWrite", "s1.b");
    assertThat(twin.gateway().plan("DELETE FROM b LIMIT 1")).contains("MirrorWrite");
  }

  private static List<Long> keys(Client client) throws SQLException {
    List<Long> keys = new ArrayList<>();
    try (Statement statement = client.jdbc().createStatement()) {
      statement.executeUpdate("INSERT INTO b (v) VALUES (1), (2)", Statement.RETURN_GENERATED_KEYS);
      try (ResultSet generated = statement.getGeneratedKeys()) {
        while (generated.next()) {
          keys.add(generated.getLong(1));
        }
      }
    }
    return keys;
  }

  @Test
  void whatIsLeftToChanceIsTheSameInEveryCopy() {
    twin.create(
        "b",
        """
        u BINARY(16) DEFAULT (UUID_TO_BIN(UUID())), f FLOAT, d DOUBLE, s TEXT CHARSET latin1,
        t TIMESTAMP(6) DEFAULT CURRENT_TIMESTAMP(6) ON UPDATE CURRENT_TIMESTAMP(6), z DATE,
        e ENUM('x', 'y'), bits BIT(64), j JSON, p POINT, g DOUBLE AS (d * 2) STORED, v DOUBLE AS (-d)""");
    writeByChance(
        "SET time_zone = '+05:30', sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES', NAMES utf8mb4",
        "INSERT INTO b (f) VALUES (1), (2), (2)",
        "INSERT INTO b (u, s) VALUES ('a', NOW(6)), ('a', NOW(6))",
        "INSERT INTO b SET f = RAND(), d = RAND() / 3e200, s = CONCAT('é\\''', UUID()), z = '2020-00-15',"
            + " e = 'none', bits = ~0, j = JSON_OBJECT('😀', UUID()), p = POINT(RAND(), 1)",
        "UPDATE b SET d = 5 WHERE f = 2",
        "UPDATE b SET s = CONCAT(SYSDATE(6), @@port, UUID_SHORT()) WHERE RAND() < 0.7",
        "UPDATE b SET u = DEFAULT LIMIT 2",
        "DELETE FROM b ORDER BY RAND() LIMIT 1",
        "ALTER TABLE b ADD n INT AUTO_INCREMENT UNIQUE, ADD made DATETIME(6) DEFAULT NOW(6)",
        "INSERT INTO b (f) VALUES (7)");
    List<List<String>> before = twin.gateway().rows(ALL);
    twin.refused("UPDATE b SET j = JSON_ARRAY(CURDATE(), RAND())");
    assertThat(twin.gateway().rows(ALL)).hasSize(6).isEqualTo(before);
    writeByChance("UPDATE b SET j = JSON_ARRAY(CURDATE(), 1.50)");
  }

  @Test
  void aWriteReachesAllCopiesOrNone() {
    twin.create("b", CODES);
    twin.agree(
        "BEGIN",
        "INSERT INTO b VALUES (1, 'a', 1)",
        "SAVEPOINT s",
        "DELETE FROM b LIMIT 1",
        "ROLLBACK TO s",
        ALL);
    assertThat(shards.s1().rows(ALL)).isEmpty();
    write("COMMIT");
    shards.s1().run("BEGIN", "SELECT * FROM b FOR UPDATE");
    twin.gateway().run("SET innodb_lock_wait_timeout = 1", "BEGIN");
    assertThat(twin.gateway().failure("UPDATE b SET v = 2").code()).isEqualTo(1205);
    shards.s1().run("COMMIT");
    write("COMMIT");
    shards.s1().run("DELETE FROM b");
    assertThat(twin.gateway().failure("UPDATE b SET v = 3").message()).contains("s1.b", "FORCE");
    write("ALTER TABLE b FORCE");
  }

  @Test
  void aChangeThatStopsHalfWayKeepsWritersOutUntilItIsFinished() {
    twin.create("b", CODES);
    write("INSERT INTO b (code) VALUES ('a'), ('b')", "SET lock_wait_timeout = 1");
    String change = "ALTER TABLE b ADD made DATETIME(6) DEFAULT NOW(6)";
    shards.s1().run("BEGIN", ALL);
    assertThat(twin.gateway().failure(change).message()).contains("stopped half way");
    shards.s1().run("COMMIT");
    assertThat(twin.gateway().failure("DELETE FROM b").code()).isEqualTo(1412);
    twin.agree("SELECT id, code FROM b");
    writeByChance(change, "INSERT INTO b (code) VALUES ('c')");
  }

  @Test
  void dumpsAndFilesLoad() throws IOException {
    twin.create("b", CODES);
    for (String autocommit : List.of("1", "0")) {
      twin.agree(
          "SET autocommit = " + autocommit,
          "LOCK TABLES b WRITE",
          "/*!40000 ALTER TABLE `b` DISABLE KEYS */",
          "INSERT INTO `b` VALUES (1%s,'a%1$s',1)".formatted(autocommit),
          "UPDATE b SET v = v + 1 ORDER BY id LIMIT 1");
      twin.failAlike("INSERT INTO b VALUES (5, 'new', 1), (11, 'old', 1)");
      twin.agree(ALL, "UNLOCK TABLES");
      write("SET autocommit = 1");
    }
    Path file = Files.writeString(Workspace.path("copies.tsv"), "x\t1\ny\t2\nz\t\\N\n");
    String load = "LOAD DATA LOCAL INFILE '" + file + "' INTO TABLE b (code, v)";
    write(load, load);
    twin.agree("LOCK TABLES b WRITE", load, "UNLOCK TABLES");
    write("DO 0");
    twin.gateway().run("LOCK TABLES b READ");
    assertThat(twin.gateway().failure("DELETE FROM b").code()).isEqualTo(1099);
    twin.gateway().run("UNLOCK TABLES");
    writeByChance(load.replace("(code, v)", "(@c, v) SET code = UUID()"));
  }

  @Test
  void concurrentWritersAndChangesLeaveOneHistory() {
    twin.create("b", CODES);
    twin.fill("b", 5, i -> "NULL, 'k%d', %d".formatted(i, i));
    try (Writers writers = new Writers(4, this::writer, BroadcastIT::writeOnce)) {
      for (String change : List.of("ADD w INT DEFAULT 1", "MODIFY v BIGINT")) {
        writers.awaitRounds(60);
        twin.gateway().run("ALTER TABLE b " + change);
      }
      writers.awaitRounds(60);
      writers.finish();
    }
    identical(shards, "concurrent writes");
  }

  private Client writer(int number) {
    Client client = deployment.connect();
    client.run(
        "SET SESSION TRANSACTION ISOLATION LEVEL "
            + (number == 0 ? "READ COMMITTED" : "REPEATABLE READ"));
    return client;
  }

  private static void writeOnce(Client client, int round) {
    client.run(
        switch (round % 5) {
          case 0, 1 -> "INSERT INTO b (code, v) VALUES ('c%d', %1$d)".formatted(round);
          case 2 -> "UPDATE b SET v = (v * 3 + " + round + ") % 1000 WHERE v % 2 = " + round % 2;
          case 3 -> "DELETE FROM b WHERE v % 7 = 0";
          default -> "UPDATE b SET v = RAND() * 1000 LIMIT 2";
        });
  }

  @Test
  void nothingInHomeWritesItsCopyAlone() {
    twin.create("b", CODES);
    write("INSERT INTO b VALUES (1, 'a', 1)");
    twin.agree(
        "CREATE VIEW shown AS SELECT id, v FROM b",
        "CREATE FUNCTION total() RETURNS INT READS SQL DATA RETURN (SELECT SUM(v) FROM shown)",
        "CREATE TABLE parent (id INT KEY)",
        "CREATE TRIGGER reader BEFORE INSERT ON parent FOR EACH ROW SET NEW.id = (SELECT MAX(id) FROM b)",
        "INSERT INTO parent VALUES (7)",
        "SELECT * FROM parent",
        "SELECT total(), shown.* FROM shown");
    Stream.of(
            "UPDATE shown SET v = 2",
            "CREATE PROCEDURE p() DELETE FROM b",
            "CREATE PROCEDURE p() DELETE FROM shown",
            "CREATE TRIGGER g AFTER INSERT ON parent FOR EACH ROW DELETE FROM b",
            "CREATE TRIGGER g BEFORE INSERT ON b FOR EACH ROW SET NEW.v = 1")
        .forEach(twin::refused);
    shards
        .home()
        .run(
            "ALTER TABLE b DROP CHECK c, ADD CONSTRAINT f FOREIGN KEY (v) REFERENCES parent (id) ON DELETE CASCADE",
            "CREATE PROCEDURE wipe() DELETE FROM shown");
    twin.refused("CALL wipe");
    twin.refused("DELETE FROM parent");
    assertThat(twin.gateway().rows(ALL)).hasSize(1);
    twin.agree("DROP TABLE b", "DROP VIEW shown", "DROP FUNCTION total", "DROP TABLE parent");
    shards.home().run("DROP PROCEDURE wipe");
  }

  @Test
  @LongRun
  void existingCopiesAreAdoptedOnlyIfTheyAreIdentical() {
    try (Deployment adopted = new Deployment("old_copies", MAP);
        Shards copies = adopted.shards()) {
      for (Client each : List.of(copies.home(), copies.s0(), copies.s1())) {
        each.run("CREATE TABLE b (" + CODES + ")", "INSERT INTO b VALUES (1, 'a', 1)");
      }
      List<String> before = copies.objects();
      copies.s1().run("UPDATE b SET code = 'A'");
      assertThat(adopted.refusalToServe()).contains("s1.b has other rows");
      copies.s1().run("UPDATE b SET code = 'a'", "ALTER TABLE b ALTER v SET DEFAULT 1");
      assertThat(adopted.attempt("check").err()).contains("s1.b is not defined as");
      copies.s1().run("ALTER TABLE b ALTER v SET DEFAULT 0");
      copies.s0().run("CREATE TRIGGER g BEFORE INSERT ON b FOR EACH ROW SET NEW.v = 1");
      assertThat(adopted.attempt("check").err()).contains("s0.b has the trigger g");
      copies.s0().run("DROP TRIGGER g");
      try (Client client = adopted.serve().connect()) {
        client.run("INSERT INTO b (code) VALUES ('b')");
      }
      copies.s0().run("DELETE FROM b WHERE id = 1");
      Program.Outcome check = adopted.attempt("check");
      assertThat(check.status()).isOne();
      assertThat(check.out()).contains("s0.b has other rows");
      try (Client client = adopted.serve().connect()) {
        assertThat(client.failure(ALL).message()).contains("ALTER TABLE b FORCE");
        client.run("ALTER TABLE b FORCE", "DELETE FROM b WHERE id = 1");
        adopted.command("uninstall");
        assertThat(client.failure("DELETE FROM b").message()).contains("restart");
      }
      identical(copies, "uninstall");
      assertThat(copies.s1().rows(ALL)).hasSize(1);
      assertThat(copies.objects()).isEqualTo(before);
    }
  }
}
