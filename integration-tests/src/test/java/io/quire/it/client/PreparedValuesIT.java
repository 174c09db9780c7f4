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

import io.quire.it.rig.Deployment;
import io.quire.it.rig.EveryType;
import io.quire.it.rig.Parameter;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Wire;
import io.quire.protocol.wire.ColumnType;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Every type as a parameter and as a column of the binary protocol, beside one MySQL. */
class PreparedValuesIT {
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

  @AutoClose private static Deployment deployment;

  @BeforeAll
  static void load() {
    deployment =
        new Deployment(
            "prepared_values",
            eightTables("kinds", "hash", "id") + eightTables("days", "hash", "day"));
    try (Twin twin = deployment.serve().twin()) {
      twin.agree("SET sql_mode = ''");
      for (String table : List.of("kinds", "plain")) {
        twin.create(table, EveryType.definition());
        twin.fill(table, EveryType.ROWS, EveryType::row);
      }
    }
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
        deployment,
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
        deployment,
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
        deployment,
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
        deployment,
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
}
