package io.quire.router.planner;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.Tokens;
import io.quire.router.engine.Concatenate;
import io.quire.router.engine.Merge;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.engine.ScanCount;
import io.quire.router.engine.SingleTable;
import io.quire.router.engine.UnionAll;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each rule where it applies, and where it would be wrong. */
class PlannerTest {
  /** Stands for the pager's rule. */
  private static final SelectRule UNION_PAGES =
      new SelectRule() {
        @Override
        public Operator unionRows(UnionAll union) {
          return new Merge(union.arms().get(0).scan());
        }
      };

  @Test
  void aShardKeyLeavesOneTable() {
    SingleTable plan = (SingleTable) Shop.plan("SELECT SUM(amount) FROM orders WHERE user_id = 6");
    assertThat(tables(plan.scan())).containsExactly("orders_2");
  }

  @Test
  void anAlternativeOnAnotherColumnPrunesNothing() {
    Concatenate plan = (Concatenate) Shop.plan("SELECT * FROM orders WHERE user_id = 6 OR id = 1");
    assertThat(tables(plan.scan())).hasSize(4);
  }

  @Test
  void anOrderIsCompletedWithThePageKey() {
    Merge plan =
        (Merge) Shop.plan("SELECT create_time AS t FROM orders ORDER BY 1 DESC LIMIT 5, 10");
    assertThat(plan.scan().summary())
        .isEqualTo("orders ORDER BY create_time DESC, id DESC LIMIT 5, 10");
  }

