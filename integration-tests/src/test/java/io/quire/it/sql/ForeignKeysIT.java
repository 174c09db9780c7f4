package io.quire.it.sql;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Workspace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Foreign keys between every kind of table give the answers, errors and rows of one MySQL. */
class ForeignKeysIT {
  private static final String TABLES =
      """
      p_id: { method: mod, shard_key: id, physical: [s0.p_id_0, s1.p_id_1, s1.p_id_2] }
      p_k: { method: hash, shard_key: k, physical: [s0.p_k_0, s1.p_k_1, s0.p_k_2] }
      p_all: { method: broadcast }
      c_id: { method: mod, shard_key: id, count_by: [p], physical: [s1.c_id_0, s0.c_id_1, s0.c_id_2] }
      c_p: { method: hash, shard_key: p, physical: [s0.c_p_0, s1.c_p_1] }
      c_all: { method: broadcast }
      g: { method: mod, shard_key: id, physical: [s0.g_0, s1.g_1] }
      wide: { method: mod, shard_key: k, physical: ["s0.wide_{0..9}", "s1.wide_{10..19}"] }
      named: { method: hash, shard_key: name, physical: [s0.named_0, s1.named_1] }
      """;
  private static final List<String> PAIRS =
      List.of(
          "p_id c_p",
          "p_k c_id",
          "p_plain c_id",
          "p_k c_plain",
          "p_all c_p",
          "p_id c_plain",
          "p_id c_all",
          "p_plain c_all",
          "p_all c_all");

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin("allowLoadLocalInfile=true");

  @AutoClose private final Shards shards = deployment.shards();

  private List<String> watched = List.of();

  @BeforeAll
  static void serve() {
    deployment = new Deployment("foreign_keys", TABLES).withoutTls().serve();
  }

  @AfterEach
  void dropTables() {
    if (!watched.isEmpty()) {
      both("ROLLBACK", "SET foreign_key_checks = 0", "DROP TABLE " + String.join(", ", watched));
    }
  }

  private void both(String... statements) {
    twin.gateway().run(statements);
    twin.oracle().run(statements);
  }

  private void create(String table, String definition) {
    both("CREATE TABLE " + table + " (" + definition + ")");
    watched = Stream.concat(watched.stream(), Stream.of(table)).toList();
  }

  /** Each statement has the same outcome and warnings on both, and leaves the same rows. */
  private void same(String... statements) {
    for (String sql : statements) {
      assertThat(twin.gateway().answer(sql)).as(sql).isEqualTo(twin.oracle().answer(sql));
      assertThat(twin.gateway().rows("SHOW WARNINGS"))
          .as("warnings of " + sql)
          .isEqualTo(twin.oracle().rows("SHOW WARNINGS"));
      for (String table : watched) {
        for (String query : List.of("SELECT * FROM " + table, "SELECT COUNT(*) FROM " + table)) {
          assertThat(twin.gateway().rows(query))
              .as(query + " after " + sql)
              .containsExactlyInAnyOrderElementsOf(twin.oracle().rows(query));
        }
      }
    }
  }

  static Stream<String> pairsAndActions() {
    List<String> actions = List.of("CASCADE", "SET NULL", "RESTRICT");
    // A short run gives each pair one action.
    boolean all = Boolean.getBoolean("quire.long");
    return IntStream.range(0, PAIRS.size())
        .boxed()
        .flatMap(
            i ->
                (all ? actions.stream() : Stream.of(actions.get(i % actions.size())))
                    .map(action -> PAIRS.get(i) + " " + action));
  }

