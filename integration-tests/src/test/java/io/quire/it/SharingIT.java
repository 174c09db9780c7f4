package io.quire.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Writers;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Clients share two connections a server, and each still seems to have one of its own. */
class SharingIT {
  private static final int INTERRUPTED = 1317;
  private static final String TABLES =
      "t: { method: mod, shard_key: id, physical: [s0.t_0, s1.t_1] }\n"
          + "n: { method: mod, shard_key: k, physical: [s0.n_0, s1.n_1] }";
  private static final String[] PROBES = {
    "SELECT @@time_zone, @@sql_mode, @@transaction_isolation, @@autocommit, @@character_set_client,"
        + " @@character_set_results, @@collation_connection, @@collation_server, @@foreign_key_checks,"
        + " @@max_join_size, @@sql_big_selects, @@group_concat_max_len, @@lc_time_names, CONCAT(@a, '|', @b)",
    "SELECT id, at, 1 / 3, 'a' = 'A', CONCAT(@a), @@transaction_isolation FROM t ORDER BY id",
    "SELECT id FROM plain ORDER BY id",
    "SHOW TABLES"
  };

  @AutoClose private static Deployment deployment;
  @AutoClose private static Shards shards;

  @AutoClose private final Twin twin = deployment.twin();
  @AutoClose private final Twin other = deployment.twin();

  @BeforeAll
  static void serve() {
    deployment = new Deployment("sharing", TABLES);
    deployment.setMap(deployment.map() + "limits: { server_connections: 2 }\n");
    shards = deployment.shards();
    try (Twin twin = deployment.serve().twin()) {
      twin.create("t", "id INT PRIMARY KEY, at TIMESTAMP NULL, v INT");
      twin.create("n", "id INT AUTO_INCREMENT PRIMARY KEY, k INT");
      twin.create("plain", "id INT AUTO_INCREMENT PRIMARY KEY, v INT");
    }
  }

  @BeforeEach
  void refill() {
    twin.agree(
        "DELETE FROM t", "TRUNCATE plain", "INSERT INTO plain VALUES (1, 1), (2, 2), (3, 3)");
    twin.fill("t", 4, i -> i + ", '2024-01-01 00:00:00', 1");
  }

  private void bothAgree(String... statements) {
    for (String sql : statements) {
      twin.agree(sql);
      other.agree(sql);
    }
  }

  private static CompletableFuture<Answer> inBackground(Client client, String sql) {
    return CompletableFuture.supplyAsync(
        () -> client.answer(sql), task -> new Thread(task).start());
  }

  private static long running(String marker) {
    return shards.sum(
        "SELECT COUNT(*) FROM information_schema.processlist WHERE id <> CONNECTION_ID() AND info LIKE '%"
            + marker
            + "%'");
  }

  /** Both of home's connections can be had at once only if nobody keeps one. */
  private static void assertNothingIsPinned() {
    try (Client first = deployment.connect();
        Client second = deployment.connect()) {
      first.run("BEGIN", "SELECT * FROM plain");
      second.run("BEGIN", "SELECT * FROM plain", "COMMIT");
      first.run("COMMIT");
    }
  }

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
  void aNamedLockKeepsAConnectionUntilItIsReleased() {
    twin.agree(
        "SELECT GET_LOCK('a', 0), GET_LOCK('a', 0)",
        "BEGIN",
        "SELECT GET_LOCK('b', 0)",
        "DELETE FROM t WHERE id < 2",
        "COMMIT");
    for (String release :
        List.of("SELECT RELEASE_LOCK('a')", "DO RELEASE_LOCK('b')", "SELECT RELEASE_LOCK('a')")) {
      other.agree("SELECT GET_LOCK('a', 0), RELEASE_LOCK('a'), IS_FREE_LOCK('b')");
      assertThat(other.gateway().number("SELECT IS_USED_LOCK('a')"))
          .isEqualTo(twin.gateway().number("SELECT CONNECTION_ID()"));
      twin.agree("SELECT IS_USED_LOCK('a') = CONNECTION_ID()", "SELECT * FROM t", release);
    }
    assertNothingIsPinned();
    twin.agree("SELECT GET_LOCK(id, 0) FROM plain", "SELECT RELEASE_ALL_LOCKS()");
    assertNothingIsPinned();
    twin.agree("SET @name = 'c'", "DO GET_LOCK(@name, 0)", "SELECT RELEASE_LOCK(@name)");
    assertNothingIsPinned();
    twin.agree(
        "DO GET_LOCK(@name, 0)",
        "SET @name = 'd'",
        "DO RELEASE_LOCK(@name)",
        "SELECT RELEASE_LOCK('c')",
        "DO GET_LOCK('a', 0)");
    twin.close();
    other.agree("SELECT GET_LOCK('a', 60)", "SELECT RELEASE_LOCK('a')");
    assertNothingIsPinned();
  }

