package io.quire.it.session;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Dialogue;
import io.quire.it.rig.Parameter;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Wire;
import io.quire.protocol.wire.Capability;
import io.quire.protocol.wire.ColumnType;
import java.sql.CallableStatement;
import java.sql.SQLException;
import java.sql.Types;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Procedures' results, and routines that name sharded tables. */
class ProceduresIT {
  @AutoClose private static Deployment deployment;

  @BeforeAll
  static void load() {
    deployment =
        new Deployment(
                "procedures", "  t: {method: hash, shard_key: k, physical: [s0.t_0, s1.t_1]}\n")
            .serve();
    try (Twin twin = deployment.twin()) {
      twin.gateway().run("DROP SCHEMA IF EXISTS procedures", "CREATE SCHEMA procedures");
      twin.create("t", "k INT PRIMARY KEY");
      twin.create("p", "id INT PRIMARY KEY, f FLOAT, s VARCHAR(9)");
      twin.agree(
          "INSERT INTO p VALUES (1, 1.2345678, 'a'), (2, NULL, 'b')",
          """
          CREATE PROCEDURE lists(IN n INT, OUT total DECIMAL(5, 1), INOUT word VARCHAR(9)) BEGIN
            SELECT * FROM p WHERE id <= n ORDER BY id;
            SELECT s FROM p WHERE FALSE;
            SET total = n / 2, word = CONCAT(word, '!');
            SELECT word;
          END""",
          "CREATE PROCEDURE fails() BEGIN SELECT 1; SELECT nothing FROM p; END",
          "CREATE PROCEDURE echoes(a DOUBLE, b FLOAT, c BLOB) SELECT a, b, c");
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {Wire.USUAL, Wire.WITH_EOF})
  void resultsComeAsFromOneMySql(int capabilities) throws Exception {
    Dialogue.alike(
        deployment,
        (server, notes) -> {
          try (Wire wire =
              Wire.to(
                  server,
                  "procedures",
                  capabilities | Capability.MULTI_STATEMENTS | Capability.PS_MULTI_RESULTS)) {
            for (String sql :
                List.of(
                    "SET @word = 'a'; CALL lists(2, @total, @word); SELECT ROW_COUNT(), @total, HEX(@word) = '6121'",
                    "CALL fails(); SELECT 2",
                    "PREPARE s FROM 'CALL lists(1, ?, ?)'",
                    "EXECUTE s USING @total, @word",
                    "SELECT @total, HEX(@word) = '612121'")) {
              notes.addAll(wire.query(sql));
            }
            int lists = wire.prepare("CALL lists(? + 1, ?, ?)").id();
            // With EOF packets, MySQL does not say that its OK is still to come after OUT
            // parameters.
            if (capabilities == Wire.USUAL) {
              notes.addAll(
                  wire.execute(lists, Parameter.integer(1), Parameter.NULL, Parameter.text("é")));
            }
            int echoes = wire.prepare("CALL echoes(?, ?, ?)").id();
            wire.sendLongData(echoes, 2, new byte[] {0, -1});
            notes.addAll(
                wire.execute(
                    echoes,
                    Parameter.real(0.1),
                    Parameter.single(1.2345678f),
                    Parameter.sentAhead(ColumnType.BLOB)));
            notes.addAll(wire.execute(wire.prepare("CALL fails()").id()));
          }
        });
  }

  @ParameterizedTest
  @ValueSource(strings = {"useServerPrepStmts=false", Client.BINARY})
  void aCallableStatementGetsItsOutParameters(String protocol) throws SQLException {
    try (Client client = deployment.connect(protocol);
        CallableStatement call = client.jdbc().prepareCall("{call lists(?, ?, ?)}")) {
      call.setInt(1, 3);
      call.registerOutParameter(2, Types.DECIMAL);
      call.registerOutParameter(3, Types.VARCHAR);
      call.setString(3, "a");
      assertThat(List.of(call.execute(), call.getMoreResults(), call.getMoreResults()))
          .containsOnly(true);
      assertThat(List.of(call.getString(2), call.getString(3))).containsExactly("1.5", "a!");
    }
  }

  @Test
  void aRoutineThatNamesAShardedTableIsCreatedWithAWarningAndNeverRun() {
    try (Twin twin = deployment.twin()) {
      twin.gateway().run("CREATE PROCEDURE caller() CALL report()");
      for (String routine :
          List.of(
              "PROCEDURE report() BEGIN CREATE TEMPORARY TABLE x (k INT); INSERT INTO x SELECT k FROM t; DROP TABLE x; END",
              "FUNCTION size() RETURNS INT READS SQL DATA RETURN (SELECT COUNT(*) FROM t)",
              "PROCEDURE indirect() SELECT size()")) {
        twin.gateway().run("CREATE " + routine);
        assertThat(twin.gateway().rows("SHOW WARNINGS").toString())
            .contains("1235", "refuses every use");
      }
      Stream.of(
              "CALL report()",
              "CALL caller()",
              "CALL indirect()",
              "SELECT size()",
              "CREATE PROCEDURE worse() BEGIN SELECT * FROM t; FLUSH TABLES; END",
              "CREATE EVENT e ON SCHEDULE EVERY 1 DAY DO CALL report()",
              "DROP DATABASE procedures",
              "CREATE DATABASE procedures")
          .forEach(twin::refused);
    }
  }
}
