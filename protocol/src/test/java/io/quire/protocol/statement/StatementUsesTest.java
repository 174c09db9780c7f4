package io.quire.protocol.statement;

import static io.quire.protocol.statement.StatementTest.parse;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.NamedLockCalls.Form;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The tables, calls and columns that are found in a statement without its grammar. */
class StatementUsesTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      SELECT * FROM a JOIN b                                  | a b | ''
      WITH w AS (TABLE a) SELECT * FROM w                     | a   | ''
      SELECT * FROM a, b x FOR UPDATE OF x                    | a b | b
      SELECT * FROM a WHERE k IN (SELECT k FROM b FOR UPDATE) | a b | b
      INSERT INTO a SELECT * FROM b                           | a b | a
      UPDATE a SET k = (SELECT k FROM b)                      | a b | a
      DELETE x FROM a AS x JOIN b                             | a b | a
      LOAD DATA LOCAL INFILE 'f' INTO TABLE a                 | a   | a
      CREATE TABLE a AS SELECT * FROM b                       | a b | a
      CREATE UNIQUE INDEX i ON a (k)                          | a   | a
      RENAME TABLE a TO b                                     | a b | a b
      CREATE VIEW v AS SELECT * FROM a                        | a   | ''
      """)
  void tables(String sql, String all, String written) {
    TableUses uses = TableUses.of(parse(sql));
    assertThat(names(uses.all())).isEqualTo(all);
    assertThat(names(uses.written())).isEqualTo(written);
  }

  @Test
  void callsWithoutArguments() {
    Tokens text =
        parse("INSERT INTO user () SELECT current_user, CURRENT_USER( ), d.user(), f(1), Schema()")
            .text();
    assertThat(FunctionCalls.niladic(text))
        .extracting(call -> tuple(call.name(), text.text(call.span())))
        .containsExactly(
            tuple("CURRENT_USER", "current_user"),
            tuple("CURRENT_USER", "CURRENT_USER( )"),
            tuple("SCHEMA", "Schema()"));
  }

  @Test
  void aKeywordBeforeABracketIsNoCall() {
    assertThat(FunctionCalls.mayOccurIn(parse("SELECT (a) FROM t WHERE a IN (1)").text()))
        .isFalse();
    assertThat(FunctionCalls.mayOccurIn(parse("SELECT `in`(1)").text())).isTrue();
  }

  @Test
  void theNamesOfLocks() {
    Tokens text =
        parse("DO GET_LOCK(CONCAT('a', 1), 0), GET_LOCK(@v, 0), GET_LOCK(UUID(), 0), GET_LOCK()")
            .text();
    assertThat(new NamedLockCalls(text).taken())
        .extracting(name -> tuple(text.text(name.span()), name.form()))
        .containsExactly(
            tuple("CONCAT('a', 1)", Form.CONSTANT),
            tuple("@v", Form.USER_VARIABLE),
            tuple("UUID()", Form.COMPUTED));
    assertThat(new NamedLockCalls(parse("DO RELEASE_ALL_LOCKS()").text()).releasesAll()).isTrue();
    assertThat(new NamedLockCalls(parse("DO 0 AND RELEASE_ALL_LOCKS()").text()).releasesAll())
        .isFalse();
  }

  @Test
  void columnsWithTheirDatabase() {
    Tokens text = parse("SELECT d.t.a, t.b, `e` . u . * FROM d.t").text();
    assertThat(QualifiedColumn.in(text))
        .extracting(column -> tuple(column.database(), column.table(), text.text(column.prefix())))
        .containsExactly(tuple("d", "t", "d."), tuple("e", "u", "`e` ."));
  }

  private static String names(List<TableName> tables) {
    return tables.stream().map(TableName::name).collect(joining(" "));
  }
}
