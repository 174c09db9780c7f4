package io.quire.router.write.plan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.wire.Ok;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Operator;
import io.quire.router.gather.GatherRule;
import io.quire.router.planner.Inputs;
import io.quire.router.planner.PlanResult;
import io.quire.router.planner.Planner;
import io.quire.router.planner.Shop;
import io.quire.router.write.WriteBatch;
import io.quire.router.write.WritePipeline;
import io.quire.router.write.WriteRule;
import io.quire.router.write.WriteStep;
import io.vertx.core.Future;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Writes are planned with no server, and without drawing ids, which the shop's catalog forbids. */
class PipelinePlannerTest {
  private record Passing(boolean needsRows) implements WriteStep {
    @Override
    public Future<Ok> run(WriteBatch batch, Next next) {
      return next.write(batch);
    }
  }

  private static Planner planner(WriteRule... rules) {
    return new Planner(List.of(), new GatherRule(), new PipelinePlanner(List.of(rules)));
  }

  private static Operator plan(String sql, WriteRule... rules) {
    return Shop.ready(planner(rules), sql, Shop.SESSION).plan();
  }

  private static List<String> steps(Operator plan) {
    return ((WritePipeline) plan)
        .steps().stream().map(step -> step.getClass().getSimpleName()).toList();
  }

