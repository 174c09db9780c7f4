package io.quire.it;

import static io.quire.it.rig.Deployment.eightTables;
import static io.quire.it.rig.Parameter.UNSIGNED;
import static io.quire.it.rig.Parameter.decimal;
import static io.quire.it.rig.Parameter.integer;
import static io.quire.it.rig.Parameter.real;
import static io.quire.it.rig.Parameter.text;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Deployment;
import io.quire.it.rig.Dialogue;
import io.quire.it.rig.EveryType;
import io.quire.it.rig.Parameter;
import io.quire.it.rig.Replies;
import io.quire.it.rig.Samples;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Wire;
import io.quire.router.wire.ColumnType;
import io.quire.router.wire.CommandCode;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The binary protocol, packet by packet beside one MySQL. */
class PreparedIT {
  private static final String DATABASE = "prepared";
  private static final int ROWS = 40_000;
  private static final String PAGE = "SELECT * FROM orders ORDER BY create_time, id LIMIT ?, ?";
  private static final String NUMBERS = "ti tu iu bi bu de fl db dx";
  private static final String STRINGS = "vc la tx vb bl";

  /** Values as drivers send them, for the columns that they are meant for. */
  private static final List<Map.Entry<String, List<Parameter>>> VALUES =
      List.of(
          Map.entry(
              NUMBERS + " bt vc",
              List.of(
                  Parameter.NULL,
                  integer(ColumnType.TINY, -1),
                  integer(ColumnType.TINY | UNSIGNED, 255),
                  integer(ColumnType.SHORT, 2024),
                  integer(ColumnType.LONG, 0),
                  integer(Long.MIN_VALUE),
                  integer(ColumnType.LONGLONG | UNSIGNED, -1))),
          Map.entry(
              NUMBERS,
              List.of(
                  real(0.1),
                  real(1),
                  real(-1e300),
                  Parameter.single(1.2345678f),
                  decimal("1.5"),
                  decimal("-0.0000000001"),
                  text("127"),
                  text("1.5"),
                  text("18446744073709551615"))),
          Map.entry(
              STRINGS + " ch",
              List.of(text(""), text("it's"), text("a\\b\0\n\u001a\"`?"), text("é€"), text("abc"))),
          Map.entry(
              "ye",
              List.of(integer(0), integer(1901), integer(ColumnType.SHORT, 2024), text("2024"))),
          Map.entry("vc tx vb", List.of(text("😀 日本語"))),
          Map.entry(
              "bn vb bl",
              List.of(
                  new Parameter(ColumnType.BLOB, "0400ff275c"),
                  new Parameter(ColumnType.VAR_STRING, "02bf27"))),
          Map.entry(
              "da dt ts",
              List.of(
                  new Parameter(ColumnType.DATE, "04e807021d"),
                  new Parameter(ColumnType.DATETIME, "00"),
                  new Parameter(ColumnType.DATETIME, "04e807021d"),
                  new Parameter(ColumnType.TIMESTAMP, "0be807021d0c1e2d20a10700"),
                  text("2024-02-29"),
                  text("2024-02-29 12:30:45.5"),
                  text("0000-00-00"))),
          Map.entry(
              "tm",
              List.of(
                  new Parameter(ColumnType.TIME, "00"),
                  new Parameter(ColumnType.TIME, "080122000000163b3b"),
                  new Parameter(ColumnType.TIME, "0c010000000000000001000000"),
                  text("838:59:59"))),
          Map.entry("en se", List.of(text("a"), text("x,y"), text("1"), integer(1))),
          Map.entry("js", List.of(text("[]"), text("{\"a\": 1.10}"), text("text"))));

  private interface Talk {
    void with(Wire wire, List<Object> notes) throws IOException;
  }

  @AutoClose private static Deployment deployment;

  @BeforeAll
  static void load() {
    deployment =
        new Deployment(
            DATABASE,
            eightTables("kinds", "hash", "id")
                + eightTables("days", "hash", "day")
                + eightTables("orders", "hash", "id"));
    try (Twin twin = deployment.serve().twin()) {
      twin.agree("SET sql_mode = ''");
      for (String table : List.of("kinds", "plain")) {
        twin.create(table, EveryType.definition());
        twin.fill(table, EveryType.ROWS, EveryType::row);
      }
      twin.create(
          "orders", "id INT PRIMARY KEY, create_time DATETIME NOT NULL, KEY (create_time, id)");
      twin.fill("orders", ROWS, i -> i + ", " + Samples.time(30L * Samples.scatter(i, ROWS)));
    }
  }

  private static void alike(int capabilities, Talk talk) throws Exception {
    Dialogue.alike(
        deployment,
        (server, notes) -> {
          try (Wire wire = Wire.to(server, DATABASE, capabilities)) {
            talk.with(wire, notes);
          }
        });
  }

  private static List<String> run(Wire wire, String sql, Parameter... values) throws IOException {
    Replies.Prepared statement = wire.prepare(sql);
    if (statement.id() == 0) {
      return statement.lines();
    }
    List<String> result = wire.execute(statement.id(), values);
    wire.send(CommandCode.STMT_CLOSE, statement.id());
    return result;
  }

