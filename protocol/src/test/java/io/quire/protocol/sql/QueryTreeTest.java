package io.quire.protocol.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class QueryTreeTest {
  @Test
  void theLastClausesOfASetOperationBelongToTheWhole() {
    Query.With with =
        (Query.With)
            lex("WITH w AS (SELECT 1) (SELECT a FROM t LIMIT 1) UNION ALL SELECT b FROM w ORDER BY 1 DESC, a LIMIT 2, 3")
                .queries()
                .root();
    Query.SetOperation union = (Query.SetOperation) with.body();
    assertThat(with.tables()).extracting(CommonTable::name).containsExactly("w");
    assertThat(union.unionAll()).isTrue();
    assertThat(union.limit()).isEqualTo(new Limit(2, 3));
    assertThat(union.orderBy().terms())
        .map(term -> term.expression().text() + " " + term.descending())
        .containsExactly("1 true", "a false");
    assertThat(((Query.Bracketed) union.operands().get(0)).inner().limit())
        .isEqualTo(new Limit(0, 1));
    assertThat(union.operands().get(1)).isInstanceOf(QueryBlock.class);
    assertThat(union.operands().get(1).limit()).isNull();
  }

  @Test
  void eachWayToABlockLeadsToTheSameNode() {
    Tokens tokens = lex("SELECT a FROM t WHERE a IN (SELECT b FROM u)");
    QueryBlock outer = requireNonNull(tokens.queries().rootBlock());
    assertThat(tokens.queries().blocks().get(0)).isSameAs(outer);
    assertThat(tokens.queries().blocks().get(1))
        .isSameAs(requireNonNull(outer.where().comparison()).right().subquery());
  }

  @Test
  void aBlockMayHaveSeveralLocks() {
    QueryBlock block =
        requireNonNull(
            lex("SELECT 1 FROM t, u, v FOR UPDATE OF t, d.u NOWAIT FOR SHARE OF v SKIP LOCKED")
                .queries()
                .rootBlock());
    assertThat(block.locks())
        .map(lock -> lock.mode().sql() + lock.tables() + lock.noWait() + " " + lock.skipLocked())
        .containsExactly("FOR UPDATE[t, u]true false", "FOR SHARE[v]false true");
  }

  @ParameterizedTest
  @ValueSource(strings = {"a = t.b", "(a) = ((t.b))"})
  void twoColumnsAreEquated(String condition) {
    assertThat(expression(condition).equatedColumns())
        .containsExactly(new ColumnName(null, "a"), new ColumnName("t", "b"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "NOT a = b",
        "a = b OR c",
        "a = b = c",
        "a NOT IN (1)",
        "a = b IS NULL",
        "a BETWEEN b AND c = d",
        "@v := a = b",
        "CASE WHEN a = b THEN 1 END"
      })
  void anOperatorInsideAnotherMakesNoComparison(String condition) {
    assertThat(expression(condition).comparison()).isNull();
  }

  @Test
  void aCallMustBeTheWholeExpression() {
    Aggregate count = requireNonNull(expression("count(DISTINCT a, f(b, c))").aggregate());
    assertThat(count.operands()).map(Expression::text).containsExactly("a", "f(b, c)");
    assertThat(expression("COUNT(a) + 1").call()).isNull();
    assertThat(expression("COUNT(a) OVER ()").aggregate()).isNull();
  }

  @Test
  void aSubqueryKeepsItsOwnBrackets() {
    assertThat(expression("((a + 1))").unbracketed().text()).isEqualTo("a + 1");
    assertThat(expression("((SELECT 1))").unbracketed().text()).isEqualTo("(SELECT 1)");
    assertThat(expression("(a) + (b)").unbracketed().text()).isEqualTo("(a) + (b)");
  }

  @Test
  void neitherLengthNorDepthOverflowsTheStack() {
    Query wide = lex("SELECT 1" + " UNION SELECT 1".repeat(50_000)).queries().root();
    assertThat(((Query.SetOperation) wide).operands()).hasSize(50_001);
    Query deep =
        lex("(SELECT 1 UNION ".repeat(1000) + "SELECT 1" + ")".repeat(1000)).queries().root();
    assertThat(deep).isInstanceOf(Query.Bracketed.class);
  }

  private static Expression expression(String sql) {
    Tokens tokens = lex(sql);
    return new Expression(tokens, tokens.all());
  }

  private static Tokens lex(String sql) {
    return Lexer.lex(sql.getBytes(UTF_8), Dialect.of("utf8mb4", "", 80402));
  }
}
