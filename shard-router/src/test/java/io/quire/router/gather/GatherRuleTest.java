package io.quire.router.gather;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.protocol.sql.Limit;
import io.quire.router.engine.Operator;
import io.quire.router.planner.Shop;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How much of a gathered statement the shards do, and where doing so would be wrong. */
class GatherRuleTest {
  @Test
  void theShardsGroupFirst() {
    Gather plan = gather("SELECT amount, COUNT(*) + 1 FROM orders WHERE id > 5 GROUP BY amount");
    assertThat(sources(plan)).extracting(Source::kind).containsExactly(Source.Kind.GROUPS);
    assertThat(queries(plan).get(0)).contains("COUNT(*)", "WHERE (id > 5) GROUP BY amount");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT GROUP_CONCAT(name) FROM orders",
        "SELECT COUNT(*) FROM orders GROUP BY RAND()",
        "SELECT COUNT(*) FROM orders GROUP BY discount(id)"
      })
  void groupsThatCannotBePutTogetherComeAsRows(String sql) {
    assertThat(sources(gather(sql))).extracting(Source::kind).containsExactly(Source.Kind.ROWS);
  }

  @Test
  void groupsArePagedOnlyIfEachLiesInOneTable() {
    assertThat(List.of("user_id", "amount"))
        .map(
            by ->
                sources(
                        gather(
                            "SELECT COUNT(*) + 1 FROM orders GROUP BY "
                                + by
                                + " ORDER BY 1 LIMIT 3"))
                    .get(0)
                    .limit())
        .containsExactly(new Limit(0, 3), Limit.NONE);
  }

  @Test
  void theFirstTableIsPagedBeforeAJoin() {
    assertThat(List.of("LEFT JOIN", "JOIN"))
        .map(
            join ->
                sources(
                        gather(
                            "SELECT o.id + 1 FROM orders o "
                                + join
                                + " tags t ON t.id = o.id ORDER BY o.id LIMIT 2, 3"))
                    .get(0)
                    .limit())
        .containsExactly(new Limit(2, 3), new Limit(0, 5));
  }

  @Test
  void aFilterGoesToItsTableUnlessAnOuterJoinKeepsTheRow() {
    String rest = " tags t ON t.id = o.id AND o.amount = 3";
    assertThat(queries(gather("SELECT 1 FROM orders o JOIN" + rest)).get(0))
        .contains("o.amount = 3");
    assertThat(queries(gather("SELECT 1 FROM orders o LEFT JOIN" + rest)).get(0))
        .doesNotContain("WHERE");
  }

  @Test
  void aSubquerysValuesNarrowATableUnlessTheyAreExcluded() {
    assertThat(List.of("IN", "=", "NOT IN", "<"))
        .map(
            test ->
                sources(gather("SELECT id FROM orders WHERE id " + test + " (SELECT id FROM tags)"))
                    .get(0)
                    .links()
                    .size())
        .containsExactly(1, 1, 0, 0);
  }

  @Test
  void aPlainTableIsReadInPlaceOutsideATransaction() {
    String sql = "SELECT 1 FROM orders o JOIN notes n ON n.id = o.id";
    assertThat(sources(gather(sql))).extracting(Source::isPlain).containsExactly(false);
    Gather inTransaction =
        (Gather) Shop.ready(Shop.planner(), sql, Shop.session(Limit.NONE, true, false)).plan();
    assertThat(sources(inTransaction)).extracting(Source::isPlain).containsExactly(false, true);
  }

  @Test
  void onlyTheTablesAfterOfAreLocked() {
    Gather plan =
        gather("SELECT 1 FROM orders o JOIN tags t ON t.id = o.id FOR UPDATE OF t NOWAIT");
    assertThat(sources(plan)).extracting(Source::locking).containsExactly("", "FOR UPDATE NOWAIT");
  }

  private static Gather gather(String sql) {
    Operator plan = Shop.plan(sql);
    return plan instanceof GrowingPage page ? page.gather() : (Gather) plan;
  }

  private static List<Source> sources(Gather plan) {
    return plan.inputs().stream().map(GatherInput::source).toList();
  }

  private static List<String> queries(Gather plan) {
    return sources(plan).stream()
        .map(source -> source.query(plan.tokens()))
        .map(query -> query.text(query.all()))
        .toList();
  }
}
