package io.quire.it.session;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Twin;
import io.quire.it.rig.Writers;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Clients share two connections a server, and each still seems to have one of its own. */
class SharingIT extends TwoConnections {
  private static final String[] PROBES = {
    "SELECT @@time_zone, @@sql_mode, @@transaction_isolation, @@autocommit, @@character_set_client,"
        + " @@character_set_results, @@collation_connection, @@collation_server, @@foreign_key_checks,"
        + " @@max_join_size, @@sql_big_selects, @@group_concat_max_len, @@lc_time_names, CONCAT(@a, '|', @b)",
    "SELECT id, at, 1 / 3, 'a' = 'A', CONCAT(@a), @@transaction_isolation FROM t ORDER BY id",
    "SELECT id FROM plain ORDER BY id",
    "SHOW TABLES"
  };

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SET time_zone = '+09:00', div_precision_increment = 9, SESSION group_concat_max_len = 3 + 4",
        "SET NAMES latin1 COLLATE latin1_bin",
        "SET collation_connection = utf8mb4_bin, character_set_connection = latin1, character_set_server = latin2",
        "SET character_set_connection = latin1, collation_connection = utf8mb4_bin, character_set_results = binary",
        "SET sql_mode = CONCAT(@@sql_mode, ',ANSI_QUOTES'), session_track_schema = 1, NAMES utf8mb4",
        "/*!40014 SET @a = @@FOREIGN_KEY_CHECKS, FOREIGN_KEY_CHECKS = 0, @b = 'it''s' */",
        "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
        "SET sql_select_limit = 2",
        "SET sql_select_limit = 0",
        "SET max_join_size = 100000, sql_big_selects = 1",
        "SET sql_big_selects = 1, max_join_size = 100000",
        "SET autocommit = 0, lc_time_names = 'de_DE'",
        "SELECT MAX(id), 'x' INTO @a, @b FROM plain"
      })
  void aSettingFollowsItsClientAlone(String set) {
    twin.agree(set);
    bothAgree(PROBES);
    other.agree("SET sql_big_selects = 1, @a = 5");
    bothAgree(PROBES);
  }

  @Test
  void aSetThatFailsChangesWhatMySqlWouldChange() {
    twin.agree("SET @a = 0, @b = 0");
    twin.agree(
        "CREATE FUNCTION IF NOT EXISTS fails() RETURNS INT NO SQL BEGIN SET @b = 1; RETURN (SELECT 1 UNION SELECT 2); END");
    for (String set :
        List.of(
            "SET time_zone = '+01:00', sql_mode = 'nonsense'",
            "SET time_zone = '+02:00', no_such_variable = 1",
            "SET time_zone = '+03:00', max_connections = 1",
            "SET @a = 1, time_zone = '+04:00', max_allowed_packet = 2048",
            "SET @a = 2, time_zone = '+05:00', sql_mode = '', session_track_system_variables = 'a,a', net_buffer_length = 2048",
            "SET @a = 3, time_zone = '+06:00', @c = fails()")) {
      twin.failAlike(set);
      bothAgree(PROBES);
    }
    for (String set :
        List.of(
            "SET NAMES gbk",
            "SET time_zone = '+07:00', sql_mode = 'PAD_CHAR_TO_FULL_LENGTH'",
            "SET @@`transaction_isolation` = 'SERIALIZABLE'",
            "UPDATE plain SET id = id + (@é := 10)")) {
      twin.refused(set);
      bothAgree(PROBES);
    }
    twin.agree("DROP FUNCTION fails");
  }

  @Test
  void userVariablesKeepTheirTypes() {
    for (String value :
        List.of(
            "-7",
            "18446744073709551615",
            "CAST(7 AS UNSIGNED)",
            "1.50",
            "CAST(3 AS DECIMAL)",
            "0.1e0 + 0.2e0",
            "1e300",
            "2e0",
            "'a\\\\''`😀'",
            "_latin1 X'E9' COLLATE latin1_bin",
            "X'00FF'",
            "''",
            "DATE '2024-02-29'",
            "JSON_ARRAY(1)")) {
      twin.agree("SET @`it's ``a` = " + value);
      bothAgree(
          "SELECT @`IT'S ``a` AS v, COLLATION(@`it's ``a`) AS c",
          "SELECT CONCAT(@`it's ``a`), @`it's ``a` IS NULL FROM t");
    }
    twin.agree("SET @`it's ``a` = NULL", "SELECT @`it's ``a` IS NULL FROM t");
    twin.agree("SET @n = 0", "SELECT @n := @n + id FROM plain", "UPDATE t SET v = @n WHERE id < 2");
    bothAgree("SELECT * FROM t WHERE v = @n");
    assertThat(twin.gateway().failure("SET @n = REPEAT('x', 2000000)").code()).isEqualTo(1041);
    bothAgree("SELECT @n");
    assertNothingIsPinned();
  }

  @Test
  void whatAStatementLeavesIsItsClientsAlone() {
    for (String sql :
        List.of(
            "INSERT INTO plain (v) VALUES (1), (2)",
            "INSERT INTO plain VALUES (50, 1)",
            "INSERT INTO n (k) VALUES (1), (2)",
            "SELECT LAST_INSERT_ID(77)",
            "UPDATE plain SET v = LAST_INSERT_ID(5) WHERE id = 99",
            "DO LAST_INSERT_ID(0)",
            "SET @a = LAST_INSERT_ID(18446744073709551615)",
            "UPDATE t SET v = LAST_INSERT_ID(v + 76) WHERE id = 1",
            "UPDATE t SET v = LAST_INSERT_ID(5) WHERE id = 99",
            "UPDATE t SET v = LAST_INSERT_ID(v - 77) WHERE id = 1",
            "UPDATE IGNORE t SET v = '7 dwarfs' WHERE id = 3",
            "SELECT 1 / 0",
            "SELECT 1 / 0 FROM t WHERE id = 1",
            "SELECT id INTO @a FROM plain WHERE id = 99",
            "SELECT id INTO @a FROM plain WHERE id = 1",
            "WITH c AS (SELECT 99 id) DELETE FROM plain WHERE id IN (TABLE c)",
            "DESCRIBE t",
            "SELECT nothing FROM t",
            "INSERT INTO t (id) VALUES (1)",
            "DELETE FROM t",
            "BEGIN",
            "COMMIT")) {
      for (String probe :
          sql.startsWith("SELECT") || sql.contains("IGNORE")
              ? List.of("SHOW WARNINGS", "SHOW COUNT(*) ERRORS", "")
              : List.of("")) {
        Twin.assertSame(sql, twin.gateway().answer(sql), twin.oracle().answer(sql));
        other.agree(
            "SHOW WARNINGS",
            "SELECT LAST_INSERT_ID(), ROW_COUNT()",
            "UPDATE plain SET v = LAST_INSERT_ID(1 / 1) WHERE id = 1");
        twin.agree(
            probe.isEmpty()
                ? "SELECT LAST_INSERT_ID(), @@identity, ROW_COUNT() /* after " + sql + " */"
                : probe);
      }
    }
    twin.agree("TRUNCATE n");
  }

  @Test
  void aGatherLeavesNoSettingBehind() {
    twin.agree("SET foreign_key_checks = 1, unique_checks = 1", "SELECT SUM(v) FROM t");
    // Both of home's connections, whichever one gathered.
    try (Twin third = deployment.twin()) {
      for (Twin each : List.of(other, third)) {
        each.agree("BEGIN", "SELECT @@foreign_key_checks, @@unique_checks FROM plain");
      }
    }
  }

  @Test
  void aQueryOfShardsReadsItsClientsVariables() {
    twin.agree("SET sql_select_limit = 3");
    for (String from : List.of("t WHERE id = 1", "t JOIN plain USING (id)")) {
      String sql = "SELECT @@sql_select_limit, @@session.sql_mode FROM " + from;
      assertThat(twin.gateway().rows(sql)).as(sql).isEqualTo(twin.oracle().rows(sql));
    }
  }

  @Test
  void rowsAreCountedAfterShowAndExecute() {
    twin.agree("PREPARE ids FROM 'SELECT id FROM t'");
    for (String sql :
        List.of("SHOW TABLES", "DESCRIBE t", "SHOW CREATE TABLE plain", "EXECUTE ids")) {
      twin.agree(sql, "SELECT FOUND_ROWS(), ROW_COUNT() /* after " + sql + " */");
    }
  }

  @Test
  void aDefinitionCannotAskASharedConnectionAboutItsClient() {
    for (String sql :
        List.of(
            "CREATE VIEW mine AS SELECT GET_LOCK('a', 0) AS v",
            "CREATE VIEW mine AS SELECT FOUND_ROWS() AS v",
            "CREATE TABLE mine (SELECT ROW_COUNT() AS v)",
            "CREATE TABLE mine SELECT CURRENT_USER AS v",
            "CREATE TEMPORARY TABLE mine SELECT CONNECTION_ID() AS v")) {
      twin.refused(sql);
    }
  }

  @Test
  void aNamedStatementIsNeverReadInAnotherMode() {
    twin.agree(
        "PREPARE quotes FROM 'SELECT \"v\" FROM t'",
        "PREPARE ids FROM 'SELECT id FROM t'",
        "SET sql_mode = 'ANSI_QUOTES'",
        "EXECUTE ids");
    assertThat(twin.gateway().failure("EXECUTE quotes").code()).isEqualTo(1615);
    twin.agree("SET sql_mode = ''", "EXECUTE quotes");
  }

  @Test
  void namesOfTheSessionCompareWithAnyCollation() {
    twin.create(
        "texts",
        "a CHAR(9) CHARSET latin1, b CHAR(9) COLLATE utf8mb4_unicode_ci, c CHAR(9) COLLATE utf8mb3_bin");
    twin.agree("INSERT INTO texts VALUES ('sharing', 'SHARING', 'SHARING')");
    for (String collation :
        List.of("utf8mb4_general_ci", "utf8mb4_unicode_ci", "utf8mb4_bin", "latin1_bin")) {
      twin.agree(
          "SET collation_connection = " + collation,
          "SELECT a = DATABASE(), b = DATABASE(), c = SCHEMA(), CONCAT(USER(), 'x') = b, CURRENT_USER = 'x' FROM texts",
          "SELECT DATABASE() = 'SHARING', DATABASE(), COLLATION(USER()), COERCIBILITY(DATABASE()) FROM t",
          "SHOW WARNINGS");
    }
    assertThat(twin.gateway().rows("SELECT USER(), CURRENT_USER()"))
        .containsExactly(List.of("app@127.0.0.1", "app@%"));
    twin.agree("DROP TABLE texts");
  }

  @Test
  void transactionsWorkWithoutBegin() {
    twin.agree("SET autocommit = 0", "SELECT @@session.transaction_read_only", "SAVEPOINT `a``b`");
    assertNothingIsPinned();
    twin.agree(
        "DELETE FROM t WHERE id = 1",
        "SAVEPOINT b",
        "DELETE FROM plain",
        "DELETE FROM t",
        "ROLLBACK TO b");
    bothAgree("SELECT * FROM t", "SELECT * FROM plain");
    twin.agree("ROLLBACK TO SAVEPOINT `a``b`", "DELETE FROM t WHERE id > 1", "UNLOCK TABLES");
    twin.failAlike("RELEASE SAVEPOINT b");
    bothAgree("SELECT * FROM t");
    twin.agree("CREATE TABLE commits (id INT)", "DELETE FROM t WHERE id = 0");
    bothAgree("SELECT * FROM t");
    twin.agree("SET autocommit = 1", "DROP TABLE commits");
    bothAgree("SELECT * FROM t");
    assertNothingIsPinned();
  }

  @Test
  void transactionsThatFillThePoolCanStillComputeKeys() {
    bothAgree("BEGIN", "SELECT * FROM plain");
    twin.agree("INSERT INTO t (id) VALUES (5 + 5)");
    other.agree("INSERT INTO t (id) VALUES (6 + 6)");
    bothAgree("COMMIT", "SELECT * FROM t");
  }

  @Test
  void manyClientsAtOnceEachKeepTheirOwn() {
    try (Writers clients =
        new Writers(
            24,
            each -> deployment.connect(),
            (client, round) -> {
              int hour = round % 10;
              client.run(
                  "SET @mine = " + round + ", time_zone = '+0" + hour + ":00'",
                  "BEGIN",
                  "INSERT INTO plain (v) VALUES (@mine)",
                  "INSERT INTO t (id) VALUES (@mine + 100)",
                  "COMMIT");
              assertThat(client.number("SELECT v FROM plain WHERE id = LAST_INSERT_ID()"))
                  .isEqualTo(round);
              assertThat(
                      client.column(
                          "SELECT CONCAT(@mine, ' ', HOUR(at)) FROM t WHERE id < 2 ORDER BY id"))
                  .containsExactly(round + " " + hour, round + " " + hour);
            })) {
      clients.awaitRounds(200);
      clients.finish();
    }
    twin.gateway().run("DELETE FROM t WHERE id >= 100");
  }
}
