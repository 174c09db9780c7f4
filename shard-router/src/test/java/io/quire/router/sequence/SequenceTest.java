package io.quire.router.sequence;

import static org.assertj.core.api.Assertions.assertThat;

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

  private List<Long> insert(Sequence gateway, long... given) {
    IdRequest demand =
        new IdRequest(
            Arrays.stream(given)
                .mapToObj(id -> Optional.of(BigInteger.valueOf(id)).filter(any -> id != NEW))
                .toList(),
            Stride.ONE,
            BigInteger.valueOf(greatest));
    List<BigInteger> ids = gateway.take(demand);
    while (ids == null) {
      BigInteger start = home;
      home = gateway.endFor(demand, start);
      gateway.receive(start, home);
      trips++;
      ids = gateway.take(demand);
    }
    return ids.stream().map(BigInteger::longValue).toList();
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
    insert(gateway, NEW);
    assertThat(gateway.forfeit()).isFalse();
    gateway.release();
    assertThat(gateway.forfeit()).isTrue();
  }
}
