package io.quire.protocol.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.protocol.error.SqlError;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Whatever the bytes, the lexer and the parsers give a result or an error for the client. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class AnyTextTest {
  private static final List<Dialect> DIALECTS =
      List.of(
          Dialect.of("utf8mb4", "", 80402),
          Dialect.of("latin1", "ANSI_QUOTES,NO_BACKSLASH_ESCAPES,PIPES_AS_CONCAT", 80402));

  /** A blank parts the pieces that are shuffled. */
  private static final List<String> STATEMENTS =
      """
      SELECT DISTINCT a , t.b AS `c` , COUNT ( * ) 'n' , d.t.* FROM d . t AS u USE INDEX ( i ) WHERE a BETWEEN 1 AND 2.5e3 OR NOT b IN ( 'x' , - 0x1F , NULL ) GROUP BY a HAVING n > ? ORDER BY 1 DESC , b LIMIT 5 , 10 FOR UPDATE OF u
      SELECT * FROM t WHERE ( a <=> _utf8mb4 'é' COLLATE x && b IS NULL ) || c < DATE '2024-01-01' + INTERVAL - 1 DAY AND d LIKE "a%" LIMIT 18446744073709551615 OFFSET 1
      WITH RECURSIVE w ( a ) AS ( SELECT 1 UNION ALL TABLE t ) SELECT SUM ( a ) OVER ( ) FROM ( w , { OJ t LEFT JOIN u USING ( a ) } ) JOIN LATERAL ( SELECT @v := @@x ) l ON EXISTS ( VALUES ROW ( 1 ) ) INTO @a
      INSERT IGNORE INTO t ( a , t.b ) VALUES ( 1 , DEFAULT ) , ROW ( X'00' , b'1' ) AS n ( x ) ON DUPLICATE KEY UPDATE a = VALUES ( a ) , b = n.b
      REPLACE t SET a = CASE WHEN TRUE THEN .5 END , b := N'x' 'y'
      UPDATE /*+ SET_VAR(a=1) */ t u SET a = a + 1 WHERE /*!50000 b >= 1 */ /*!99999 AND c */ ORDER BY a LIMIT 1 ;
      DELETE QUICK FROM t WHERE a <> 1 XOR b ; CREATE PROCEDURE p ( ) BEGIN IF a THEN DO 1 ; END IF ; END
      LOAD DATA LOCAL INFILE 'f' REPLACE INTO TABLE t CHARACTER SET x FIELDS TERMINATED BY '\\t' ( a , @b ) SET c = @b
      """
          .lines()
          .toList();

  private static final List<String> PIECES =
      List.of(
          (String.join(" ", STATEMENTS)
                  + " ' \" ` `` '' \\ /* /*! /*M! */ -- # \n \0 @ @@ 1e 0x 1e999999999 99999999999999999999")
              .split(" "));

  private final Random random = new Random(20_240_229);

  @Test
  void randomBytes() {
    for (int round = 0; round < 30_000; round++) {
      byte[] sql = new byte[random.nextInt(24)];
      for (int i = 0; i < sql.length; i++) {
        sql[i] = (byte) (random.nextBoolean() ? random.nextInt(256) : anyOf(PIECES).charAt(0));
      }
      read(sql);
    }
  }

  @Test
  void garbledStatements() {
    int understood = 0;
    for (int round = 0; round < 60_000; round++) {
      List<String> pieces = new ArrayList<>(List.of(anyOf(STATEMENTS).split(" ")));
      for (int edits = 1 + random.nextInt(3); edits > 0 && !pieces.isEmpty(); edits--) {
        int at = random.nextInt(pieces.size());
        switch (random.nextInt(5)) {
          case 0 -> pieces.add(at, anyOf(PIECES));
          case 1 -> pieces.set(at, anyOf(PIECES));
          case 2 -> pieces.set(at, pieces.get(at) + anyOf(PIECES));
          case 3 -> pieces.subList(at, Math.min(pieces.size(), at + 1 + random.nextInt(4))).clear();
          default -> pieces.subList(at, pieces.size()).clear();
        }
      }
      understood += read(String.join(" ", pieces).getBytes(UTF_8)) ? 1 : 0;
    }
    assertThat(understood).as("statements that got past every parser").isGreaterThan(3000);
  }

  /**
   * Long runs are where recursion overflows the stack, and where quadratic work looks like a hang.
   */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "NOT ",
        "- ",
        "a OR ",
        "a AND ",
        "a BETWEEN ",
        "CASE WHEN ",
        "'a' ",
        "a.",
        "t JOIN ",
        "a, ",
        "/*!1*/",
        "/*!99999 /* ",
        "1 UNION SELECT ",
        "BEGIN ",
        "(",
        "1;"
      })
  void longRuns(String piece) {
    for (String start : List.of("SELECT ", "SELECT * FROM ", "DELETE FROM t WHERE a = ")) {
      read((start + piece.repeat(50_000) + "1").getBytes(UTF_8));
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"(", "a OR (b AND ", "a IN (SELECT a FROM t WHERE ", "(SELECT * FROM ", "- ("})
  void theDeepestNestingThatAMapAllows(String opening) {
    for (String start :
        List.of("SELECT * FROM ", "SELECT * FROM t WHERE ", "SELECT * FROM t WHERE a = ")) {
      read((start + opening.repeat(1000) + "a" + ")".repeat(1000)).getBytes(UTF_8));
    }
  }

  private String anyOf(List<String> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  private boolean read(byte[] sql) {
    Dialect dialect = DIALECTS.get(random.nextInt(DIALECTS.size()));
    boolean understood = true;
    List<Runnable> readers =
        List.of(
            () -> splitScript(sql, dialect),
            () -> TableReferences.in(Lexer.lex(sql, dialect)),
            () -> substitute(Lexer.lex(sql, dialect)),
            () -> outline(Lexer.lex(sql, dialect)),
            () -> parse(Lexer.lex(sql, dialect)));
    for (Runnable reader : readers) {
      try {
        reader.run();
      } catch (SqlError refusal) {
        understood = false;
      } catch (RuntimeException | StackOverflowError e) {
        throw new AssertionError(new String(sql, 0, Math.min(sql.length, 400), UTF_8), e);
      }
    }
    return understood;
  }

  private static void splitScript(byte[] sql, Dialect dialect) {
    long length = 0;
    for (Script script = new Script(sql); script.hasNext(); ) {
      length += script.next(dialect).length;
    }
    assertThat(length).isLessThanOrEqualTo(sql.length);
  }

  private static void substitute(Tokens tokens) {
    if (tokens.size() > 1) {
      Substitution.apply(tokens, Map.of(Span.at(1), "?"));
    }
  }

  /** What a gather reads of a statement. */
  private static void outline(Tokens tokens) {
    if (tokens.is(0, "UPDATE") || tokens.is(0, "DELETE")) {
      Dml.parse(tokens, 0);
    }
    tokens.queries().commonTables();
    tokens.queries().locks();
    UnionQuery.of(tokens.queries().root());
    for (QueryBlock block : tokens.queries().blocks()) {
      block.expressions().columns();
      block.expressions().aggregates();
      block.items().forEach(SelectItem::label);
      block.from().tables().stream()
          .flatMap(table -> table.conjuncts().stream())
          .forEach(Expression::equatedColumns);
    }
  }

  private static void parse(Tokens tokens) {
    switch (tokens.keyword(0)) {
      case "INSERT", "REPLACE" -> {
        Insert insert = Insert.parse(tokens);
        for (int row = 0; row < insert.rows().size(); row++) {
          insert.values(row).forEach(Expression::literal);
        }
      }
      case "UPDATE", "DELETE" -> Dml.parse(tokens, 0).where().condition();
      case "LOAD" -> Load.parse(tokens);
      default -> Select.parse(tokens).where().condition();
    }
  }
}
