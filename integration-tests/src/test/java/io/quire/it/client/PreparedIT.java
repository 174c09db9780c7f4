package io.quire.it.client;

import static io.quire.it.rig.Deployment.eightTables;
import static io.quire.it.rig.Parameter.UNSIGNED;
import static io.quire.it.rig.Parameter.decimal;
import static io.quire.it.rig.Parameter.integer;
import static io.quire.it.rig.Parameter.real;
import static io.quire.it.rig.Parameter.text;
import static io.quire.it.rig.Talk.alike;
import static io.quire.it.rig.Talk.run;
import static io.quire.it.rig.Talk.values;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Deployment;
import io.quire.it.rig.EveryType;
import io.quire.it.rig.Parameter;
import io.quire.it.rig.Samples;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Wire;
import io.quire.protocol.wire.ColumnType;
import io.quire.protocol.wire.CommandCode;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Preparing, paging, long data and cursors, packet by packet beside one MySQL. */
class PreparedIT {
  private static final String DATABASE = "prepared";
  private static final int ROWS = 40_000;
  private static final String PAGE = "SELECT * FROM orders ORDER BY create_time, id LIMIT ?, ?";

  @AutoClose private static Deployment deployment;

  @BeforeAll
  static void load() {
    deployment =
        new Deployment(
            DATABASE, eightTables("kinds", "hash", "id") + eightTables("orders", "hash", "id"));
    try (Twin twin = deployment.serve().twin()) {
      twin.agree("SET sql_mode = ''");
      twin.create("kinds", EveryType.definition());
      twin.fill("kinds", EveryType.ROWS, EveryType::row);
      twin.create(
          "orders", "id INT PRIMARY KEY, create_time DATETIME NOT NULL, KEY (create_time, id)");
      twin.fill("orders", ROWS, i -> i + ", " + Samples.time(30L * Samples.scatter(i, ROWS)));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {Wire.USUAL, Wire.WITH_EOF})
  void preparingDescribesOrRefusesAsMySqlDoes(int capabilities) throws Exception {
    alike(
        deployment,
        capabilities,
        (wire, notes) -> {
          for (String sql :
              List.of(
                  PAGE,
                  "SELECT * FROM kinds WHERE bu = ? AND dt > ? AND vb = ?",
                  "INSERT INTO kinds (id, de) VALUES (?, ?)",
                  "SELECT COUNT(*) FROM information_schema.tables WHERE table_name = ?",
                  "BEGIN",
                  "COMMIT",
                  "SELECT nothing FROM kinds",
                  "SELECT * FROM missing",
                  "SELEC 1",
                  "SELECT 1; SELECT 2",
                  "")) {
            notes.add(sql + wire.prepare(sql).lines());
          }
        });
  }

  @Test
  void preparingShowsNothingThatIsHidden() throws IOException {
    try (Wire wire = Wire.to(deployment.gateway(), DATABASE, Wire.USUAL)) {
      for (String table :
          List.of(
              "prepared_0.kinds_0",
              "mysql.user",
              "_quire_tables",
              "information_schema.processlist")) {
        assertThat(wire.prepare("SELECT * FROM " + table).id()).as(table).isZero();
        assertThat(run(wire, "SHOW CREATE TABLE " + table))
            .singleElement()
            .asString()
            .startsWith("error");
      }
    }
  }

  @Test
  void limitTakesAnyTypeAndTypesAreRemembered() throws Exception {
    alike(
        deployment,
        Wire.USUAL,
        (wire, notes) -> {
          int page = wire.prepare(PAGE).id();
          notes.add(wire.execute(page, text("30000"), text("2")));
          notes.add(
              wire.execute(page, integer(ROWS - 2), integer(ColumnType.LONGLONG | UNSIGNED, -1)));
          notes.add(wire.execute(page, integer(-1), integer(2)));
          notes.add(wire.execute(page, integer(ColumnType.TINY, 3), integer(ColumnType.LONG, 2)));
          byte[] untyped =
              Parameter.encode(0, false, integer(ColumnType.TINY, 9), integer(ColumnType.LONG, 1));
          notes.add(wire.send(CommandCode.STMT_EXECUTE, page, untyped).replies().results());
          notes.add(wire.send(CommandCode.STMT_CLOSE, page).execute(page, integer(1), integer(1)));
        });
  }

  @Test
  void pagesCountsAndKeysTakeTheFastPaths() throws IOException {
    try (Wire wire = Wire.to(deployment.gateway(), DATABASE, Wire.USUAL);
        Shards shards = deployment.shards()) {
      shards.awaitFolding();
      long before = shards.rowsRead();
      assertThat(values(run(wire, PAGE, integer(ROWS - 5000), integer(20)))).hasSize(20);
      assertThat(values(run(wire, "SELECT COUNT(*) FROM orders"))).hasSize(1);
      assertThat(shards.rowsRead() - before).isLessThan(ROWS / 8);
      for (Parameter key : List.of(integer(7), real(7), text("7"), decimal("7"))) {
        String plan =
            String.join("\n", run(wire, "EXPLAIN SELECT * FROM orders WHERE id = ?", key));
        assertThat(
                Pattern.compile("orders_\\d")
                    .matcher(plan)
                    .results()
                    .map(MatchResult::group)
                    .distinct())
            .as("%s: %s", key, plan)
            .hasSize(1);
      }
    }
  }

  @Test
  void longDataIsJoinedUsedOnceAndReset() throws Exception {
    alike(
        deployment,
        Wire.USUAL,
        (wire, notes) -> {
          wire.query("BEGIN");
          int update = wire.prepare("UPDATE kinds SET bl = ?, tx = ? WHERE id = ?").id();
          byte[] emoji = "😀'".getBytes(UTF_8);
          wire.sendLongData(update, 1, Arrays.copyOf(emoji, 2));
          wire.sendLongData(update, 0, new byte[] {0, -1, '\\'});
          wire.sendLongData(update, 1, Arrays.copyOfRange(emoji, 2, 5));
          notes.add(
              wire.execute(
                  update,
                  Parameter.sentAhead(ColumnType.BLOB),
                  Parameter.sentAhead(ColumnType.STRING),
                  integer(1)));
          notes.add(wire.execute(update, text("a"), text("b"), integer(2)));
          wire.sendLongData(update, 0, emoji);
          notes.add(wire.send(CommandCode.STMT_RESET, update).replies().results());
          notes.add(wire.execute(update, text("c"), text("d"), integer(3)));
          notes.add(wire.query("SELECT bl, tx FROM kinds ORDER BY id"));
        });
  }

  @ParameterizedTest
  @ValueSource(ints = {Wire.USUAL, Wire.WITH_EOF})
  void cursorsOutliveOtherCommands(int capabilities) throws Exception {
    alike(
        deployment,
        capabilities,
        (wire, notes) -> {
          int large = wire.prepare(PAGE).id();
          int small = wire.prepare(PAGE).id();
          notes.add(wire.openCursor(large, integer(0), integer(20_000)));
          notes.add(wire.openCursor(small, integer(5), integer(4)));
          for (int round = 0; round < 4; round++) {
            notes.add(wire.fetch(large, 6000));
            notes.add(wire.query("SELECT COUNT(*) FROM orders"));
            notes.add(wire.fetch(small, 2));
          }
          notes.add(wire.openCursor(small, integer(5), integer(4)));
          notes.add(wire.send(CommandCode.STMT_RESET, small).replies().results());
          notes.add(wire.fetch(small, 1));
          notes.add(
              wire.openCursor(wire.prepare("SELECT id + 9223372036854775800 FROM orders").id()));
          notes.add(wire.openCursor(wire.prepare("DELETE FROM orders WHERE id = -1").id()));
        });
  }

  @Test
  void aStatementFollowsAnAlteredTable() throws Exception {
    alike(
        deployment,
        Wire.USUAL,
        (wire, notes) -> {
          wire.query("CREATE TABLE changing AS SELECT 1 AS a");
          int all = wire.prepare("SELECT * FROM changing").id();
          notes.add(wire.execute(all));
          wire.query("ALTER TABLE changing ADD b FLOAT DEFAULT 1.2345678");
          notes.add(wire.execute(all));
          wire.query("DROP TABLE changing");
          notes.add(wire.execute(all));
        });
  }
}
