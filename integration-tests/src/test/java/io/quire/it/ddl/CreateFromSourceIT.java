package io.quire.it.ddl;

import io.quire.it.rig.Deployment;
import io.quire.it.rig.Twin;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** CREATE TABLE with LIKE or a query, where the new table or its source is in the map. */
class CreateFromSourceIT {
  private static final String MAP =
      """
      s: { method: mod, shard_key: id, physical: [s0.s_0, s1.s_1] }
      new_s: { method: hash, shard_key: id, physical: [s0.new_s_0, s1.new_s_1] }
      b: { method: broadcast }
      new_b: { method: broadcast }
      """;

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();

  @BeforeAll
  static void serve() {
    deployment = new Deployment("create_from_source", MAP).serve();
    try (Twin twin = deployment.twin()) {
      for (String table : new String[] {"s", "b", "p"}) {
        twin.agree(
            """
            CREATE TABLE %1$s (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(9) NOT NULL DEFAULT 'it''s é',
              price DECIMAL(6, 2) COMMENT 'a,\\nb', twice INT AS (price * 2), KEY (name(3)),
              CONSTRAINT %1$s_positive CHECK (price >= 0)) COMMENT 'kept'"""
                .formatted(table));
        twin.fill(table, 9, i -> "%d, 'n%d', %d.5, DEFAULT".formatted(i + 1, i % 3, i));
      }
    }
  }

  @BeforeEach
  void dropAll() {
    twin.agree("DROP TABLE IF EXISTS new_s, new_b, new_p");
  }

  @ParameterizedTest
  @CsvSource({"new_s, s", "new_s, p", "new_s, b", "new_b, s", "new_b, p", "new_p, s"})
  void theDefinitionOrTheRowsAreCopied(String table, String source) {
    twin.agree(
        "CREATE TABLE " + table + " LIKE " + source,
        "SHOW CREATE TABLE " + table,
        "CREATE TABLE IF NOT EXISTS " + table + " (LIKE " + source + ")",
        "SHOW WARNINGS",
        "CREATE TABLE IF NOT EXISTS " + table + " SELECT id FROM " + source,
        "TABLE " + table);
    twin.failAlike("INSERT INTO " + table + " (id, price) VALUES (1, -1)");
    twin.failAlike("CREATE TABLE " + table + " LIKE " + source);
    twin.agree(
        "DROP TABLE " + table,
        "CREATE TABLE " + table + " AS SELECT * FROM " + source + " WHERE id > 2",
        "SHOW FULL COLUMNS FROM " + table,
        "TABLE " + table);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "new_p SELECT name, COUNT(*), SUM(price) AS total FROM s GROUP BY name",
        "new_p SELECT MAX(id) m, COUNT(*) n FROM s",
        "new_p (note CHAR(2) DEFAULT 'x', price DOUBLE, KEY (id)) AUTO_INCREMENT = 5 AS SELECT id, price FROM s",
        "new_p (SELECT id FROM s ORDER BY id DESC LIMIT 3)",
        "new_p AS WITH c AS (SELECT id FROM s) SELECT c.id, p.name FROM c LEFT JOIN p ON p.id = c.id + 4",
        "new_p (UNIQUE (name)) IGNORE SELECT name FROM s",
        "new_s (PRIMARY KEY (id)) SELECT id, name FROM s UNION ALL SELECT id + 100, name FROM p",
        "new_s SELECT 1 AS id"
      })
  void anyQueryFillsTheTable(String rest) {
    String table = rest.substring(0, 5);
    twin.agree(
        "SET autocommit = 0",
        "CREATE TABLE " + rest,
        "ROLLBACK",
        "SHOW FULL COLUMNS FROM " + table,
        "TABLE " + table);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "new_s SELECT missing FROM s",
        "new_s LIKE missing",
        "new_p SELECT id, id FROM s",
        "new_s (PRIMARY KEY (id)) SELECT 1 AS id FROM s"
      })
  void aFailureLeavesNoTable(String rest) {
    twin.failAlike("CREATE TABLE " + rest);
    twin.agree("SHOW TABLES");
  }

  @Test
  void aTemporaryTableCommitsNothing() {
    twin.agree(
        "BEGIN",
        "DELETE FROM s WHERE id < 4",
        "CREATE TEMPORARY TABLE mine SELECT id, name FROM s",
        "CREATE TEMPORARY TABLE alike LIKE s",
        "TABLE mine",
        "SHOW COLUMNS FROM alike",
        "ROLLBACK",
        "TABLE s",
        "TABLE mine");
  }

  @Test
  void aTemporaryTableIsNotTakenForItsNamesake() {
    twin.refused("CREATE TEMPORARY TABLE p SELECT p.id FROM p JOIN s USING (id)");
    twin.agree("CREATE TEMPORARY TABLE new_p SELECT 0 AS id");
    twin.refused("CREATE TABLE new_p SELECT id FROM s");
    twin.agree("TABLE new_p", "TABLE p", "SHOW TABLES");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "ENGINE = MEMORY"})
  void theEngineOfTemporaryTablesIsNotInherited(String options) {
    twin.agree(
        "SET default_tmp_storage_engine = MyISAM",
        "CREATE TABLE new_p " + options + " SELECT id FROM s",
        "SHOW CREATE TABLE new_p");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "e ENUM('it''s', '😀')",
        "e SET('😀', 'b')",
        "g VARCHAR(20) AS (CONCAT(id, '😀'))",
        "g VARCHAR(9), CHECK (g <> 'a?😀')"
      })
  void textThatMySqlCannotShowIsNotCopied(String column) {
    twin.agree("CREATE TABLE new_p (id INT, " + column + ") CHARSET utf8mb4");
    twin.refused("CREATE TABLE new_s LIKE new_p");
  }

  @Test
  void otherQuestionMarksAreCopied() {
    twin.agree(
        "CREATE TABLE new_p (id INT, e ENUM('a', 'é') COMMENT 'why?', g VARCHAR(9) DEFAULT '?', CHECK (g <> 'é?'))",
        "CREATE TABLE new_s LIKE new_p",
        "SHOW CREATE TABLE new_s");
  }
}
