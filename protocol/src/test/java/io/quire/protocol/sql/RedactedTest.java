package io.quire.protocol.sql;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RedactedTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '→',
      quoteCharacter = '´',
      textBlock =
          """
          SELECT a1 FROM `t 2` WHERE b='it''s' AND c = -1.5e3 → SELECT a1 FROM `t 2` WHERE b=? AND c = -?
          SELECT "x" + x'0a' + 0b1 + _utf8mb4'y' + N'z' → SELECT ? + ? + ? + _utf8mb4? + N?
          /* secret */ SELECT /*+ SET_VAR(a='secret') */ a -- secret → SELECT a
          SELECT /*!80000 'secret' */ AS b → SELECT ? AS b
          SELECT 1 FROM t WHERE a IN (1, 2, 3) LIMIT 5 → SELECT ? FROM t WHERE a IN (?, ...) LIMIT ?
          INSERT INTO t VALUES (1, NOW(), 'a'), (2, NOW(), 'b'), (3, NOW(), 'c') → INSERT INTO t VALUES (?, NOW(), ?), ...
          SELECT (a), (b), f(1), 2 → SELECT (a), (b), f(?), ?
          """)
  void leavesOutLiteralsAndComments(String sql, String expected) {
    assertThat(redacted(sql)).isEqualTo(expected);
  }

  @Test
  void givesOneLineOfBoundedLength() {
    assertThat(redacted("SELECT\n`a\nb`")).isEqualTo("SELECT `a b`");
    assertThat(redacted("SELECT " + "a + ".repeat(100_000) + "a"))
        .hasSize(Redacted.LONGEST + 3)
        .endsWith("...");
  }

  private static String redacted(String sql) {
    return Redacted.text(LexerTest.lex(sql, ""));
  }
}