  @Test
  void theSessionsLimitHoldsOnlyWhereAQueryHasNone() {
    SessionView limited = Shop.session(new Limit(0, 3), false, false);
    assertThat(List.of("", " LIMIT 7"))
        .map(limit -> Shop.ready(Shop.planner(), "SELECT * FROM orders" + limit, limited).plan())
        .map(plan -> ((Merge) plan).scan().limit().count())
        .containsExactly(3L, 7L);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT MAX(id), COALESCE(SUM(amount), 0) FROM orders",
        "SELECT amount, AVG(id), COUNT(*) AS n FROM orders GROUP BY 1 ORDER BY n DESC LIMIT 3"
      })
  void simpleTotalsAreAddedInTheGateway(String sql) {
    assertThat(Shop.plan(sql).name()).isEqualTo("ScanTotals");
  }

  @Test
  void distinctColumnsAreMergedInAnOrderOfThemAll() {
    Merge plan = (Merge) Shop.plan("SELECT DISTINCT amount, create_time FROM orders ORDER BY 2");
    assertThat(plan.scan().summary()).isEqualTo("orders ORDER BY create_time, amount");
  }

  @Test
  void aJoinOnTheShardKeysRunsOnTheShards() {
    assertThat(Shop.plan("SELECT o.id FROM orders o JOIN payments p ON p.user_id = o.user_id"))
        .isInstanceOf(Concatenate.class);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT o.id FROM orders o JOIN payments p ON p.id = o.id",
        "SELECT o.id FROM orders o JOIN payments p ON p.user_id = o.user_id OR p.id = 1",
        "SELECT o.id FROM orders o JOIN payments p ON NOT p.user_id = o.user_id",
        "SELECT o.id FROM orders o JOIN notes n ON n.user_id = o.user_id",
        "SELECT * FROM orders ORDER BY amount + 1 LIMIT 5",
        "SELECT COUNT(DISTINCT amount) FROM orders",
        "SELECT SUM(amount / 3) FROM orders",
        "SELECT amount, AVG(id) FROM orders GROUP BY amount ORDER BY 2",
        "SELECT DISTINCT amount FROM orders ORDER BY id",
        "SELECT RAND(1) FROM orders",
        "SELECT discount(amount) FROM orders WHERE user_id = 1",
        "SELECT @a := id FROM orders WHERE user_id = 1",
        "SELECT (SELECT COUNT(*) FROM payments) FROM orders WHERE user_id = 1",
        "SELECT id INTO @a FROM orders WHERE user_id = 1",
        "TABLE orders",
        "SET @a = (SELECT COUNT(*) FROM orders)"
      })
  void whatNoShardCanAnswerAloneIsGathered(String sql) {
    assertThat(Shop.plan(sql).name()).isEqualTo("Gather");
  }

  @Test
  void aDerivedTableWithoutEffectIsTakenAway() {
    ScanCount plan =
        (ScanCount)
            Shop.plan(
                "SELECT COUNT(*) FROM (SELECT 1 FROM (SELECT id FROM orders WHERE user_id IN (1, 2)) a) b");
    assertThat(tables(plan.scan())).containsExactly("orders_1", "orders_2");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id FROM orders LIMIT 5",
        "SELECT DISTINCT amount FROM orders",
        "SELECT MAX(id) FROM orders"
      })
  void aDerivedTableThatChangesTheRowsStays(String inner) {
    assertThat(Shop.plan("SELECT COUNT(*) FROM (" + inner + ") t").name()).isEqualTo("Gather");
  }

  @Test
  void aPageWithItsTotalIsTwoPlans() {
    PageWithTotal plan =
        (PageWithTotal) Shop.plan("SELECT SQL_CALC_FOUND_ROWS * FROM orders ORDER BY id LIMIT 5");
    assertThat(plan.page()).isInstanceOf(Merge.class);
    assertThat(plan.count()).isInstanceOf(ScanCount.class);
  }

  @Test
  void aTotalOfDistinctRowsIsNoCount() {
    assertThat(Shop.plan("SELECT SQL_CALC_FOUND_ROWS DISTINCT amount FROM orders LIMIT 5").name())
        .isEqualTo("Gather");
  }

  @Test
  void aPageOfAUnionAllIsOfferedToTheSelectRules() {
    assertThat(union("create_time", "ALL")).isInstanceOf(Merge.class);
    assertThat(union("paid_at", "ALL"))
        .as("local time may repeat")
        .isInstanceOf(LocalTimePage.class);
  }

  @Test
  void aUnionThatDropsDuplicatesIsNot() {
    assertThat(union("create_time", "DISTINCT").name()).isEqualTo("Gather");
  }

  @Test
  void aCountMayBeStaleOnlyIfItsSessionSaysSo() {
    Operator remembered = Shop.plan("SELECT 1 FROM orders");
    Planner planner =
        Shop.planner(
            new SelectRule() {
              @Override
              public Operator recentCount(Scan scan, Operator exact) {
                return remembered;
              }
            });
    String count = "SELECT COUNT(*) FROM orders";
    assertThat(Shop.ready(planner, count, Shop.session(Limit.NONE, false, true)).plan())
        .isSameAs(remembered);
    assertThat(Shop.ready(planner, count, Shop.SESSION).plan()).isInstanceOf(ScanCount.class);
  }

  @Test
  void theClockIsSharedOnlyWhereSeveralTablesReadIt() {
    assertThat(
            List.of(
                "SELECT NOW() FROM orders",
                "SELECT NOW() FROM orders WHERE user_id = 1",
                "SELECT id FROM orders"))
        .map(sql -> Shop.ready(Shop.planner(), sql, Shop.SESSION).sharesClock())
        .containsExactly(true, false, false);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT GET_LOCK('a', 1) FROM orders",
        "SELECT /*+ SET_VAR(sql_mode='') */ id FROM orders",
        "SELECT * FROM orders ORDER BY id LIMIT 9000 FOR UPDATE SKIP LOCKED",
        "SELECT DISTINCT amount FROM orders FOR UPDATE SKIP LOCKED"
      })
  void whatNoPlanCouldAnswerIsRefused(String sql) {
    assertThatThrownBy(() -> Shop.plan(sql))
        .isInstanceOf(SqlError.class)
        .hasMessageContaining("support");
  }

  @Test
  void aQueryOfOneBlockNeedsNoInput() {
    assertThat(attempt("SELECT * FROM orders ORDER BY id LIMIT 5", Inputs.NONE))
        .isInstanceOf(PlanResult.Ready.class);
  }

  @Test
  void aTextKeyWaitsForItsWeights() {
    assertThat(missing("SELECT * FROM tags WHERE name IN ('a', 'b')", Inputs.NONE)).hasSize(1);
    assertThat(attempt("SELECT * FROM tags WHERE name LIKE 'a%'", Inputs.NONE))
        .isInstanceOf(PlanResult.Ready.class);
  }

  @Test
  void aGatherAsksForMySqlsVerdictFirstAndThenForAllOfAKindAtOnce() {
    String sql =
        "SELECT (SELECT MAX(id) FROM orders), (SELECT MIN(id) FROM payments) FROM notes, users";
    List<Input<?>> verdict = missing(sql, Inputs.NONE);
    assertThat(verdict).containsExactly(new Input.Description(new Fragment(sql)));

    Inputs inputs = Shop.answered(Inputs.NONE, verdict.get(0));
    List<Input<?>> tables = missing(sql, inputs);
    assertThat(tables).containsExactly(new PlainTables(Set.of("notes", "users")));

    assertThat(missing(sql, Shop.answered(inputs, tables.get(0))))
        .containsExactly(
            new Input.Description(new Fragment("SELECT 0, MAX(id) FROM orders")),
            new Input.Description(new Fragment("SELECT 0, MIN(id) FROM payments")));
  }

  @Test
  void aLaterPartsErrorWaitsForAnEarlierPartsInput() {
    Input<?> earlier = new Input.Description(new Fragment("SELECT 1"));
    Function<Inputs, PlanResult<Boolean>> attempt =
        inputs ->
            new PlanContext(Shop.planner(), Shop.CATALOG, Shop.SESSION, inputs)
                .attempt(
                    context -> {
                      Runnable refused = () -> context.catalog().table("missing");
                      context.forEach(
                          List.<Runnable>of(() -> context.require(earlier), refused),
                          Runnable::run);
                      return true;
                    });
    assertThat(attempt.apply(Inputs.NONE)).isEqualTo(new PlanResult.Incomplete<>(List.of(earlier)));
    assertThatThrownBy(() -> attempt.apply(Shop.answered(Inputs.NONE, earlier)))
        .hasMessageContaining("missing");
  }

  @Test
  void aRowThatIsNamedByItsKeyIsLockedFirst() {
    assertThat(constRowLock("o.id = 5 FOR UPDATE OF o"))
        .contains("SELECT 1 FROM orders o WHERE `id` = 5 LIMIT 1 FOR UPDATE");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "o.amount = 5 FOR UPDATE OF o",
        "o.id = 5 FOR UPDATE OF p",
        "o.id = 5 FOR UPDATE OF o NOWAIT"
      })
  void aRowThatMySqlDoesNotWaitForIsNot(String rest) {
    assertThat(constRowLock(rest)).isEmpty();
  }

  private static Optional<String> constRowLock(String rest) {
    Tokens query = Shop.statement("SELECT * FROM orders o, payments p WHERE " + rest).text();
    return ConstRowLock.plan(
            query, new PlanContext(Shop.planner(), Shop.CATALOG, Shop.SESSION, Inputs.NONE))
        .map(lock -> lock.text().text(lock.text().all()));
  }

  private static Operator union(String order, String quantifier) {
    String sql =
        "SELECT id, %1$s FROM orders UNION %2$s SELECT id, %1$s FROM payments ORDER BY %1$s LIMIT 5"
            .formatted(order, quantifier);
    return Shop.ready(Shop.planner(UNION_PAGES), sql, Shop.SESSION).plan();
  }

  private static PlanResult<Operator> attempt(String sql, Inputs inputs) {
    return Shop.planner().plan(Shop.statement(sql), Shop.CATALOG, Shop.SESSION, inputs);
  }

  private static List<Input<?>> missing(String sql, Inputs inputs) {
    return ((PlanResult.Incomplete<Operator>) attempt(sql, inputs)).missing();
  }

  private static List<String> tables(Scan scan) {
    return scan.parts().stream().map(part -> part.table().name()).toList();
  }
}