  @Test
  void aTemporaryTableKeepsAConnectionUntilItIsDropped() {
    twin.agree(
        "CREATE TEMPORARY TABLE `my``own` (id INT)",
        "CREATE TEMPORARY TABLE plain (id INT)",
        "INSERT INTO `my``own` VALUES (1)");
    other.failAlike("SELECT * FROM `my``own`");
    bothAgree("SELECT * FROM plain", "SELECT * FROM t ORDER BY id");
    twin.agree(
        "DROP TABLE plain",
        "BEGIN",
        "DELETE FROM `my``own`",
        "DELETE FROM t",
        "ROLLBACK",
        "SELECT * FROM `my``own`",
        "DROP TEMPORARY TABLE `my``own`");
    assertNothingIsPinned();
    twin.agree("CREATE TEMPORARY TABLE plain (id INT)");
    twin.close();
    assertNothingIsPinned();
    other.agree("SELECT * FROM plain");
  }

  @Test
  void lockedTablesServeTheirClientUntilUnlocked() {
    twin.agree(
        "LOCK TABLES t WRITE, plain WRITE",
        "/*!40000 ALTER TABLE t DISABLE KEYS */",
        "INSERT INTO t (id) VALUES (10), (5 + 6)",
        "INSERT INTO plain (v) VALUES (9)",
        "ALTER TABLE t ENABLE KEYS",
        "SELECT * FROM t",
        "SHOW CREATE TABLE plain",
        "SHOW FIELDS FROM t");
    CompletableFuture<Answer> waiting =
        inBackground(other.gateway(), "LOCK TABLES t READ /* waits */");
    Await.until("the other client waits", () -> running("waits") > 0);
    twin.agree("UNLOCK TABLES");
    assertThat(waiting.join()).isEqualTo(new Answer.Affected(0));
    other.close();
    twin.agree(
        "SET autocommit = 0",
        "LOCK TABLES t WRITE, plain WRITE",
        "DELETE FROM t",
        "DELETE FROM plain",
        "ROLLBACK",
        "DELETE FROM t WHERE id < 2",
        "DELETE FROM plain WHERE id < 2",
        "BEGIN",
        "ROLLBACK",
        "SELECT * FROM t",
        "SELECT * FROM plain",
        "COMMIT");
    assertNothingIsPinned();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id FROM t WHERE SLEEP(600) ORDER BY id",
        "SELECT COUNT(*) FROM t WHERE SLEEP(600)",
        "SELECT id FROM plain WHERE SLEEP(600)",
        "UPDATE t SET v = 9 + IF(id = 1, SLEEP(600), 0)"
      })
  void killQueryStopsTheStatementAndKeepsTheTransaction(String slow) {
    Client victim = twin.gateway();
    long id = victim.number("SELECT CONNECTION_ID()");
    twin.agree("BEGIN", "DELETE FROM t WHERE id = 2");
    CompletableFuture<Answer> answer = inBackground(victim, slow);
    Await.until("it runs", () -> running("SLEEP(600)") > 0);
    other.gateway().run("KILL QUERY " + id);
    assertThat(answer.join())
        .isInstanceOfSatisfying(
            Answer.Failure.class, e -> assertThat(e.code()).isEqualTo(INTERRUPTED));
    assertThat(running("SLEEP(600)")).isZero();
    other.gateway().run("KILL QUERY " + id);
    twin.agree("COMMIT", "SELECT * FROM t");
  }

  @Test
  void killQueryGetsThroughWhileThePoolIsFull() {
    twin.gateway().run("SET @a = 1");
    try (Client victim = deployment.connect();
        Client killer = deployment.connect()) {
      long id = victim.number("SELECT CONNECTION_ID()");
      bothAgree("BEGIN", "SELECT * FROM t WHERE id = 1");
      CompletableFuture<Answer> answer = inBackground(victim, "DELETE FROM t WHERE id = 3");
      Await.until(
          "it ends",
          () -> {
            killer.run("KILL QUERY " + id);
            return answer.isDone();
          });
      assertThat(answer.join())
          .isInstanceOfSatisfying(
              Answer.Failure.class, e -> assertThat(e.code()).isEqualTo(INTERRUPTED));
      bothAgree("COMMIT", "SELECT * FROM t");
      assertThat(killer.failure("KILL 999999").code()).isEqualTo(1094);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aClientThatEndsLeavesNoWorkBehind(boolean killed) throws SQLException {
    Client victim = twin.gateway();
    long id = victim.number("SELECT CONNECTION_ID()");
    victim.run("DO GET_LOCK('a', 0)", "BEGIN", "DELETE FROM t WHERE id > 1");
    CompletableFuture<Answer> answer =
        inBackground(victim, "SELECT * FROM t WHERE SLEEP(600) ORDER BY id");
    Await.until("it runs on both servers", () -> running("SLEEP(600)") == 2);
    if (killed) {
      other.gateway().run("KILL " + id);
    } else {
      victim.jdbc().abort(Runnable::run);
    }
    assertThat(answer.join()).isInstanceOf(Answer.Failure.class);
    Await.until("the servers stop", () -> running("SLEEP(600)") == 0);
    other.agree("SELECT GET_LOCK('a', 60), RELEASE_LOCK('a')", "UPDATE t SET v = 5");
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
