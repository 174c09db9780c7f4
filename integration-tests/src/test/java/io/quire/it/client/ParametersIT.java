package io.quire.it.client;

import static io.quire.it.rig.Parameter.decimal;
import static io.quire.it.rig.Parameter.integer;
import static io.quire.it.rig.Parameter.text;
import static io.quire.it.rig.Talk.alike;
import static io.quire.it.rig.Talk.run;
import static io.quire.it.rig.Talk.values;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Parameter;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Wire;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.Types;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Where MySQL treats a parameter unlike a literal, in the binary protocol and in EXECUTE. */
class ParametersIT {
  private static final List<String> STATEMENTS =
      List.of(
          "SELECT id FROM t WHERE ye = ? ORDER BY id",
          "SELECT id FROM t WHERE ye < ? ORDER BY id",
          "SELECT id FROM t WHERE ? = ye ORDER BY id",
          "SELECT id FROM t WHERE la = ? ORDER BY id",
          "SELECT id FROM t WHERE cs = ? ORDER BY id",
          "SELECT id FROM t WHERE la LIKE ? ORDER BY id",
          "SELECT id FROM t WHERE dt >= ? ORDER BY id",
          "SELECT id FROM t WHERE ? <= dt ORDER BY id",
          "SELECT id FROM t WHERE ? = 'HAR' ORDER BY id",
          "SELECT id FROM t WHERE dt IN (?, NULL) ORDER BY id",
          "SELECT id FROM t WHERE id = ? ORDER BY id",
          "SELECT id FROM t ORDER BY ?, id DESC",
          "SELECT CONCAT(? / de), id FROM t WHERE id = 1",
          "SELECT CONCAT(GREATEST(?, id)) FROM t ORDER BY id",
          "SELECT CONCAT(IFNULL(?, dt)) FROM t ORDER BY id",
          "SELECT CONCAT(ROUND(de, ?)) FROM t ORDER BY id",
          "SELECT CONCAT(vb + ?) FROM t ORDER BY id",
          "SELECT CONCAT(? + INTERVAL 1 HOUR)",
          "SELECT CONCAT(? = 'HAR')",
          "SELECT CONCAT(COALESCE(?))",
          "SELECT CONCAT(HEX(?))");

  @AutoClose private static Deployment deployment;

  @BeforeAll
  static void load() {
    deployment =
        new Deployment(
            "parameters", "t: { method: mod, shard_key: id, physical: [s0.t_0, s1.t_1] }");
    try (Twin twin = deployment.serve().twin()) {
      twin.create(
          "t",
          "id INT PRIMARY KEY, ye YEAR, la VARCHAR(9) CHARSET latin1, cs VARCHAR(9) COLLATE utf8mb4_bin,"
              + " vb VARBINARY(9), de DECIMAL(9, 3), dt DATETIME");
      twin.agree(
          "INSERT INTO t VALUES (1, 2024, 'har', 'har', '1', 1.5, '2024-01-02 03:04:05'),"
              + " (2, 2001, 'här', 'HAR', '2', 2.125, '2001-01-01'), (24, 0, '24', 'här', '3', 7, NULL)");
    }
  }

