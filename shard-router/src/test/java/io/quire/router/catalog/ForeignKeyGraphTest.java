package io.quire.router.catalog;

import static io.quire.router.schema.ForeignKey.Action.CASCADE;
import static io.quire.router.schema.ForeignKey.Action.RESTRICT;
import static io.quire.router.schema.ForeignKey.Action.SET_NULL;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.router.catalog.ForeignKeyGraph.Change;
import io.quire.router.schema.ForeignKey;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ForeignKeyGraphTest {
  private static final Change DELETE = Change.delete("a");

  /** From a column that is named after the parent, to its id. */
  private static ForeignKey key(
      String child, String parent, ForeignKey.Action action, boolean gateways) {
    return new ForeignKey(
        child + parent, child, List.of(parent), parent, List.of("id"), action, action, gateways);
  }

  private static ForeignKeyGraph graph(ForeignKey... keys) {
    return new ForeignKeyGraph(new ForeignKeys(List.of(keys), Map.of(), false));
  }

  @Test
  void aChangeConcernsTheGatewayOnlyIfItGetsToOneOfItsKeys() {
    ForeignKey last = key("c", "b", RESTRICT, true);
    ForeignKeyGraph cascading = graph(key("b", "a", CASCADE, false), last);
    assertThat(cascading.concernsGateway(DELETE)).isTrue();
    assertThat(cascading.concernsGateway(Change.update("a", List.of("id")))).isFalse();
    assertThat(cascading.concernsGateway(Change.update("c", List.of("B")))).isTrue();
    assertThat(cascading.concernsGateway(Change.delete("c"))).isFalse();
    assertThat(graph(key("b", "a", SET_NULL, false), last).concernsGateway(DELETE)).isFalse();
    assertThat(graph(key("b", "a", RESTRICT, false), last).concernsGateway(DELETE)).isFalse();
  }

  @Test
  void orderCountsInCyclesAndWhereActionsMeet() {
    ForeignKey first = key("b", "a", CASCADE, true);
    ForeignKey second = key("c", "b", CASCADE, true);
    assertThat(graph(first, second, key("c", "a", CASCADE, true)).dependsOnOrder(DELETE)).isFalse();
    assertThat(graph(first, second, key("c", "a", RESTRICT, true)).dependsOnOrder(DELETE)).isTrue();
    assertThat(graph(first, key("a", "b", RESTRICT, true)).dependsOnOrder(DELETE)).isTrue();
    assertThat(graph(key("a", "a", RESTRICT, true)).dependsOnOrder(DELETE)).isTrue();
  }
}
