package io.quire.it.sql;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.gateway.server.Gateway;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Workspace;
import io.quire.protocol.error.Errors;
import io.quire.protocol.wire.Ok;
import io.quire.router.config.MapReader;
import io.quire.router.config.ShardMap;
import io.quire.router.write.Row;
import io.quire.router.write.RowChange;
import io.quire.router.write.WriteBatch;
import io.quire.router.write.WriteStep;
import io.vertx.core.Future;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A step of the write pipeline sees the old and new rows that triggers see on one MySQL, and the
 * write gives the same answer as there. The gateway runs in this process, to be given the step.
 */
class WriteStepsIT {
  private static final String TABLES =
      """
      t: { method: mod, shard_key: id, physical: [s0.t_0, s1.t_1] }
      b: { method: broadcast }
      ids: { method: mod, shard_key: k, physical: [s0.ids_0, s1.ids_1] }
      own: { method: mod, shard_key: k, ids: shard, physical: [s0.own_0, s1.own_1] }
      timed: { method: mod, shard_key: k, physical: [s0.timed_0, s1.timed_1] }
      """;
  private static final List<String> COLUMNS = List.of("id", "code", "v", "f", "twice", "at");
  private static final String TYPES =
      "%1$sid INT, %1$scode VARCHAR(8), %1$sv TINYINT, %1$sf FLOAT, %1$stwice INT, %1$sat TIMESTAMP(3) NULL";
  private static final String DEFINITION =
      """
      id INT PRIMARY KEY, code VARCHAR(8) UNIQUE, v TINYINT NOT NULL DEFAULT 5, f FLOAT DEFAULT (v / 3),
      twice INT AS (v * 2), at TIMESTAMP(3) NULL DEFAULT '2020-02-02 02:02:02.5' ON UPDATE NOW(3)""";
  private static final String ALL = "SELECT " + shown("") + " FROM t";
  private static final String REFUSED = "66";
  private static final String LEFT_OUT = "77";

  private static final List<RowChange> SEEN = new CopyOnWriteArrayList<>();

  private static Deployment deployment;
  private static Gateway gateway;

  @AutoClose private final Twin twin = deployment.twin("allowLoadLocalInfile=true");

  /**
   * Notes the rows that were changed. It refuses one value of v, and leaves rows with another out.
   */
  private static final class Recorder implements WriteStep {
    @Override
    public boolean needsRows() {
      return true;
    }

    @Override
    public Future<Ok> run(WriteBatch batch, Next next) {
      if (batch.rows().stream().anyMatch(row -> sets(row, REFUSED))) {
        throw Errors.unsupported("this value");
      }
      List<RowChange> rows = batch.rows().stream().filter(row -> !sets(row, LEFT_OUT)).toList();
      return next.write(batch.withRows(rows))
          .onSuccess(ok -> SEEN.addAll(ok.affectedRows() > 0 ? rows : List.of()));
    }

    private static boolean sets(RowChange row, String value) {
      return row.after() != null && value(row.after(), "v").equals(value);
    }
  }

  /** With every digit of the FLOAT. The time of a write differs between the two servers. */
  private static String shown(String prefix) {
    return "%1$sid, %1$scode, %1$sv, %1$sf * 1e0, %1$stwice, IF(%1$sat > NOW() - INTERVAL 1 HOUR, 'now', %1$sat)"
        .formatted(prefix);
  }

  private static String value(Row row, String name) {
    return row.constant(
        row.columns().stream().filter(column -> column.isNamed(name)).findFirst().orElseThrow());
  }

  @BeforeAll
  static void serve() {
    deployment = new Deployment("steps", TABLES);
    ShardMap map =
        MapReader.read(
            Workspace.path("steps.yaml"), Map.of("APP_PASSWORD", deployment.gateway().password()));
    gateway = Gateway.start(map, () -> map, List.of((statement, table) -> new Recorder()));
    try (Twin twin = deployment.twin()) {
      Client oracle = twin.oracle();
      oracle.run(
          "CREATE TABLE fired (" + TYPES.formatted("old_") + ", " + TYPES.formatted("new_") + ")",
          "CREATE TABLE seen LIKE fired");
      twin.create("plain", "id INT PRIMARY KEY, w INT");
      twin.agree("INSERT INTO plain VALUES (1, 10), (2, 20), (30, 30)");
      for (String table : List.of("t", "b")) {
        twin.create(table, DEFINITION);
        oracle.run(
            trigger(table, "INSERT", null, "NEW"),
            trigger(table, "UPDATE", "OLD", "NEW"),
            trigger(table, "DELETE", "OLD", null));
      }
    }
  }

  private static String trigger(
      String table, String event, @Nullable String before, @Nullable String after) {
    String values =
        Stream.of(before, after)
            .flatMap(
                row -> COLUMNS.stream().map(column -> row == null ? "NULL" : row + "." + column))
            .collect(joining(", "));
    return "CREATE TRIGGER %1$s_%2$s AFTER %2$s ON %1$s FOR EACH ROW INSERT INTO fired VALUES (%3$s)"
        .formatted(table, event, values);
  }