  @ParameterizedTest
  @MethodSource("pairsAndActions")
  void everyDirectionAndAction(String form) throws IOException {
    String[] words = form.split(" ", 3);
    create(words[0], "id INT PRIMARY KEY, k INT NOT NULL, v INT");
    create(
        words[1],
        """
        id INT PRIMARY KEY, p INT, v INT, at TIMESTAMP NOT NULL DEFAULT '2020-02-02' ON UPDATE NOW(),
        CONSTRAINT fk FOREIGN KEY (p) REFERENCES %s (id) ON DELETE %2$s ON UPDATE %2$s"""
            .formatted(words[0], words[2]));
    Path file =
        Files.writeString(Workspace.path("children.txt"), "40\t1\n41\t99\n42\t\\N\n43\t2\n");
    String script =
        """
        INSERT INTO $p (id, k) VALUES (1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (6, 6), (7, 7), (8, 8)
        INSERT INTO $c (id, p) VALUES (1, 1), (2, 1), (3, 2), (4, NULL), (5, 3), (6, 4), (7, 5), (8, 6)
        INSERT INTO $c (id, p) VALUES (10, 99)
        INSERT INTO $c (id) VALUES (9)
        INSERT INTO $c (id, p) VALUES (10, 1), (11, 99), (12, 2)
        INSERT INTO $c (id, p) VALUES (10, 49 + 50)
        INSERT INTO $c (id, p) VALUES (10, '1.4')
        INSERT IGNORE INTO $c (id, p) VALUES (11, 99), (12, 2), (13, 98)
        INSERT INTO $c (id, p) SELECT id + 20, id + 1 FROM $p ORDER BY id
        INSERT INTO $c (id, p) SELECT id + 20, id FROM $p WHERE id < 3
        LOAD DATA LOCAL INFILE '$f' INTO TABLE $c (id, p)
        REPLACE INTO $c (id, p, v) VALUES (2, 1, 5)
        REPLACE INTO $c (id, p) VALUES (2, 99)
        INSERT INTO $c (id, p) VALUES (2, 1) ON DUPLICATE KEY UPDATE v = 6, at = at
        UPDATE $c SET p = 99 WHERE id = 1
        UPDATE $c SET p = p + 1, at = at WHERE id < 4
        UPDATE IGNORE $c SET p = p + 3, at = at WHERE id IN (7, 8)
        UPDATE $c SET p = NULL, at = at WHERE id = 2
        UPDATE $p SET v = 1
        UPDATE $p SET id = id, k = k + 10 WHERE id < 4
        UPDATE $p SET id = 17 WHERE id = 7
        UPDATE $p SET id = 11 WHERE id = 1
        UPDATE IGNORE $p SET id = id + 30 WHERE id IN (2, 17)
        INSERT INTO $p (id, k) VALUES (3, 13) ON DUPLICATE KEY UPDATE id = 33
        REPLACE INTO $p (id, k, v) VALUES (4, 4, 4)
        BEGIN
        DELETE FROM $p WHERE id = 6
        DELETE FROM $p WHERE id > 4
        ROLLBACK
        DELETE FROM $p WHERE id = 8
        DELETE $p FROM $p JOIN $c ON $c.p = $p.id WHERE $c.id = 8
        DELETE FROM $p ORDER BY id LIMIT 1
        SET foreign_key_checks = 0
        INSERT INTO $c (id, p) VALUES (50, 99)
        DELETE FROM $p WHERE id IN (3, 33)
        SET foreign_key_checks = 1
        UPDATE $c SET p = p, v = 9, at = at WHERE id = 50
        DELETE IGNORE FROM $p
        DELETE FROM $c
        DELETE FROM $p""";
    boolean open = false;
    for (String line : script.lines().toList()) {
      same(line.replace("$p", words[0]).replace("$c", words[1]).replace("$f", file.toString()));
      twin.agree("SELECT p, COUNT(*) FROM " + words[1] + " GROUP BY p");
      open = line.equals("BEGIN") || (open && !line.equals("ROLLBACK"));
      if (!open) {
        copiesAreEqual();
      }
    }
  }

