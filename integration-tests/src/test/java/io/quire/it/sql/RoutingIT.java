package io.quire.it.sql;

import static io.quire.it.rig.Deployment.eightTables;
import static io.quire.it.rig.Samples.time;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Rows go where the map says, and pruning never loses a row that MySQL would match. */
class RoutingIT {
  private static final Pattern PHYSICAL_TABLE = Pattern.compile("s[01]\\.\\w+_\\d");

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();
  @AutoClose private final Shards shards = deployment.shards();

  @BeforeAll
  static void serve() {
    deployment =
        new Deployment(
            "routing",
            eightTables("hashed", "hash", "k")
                + eightTables("modded", "mod", "k")
                + eightTables("ranged", "range", "k", "bounds: [-10, 0, 7, 8, 20, 30, 100]")
                + eightTables("lettered", "range", "k", "bounds: [b, D, f, H, o, t, Z]")
                + eightTables(
                    "dated",
                    "range",
                    "k",
                    """
                    bounds: ["2024-01-02", "2024-01-03", "2024-01-04", "2024-01-05",
                      "2024-01-06", "2024-01-07", "2024-01-08"]"""));
    deployment.serve();
  }

  private List<String> tablesOf(String table, String condition) {
    String plan = twin.gateway().plan("SELECT * FROM " + table + " WHERE " + condition);
    return PHYSICAL_TABLE.matcher(plan).results().map(MatchResult::group).distinct().toList();
  }

  private void conditionsAgree(String table, String conditions) {
    conditions.lines().forEach(where -> twin.agree("SELECT * FROM " + table + " WHERE " + where));
  }

  @Test
  void rowsLieWhereTheMethodPutsThem() {
    for (String table : List.of("hashed", "modded", "ranged")) {
      twin.create(table, "id INT PRIMARY KEY, k INT");
      twin.fill(table, 800, i -> i + ", " + (i - 400));
    }
    assertThat(shards.sizes("hashed", "TRUE")).allMatch(size -> size > 60 && size < 140);
    assertThat(shards.sizes("modded", "k IN (-1, -8, 3, 11)"))
        .containsExactly(1L, 0L, 0L, 2L, 0L, 0L, 0L, 1L);
    twin.agree("INSERT INTO ranged VALUES (-1, NULL)");
    assertThat(shards.sizes("ranged", "TRUE"))
        .containsExactly(391L, 10L, 7L, 1L, 12L, 10L, 70L, 300L);

    assertThat(tablesOf("hashed", "k = 7")).hasSize(1).isEqualTo(tablesOf("hashed", "k = '7'"));
    assertThat(tablesOf("modded", "k IN (1, 9, 14) AND id > 0"))
        .containsExactly("s0.modded_1", "s1.modded_6");
    assertThat(tablesOf("ranged", "k BETWEEN 7 AND 19"))
        .containsExactly("s0.ranged_3", "s1.ranged_4");
    assertThat(tablesOf("ranged", "k >= 100 OR k < -11"))
        .containsExactly("s0.ranged_0", "s1.ranged_7");
  }