  /** The rows or the error, without the columns' types or the number of warnings. */
  private static List<String> values(List<String> result) {
    return result.stream()
        .filter(line -> line.startsWith("row") || line.startsWith("error"))
        .toList();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "plain ORDER BY id",
        "kinds ORDER BY id",
        "kinds WHERE id = 1",
        "kinds ORDER BY fl DESC LIMIT 1, 3"
      })
  void everyTypeComesInTheSameBytes(String from) throws Exception {
    alike(
        Wire.USUAL,
        (wire, notes) -> {
          notes.addAll(run(wire, "SELECT * FROM " + from));
          for (String column : EveryType.columns()) {
            notes.addAll(run(wire, "SELECT " + column + " FROM " + from));
          }
          notes.addAll(
              run(wire, "SELECT fl * 3, dx / 7, de / 3, NULL, -tm, DATE(dt), ti = 0 FROM " + from));
        });
  }

  @ParameterizedTest
  @ValueSource(strings = {"DEFAULT", "'NO_BACKSLASH_ESCAPES,ANSI_QUOTES'"})
  void everyTypeOfParameterIsStoredAndComparedAlike(String mode) throws Exception {
    alike(
        Wire.USUAL,
        (wire, notes) -> {
          wire.query("SET sql_mode = " + mode);
          wire.query("BEGIN");
          for (Map.Entry<String, List<Parameter>> group : VALUES) {
            for (String column : group.getKey().split(" ", -1)) {
              for (Parameter value : group.getValue()) {
                String what = column + " " + value;
                notes.add(
                    what
                        + " finds "
                        + values(
                            run(
                                wire,
                                "SELECT id FROM kinds WHERE " + column + " = ? ORDER BY id",
                                value)));
                notes.add(
                    what
                        + " stores "
                        + values(
                            run(
                                wire,
                                "REPLACE INTO kinds (id, " + column + ") VALUES (?, ?)",
                                integer(9),
                                value))
                        + values(wire.query("SELECT " + column + " FROM kinds WHERE id = 9")));
              }
            }
          }
        });
  }

  @Test
  void aDateFindsItsShardInEveryForm() throws Exception {
    alike(
        Wire.USUAL,
        (wire, notes) -> {
          wire.query("CREATE TABLE days (day DATE)");
          wire.query("SET sql_mode = ''");
          for (Parameter day :
              List.of(
                  text("0000-00-00"),
                  new Parameter(ColumnType.DATE, "00"),
                  text("2024-02-29"),
                  new Parameter(ColumnType.DATETIME, "04e807021d"),
                  integer(20240229))) {
            notes.add(run(wire, "INSERT INTO days VALUES (?)", day));
            notes.add(run(wire, "SELECT * FROM days WHERE day = ?", day));
          }
          notes.add(wire.query("SELECT * FROM days WHERE day = '0000-00-00'"));
        });
  }

  @Test
  void parametersKeepTheirMeaningWhereverTheyStand() throws Exception {
    alike(
        Wire.USUAL,
        (wire, notes) -> {
          notes.add(
              run(
                  wire,
                  "SELECT ?, ?, ? 'alias', '?' /* ? */",
                  integer(-5),
                  text("a'b"),
                  text("c")));
          notes.add(
              run(wire, "SELECT 1-?, ?+1, ? IS NULL", integer(-5), real(0.5), Parameter.NULL));
          notes.add(values(run(wire, "SELECT CONCAT(?, ?)", text("a"), integer(1))));
          notes.add(run(wire, "SELECT id FROM kinds ORDER BY ?, id DESC", integer(1)));
          notes.add(
              run(
                  wire,
                  "SELECT id, de / ? FROM kinds WHERE id BETWEEN ? AND ? ORDER BY id",
                  integer(3),
                  real(1),
                  text("3")));
          notes.add(run(wire, "SELECT id FROM kinds WHERE vc LIKE ? ORDER BY id", text("a\\\\%")));
          notes.add(
              run(
                  wire,
                  "SELECT id FROM kinds WHERE da < ? + INTERVAL ? DAY ORDER BY id",
                  text("2024-02-28"),
                  integer(2)));
          notes.add(run(wire, "SET @a = ?", text("x")));
          notes.add(values(run(wire, "SELECT @a")));
          notes.add(values(run(wire, "SHOW TABLES")));
        });
  }

  @ParameterizedTest
  @ValueSource(ints = {Wire.USUAL, Wire.WITH_EOF})
  void preparingDescribesOrRefusesAsMySqlDoes(int capabilities) throws Exception {
    alike(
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
      long before = shards.status("Innodb_rows_read");
      assertThat(values(run(wire, PAGE, integer(ROWS - 5000), integer(20)))).hasSize(20);
      assertThat(values(run(wire, "SELECT COUNT(*) FROM orders"))).hasSize(1);
      assertThat(shards.status("Innodb_rows_read") - before).isLessThan(ROWS / 8);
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
