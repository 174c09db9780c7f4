package io.quire.protocol.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LexerTest {
  static Tokens lex(String sql, String mode) {
    return Lexer.lex(sql.getBytes(UTF_8), Dialect.of("utf8mb4", mode, 80402));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '→',
      quoteCharacter = '´',
      textBlock =
          """
          a<=>b → ´´ → WORD a, SYMBOL <=>, WORD b
          1e3x 1x .5 0x1F 0x1G → ´´ → NUMBER 1e3, WORD x, WORD 1x, NUMBER .5, BINARY 0x1F, WORD 0x1G
          t.from.1a → ´´ → NAME t, SYMBOL ., NAME from, SYMBOL ., NAME 1a
          1--2 -- rest → ´´ → NUMBER 1, SYMBOL -, SYMBOL -, NUMBER 2
          'a''b' x'0a' "c" → ´´ → STRING 'a''b', BINARY x'0a', STRING "c"
          "c" → ANSI_QUOTES → NAME "c"
          'a\\' #' → ´´ → STRING 'a\\' #'
          'a\\' #' → NO_BACKSLASH_ESCAPES → STRING 'a\\'
          @a @'b c' @@session.x;; → ´´ → USER_VARIABLE @a, USER_VARIABLE @'b c', SYSTEM_VARIABLE @@session.x
          a/*!80000b*//*!90000 c *//*M! d */ → ´´ → WORD a, WORD b
          /*! '*/' */ → ´´ → STRING '*/'
          1 --/*!*/ 2 → ´´ → NUMBER 1, SYMBOL -, SYMBOL -, NUMBER 2
          """)
  void splitsAsMySqlDoes(String sql, String mode, String expected) {
    Tokens tokens = lex(sql, mode);
    assertThat(
            IntStream.range(0, tokens.size())
                .mapToObj(i -> tokens.kind(i) + " " + tokens.latin1(i))
                .collect(Collectors.joining(", ")))
        .isEqualTo(expected);
  }

  @Test
  void refusesACharacterSetWithBackslashesInsideCharacters() {
    assertThatThrownBy(() -> Dialect.of("gbk", "", 80402)).hasMessageContaining("gbk");
  }

  @Test
  void refusesWhatOnlyTheServersCharacterSetMakesAComment() {
    byte[] sql = {'1', '-', '-', (byte) 0xa0, '2'};
    assertThatThrownBy(() -> Lexer.lex(sql, Dialect.of("latin1", "", 80402)))
        .hasMessageContaining("outside ASCII");
  }

  @Test
  void refusesEndlessNesting() {
    assertThatThrownBy(() -> lex("(".repeat(100_000), "")).hasMessageContaining("nested brackets");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '→',
      quoteCharacter = '´',
      textBlock =
          """
          a b → b
          a + b → ´´
          f(a) 'b' → b
          'a' 'b' → ´´
          DATE '2024-01-01' → ´´
          a IS NULL → ´´
          a COLLATE b → ´´
          a + INTERVAL 1 DAY → ´´
          a + INTERVAL 1 DAY day → day
          CASE a WHEN 1 THEN b END → ´´
          CASE a WHEN 1 THEN b END end → end
          a AS `x``y` → x`y
          """)
  void findsAnItemsAlias(String item, String alias) {
    Tokens tokens = lex(item, "");
    assertThat(Objects.toString(SelectItem.parse(tokens, new Span(0, tokens.size())).alias(), ""))
        .isEqualTo(alias);
  }
}
