package io.quire.router.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.router.catalog.ForeignKeyGraph.Change;
import io.quire.router.schema.Column;
import io.quire.router.schema.TableSchema;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ProgramWritesTest {
  private static final TableSchema SCHEMA =
      new TableSchema("InnoDB", "", List.of(column("id"), column("v")), List.of());

  private static Column column(String name) {
    return new Column(name, "int", "int", 0, 0, null, true, "");
  }

  private static boolean losesId(String text) {
    List<Change> changes = new ProgramWrites(text).changes("t", SCHEMA);
    return changes.stream().anyMatch(change -> change.affects(List.of("id")));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "DELETE FROM t",
        "BEGIN DELETE a FROM u JOIN `T` a USING (id) WHERE v = 1; END",
        "DELETE FROM /* where */ t WHERE v = 1",
        "REPLACE INTO shop.t VALUES (1, 2)",
        "UPDATE t SET id = 2",
        "UPDATE`t`SET`id`=2",
        "UPDATE t AS a SET v = ';', a . `id` := 2",
        "UPDATE t SET v = 1, -- why\n id = 2",
        "UPDATE (SELECT 1 AS n) d JOIN t SET id = n",
        "INSERT INTO t VALUES (1, 2) ON DUPLICATE KEY UPDATE id = 3"
      })
  void findsAWriteThatCanTakeAValueAway(String text) {
    assertThat(losesId(text)).isTrue();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id FROM t WHERE id = 1 FOR UPDATE",
        "SELECT REPLACE(v, 1, 2) FROM t",
        "INSERT INTO t VALUES (1, 2)",
        "UPDATE t SET v = 1 WHERE id = 2",
        "UPDATE u SET id = (SELECT MAX(id) FROM t)",
        "DELETE FROM t_log WHERE id IN (SELECT id FROM t)",
        "BEGIN DELETE FROM u; SELECT COUNT(*) FROM t; END",
        "REPLACE INTO u SELECT * FROM t"
      })
  void leavesOthersAlone(String text) {
    assertThat(losesId(text)).isFalse();
  }
}