  private void copiesAreEqual() {
    for (String table : watched.stream().filter(name -> name.endsWith("_all")).toList()) {
      String all = "SELECT * FROM " + table + " ORDER BY id";
      assertThat(shards.s1().rows(all)).isEqualTo(twin.oracle().rows(all));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"g", "c_all"})
  void aTableThatRefersToItselfIsCheckedRowByRow(String table) {
    create(
        table,
        "id INT PRIMARY KEY, p INT, CONSTRAINT up FOREIGN KEY (p) REFERENCES " + table + " (id)");
    Stream.of(
            "INSERT INTO $ VALUES (2, 1), (1, NULL)",
            "INSERT INTO $ VALUES (1, NULL), (2, 1), (3, 2), (4, 3), (5, 4), (9, 9)",
            "INSERT INTO $ VALUES (8, 8)",
            "DELETE FROM $ WHERE id = 9",
            "UPDATE $ SET id = 15, p = 5 WHERE id = 5",
            "UPDATE $ SET id = 15, p = 15 WHERE id = 5",
            "UPDATE $ SET p = 4 WHERE id = 15",
            "DELETE FROM $ WHERE id NOT IN (8, 9)",
            "DELETE FROM $ WHERE id NOT IN (8, 9) ORDER BY id DESC LIMIT 2",
            "DELETE FROM $ WHERE id NOT IN (8, 9) ORDER BY id DESC")
        .forEach(sql -> same(sql.replace("$", table)));
    copiesAreEqual();
  }

  @Test
  void aCascadeEndsAtACycleAndAtMySqlsDepth() {
    create(
        "g",
        "id INT PRIMARY KEY, p INT, CONSTRAINT up FOREIGN KEY (p) REFERENCES g (id) ON DELETE CASCADE ON UPDATE CASCADE");
    twin.fill("g", 17, i -> (i + 1) + ", " + (i == 0 ? "NULL" : i));
    twin.failAlike("DELETE FROM g WHERE id = 2");
    same(
        "UPDATE g SET id = 100 WHERE id = 1",
        "DELETE FROM g WHERE id = 3",
        "INSERT INTO g VALUES (20, 20), (21, 20), (22, 21), (23, 22), (30, 30), (31, 30), (32, 1)",
        "UPDATE g SET p = 23 WHERE id = 20",
        "DELETE FROM g WHERE id = 22");
    same(
        "INSERT INTO g VALUES (40, NULL), (41, 40), (42, 41), (43, NULL), (44, 43), (45, NULL)",
        "DELETE FROM g ORDER BY id LIMIT 2",
        "DELETE FROM g WHERE id >= 40 LIMIT 2",
        "INSERT INTO g VALUES (46, 45), (47, NULL)",
        "DELETE FROM g WHERE id > 40 ORDER BY id LIMIT 5");
    twin.refused("DELETE IGNORE FROM g LIMIT 2");
    same("DELETE FROM g");
    same("INSERT INTO g VALUES (40, NULL), (41, 40), (42, NULL)");
    // If MySQL sorts the rows, it stops at the one that the cascade has taken and leaves the last.
    twin.agreeWith(
        "DELETE FROM g WHERE id DIV 10 = 4 ORDER BY id", "DELETE FROM g WHERE id DIV 10 = 4");
    same("SELECT * FROM g");
  }

  @Test
  void aCascadeThatMakesADuplicateNamesItsParent() {
    create("named", "name VARCHAR(9) PRIMARY KEY");
    create(
        "g",
        "id INT PRIMARY KEY, p VARCHAR(9) UNIQUE, CONSTRAINT fk FOREIGN KEY (p) REFERENCES named (name) ON UPDATE CASCADE");
    same(
        "INSERT INTO named VALUES ('a')",
        "SET foreign_key_checks = 0",
        "INSERT INTO g VALUES (1, 'a'), (2, 'zoë'), (3, 'b')",
        "SET foreign_key_checks = 1",
        "UPDATE named SET name = 'zoë'",
        "UPDATE named SET name = 'b'",
        "UPDATE IGNORE named SET name = 'b'");
  }

