package io.quire.it.transaction;

import io.quire.it.rig.Deployment;
import io.quire.it.rig.Twin;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Which tables of a statement or a transaction meet a LOCK TABLES. */
class LockedTableNamesIT {
  @AutoClose private static Deployment deployment;
  @AutoClose private Twin holder;
  @AutoClose private Twin other;

  @BeforeAll
  static void deploy() {
    deployment =
        new Deployment(
                "locked_names",
                """
                t: { method: mod, shard_key: id, physical: [s0.t_0, s1.t_1] }
                u: { method: mod, shard_key: id, physical: [s0.u_0, s1.u_1] }
                """)
            .serve();
    try (Twin twin = deployment.twin()) {
      for (String table : List.of("t", "u", "plain")) {
        twin.create(table, "id INT PRIMARY KEY, v INT");
        twin.fill(table, 4, i -> i + ", 0");
      }
    }
  }

  @BeforeEach
  void connect() {
    holder = deployment.twin();
    other = deployment.twin();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT * FROM t WHERE id IN (SELECT id FROM u) FOR UPDATE",
        "SELECT * FROM t JOIN u USING (id) FOR UPDATE OF t",
        "DELETE t FROM t JOIN u USING (id) WHERE t.id = 9",
        "DELETE FROM t USING t JOIN u USING (id) WHERE t.id = 9",
        "SELECT * FROM t, JSON_TABLE('[1]', '$[*]' COLUMNS (x INT PATH '$')) AS j",
        "WITH c AS (SELECT * FROM u) SELECT * FROM c",
        "CREATE TEMPORARY TABLE own (u INT)"
      })
  void aTableThatIsLockedForReadingMayBeRead(String statement) {
    holder.agree("LOCK TABLES t WRITE, u READ", statement, "LOCK TABLES u READ");
    other.agree("SET lock_wait_timeout = 5", statement);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "DELETE a FROM u AS a JOIN t USING (id)",
        "SELECT * FROM t JOIN u AS a USING (id) FOR UPDATE OF a",
        "SELECT * FROM t WHERE id IN (SELECT id FROM u FOR UPDATE)",
        "CREATE INDEX more ON u (v)",
        "EXECUTE change_all USING @rows"
      })
  void aWriteOfItWaits(String statement) {
    other.agree(
        "SET lock_wait_timeout = 1, @rows = 1",
        "PREPARE change_all FROM 'UPDATE u SET v = (SELECT id FROM t ORDER BY id LIMIT ?)'");
    holder.agree("LOCK TABLES u READ");
    other.failAlike(statement);
  }

  @Test
  void theHolderIsKeptFromTablesOfTheOtherKind() {
    holder.agree("CREATE TEMPORARY TABLE own (id INT)", "LOCK TABLES plain READ");
    holder.failAlike("SELECT * FROM t");
    holder.agree("LOCK TABLES t READ", "INSERT INTO own SELECT id FROM t");
    holder.failAlike("DELETE FROM plain");
    holder.failAlike("WITH c AS (SELECT 1) SELECT * FROM plain, c");
  }

  @ParameterizedTest
  @ValueSource(strings = {"BEGIN", "COMMIT AND CHAIN", "ROLLBACK AND CHAIN"})
  void aTransactionThatFollowsAtOnceHoldsNoTable(String next) {
    other.agree("BEGIN", "UPDATE t SET v = v + 1", next);
    holder.agree("SET lock_wait_timeout = 5", "LOCK TABLES t WRITE", "SELECT * FROM t");
  }
}