  @ParameterizedTest
  @ValueSource(strings = {"hashed", "modded", "ranged"})
  void integerKeysAreFoundHoweverTheyAreWritten(String table) {
    twin.create(table, "id INT PRIMARY KEY, k BIGINT DEFAULT 21");
    twin.fill(table, 140, i -> i + ", " + (i % 2 == 0 ? i - 20 : "'" + (i - 20) + "'"));
    twin.agree(
        "INSERT INTO " + table + " VALUES (200, NULL), (201, DEFAULT), (202, 6.5), (203, '007')",
        "INSERT INTO " + table + " VALUES (204, 3 + 4), (205, TRUE), (206, 0x07), (207, ' 8')",
        "INSERT INTO " + table + " VALUES (208, 9007199254740992), (209, 9007199254740993)",
        "INSERT INTO " + table + " VALUES (210, -9223372036854775808), (211, 9223372036854775807)",
        "INSERT IGNORE INTO " + table + " VALUES (212, 'seven'), (213, 99999999999999999999)",
        "INSERT INTO " + table + " (id) VALUES (214)");
    conditionsAgree(
        table,
        """
        k = 7
        7 = k
        k = '7'
        k = '07'
        k = ' 7'
        k = '7up'
        k = '1' '7'
        k = 7.0
        k = 7e0
        k = 7.5
        k = 0x07
        k = b'111'
        k = - -7
        k = 3 + 4
        k = 7 + 1
        1 + 7 = k
        k = TRUE
        k = ''
        k = 0
        k = 21
        k = 7 = 0
        k = 7 IS NOT TRUE
        k = id
        k <=> NULL
        k IS NULL
        k = NULL
        k = 9007199254740993
        k = 9007199254740993e0
        k = 9223372036854775807
        k = -9223372036854775808
        k = 99999999999999999999
        k IN (7, '8', 9.0, NULL)
        k IN (7, id - 20)
        k NOT IN (7, 8)
        (k, id) IN ((7, 27), (8, 28))
        NOT k = 7
        NOT (k <> 7)
        !k = 0
        k = 7 OR id = 3
        k = 7 || id = 3
        k = 7 XOR id < 30
        k = 7 AND id = 27 OR id = 3
        k = 7 /*! OR id = 3 */
        k = 7 /* OR id = 3 */
        id BETWEEN 0 AND k = 0
        id NOT BETWEEN 1 AND 5 AND k = 7
        CASE WHEN id > 0 AND k = 7 AND id < 99 THEN 0 ELSE 1 END
        k BETWEEN 6 AND 8
        k BETWEEN 8 AND 6
        k NOT BETWEEN 0 AND 99
        k > 6.5 AND k < 8.5
        k > -0.5 AND k <= '20'
        8 > k AND -10 <= k
        k < 0 OR k >= 100
        k = 7 AND k = 8
        """);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "VARCHAR(10) COLLATE utf8mb4_0900_ai_ci",
        "VARCHAR(10) COLLATE utf8mb4_general_ci",
        "VARCHAR(10) COLLATE utf8mb4_bin",
        "CHAR(10) COLLATE utf8mb4_0900_ai_ci",
        "VARCHAR(10) CHARACTER SET latin1",
        "VARBINARY(10)"
      })
  void stringKeysThatMySqlFindsEqualAreFoundTogether(String type) {
    List<String> keys =
        List.of(
            "'UA'",
            "'ua'",
            "'Ua '",
            "'üa'",
            "'ÜA'",
            "' ua'",
            "'ua\\t'",
            "'u\\0a'",
            "''",
            "' '",
            "'ß'",
            "'ss'",
            "'s'",
            "'æ'",
            "'AE'",
            "'7'",
            "'07'",
            "'7.0'",
            "7",
            "'o''k'",
            "\"o'k\"",
            "'b'",
            "'B'",
            "'d'",
            "'z'",
            "'Z'",
            "X'7561'",
            "_latin1 X'FC61'",
            "N'ua'",
            "'u' 'a'",
            "NULL");
    for (String table : List.of("hashed", "lettered")) {
      if (table.equals("lettered") && type.matches("(?i).*bin.*")) {
        // Its bounds ascend only where case is ignored.
        continue;
      }
      twin.create(table, "id INT PRIMARY KEY, k " + type);
      twin.fill(table, keys.size(), i -> i + ", " + keys.get(i));
      for (String key : keys) {
        twin.agree("SELECT * FROM " + table + " WHERE k = " + key);
      }
      conditionsAgree(
          table,
          """
          k IN ('ua', 'SS', '')
          k IN ('ua', 7)
          k = 0
          k = BINARY 'ua'
          k LIKE 'u%'
          k >= 'd' AND k < 'u'
          k BETWEEN 'A' AND 'b'
          k > 'Z'
          k < 8
          """);
      if (type.contains("utf8mb4")) {
        conditionsAgree(table, "k = 'UA' COLLATE utf8mb4_unicode_ci");
      }
      assertThat(tablesOf(table, "k = 'UA'")).hasSize(1);
    }
  }

  @Test
  void aUniqueKeyOnTheShardKeyHoldsAcrossSpellings() {
    twin.create("hashed", "k VARCHAR(10) PRIMARY KEY");
    twin.agree("INSERT INTO hashed VALUES ('UA'), ('Straße'), ('été')");
    for (String spelling : List.of("ua", "uA", "STRASSE", "ETE", "Été")) {
      String insert = "INSERT INTO hashed VALUES ('" + spelling + "')";
      Answer duplicate = twin.oracle().failure(insert);
      Twin.assertSame(insert, twin.gateway().answer(insert), duplicate);
    }
  }

  @Test
  void aKeyRoutesAlikeInEveryClientCharacterSet() {
    twin.create("hashed", "id INT PRIMARY KEY, k VARCHAR(10) COLLATE utf8mb4_bin");
    twin.fill("hashed", 20, i -> i + ", 'é" + i + "'");
    try (Twin latin = deployment.twin("characterEncoding=Cp1252")) {
      latin.fill("hashed", 20, i -> (i + 20) + ", 'é" + i + "'");
      for (int i = 0; i < 20; i++) {
        String query = "SELECT id FROM hashed WHERE k = 'é" + i + "'";
        latin.agree(query);
        twin.agree(query);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"DATE", "DATETIME", "DATETIME(3)"})
  void dateKeysAreFoundHoweverTheyAreWritten(String type) {
    List<String> keys =
        List.of(
            "'2024-01-03'",
            "'2024-1-3'",
            "'24/01/03'",
            "20240103",
            "'20240103000000'",
            "DATE '2024-01-03'",
            "'2024-01-03T00:00:00'",
            "'2024-01-03 23:59:59.9999'",
            "'2024-01-04 23:59:59.6'",
            "'2024-01-05 01:00:00+03:00'",
            "'2024-01-01' + INTERVAL 5 DAY",
            "NULL");
    for (String table : List.of("hashed", "dated")) {
      twin.create(table, "id INT PRIMARY KEY, k " + type);
      twin.fill(table, 40, i -> i + ", " + time(6 * 3600L * i));
      twin.fill(table, keys.size(), i -> (i + 100) + ", " + keys.get(i));
      for (String key : keys) {
        for (String operator : List.of("=", "<", ">=")) {
          twin.agree("SELECT * FROM " + table + " WHERE k " + operator + " " + key);
        }
      }
      conditionsAgree(
          table,
          """
          k IN ('2024-01-04', '2024-01-05 00:00:00', '2024-01-06')
          k BETWEEN '2024-01-02' AND '2024-01-04'
          k > '2024-01-02 23:59:59' AND k <= '2024-01-03 00:00:00.5'
          k < '2024-01-03 00:00:00.0001'
          k LIKE '2024-01-03%'
          DATE(k) = '2024-01-03'
          """);
      assertThat(tablesOf(table, "k = '2024-01-03'")).hasSize(1);
    }
    assertThat(tablesOf("dated", "k >= '2024-01-04' AND k < '2024-01-06'"))
        .containsExactly("s0.dated_3", "s1.dated_4");
  }

  @Test
  void theSessionsSqlModeDecidesHowAStatementReads() {
    twin.create("hashed", "id INT PRIMARY KEY, k VARCHAR(10)");
    twin.agree(
        "INSERT INTO hashed VALUES (1, 'a\\\\'), (2, 'ab'), (3, 'k'), (4, 'a'), (5, 'a\\\\n')");
    twin.agree(
        "SET sql_mode = 'ANSI_QUOTES,PIPES_AS_CONCAT,NO_BACKSLASH_ESCAPES'",
        "INSERT INTO \"hashed\" VALUES (6, 'a\\'), (7, 'a' || 'b')");
    conditionsAgree("\"hashed\"", "k = \"k\"\nk = 'a' || 'b'\nk = 'a\\'\n\"k\" = 'a\\n'");
  }
}