  @Test
  void rowsThatChangeAlikeShareAStatement() {
    create("p_id", "id INT PRIMARY KEY");
    create(
        "g",
        "id INT PRIMARY KEY, p INT, CONSTRAINT fk FOREIGN KEY (p) REFERENCES p_id (id) ON DELETE CASCADE");
    twin.fill("p_id", 300, i -> Integer.toString(i));
    twin.fill("g", 300, i -> i + ", " + i);
    for (String sql :
        List.of("UPDATE g SET p = 1 WHERE id < 200", "DELETE FROM p_id WHERE id > 1")) {
      long before = writesOnSecondServer();
      same(sql);
      assertThat(writesOnSecondServer() - before).as(sql).isLessThan(50);
    }
  }

  @Test
  void aWriteOfOneRowThatKeepsItsKeysStaysOnOneServer() {
    create("p_id", "id INT PRIMARY KEY");
    create("c_p", "id INT PRIMARY KEY, p INT, mail VARCHAR(9) UNIQUE, v INT");
    create("g", "id INT PRIMARY KEY, p INT, CONSTRAINT up FOREIGN KEY (p) REFERENCES p_id (id)");
    both("ALTER TABLE c_p ADD CONSTRAINT fk FOREIGN KEY (p) REFERENCES p_id (id)");
    same(
        "INSERT INTO p_id VALUES (1), (2), (3)",
        "INSERT INTO c_p VALUES (1, 1, 'a', 0), (2, 2, 'b', 0)");
    for (String sql :
        List.of(
            "INSERT INTO g VALUES (1, 1)",
            "UPDATE c_p SET id = 1, p = 1, mail = 'a', v = 1 WHERE id IN (1)",
            "UPDATE c_p SET v = 2 WHERE mail = 'B' LIMIT 1",
            "DELETE FROM c_p WHERE c_p.id = '2'")) {
      long before = branchesBegun();
      twin.agree(sql);
      assertThat(branchesBegun()).as(sql).isEqualTo(before);
    }
    same(
        "INSERT INTO g VALUES (3, 4)",
        "INSERT IGNORE INTO g VALUES (3, 1), (5, 4)",
        "INSERT INTO g VALUES (7, 1), (9, ~0 + 1)",
        "UPDATE c_p SET p = 4, v = 3 WHERE id = 1",
        "UPDATE c_p SET p = 1, mail = 'A', v = 3 WHERE id = 1",
        "UPDATE c_p SET p = 1, v = 4 WHERE id = 1 AND v = 0",
        "UPDATE c_p SET v = 5 WHERE id = 2",
        "BEGIN",
        "INSERT INTO c_p VALUES (3, 3, 'c', 0)",
        "UPDATE c_p SET p = 2 WHERE id = 3",
        "DELETE FROM c_p WHERE mail = 'c'");
  }

  /** The second server never has the plain part of a transaction on both. */
  private long branchesBegun() {
    return Long.parseLong(shards.s1().rows("SHOW GLOBAL STATUS LIKE 'Com_xa_start'").get(0).get(1));
  }

  private long writesOnSecondServer() {
    return shards
        .s1()
        .rows("SHOW GLOBAL STATUS WHERE variable_name IN ('Com_update', 'Com_delete')")
        .stream()
        .mapToLong(row -> Long.parseLong(row.get(1)))
        .sum();
  }

  @Test
  void aDeleteThatSetsItsOwnTableToNullKeepsItsRows() {
    create(
        "g",
        "id INT PRIMARY KEY, p INT, CONSTRAINT up FOREIGN KEY (p) REFERENCES g (id) ON DELETE SET NULL");
    same(
        "INSERT INTO g VALUES (1, NULL), (2, 1), (3, 2), (4, 3), (5, 3), (6, 5), (7, 6)",
        "DELETE FROM g WHERE p = 1",
        "DELETE FROM g WHERE id IN (5, 6)");
    twin.refused("DELETE FROM g WHERE p IS NULL");
    same("INSERT INTO g VALUES (8, 8), (9, 8)");
    twin.refused("DELETE FROM g WHERE p = 8");
  }

