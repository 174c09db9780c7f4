package io.quire.protocol.sql.ddl;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Tokens;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClausesTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          CREATE TABLE t ($, a INT, $, $)         | CREATE TABLE t (a INT)
          ALTER TABLE t ADD $                     | ALTER TABLE t
          ALTER TABLE t ADD $, DROP a, ADD $      | ALTER TABLE t DROP a
          ALTER TABLE t ADD (a INT, $), ADD ($)   | ALTER TABLE t ADD (a INT)
          ALTER TABLE t ADD ($, $), DROP a        | ALTER TABLE t DROP a
          """)
  void aRemovedClauseTakesItsCommaAlong(String before, String after) {
    Tokens tokens =
        Lexer.lex(
            before.replace("$", "FOREIGN KEY (a) REFERENCES p (id)").getBytes(UTF_8),
            Dialect.of("utf8mb4", "", 80400));
    Clauses clauses = new Clauses(tokens);
    DdlParser.parse(tokens).foreignKeys().forEach(clauses::remove);
    assertThat(new String(clauses.edited().sql(), UTF_8)).isEqualToIgnoringWhitespace(after);
  }
}
