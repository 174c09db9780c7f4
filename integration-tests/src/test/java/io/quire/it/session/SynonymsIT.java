package io.quire.it.session;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Deployment;
import io.quire.it.rig.Twin;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A statement is treated by what it means, however it is spelled. */
class SynonymsIT {
  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();

  @BeforeAll
  static void serve() {
    deployment =
        new Deployment(
            "synonyms", "t: { method: mod, shard_key: id, physical: [s0.t_0, s1.t_1] }\n");
    try (Twin twin = deployment.serve().twin()) {
      twin.create("t", "id INT PRIMARY KEY");
      twin.create("plain", "id INT PRIMARY KEY, do INT");
      twin.fill("t", 50, i -> Integer.toString(i));
    }
  }

  @Test
  void describeChecksItsTableWhateverTheColumnIsCalled() {
    twin.agree("DESC plain do");
    assertThat(twin.gateway().failure("DESC mysql.user do"))
        .isEqualTo(twin.gateway().failure("DESC mysql.user"));
  }

  @Test
  void descOfAQueryNeedsItsTableLockedAsExplainDoes() {
    twin.agree("LOCK TABLES plain READ");
    twin.failAlike("EXPLAIN SELECT * FROM t");
    twin.failAlike("DESC SELECT * FROM t");
  }

  @Test
  void theTableStatementShowsTheSizesOfShardedTables() {
    assertThat(twin.gateway().rows("TABLE information_schema.TABLES ORDER BY TABLE_NAME"))
        .isEqualTo(
            twin.gateway().rows("SELECT * FROM information_schema.TABLES ORDER BY TABLE_NAME"));
  }

  @Test
  void eitherAssignmentTurnsAutocommitOn() {
    twin.agree(
        "SET autocommit := 0",
        "INSERT INTO plain VALUES (1, 1)",
        "SET autocommit := 1",
        "ROLLBACK",
        "SELECT * FROM plain");
  }

  @Test
  void aProcedureOrATableMayBeNamedLikeAFunction() {
    twin.create("user", "id INT DEFAULT 7");
    twin.agree(
        "CREATE PROCEDURE user() INSERT INTO user VALUES (1)",
        "CALL user()",
        "INSERT user () VALUES ()",
        "SELECT * FROM user");
  }
}
