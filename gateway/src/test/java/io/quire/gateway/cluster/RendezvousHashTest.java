package io.quire.gateway.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RendezvousHashTest {
  private static final List<String> JOBS =
      IntStream.range(0, 60).mapToObj(i -> "fold s" + i).toList();
  private static final Status A = well("a:1");
  private static final Status B = well("b:1");
  private static final Status C = well("c:1");

  @Test
  void eachJobFallsToOneGatewayAndEachGatewayHasSome() {
    List<List<String>> shares = List.of(share(A, B, C), share(B, A, C), share(C, A, B));
    assertThat(shares.stream().flatMap(List::stream)).containsExactlyInAnyOrderElementsOf(JOBS);
    assertThat(shares).allSatisfy(share -> assertThat(share).hasSizeBetween(10, 30));
  }

  @Test
  void aDeathMovesOnlyTheJobsOfTheDead() {
    assertThat(share(A, B)).containsAll(share(A, B, C)).doesNotContainAnyElementsOf(share(B, A));
    assertThat(share(A, B).size() + share(B, A).size()).isEqualTo(JOBS.size());
  }

  @Test
  void noJobIsLeftToAGatewayThatIsUnwellOrDoesNotKnowIt() {
    Status unwell = new Status("b:1", "", false, 0, Set.copyOf(JOBS));
    Status withAnotherMap = new Status("c:1", "", true, 0, Set.of());
    assertThat(share(A, unwell, withAnotherMap)).isEqualTo(JOBS);
  }

  @Test
  void anOfferLapsesUnlessItIsRepeated() {
    AtomicLong clock = new AtomicLong();
    OfferedJobs offers = new OfferedJobs(clock::get);
    offers.make("kept");
    offers.make("left");
    clock.addAndGet(OfferedJobs.LIFE.toNanos());
    offers.make("kept");
    assertThat(offers.standing()).containsOnly("kept", "left");
    clock.incrementAndGet();
    assertThat(offers.standing()).containsOnly("kept");
  }

  private static List<String> share(Status own, Status... others) {
    return JOBS.stream()
        .filter(job -> RendezvousHash.fallsTo(own.address(), job, List.of(others)))
        .toList();
  }

  private static Status well(String address) {
    return new Status(address, "", true, 0, Set.copyOf(JOBS));
  }
}