  /** Constant keys are routed without connections too. */
  private static List<String> explain(String sql) {
    Execution offline = new Execution(null, Shop.CATALOG, null, null, Shop.SESSION.settings());
    return plan(sql).describe(offline).await().lines().stream()
        .map(line -> line.replace("`", "").strip())
        .toList();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          INSERT INTO orders (user_id) VALUES (1), (2)                        | Write          | KeyConstraints
          INSERT INTO orders (user_id) VALUES (RAND() * 9)                    | Write          | KeyConstraints
          INSERT INTO tags (name) VALUES ('never weighed')                    | Write          | KeyConstraints
          UPDATE orders SET amount = 1, user_id = user_id                     | Write          |
          DELETE FROM orders WHERE user_id = 1 LIMIT 1                        | Write          |
          DELETE FROM orders LIMIT 0                                          | Write          |
          UPDATE orders SET amount = RAND(id)                                 | Write          |
          UPDATE orders SET user_id = 5                                       | Write          | KeyConstraints
          UPDATE invoices SET id = 5                                          | Write          | KeyConstraints
          INSERT INTO invoices (amount) VALUES (1)                            | NumberedInsert | IdGeneration
          INSERT invoices SET amount = 1 ON DUPLICATE KEY UPDATE id = id      | NumberedInsert | IdGeneration
          DELETE FROM regions LIMIT 1                                         | BroadcastWrite | BroadcastCopying
          """)
  void aWriteOfOneTableNeedsNoInputAndHasOnlyTheStepsThatConcernIt(
      String sql, String strategy, String steps) {
    assertThat(planner().plan(Shop.statement(sql), Shop.CATALOG, Shop.SESSION, Inputs.NONE))
        .isInstanceOf(PlanResult.Ready.class);
    assertThat(plan(sql).name()).isEqualTo(strategy);
    assertThat(steps(plan(sql))).isEqualTo(steps == null ? List.of() : List.of(steps.split(" ")));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          DELETE FROM orders LIMIT 1
          UPDATE orders SET amount = RAND(7)
          UPDATE orders o JOIN payments p USING (id) SET o.amount = p.amount
          WITH c AS (SELECT id AS n FROM payments) DELETE FROM orders WHERE id IN (SELECT n FROM c)
          INSERT INTO invoices (user_id, amount) SELECT user_id, amount FROM orders
          INSERT INTO plain TABLE orders
          """)
  void whatNoTableCanRunAloneIsStagedUnderOneClock(String sql) {
    PlanResult.Ready<Operator> ready = Shop.ready(planner(), sql, Shop.SESSION);
    assertThat(ready.plan().name()).isEqualTo("Staging");
    assertThat(ready.sharesClock()).isTrue();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          UPDATE orders SET unknown = 1                                                  | did not have
          UPDATE orders SET amount = discount(amount)                                    | in a write of a sharded table
          INSERT INTO orders (user_id) VALUES (1), (2) ON DUPLICATE KEY UPDATE amount = RAND(1) | RAND(seed)
          INSERT INTO orders (user_id) VALUES (1), (2, 3)                                | do not match
          INSERT INTO orders (user_id) VALUES (LAST_INSERT_ID(1))                        | LAST_INSERT_ID
          INSERT INTO regions SELECT * FROM orders ON DUPLICATE KEY UPDATE id = (TABLE regions) | a subquery in ON DUPLICATE
          DELETE FROM orders WHERE user_id = 1 UNION VALUES ROW (1)                      | near 'UNION
          """)
  void whatSeveralStatementsWouldGetWrongIsRefused(String sql, String reason) {
    assertThatThrownBy(() -> plan(sql)).isInstanceOf(SqlError.class).hasMessageContaining(reason);
  }

  @Test
  void rowsAreDealtOutInTheMapsOrder() {
    String upsert =
        " AS _quire_new ON DUPLICATE KEY UPDATE user_id = _quire_new.user_id, amount = _quire_new.amount,"
            + " id = DEFAULT, create_time = DEFAULT, paid_at = DEFAULT, name = DEFAULT";
    assertThat(explain("REPLACE orders (user_id, amount) VALUES (3, 1), (4, 2 + 2), (7, 3)"))
        .containsExactly(
            "Insert orders",
            "s0.orders_0: INSERT shop_0.orders_0 (user_id, amount) VALUES (4, 2 + 2)" + upsert,
            "s1.orders_3: INSERT shop_1.orders_3 (user_id, amount) VALUES (3, 1), (7, 3)" + upsert);
  }

  @Test
  void anUpdateGoesToTheTablesOfItsKeys() {
    assertThat(explain("UPDATE orders SET orders.amount = 1 WHERE user_id IN (1, 5)"))
        .containsExactly(
            "Update orders",
            "s0.orders_1: UPDATE shop_0.orders_1 SET orders_1.amount = 1 WHERE user_id IN (1, 5)");
    assertThat(explain("UPDATE orders SET user_id = 2 WHERE user_id = 1"))
        .containsExactly(
            "Update orders",
            "s0.orders_1: UPDATE shop_0.orders_1 SET user_id = 2 WHERE user_id = 1");
  }

  @Test
  void anIdThatIsYetToBeGeneratedMayLieInAnyTable() {
    assertThat(explain("INSERT INTO invoices (id) VALUES (3)"))
        .containsExactly("Insert invoices", "s1.invoices_1");
    assertThat(explain("INSERT INTO invoices (id) VALUES (3), (NULL)"))
        .containsExactly("Insert invoices", "s0.invoices_0", "s1.invoices_1");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          UPDATE regions SET amount = ABS(amount), create_time = NOW() | ReplayWrite
          INSERT INTO regions (id) VALUES (1), (2)                     | ReplayWrite
          UPDATE regions SET name = UUID()                             | MirrorWrite
          UPDATE regions SET amount = @n                               | MirrorWrite
          DELETE IGNORE FROM regions                                   | MirrorWrite
          """)
  void copiesRepeatAWriteOnlyIfItMustGiveTheSameRows(String sql, String way) {
    assertThat(explain(sql).get(0)).isEqualTo(way + " regions");
  }

  @Test
  void rowsAreEvaluatedOnceAndOnlyForAStepThatNeedsThem() {
    String sql = "INSERT INTO invoices (amount) VALUES (1)";
    WriteRule blind = (statement, table) -> new Passing(false);
    WriteRule seeing = (statement, table) -> new Passing(true);
    assertThat(steps(plan(sql, (statement, table) -> null, blind)))
        .containsExactly("IdGeneration", "Passing");
    assertThat(steps(plan(sql, blind, seeing, seeing)))
        .containsExactly("IdGeneration", "Passing", "RowEvaluation", "Passing", "Passing");
  }
}
