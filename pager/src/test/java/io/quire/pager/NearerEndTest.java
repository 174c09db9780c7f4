package io.quire.pager;

import static org.assertj.core.api.Assertions.assertThat;

import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.Random;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class NearerEndTest {
  private static final int ROWS = 6_000;
  private static final int FEW = 30;

  /** Keys are negated for the tables that are read backwards. */
  @Property(seed = "20130103", tries = 150)
  void aPositionFromTheEndHasItsTrueRank(
      @ForAll long seed, @ForAll @IntRange(min = 1, max = 6) int tables) {
    Random random = new Random(seed);
    int ties = List.of(1, 1, 3, 700).get(random.nextInt(4));
    List<List<Integer>> lists =
        Stream.<List<Integer>>generate(ArrayList::new).limit(tables).toList();
    for (int row = ROWS - 1; row >= 0; row--) {
      lists.get(Math.min(random.nextInt(tables), random.nextInt(tables))).add(-(row / ties));
    }
    NearerEnd<Integer> end =
        new NearerEnd<>(
            new ListTables(lists),
            (table, key) ->
                Future.succeededFuture(lists.get(table).stream().filter(key::equals).count()),
            () -> Future.succeededFuture(OptionalLong.of(ROWS)),
            FEW);
    int offset = random.nextInt(ROWS + 50);

    Position<Integer> found = end.shorten(new Position<>(null, offset), offset).result();

    Integer from = found.from();
    assertThat((from == null ? 0L : (long) -from * ties) + found.skip()).isEqualTo(offset);
    assertThat(found.skip()).isNotNegative();
    if (offset <= ROWS / 2) {
      assertThat(from).isNull();
    } else if (ties == 1 && offset > ROWS / 2 + FEW) {
      assertThat(found.skip()).isLessThan(FEW + 55);
    }
  }
}
