package io.quire.router.txn;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.router.txn.CommitSlots.Slot;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class CommitSlotsTest {
  private final CommitSlots slots = new CommitSlots();

  @Test
  void aSlotOfItsOwnIsSharedWithNoOtherCommit() {
    List<Slot> taken = take(200, true);
    List<Slot> own = taken.stream().filter(Slot::exclusive).toList();
    assertThat(own).hasSize(24);
    for (Slot slot : own) {
      assertThat(taken).filteredOn(other -> other.number() == slot.number()).hasSize(1);
    }
    assertThat(slots.exclusiveUses()).hasSize(24);
    taken.forEach(slots::giveBack);
    assertThat(slots.exclusiveUses()).isEmpty();
  }

  @Test
  void aSlotInUseIsNobodysOwn() {
    assertThat(take(32, false)).noneMatch(Slot::exclusive);
    assertThat(take(32, true)).noneMatch(Slot::exclusive);
  }

  @Test
  void aGatewayTakesItsShareFirstAndStuckSlotsLast() {
    slots.divide(1, 2);
    assertThat(take(15, false)).allMatch(slot -> slot.number() % 2 == 1);
    assertThat(take(100, false)).noneMatch(slot -> slot.number() == 7);
  }

  private List<Slot> take(int count, boolean alone) {
    return Stream.generate(() -> slots.take(Set.of(7), () -> alone)).limit(count).toList();
  }
}