  @Test
  void keysOfSeveralColumnsCompareByCollation() {
    create("named", "id INT PRIMARY KEY, name VARCHAR(9) NOT NULL, n INT, UNIQUE (name, n)");
    create(
        "g",
        """
        id INT PRIMARY KEY, name VARCHAR(4), n INT NOT NULL,
        CONSTRAINT a_name_that_is_long_enough_for_the_message_to_be_cut_off_short FOREIGN KEY (name, n)
        REFERENCES named (name, n) ON DELETE CASCADE ON UPDATE CASCADE""");
    same(
        "INSERT INTO named VALUES (1, 'ann', 1), (2, 'zoë', 1), (3, 'bob', 2), (4, 'it''s', 1), (5, 'x', NULL)",
        "INSERT INTO g VALUES (1, 'ANN', 1), (2, 'ann', 1), (3, 'zoe', 1), (4, NULL, 7), (5, 'Bob', 2)",
        "INSERT INTO g VALUES (6, 'ZOË', 1), (7, 'it''s', 1)",
        "INSERT INTO g VALUES (8, 'ann', 2)",
        "INSERT INTO g VALUES (8, 'ann ', 1)",
        "INSERT IGNORE INTO g VALUES (8, 'it''s too long', 1), (1, 'none', 1)",
        "UPDATE named SET n = 5 WHERE id = 1",
        "UPDATE named SET n = NULL WHERE id = 1",
        "UPDATE named SET name = 'Ann' WHERE id = 1",
        "UPDATE named SET name = 'robert' WHERE id = 3",
        "SET sql_mode = ''",
        "UPDATE named SET name = 'robert' WHERE id = 3",
        "UPDATE IGNORE named SET name = 'zoe', n = 1 WHERE id = 3",
        "DELETE FROM named WHERE id IN (2, 4, 5)");
  }

  @Test
  void innoDbsCascadesAreFollowedToShardedChildren() {
    create("p_plain", "id INT PRIMARY KEY");
    create(
        "middle",
        "p INT, n INT, PRIMARY KEY (p, n), CONSTRAINT a FOREIGN KEY (p) REFERENCES p_plain (id) ON DELETE CASCADE ON UPDATE CASCADE");
    create(
        "c_id",
        "id INT PRIMARY KEY, p INT, n INT, CONSTRAINT b FOREIGN KEY (p, n) REFERENCES middle (p, n) ON DELETE CASCADE ON UPDATE CASCADE");
    create(
        "c_plain", "id INT PRIMARY KEY, c INT, CONSTRAINT c FOREIGN KEY (c) REFERENCES c_id (id)");
    same(
        "INSERT INTO p_plain VALUES (1), (2), (3)",
        "INSERT INTO middle VALUES (1, 1), (1, 2), (2, 1), (3, 1)",
        "INSERT INTO c_id VALUES (1, 1, 1), (2, 1, 2), (3, 1, 2), (4, 2, 1), (5, 3, 1)",
        "INSERT INTO c_plain VALUES (1, 4)",
        "UPDATE p_plain SET id = 7 WHERE id = 1",
        "DELETE FROM p_plain",
        "DELETE FROM p_plain WHERE id IN (SELECT p FROM middle WHERE n = 2 GROUP BY p)",
        "DELETE IGNORE FROM p_plain");
  }

  @Test
  void aCascadeRemovesRowsBeforeTheyWouldRestrict() {
    create("p_plain", "id INT PRIMARY KEY");
    create(
        "g",
        "id INT PRIMARY KEY, p INT, CONSTRAINT b FOREIGN KEY (p) REFERENCES p_plain (id) ON DELETE CASCADE");
    create(
        "c_plain",
        """
        id INT PRIMARY KEY, p INT, g INT, CONSTRAINT a FOREIGN KEY (p) REFERENCES p_plain (id) ON DELETE CASCADE,
        CONSTRAINT c FOREIGN KEY (g) REFERENCES g (id)""");
    same(
        "INSERT INTO p_plain VALUES (1), (2), (3)",
        "INSERT INTO g VALUES (1, 1), (2, 2), (3, 3)",
        "INSERT INTO c_plain VALUES (1, 1, 1), (2, 3, 2)",
        "DELETE FROM p_plain WHERE id = 1",
        "DELETE FROM p_plain",
        "DELETE FROM p_plain ORDER BY id DESC");
  }

