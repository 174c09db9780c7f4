package io.quire.router.sharding;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.protocol.sql.ConditionParser;
import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.Tokens;
import io.quire.router.config.TableRule;
import io.quire.router.schema.Column;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PrunerTest {
  private static final Placement MOD =
      new Placement(TableRule.Method.MOD, new KeyType(Columns.INT), 4, List.of());

  @ParameterizedTest
  @CsvSource(
      delimiter = '→',
      quoteCharacter = '´',
      textBlock =
          """
          k = 5 → {1}
          '5' = t.K → {1}
          `k` <=> NULL → {0}
          k IS NULL → {0}
          k IN (1, '2', -1) → {1, 2, 3}
          k = 1 AND (v = 2 OR v = 3) → {1}
          k = 1 AND v = 2 OR k = 2 → {1, 2}
          k = 1 || k = 2 → {1, 2}
          v BETWEEN 1 AND 2 AND k = 3 → {3}
          d > NOW() - INTERVAL 1 DAY AND k = 3 → {3}
          k = 1 /*! OR k = 2 */ → {1, 2}
          k = 1 /*!99999 OR k = 2 */ → {1}
          k = 1 AND k = 2 → {}
          """)
  void keepsOnlyTablesThatCanMatch(String where, String tables) {
    assertThat(prune(MOD, where)).hasToString(tables);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "k = 1 OR v = 2",
        "NOT k = 1",
        "NOT (k = 1)",
        "k NOT IN (1)",
        "k = 1 = 0",
        "k = 1 IS FALSE",
        "k = 1 + 1",
        "k = 1--1",
        "k = 1.0",
        "k = '1x'",
        "k = '1' '2'",
        "k = 0x01",
        "k < 1",
        "k IN (1, v)",
        "k IN (9007199254740993, '1')",
        "v BETWEEN 0 AND k = 1",
        "v = 1 XOR v = 2 AND k = 1",
        "CASE WHEN v AND k = 1 AND v THEN 0 ELSE 1 END",
        "d < d + INTERVAL 1 AND k = 1 AND 1 DAY",
        "{x v AND k = 1 AND v} = 0"
      })
  void keepsAllInDoubt(String where) {
    assertThat(prune(MOD, where).cardinality()).isEqualTo(4);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '→',
      quoteCharacter = '´',
      textBlock =
          """
          k >= '2024-01-01' AND k < '2025-01-01' → {1} → {0, 1, 2}
          k <= '2025-01-01' AND k > DATE '2024-06-01' → {1, 2} → {1, 2}
          k BETWEEN '2023-01-01' AND '2023-12-30 12:00:00' → {0} → {0}
          '2024-06-01T10:00:00' = k → {1} → {1}
          k = '2024-12-31 23:59:59.99' → {0, 1, 2} → {0, 1, 2}
          k > '2025-6-1' → {0, 1, 2} → {0, 1, 2}
          k IS NULL → {0, 1, 2} → {0, 1, 2}
          """)
  void prunesRangesOfDatesAndAllowsForATimestampsZone(
      String where, String datetime, String timestamp) {
    assertThat(prune(years(Columns.DATETIME), where)).hasToString(datetime);
    assertThat(prune(years(Columns.TIMESTAMP), where)).hasToString(timestamp);
  }

  @Test
  void aNumberDoesNotPruneAStringKey() {
    Placement hash =
        new Placement(TableRule.Method.HASH, new KeyType(Columns.NO_PAD), 4, List.of());
    assertThat(prune(hash, "k = 7").cardinality()).isEqualTo(4);
  }

  private static Placement years(Column column) {
    KeyType type = new KeyType(column);
    return new Placement(
        TableRule.Method.RANGE,
        type,
        3,
        List.of(type.parse("2024-01-01"), type.parse("2025-01-01")));
  }

  private static BitSet prune(Placement placement, String where) {
    Tokens tokens = Lexer.lex(where.getBytes(UTF_8), Dialect.of("utf8mb4", "", 80402));
    return new Pruner(placement, ConditionParser.parse(tokens, new Span(0, tokens.size())))
        .tables(Map.of());
  }
}
