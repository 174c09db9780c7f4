package io.quire.router.sharding;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.router.config.TableRule;
import io.quire.router.schema.Column;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Where rows live is a stored format. A change to any value here loses users' rows. */
class PlacementTest {
  private static final Map<String, Column> COLUMNS =
      Map.of(
          "int",
          Columns.INT,
          "unsigned",
          Columns.BIGINT_UNSIGNED,
          "date",
          Columns.DATE,
          "datetime",
          Columns.DATETIME,
          "timestamp",
          Columns.TIMESTAMP,
          "bytes",
          Columns.BYTES,
          "no pad",
          Columns.NO_PAD,
          "pad space",
          Columns.PAD_SPACE);

  @ParameterizedTest
  @CsvSource({
    "int, 0, 8bd66332999b4192, 6, 655",
    "int, 7, 7aedddb772826587, 4, 567",
    "int, 0007, 7aedddb772826587, 4, 567",
    "int, -1, ff45af1acc00771f, 1, 874",
    "int, 42, a428ce5471163b02, 5, 301",
    "unsigned, 42, a428ce5471163b02, 5, 301",
    "unsigned, 9223372036854775807, 6300418661f0632c, 3, 361",
    "unsigned, 18446744073709551615, 36b5531abed6d2d0, 3, 761",
    "date, 2024-01-31, 3078ee2fca758e9d, 0, 617",
    "datetime, 2024-01-31 00:00:00.0, 3078ee2fca758e9d, 0, 617",
    "datetime, 2024-01-31 23:59:59.5, a20bffaaf57ed842, 4, 741",
    "timestamp, 1706659200.0, 3078ee2fca758e9d, 0, 617",
    "timestamp, 1706745599.5, a20bffaaf57ed842, 4, 741",
    "bytes, '', f52a15e9a9b5e89b, 5, 978",
    "bytes, 00FF, a70bee94c6c8447b, 0, 947",
    "no pad, 1EB51C47, 9e080b29bc138a70, 0, 771",
    "pad space, 00550041, 311ec7b7b2290eb4, 6, 582",
    "pad space, 0055004100200020, 311ec7b7b2290eb4, 6, 582",
    "pad space, 0020, f52a15e9a9b5e89b, 5, 978"
  })
  void hashesToFixedTables(String column, String shown, String hash, int ofEight, int ofThousand) {
    KeyType type = new KeyType(COLUMNS.get(column));
    Key key = type.ofShown(shown);
    assertThat(HexFormat.of().toHexDigits(KeyHash.of(key.bytes()))).isEqualTo(hash);
    assertThat(hash(type, 8).tableOf(key)).isEqualTo(ofEight);
    assertThat(hash(type, 1000).tableOf(key)).isEqualTo(ofThousand);
  }

  @Test
  void appendingATableMovesOnlyItsShare() {
    KeyType type = new KeyType(Columns.INT);
    int moved = 0;
    for (int value = 0; value < 90_000; value++) {
      Key key = type.ofShown(Integer.toString(value));
      int after = hash(type, 9).tableOf(key);
      if (after != hash(type, 8).tableOf(key)) {
        assertThat(after).isEqualTo(8);
        moved++;
      }
    }
    assertThat(moved).isBetween(9_600, 10_400);
  }

  @ParameterizedTest
  @CsvSource({"0, 0", "7, 2", "-1, 4", "-5, 0", "18446744073709551614, 4", ", 0"})
  void modIsNeverNegative(String value, int table) {
    KeyType type = new KeyType(Columns.BIGINT_UNSIGNED);
    assertThat(new Placement(TableRule.Method.MOD, type, 5, List.of()).tableOf(type.ofShown(value)))
        .isEqualTo(table);
  }

  @ParameterizedTest
  @CsvSource({", 0", "-11, 0", "-10, 1", "9, 1", "99, 1", "100, 2", "1000, 2"})
  void eachBoundStartsTheNextTable(String value, int table) {
    KeyType type = new KeyType(Columns.INT);
    Placement range =
        new Placement(
            TableRule.Method.RANGE, type, 3, List.of(type.ofShown("-10"), type.ofShown("100")));
    assertThat(range.tableOf(type.ofShown(value))).isEqualTo(table);
  }

  private static Placement hash(KeyType type, int tables) {
    return new Placement(TableRule.Method.HASH, type, tables, List.of());
  }
}