  @Test
  void aBoundValueTakesTheTypeOfItsPlace() throws Exception {
    alike(
        deployment,
        Wire.USUAL,
        (wire, notes) -> {
          for (String sql : STATEMENTS) {
            for (Parameter value :
                List.of(
                    Parameter.NULL,
                    integer(1),
                    integer(24),
                    integer(2024),
                    decimal("1.5"),
                    text("24"),
                    text("24x"),
                    text("här"),
                    text("2024-01-02T03:04"),
                    text("2024-01-02 03:04:05"))) {
              notes.add(sql + " " + value + values(run(wire, sql, value)));
            }
          }
        });
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "NULL",
        "24",
        "CAST(1 AS UNSIGNED)",
        "1.5",
        "2e0",
        "'24'",
        "'har'",
        "'har' COLLATE utf8mb4_bin",
        "CONVERT('här' USING latin1)",
        "CONVERT('här' USING utf16)",
        "_binary'har'"
      })
  void aVariableGivesOnlyItsValue(String value) throws Exception {
    alike(
        deployment,
        Wire.USUAL,
        (wire, notes) -> {
          wire.query("SET @v = " + value);
          for (String sql : STATEMENTS) {
            wire.query("PREPARE s FROM \"" + sql + "\"");
            notes.add(sql + values(wire.query("EXECUTE s USING @v")));
          }
        });
  }

  @Test
  void aParameterFollowsItsColumnThroughAnAlter() throws Exception {
    alike(
        deployment,
        Wire.USUAL,
        (wire, notes) -> {
          for (String table : List.of("t", "plain")) {
            wire.query("CREATE TABLE IF NOT EXISTS plain SELECT 1 AS id");
            wire.query("ALTER TABLE " + table + " ADD code INT");
            int update = wire.prepare("UPDATE " + table + " SET code = ?").id();
            wire.query("ALTER TABLE " + table + " MODIFY code VARCHAR(9)");
            // MySQL keeps the old type if the first value after the change fits it.
            wire.execute(update, text("abc"));
            wire.execute(update, text("007"));
            notes.add(values(wire.query("SELECT code FROM " + table)));
            wire.query("ALTER TABLE " + table + " DROP code");
          }
        });
  }

  @Test
  void textThatItsColumnCannotHoldIsAnErrorInAnyMode() throws Exception {
    alike(
        deployment,
        Wire.USUAL,
        (wire, notes) -> {
          wire.query("SET sql_mode = ''");
          wire.query("BEGIN");
          for (String value : List.of("é", "日本")) {
            for (String column : List.of("la", "cs")) {
              notes.add(values(run(wire, "UPDATE t SET " + column + " = ?", text(value))));
              notes.add(values(wire.query("SELECT " + column + " FROM t")));
            }
          }
          wire.query("ROLLBACK");
        });
  }

  @Test
  void nullsNeedNoTypes() throws Exception {
    try (Twin twin = deployment.twin(Client.BINARY)) {
      for (Client client : List.of(twin.oracle(), twin.gateway())) {
        try (PreparedStatement query =
            client.jdbc().prepareStatement("SELECT id FROM t WHERE dt <=> ?")) {
          query.setNull(1, Types.TIMESTAMP);
          ResultSet found = query.executeQuery();
          assertThat(found.next()).isTrue();
          assertThat(found.getInt(1)).isEqualTo(24);
        }
      }
    }
  }

  @Test
  void aFunctionOfTextGetsAChosenStringAsItWasSent() {
    try (Twin twin = deployment.twin()) {
      twin.agree("SET @v = 'n/a'");
      for (String value :
          List.of(
              "CONCAT('#', IF(id = 1, id, ?))",
              "UPPER(CASE id WHEN 1 THEN de ELSE ? END)",
              "CAST((IF(id, IF(id = 1, id, ?), 0)) AS CHAR)",
              "CONCAT(NULLIF(?, id))",
              "CONCAT(IF(?, 1, 2))",
              "CONCAT(IFNULL(NULL + id, ?))",
              "CONCAT(ABS(IF(id = 1, id, ?)))")) {
        twin.agree("PREPARE s FROM \"SELECT " + value + " FROM t ORDER BY id\"");
        assertThat(twin.gateway().rows("EXECUTE s USING @v"))
            .as(value)
            .isEqualTo(twin.oracle().rows("EXECUTE s USING @v"));
      }
    }
  }

  @Test
  void aChosenStringIsNeverTakenForZero() {
    try (Twin twin = deployment.twin()) {
      twin.agree("SET @v = 'n/a', @n = '7'");
      for (String value :
          List.of(
              "IF(id = 1, id, ?) LIKE 'n%'",
              "COALESCE(IF(id = 1, id, ?), 'z')", "CASE id WHEN 1 THEN id ELSE ? END LIKE 'n%'")) {
        twin.agree("PREPARE s FROM \"SELECT " + value + " FROM t ORDER BY id\"");
        twin.refused("EXECUTE s USING @v");
        assertThat(twin.gateway().rows("EXECUTE s USING @n"))
            .isEqualTo(twin.oracle().rows("EXECUTE s USING @n"));
      }
    }
  }

  @Test
  void theLargestLimitMeansAllTheRest() {
    try (Twin twin = deployment.twin()) {
      twin.agree(
          "PREPARE rest FROM 'SELECT id FROM t ORDER BY id LIMIT 1, ?'",
          "SET @all = 18446744073709551615",
          "EXECUTE rest USING @all");
    }
  }

  @Test
  void aVariableFindsItsShard() {
    try (Client client = deployment.connect()) {
      client.run(
          "PREPARE s FROM 'EXPLAIN SELECT * FROM t WHERE id IN (?, ?)'", "SET @a = 2, @b = '24'");
      assertThat(client.column("EXECUTE s USING @a, @b").get(0)).startsWith("SingleTable");
    }
  }
}