  @AfterAll
  static void stop() {
    gateway.close();
  }

  @BeforeEach
  void fill() {
    twin.agree("SET time_zone = '+05:30'");
    for (String table : List.of("t", "b")) {
      twin.agree(
          "DELETE FROM " + table,
          "INSERT INTO "
              + table
              + " (id, code, v) VALUES (1, 'a', 1), (2, 'é', 2), (3, 'c', 3), (4, NULL, 4)");
    }
    forget();
  }

  private void forget() {
    SEEN.clear();
    twin.oracle().run("DELETE FROM fired", "DELETE FROM seen");
  }

  /** The oracle reads the step's constants, so that both lists are shown alike. */
  private void stepSawWhatTriggersSaw() {
    Client oracle = twin.oracle();
    assertThat(SEEN).isNotEmpty();
    oracle.fill(
        "seen",
        SEEN.size(),
        i -> constants(SEEN.get(i).before()) + ", " + constants(SEEN.get(i).after()));
    String changed =
        "SELECT "
            + shown("old_")
            + ", "
            + shown("new_")
            + " FROM %s WHERE NOT (old_id, BINARY old_code, old_v, old_f) <=> (new_id, BINARY new_code, new_v, new_f)";
    assertThat(oracle.rows(changed.formatted("seen")))
        .containsExactlyInAnyOrderElementsOf(oracle.rows(changed.formatted("fired")));
  }

  private static String constants(@Nullable Row row) {
    return String.join(
        ", ", row == null ? Collections.nCopies(COLUMNS.size(), "NULL") : row.constants());
  }

