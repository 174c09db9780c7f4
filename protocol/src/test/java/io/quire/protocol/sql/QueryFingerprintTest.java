package io.quire.protocol.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class QueryFingerprintTest {
  private static final Dialect USUAL = Dialect.of("utf8mb4", "", 80402);

  private static final List<String> VALUES =
      List.of(
          "7",
          "1234",
          "1.5",
          "2e3",
          ".5",
          "-1",
          "1e",
          "0x1f",
          "12345678901234567890",
          "'a'",
          "''",
          "'it''s'",
          "'a\\'b'",
          "'a' 'b'",
          "\"a\"",
          "x'41'",
          "x'4'",
          "x",
          "0xabcd",
          "0b1",
          "7 OR 1",
          "7 -- ",
          "'a'/*!, 1*/");

  private static QueryFingerprint of(String sql) {
    return new QueryFingerprint(Lexer.lex(sql.getBytes(UTF_8), USUAL));
  }

  private static List<String> spelled(Tokens tokens) {
    return IntStream.range(0, tokens.size())
        .mapToObj(i -> tokens.kind(i) + " " + tokens.latin1(i) + " " + tokens.after(i))
        .toList();
  }

  @Test
  void aMatchHasTheTokensThatTheLexerGives() {
    int matches = 0;
    for (String form :
        List.of(
            "SELECT 1 FROM t WHERE a = ? AND f(b) IN (?,3) \n LIMIT 5",
            "SELECT 1 FROM t WHERE a=?",
            "UPDATE t SET a = a-?, b = CONCAT(c,?\n);")) {
      for (String first : VALUES) {
        QueryFingerprint known = of(form.replace("?", first + "\n"));
        for (String second : VALUES) {
          String sql = form.replace("?", second + "\n");
          QueryFingerprint matched = known.match(sql.getBytes(UTF_8), USUAL);
          if (matched != null) {
            matches++;
            assertThat(of(sql)).isEqualTo(known).hasSameHashCodeAs(known);
            assertThat(spelled(matched.tokens())).isEqualTo(spelled(of(sql).tokens()));
          }
        }
      }
    }
    assertThat(matches).isGreaterThan(3 * VALUES.size());
  }

  @Test
  void onlyComparedConstantsOfAQueryAreSlots() {
    assertThat(of("SELECT a = 1 FROM t WHERE 1 = 1 ORDER BY 1 LIMIT 2").slots()).isZero();
    assertThat(of("SELECT (SELECT 1 FROM u WHERE a = 1) FROM t HAVING b = 2").slots()).isZero();
    assertThat(of("SELECT * FROM t JOIN u ON a = b JOIN (SELECT c = 1) d").slots()).isZero();
    assertThat(
            of("SELECT 1 FROM (SELECT a FROM t WHERE a = 1) d JOIN u ON b = 2"
                    + " WHERE EXISTS (SELECT c = 3 FROM v WHERE c = 4 LIMIT 5)")
                .slots())
        .isEqualTo(3);
    assertThat(of("SELECT 1 FROM t WHERE a IN (1, 2) AND b BETWEEN 'a' AND 'b'").slots())
        .isEqualTo(4);
    assertThat(of("SELECT 1 FROM t WHERE a BETWEEN DATE'1' AND DATE '2' AND b = X'41'").slots())
        .isEqualTo(3);
  }

  @Test
  void anotherDialectDoesNotMatch() {
    QueryFingerprint known = of("SELECT 1 FROM t WHERE a = 'b'");
    assertThat(known.match(known.tokens().sql(), Dialect.of("utf8mb4", "ANSI_QUOTES", 80402)))
        .isNull();
  }
}
