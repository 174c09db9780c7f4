package io.quire.protocol.sql;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.Collectors;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A table that is missed here would be answered from its empty stub. */
class TableReferencesTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '→',
      quoteCharacter = '´',
      textBlock =
          """
          SELECT x, y FROM a, d.b z WHERE x IN (1, 2) ORDER BY x, y → a b
          SELECT EXTRACT(YEAR FROM x), CONVERT(y USING utf8) FROM DUAL → ´´
          SELECT 1 FROM a JOIN b USING (x) LEFT JOIN c ON f(x, y), e → a b c e
          SELECT 1 FROM ((a, b) STRAIGHT_JOIN (SELECT 1 FROM c) z) → a b c
          SELECT 1 FROM a FORCE INDEX FOR ORDER BY (i), b → a b
          SELECT 1 FROM { OJ a LEFT JOIN b ON 1 }, quick → a b quick
          SELECT (SELECT 1 FROM a) UNION TABLE b → a b
          SELECT 1 FROM a WHERE x IN (TABLE b) FOR UPDATE → a b
          SELECT 1 FROM a, LATERAL (SELECT 1 FROM .b) z → a b
          WITH z AS (SELECT 1 FROM a) UPDATE b, c SET x = 1, y = 2 → a b c
          INSERT IGNORE a (x) SELECT 1 FROM b ON DUPLICATE KEY UPDATE x = 1, y = 2 → a b
          REPLACE INTO a VALUES (REPLACE(x, 1, 2)), (2) → a
          DELETE QUICK FROM a USING a, b → a a b
          DELETE FROM a USING (a JOIN b USING (x)) → a a b
          DELETE FROM a, b USING (a), b JOIN c USING (x, y) → a b a b c
          DELETE a FROM a JOIN b USING (x) → a a b
          CREATE TABLE a (x INT) ENGINE = MERGE UNION = (d.b, c) → a b c
          (SELECT 1 FROM a) UNION (SELECT x, y FROM b) ORDER BY x, y → a b
          DELETE a.* FROM a JOIN b → a a b
          SET @x = (SELECT 1 /*!80000 FROM a */) → a
          """)
  void findsEveryTable(String sql, String tables) {
    assertThat(
            TableReferences.in(LexerTest.lex(sql, "")).stream()
                .map(TableName::name)
                .collect(Collectors.joining(" ")))
        .isEqualTo(tables);
  }
}
