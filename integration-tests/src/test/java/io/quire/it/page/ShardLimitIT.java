package io.quire.it.page;

import static io.quire.it.rig.Deployment.eightTables;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Deployment;
import io.quire.it.rig.Twin;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The first pages ask each table for its fair share. */
class ShardLimitIT {
  /** The first is planned, the second has the servers prepare it, and the third executes that. */
  private static final int TIMES = 3;

  @AutoClose private static Deployment deployment;

  @BeforeAll
  static void serve() {
    deployment = new Deployment("shares", eightTables("t", "mod", "k"));
    try (Twin twin = deployment.serve().twin()) {
      twin.create("t", "id INT PRIMARY KEY, k INT, at TIMESTAMP NULL, s VARCHAR(9)");
      // The first rows are dealt out evenly, and the last ones lie in blocks of one table.
      twin.fill(
          "t", 900, i -> "%d, %d, '2024-01-01', 'é%d'".formatted(i, i < 600 ? i : i / 37, i % 5));
    }
  }

  private static void repeat(Twin twin, String... statements) {
    for (int i = 0; i < TIMES; i++) {
      twin.agree(statements);
    }
  }

  @Test
  void scatteredRowsAreReadSparingly() {
    try (Twin twin = deployment.twin()) {
      String page = "SELECT * FROM t ORDER BY id LIMIT 80, 20";
      assertThat(twin.gateway().plan(page)).contains("LIMIT 25");
      repeat(twin, page);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "WHERE s <> 'é1'", "WHERE (id, k) < (890, 0)"})
  void aTableMayHaveMoreThanItsShare(String filter) {
    try (Twin twin = deployment.twin()) {
      for (String limit : List.of("1", "8", "9", "10", "20", "5, 20", "30, 3", "100, 50", "400")) {
        repeat(
            twin,
            "SELECT * FROM t " + filter + " ORDER BY id DESC LIMIT " + limit,
            "SELECT FOUND_ROWS()");
      }
    }
  }
}