  private void agree(String write, String table) {
    forget();
    twin.agree(write, "SELECT @@warning_count", "SELECT " + shown("") + " FROM " + table);
    stepSawWhatTriggersSaw();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "INSERT INTO $ (id) VALUES (10), (11), (12)",
        "INSERT INTO $ SET id = 5 + 5, v = 2.6, code = CONCAT('😀', v), at = '2024-03-01 10:00:00.1239'",
        "INSERT IGNORE INTO $ (id, code, v) VALUES (1, 'x', 1), (10, 'far too long', 999), (11, 'A', 1), (10, 'y', 1)",
        "REPLACE INTO $ (id, code, v) VALUES (1, 'C', 9), (10, 'x', 9), (10, 'y', 8)",
        "INSERT INTO $ (id, v) VALUES (1, 7), (10, 7), (10, 8), (2, 0) ON DUPLICATE KEY UPDATE v = $.v + VALUES(v)",
        "INSERT INTO $ (id, code) VALUES (12, 'E') AS new ON DUPLICATE KEY UPDATE v = new.id, f = twice",
        "UPDATE $ SET v = v * 2.4, f = v / 7",
        "UPDATE $ AS x SET x.code = UPPER(x.code), v = DEFAULT WHERE x.id IN (2, 3, 4)",
        "UPDATE $ SET $.v = GREATEST(v, 3) WHERE twice < 8",
        "UPDATE IGNORE $ SET code = 'a', v = 999 WHERE id IN (1, 3)",
        "UPDATE $ SET id = 11 WHERE v = 1",
        "UPDATE $ SET v = 0 ORDER BY v DESC LIMIT 3",
        "DELETE FROM $ WHERE v > 1",
        "DELETE FROM $ WHERE id IN (1, 3) ORDER BY v DESC LIMIT 1",
        "INSERT INTO $ (id, v) SELECT id + 10, v + 1 FROM t",
        "INSERT INTO $ (id, v) SELECT id, w FROM plain ON DUPLICATE KEY UPDATE v = v + VALUES(v)",
        "UPDATE $ JOIN plain USING (id) SET v = v + 1, f = w / 3",
        "DELETE $ FROM $ JOIN plain USING (id)"
      })
  void aStepSeesTheRowsOfEveryWrite(String write) {
    for (String table : List.of("b", "t")) {
      agree(write.replace("$", table), table);
    }
    try (Shards shards = deployment.shards()) {
      String all = "SELECT id, code, v, f FROM b ORDER BY id";
      assertThat(shards.s1().rows(all)).isEqualTo(twin.oracle().rows(all));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "REPLACE"})
  void aStepSeesTheRowsOfAFile(String duplicates) throws IOException {
    Path file = Files.writeString(Workspace.path("steps.txt"), "1\t8\n10\t9\n11\t10\n");
    agree(
        "LOAD DATA LOCAL INFILE '"
            + file
            + "' "
            + duplicates
            + " INTO TABLE t (id, @v) SET v = @v + 1, f = 1",
        "t");
  }

  @Test
  void aWriteOfManyRowsComesInBatches() {
    twin.fill("t (id, v)", 351, i -> (100 + i) + ", " + i % 20);
    stepSawWhatTriggersSaw();
    agree("UPDATE t SET v = v + 1", "t");
    agree("DELETE FROM t WHERE v > 2", "t");
  }

  @Test
  void theTableGetsTheRandomValuesThatTheStepSaw() {
    for (String write :
        List.of(
            "UPDATE t SET code = LEFT(MD5(RAND()), 8)",
            "REPLACE t (id, code) SELECT id, LEFT(MD5(RAND()), 8) FROM t")) {
      forget();
      twin.gateway().run(write);
      assertThat(
              SEEN.stream()
                  .filter(row -> row.after() != null)
                  .map(row -> value(row.after(), "code")))
          .containsExactlyInAnyOrderElementsOf(twin.gateway().column("SELECT QUOTE(code) FROM t"));
    }
  }

  @Test
  void errorsAreMySqlsOwn() {
    twin.failAlike("INSERT INTO t (id, v) VALUES (10, 1), (11, 999)");
    twin.failAlike("INSERT INTO t (id) VALUES (10), (1)");
    twin.failAlike("UPDATE t SET v = NULL");
    twin.failAlike("UPDATE t SET v = 9 WHERE code + 0 = 0 AND id = 1");
    twin.failAlike("UPDATE t SET code = 'a' WHERE id = 3");
    twin.agree("UPDATE t SET id = 10 WHERE v = 1", ALL);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "REPLACE t (id, v) VALUES (1, 9), (2, 9), (3, 66)",
        "UPDATE IGNORE t SET v = 63 + id",
        "REPLACE t (id, v) SELECT id, 62 + id FROM t ORDER BY id"
      })
  void aStepThatFailsUndoesItsStatementAndNoMore(String write) {
    twin.refused(write);
    twin.agree(ALL, "BEGIN", "UPDATE t SET v = 0 WHERE id = 1");
    twin.refused(write);
    twin.agree(ALL, "COMMIT", ALL);
  }

  @Test
  void aRowThatAStepLeavesOutIsNotWritten() {
    twin.agreeWith(
        "INSERT INTO t (id, v) VALUES (10, 1), (11, 77), (13, 1)",
        "INSERT INTO t (id, v) VALUES (10, 1), (13, 1)");
    twin.agreeWith(
        "UPDATE t SET v = 75 + id WHERE id < 4", "UPDATE t SET v = 75 + id WHERE id IN (1, 3)");
    twin.agree(ALL);
  }

  @Test
  void aStepSeesGeneratedIdsOnce() {
    twin.create("ids", "id INT AUTO_INCREMENT PRIMARY KEY, k INT, v INT, UNIQUE (k)");
    twin.agree("INSERT INTO ids (k, v) VALUES (1, 1), (2, 2)", "SELECT LAST_INSERT_ID()");
    twin.agree(
        "INSERT IGNORE INTO ids (k, v) VALUES (3, 3), (1, 1), (4, 4)",
        "SELECT LAST_INSERT_ID()",
        "SELECT * FROM ids");
    assertThat(SEEN.stream().map(row -> value(row.after(), "id")))
        .containsExactlyElementsOf(twin.oracle().column("SELECT id FROM ids ORDER BY id"));
    twin.agree(
        "INSERT INTO ids (k, v) VALUES (2, 9) ON DUPLICATE KEY UPDATE id = LAST_INSERT_ID(id), v = VALUES(v)",
        "SELECT LAST_INSERT_ID()",
        "UPDATE ids SET v = LAST_INSERT_ID(v + 1) WHERE k = 2",
        "SELECT LAST_INSERT_ID()",
        "SELECT * FROM ids");
  }

  @Test
  void anIdThatItsTableGeneratesIsNotKnownBefore() {
    twin.create("own", "id INT AUTO_INCREMENT PRIMARY KEY, k INT, v INT");
    twin.agree(
        "INSERT INTO own (k, v) VALUES (1, 1), (1, 2)",
        "SELECT LAST_INSERT_ID()",
        "SELECT * FROM own");
    assertThat(SEEN.stream().map(row -> value(row.after(), "id"))).containsExactly("NULL", "NULL");
  }

  @Test
  void rowsAreFoundByAKeyOfAnyType() {
    twin.create(
        "timed",
        "at TIMESTAMP(2), f FLOAT, name VARCHAR(5), k INT, v INT, PRIMARY KEY (at, f, name)");
    twin.agree(
        "INSERT INTO timed VALUES ('2024-05-06 07:08:09.25', 0.1, 'é', 1, 1), ('2001-02-03', 1e30, '', 2, 2)",
        "UPDATE timed SET v = v + 1",
        "INSERT INTO timed VALUES ('2024-05-06 07:08:09.25', 0.1, 'E', 1, 1) ON DUPLICATE KEY UPDATE v = v * 10",
        "SELECT * FROM timed",
        "DELETE FROM timed WHERE v > 0",
        "SELECT * FROM timed");
  }
}
