package io.quire.it.session;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** What keeps a shared connection with one client, and for how long. */
class ReservedConnectionIT extends TwoConnections {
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
    Await.until(
        "the other client waits",
        () -> twin.gateway().rows("SHOW PROCESSLIST").toString().contains("waits"));
    twin.agree("UNLOCK TABLES");
    assertThat(waiting.join()).isEqualTo(new Answer.Affected(0));
    other.close();
    twin.agree("SET autocommit = 0", "LOCK TABLES t WRITE, plain WRITE", "DELETE FROM t");
    twin.refused("DELETE FROM plain");
    twin.agree("ROLLBACK", "DELETE FROM plain");
    twin.refused("DELETE FROM t");
    twin.agree(
        "ROLLBACK",
        "DELETE FROM t WHERE id < 2",
        "COMMIT",
        "DELETE FROM plain WHERE id < 2",
        "BEGIN",
        "ROLLBACK",
        "SELECT * FROM t",
        "SELECT * FROM plain",
        "COMMIT");
    assertNothingIsPinned();
  }
}