  /** A page has 500 rows of each of the 20 tables. The last row moves to one that has no more. */
  @Test
  void aCascadeFindsARowThatAnEarlierPageHasMoved() {
    create("p_id", "id INT PRIMARY KEY");
    create(
        "wide",
        """
        id INT PRIMARY KEY, p INT, k INT, CONSTRAINT a FOREIGN KEY (p) REFERENCES p_id (id) ON DELETE CASCADE,
        CONSTRAINT b FOREIGN KEY (k) REFERENCES wide (id) ON DELETE SET NULL""");
    both("INSERT INTO p_id VALUES (1), (2)", "INSERT INTO wide VALUES (1001, 2, NULL)");
    twin.fill("wide", 500, i -> (i + 1) + ", 1, 1001");
    same("INSERT INTO wide VALUES (600, 1, 21)", "DELETE FROM p_id WHERE id = 1");
  }

  @Test
  void aCascadeOfManyRowsComesInPagesAndKeepsTheCounter() {
    create("p_id", "id INT PRIMARY KEY");
    create(
        "c_id",
        "id INT PRIMARY KEY, p INT, CONSTRAINT fk FOREIGN KEY (p) REFERENCES p_id (id) ON DELETE CASCADE");
    twin.fill("p_id", 450, i -> Integer.toString(i));
    twin.fill("c_id", 12_000, i -> i + ", " + (i < 11_000 ? 1 : i % 450));
    same("DELETE FROM p_id WHERE id < 440");
    assertThat(twin.gateway().plan("SELECT COUNT(*) FROM c_id")).contains("Counter");
  }

  @Test
  void aPlainChildKeepsItsIdsAndTriggers() {
    create("p_id", "id INT PRIMARY KEY");
    create(
        "c_plain",
        "id INT AUTO_INCREMENT PRIMARY KEY, p INT, v INT, CONSTRAINT fk FOREIGN KEY (p) REFERENCES p_id (id) ON DELETE CASCADE");
    both(
        "CREATE TRIGGER count_them AFTER INSERT ON c_plain FOR EACH ROW SET @n = IFNULL(@n, 0) + 1");
    same(
        "INSERT INTO p_id VALUES (1), (2), (3)",
        "INSERT INTO c_plain (p) VALUES (1), (2)",
        "SELECT LAST_INSERT_ID(), @n",
        "INSERT INTO c_plain (p) VALUES (1 + 0), (2)",
        "SELECT LAST_INSERT_ID(), @n",
        "INSERT IGNORE INTO c_plain (p) VALUES (99)",
        "SELECT LAST_INSERT_ID(), @n",
        "DELETE FROM p_id WHERE id = 1");
    both("CREATE TRIGGER seen AFTER DELETE ON c_plain FOR EACH ROW SET @n = 0");
    same("DELETE FROM p_id WHERE id = 3");
    twin.refused("DELETE FROM p_id WHERE id = 2");
    both("CREATE TRIGGER sets_key BEFORE INSERT ON c_plain FOR EACH ROW SET NEW.p = 99");
    twin.refused("INSERT INTO c_plain (p) VALUES (2)");
  }

  @Test
  void aCascadeFiresNoTriggerOfAShardedChild() {
    create("p_id", "id INT PRIMARY KEY");
    create(
        "g",
        "id INT PRIMARY KEY, p INT, v INT, CONSTRAINT fk FOREIGN KEY (p) REFERENCES p_id (id) ON DELETE SET NULL");
    both("CREATE TRIGGER stamp BEFORE UPDATE ON g FOR EACH ROW SET NEW.v = OLD.v + 1");
    same(
        "INSERT INTO p_id VALUES (1), (2)",
        "INSERT INTO g VALUES (1, 1, 0), (2, 1, 0), (3, 2, 0)",
        "DELETE FROM p_id WHERE id = 1",
        "UPDATE g SET p = 2");
  }

