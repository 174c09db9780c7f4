package io.quire.it.fuzz;

import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Seeded choices. */
final class Dice {
  private final SplittableRandom random;

  Dice(long seed) {
    this.random = new SplittableRandom(seed);
  }

  int below(int bound) {
    return random.nextInt(bound);
  }

  boolean oneIn(int chances) {
    return below(chances) == 0;
  }

  <T> T pick(List<T> items) {
    return items.get(below(items.size()));
  }

  String pick(String... items) {
    return pick(List.of(items));
  }

  /** The text once in so many times, and otherwise nothing. */
  String maybe(int chances, String text) {
    return oneIn(chances) ? text : "";
  }

  /** From one to {@code most} things. */
  <T> List<T> some(int most, Supplier<T> maker) {
    return Stream.generate(maker).limit(1L + below(most)).toList();
  }
}
