package io.quire.router.sequence;

import static org.assertj.core.api.Assertions.assertThat;

import io.vertx.core.Future;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class SequenceTest {
  private static final long NEW = 0;

  private BigInteger home = BigInteger.ONE;
  private long greatest = Long.MAX_VALUE;
  private int trips;

  private BigInteger generatedBelow = BigInteger.ZERO;

  private IdRequest demand(long... given) {
    return new IdRequest(
        Arrays.stream(given)
            .mapToObj(id -> Optional.of(BigInteger.valueOf(id)).filter(any -> id != NEW))
            .toList(),
        Stride.ONE,
        BigInteger.valueOf(greatest));
  }

  private Sequence.Block allocate(Sequence gateway, IdRequest demand) {
    Sequence.Block block =
        new Sequence.Block(home, gateway.endFor(demand, home), demand.generates(), generatedBelow);
    home = block.end();
    generatedBelow = demand.generates() ? home : generatedBelow;
    trips++;
    return block;
  }

  private Sequence.Use begin(Sequence gateway, long... given) {
    IdRequest demand = demand(given);
    Sequence.Use use = gateway.take(demand, new Object());
    while (use == null) {
      gateway.receive(allocate(gateway, demand), gateway.losses());
      use = gateway.take(demand, new Object());
    }
    return use;
  }

  private List<Long> insert(Sequence gateway, long... given) {
    Sequence.Use use = begin(gateway, given);
    gateway.release(use);
    return use.ids().stream().map(BigInteger::longValue).toList();
  }

  @Test
  void onlyIdsInABlockThatMayGenerateNeedARevocation() {
    Sequence one = new Sequence();
    Sequence other = new Sequence();
    insert(one, NEW);
    insert(other, 5000);
    assertThat(other.unclaimed(demand(7, 2000, 5001))).containsExactly(BigInteger.valueOf(7));
    other.claimAll(one::revoke);
    assertThat(other.unclaimed(demand(7))).isEmpty();
    assertThat(insert(one, NEW).get(0)).isGreaterThan(5001);
  }

  @Test
  void aBlockTakenForExplicitIdsGeneratesOnlyIfNoOtherWasTakenSince() {
    Sequence one = new Sequence();
    Sequence other = new Sequence();
    insert(one, 1);
    insert(other, 2);
    assertThat(other.unclaimed(demand(2, 3))).isEmpty();
    assertThat(insert(one, NEW).get(0)).isGreaterThan(2000);
  }

  @Test
  void aBlockThatWasOnItsWayDuringARevocationIsVoid() {
    Sequence gateway = new Sequence();
    long losses = gateway.losses();
    Sequence.Block block = allocate(gateway, demand(NEW));
    gateway.revoke();
    gateway.receive(block, losses);
    assertThat(gateway.serves(demand(NEW))).isFalse();
  }

  @Test
  void aGeneratedIdIsWrittenBeforeTheSameIdIsUsedExplicitly() {
    Sequence gateway = new Sequence();
    Sequence.Use generated = begin(gateway, NEW, NEW);
    Sequence.Use same = begin(gateway, 2);
    Future<?> revoked = gateway.revoke();
    assertThat(begin(gateway, 3).generators()).isEmpty();
    assertThat(same.generators()).singleElement().matches(end -> !end.isComplete());
    assertThat(revoked.isComplete()).isFalse();
    gateway.release(generated);
    assertThat(same.generators()).allMatch(Future::isComplete);
    assertThat(revoked.isComplete()).isTrue();
  }

  @Test
  void aLoneGatewayLeavesNoGapsBetweenBlocks() {
    Sequence gateway = new Sequence();
    for (long id = 1; id < 5000; id += 3) {
      assertThat(insert(gateway, NEW, NEW, NEW)).containsExactly(id, id + 1, id + 2);
    }
    assertThat(trips).isLessThan(7);
  }

  @Test
  void aStatementNeverStraddlesAnotherGatewaysBlock() {
    Sequence one = new Sequence();
    insert(one, NEW);
    long other = insert(new Sequence(), NEW).get(0);
    List<Long> ids = insert(one, new long[1500]);
    assertThat(ids.get(0)).isGreaterThan(other);
    assertThat(ids.get(1499)).isEqualTo(ids.get(0) + 1499);
  }

  @Test
  void ascendingExplicitIdsRarelyGoHomeHoweverFarApart() {
    for (long gap : new long[] {1, 5000, 1L << 32}) {
      Sequence gateway = new Sequence();
      long base = home.longValue();
      trips = 0;
      for (int i = 1; i <= 2000; i++) {
        insert(gateway, base + i * gap);
      }
      assertThat(trips).isLessThan(12);
      assertThat(insert(gateway, NEW)).containsExactly(base + 2000 * gap + 1);
    }
  }

  @Test
  void aRestartCostsASmallColumnNoIds() {
    greatest = 127;
    insert(new Sequence(), NEW);
    assertThat(insert(new Sequence(), NEW)).containsExactly(2L);
  }

  @Test
  void idsInUseForbidARewind() {
    Sequence gateway = new Sequence();
    Sequence.Use use = begin(gateway, NEW);
    assertThat(gateway.forfeit()).isFalse();
    gateway.release(use);
    assertThat(gateway.forfeit()).isTrue();
  }
}