  @Test
  void programsAndViewsCannotBypassAKey() {
    create("p_plain", "id INT PRIMARY KEY, v INT");
    create("g", "id INT PRIMARY KEY, p INT, CONSTRAINT fk FOREIGN KEY (p) REFERENCES p_plain (id)");
    create("audit", "id INT");
    both(
        "CREATE PROCEDURE harmless(n INT) BEGIN INSERT INTO p_plain VALUES (n, 0);"
            + " UPDATE p_plain SET v = 1 WHERE id = n; INSERT INTO audit SELECT id FROM p_plain; END",
        "CREATE PROCEDURE removes() DELETE FROM p_plain",
        "CREATE VIEW shown AS SELECT * FROM p_plain");
    same(
        "CALL harmless(1)",
        "INSERT INTO g VALUES (1, 1)",
        "INSERT INTO audit SELECT id FROM shown");
    both("CREATE TRIGGER renumbers AFTER DELETE ON audit FOR EACH ROW UPDATE p_plain SET id = 9");
    twin.refused("CALL removes()");
    twin.refused("DELETE FROM shown");
    twin.refused("DELETE FROM audit");
    twin.refused("CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY DO DELETE FROM p_plain");
    both("DROP VIEW shown", "DROP PROCEDURE harmless", "DROP PROCEDURE removes");
  }

  @ParameterizedTest
  @ValueSource(strings = {"g", "c_plain", "c_all"})
  void aDefaultNeedsItsParentToo(String table) {
    create("p_id", "id INT PRIMARY KEY");
    create(
        table,
        "id INT PRIMARY KEY, p INT DEFAULT 7, CONSTRAINT fk FOREIGN KEY (p) REFERENCES p_id (id)");
    Stream.of(
            "INSERT INTO $ (id) VALUES (1)",
            "INSERT INTO p_id VALUES (7)",
            "INSERT INTO $ (id) VALUES (1)")
        .forEach(sql -> same(sql.replace("$", table)));
    for (String value : List.of("NULL", "8")) {
      both("ALTER TABLE " + table + " ALTER p SET DEFAULT " + value);
      same("INSERT INTO %s VALUES (%s, DEFAULT)".formatted(table, 1 + value.length()));
    }
  }

  @Test
  void aPlainChildsDefaultIsCheckedBeforeTheGatewayHearsOfIt() {
    create("p_id", "id INT PRIMARY KEY");
    create(
        "c_plain", "id INT PRIMARY KEY, p INT, CONSTRAINT fk FOREIGN KEY (p) REFERENCES p_id (id)");
    same("INSERT INTO c_plain (id) VALUES (1)");
    String alter = "ALTER TABLE c_plain ALTER p SET DEFAULT 8";
    twin.oracle().run(alter);
    shards.home().run(alter);
    same("INSERT INTO c_plain (id) VALUES (2)");
  }

  @Test
  void aCheckLocksItsParentAndNoGap() {
    create("p_k", "id INT PRIMARY KEY, k INT NOT NULL, code INT UNIQUE");
    create(
        "g",
        "id INT PRIMARY KEY, p INT, CONSTRAINT fk FOREIGN KEY (p) REFERENCES p_k (code) ON DELETE CASCADE");
    same("INSERT INTO p_k VALUES (1, 1, 1)", "BEGIN", "INSERT INTO g VALUES (1, 1)");
    try (Client other = deployment.connect()) {
      other.run("SET innodb_lock_wait_timeout = 1", "SET transaction_isolation = 'READ-COMMITTED'");
      other.fill("p_k", 12, i -> "%1$s, %1$s, %1$s".formatted(i + 2));
      assertThat(other.failure("DELETE FROM p_k WHERE id = 1").code()).isEqualTo(1205);
      twin.agree("COMMIT");
      other.run("DELETE FROM p_k WHERE id = 1");
      assertThat(other.number("SELECT COUNT(*) FROM g")).isZero();
    }
  }
}
