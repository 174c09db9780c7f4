package io.quire.router.xa;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

class WaitGraphTest {
  @Test
  void theYoungestOfEachCycleIsItsVictim() {
    assertThat(
            victims(
                waits(1, "a", "a:2", 0),
                waits(2, "b", "b:1", 0),
                waits(3, "a", "a:4", 0),
                waits(4, "b", "b:3", 0)))
        .containsExactlyInAnyOrder(2L, 4L);
  }

  @Test
  void oneThatOnlyQueuesBehindACycleIsSpared() {
    assertThat(victims(waits(1, "a", "a:2", 0), waits(2, "b", "b:1", 0), waits(9, "a", "a:2", 0)))
        .containsExactly(2L);
  }

  @Test
  void aCycleMayPassThroughAWriterThatBypassesTheGateway() {
    WaitGraph.Wait direct = new WaitGraph.Wait("a:77", "UPDATE t SET n = 1", 0, "a:2");
    assertThat(victims(waits(1, "a", "a:77", 0), direct, waits(2, "b", "b:1", 0)))
        .containsExactly(2L);
    assertThat(victims(waits(1, "a", "a:77", 0), waits(2, "b", "b:1", 0))).isEmpty();
  }

  @Test
  void withoutBlockersOnlyLongWaitsOnDifferentServersCount() {
    assertThat(victims(waits(1, "a", null, 3), waits(2, "b", null, 3))).containsExactly(2L);
    assertThat(victims(waits(1, "a", null, 3), waits(2, "b", null, 2))).isEmpty();
    assertThat(victims(waits(1, "a", null, 9), waits(2, "a", null, 9))).isEmpty();
  }

  /** Transaction n has connection n to both servers. */
  private static WaitGraph.Wait waits(
      int transaction, String server, @Nullable String blocker, long seconds) {
    String label =
        WaitGraph.label(
            transaction,
            List.of(WaitGraph.name("a", transaction), WaitGraph.name("b", transaction)));
    return new WaitGraph.Wait(
        WaitGraph.name(server, transaction), label + "UPDATE t SET n = 1", seconds, blocker);
  }

  private static Set<Long> victims(WaitGraph.Wait... waits) {
    return new WaitGraph(List.of(waits)).victims();
  }
}
