package io.quire.bench;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** What the command line says to the sections that start servers of their own. */
record Settings(Path directory, long rows, int rounds, List<String> gatewayOptions) {
  /** A length of time that is meant for a full run. It follows the rounds, and is less below. */
  Duration scaled(Duration full) {
    return full.multipliedBy(rounds)
        .dividedBy(Stage.USUAL_ROUNDS * (rows < Target.FULL_ROWS ? 2L : 1L));
  }

  /** How often contenders take turns at work that lasts for seconds. */
  int longRounds() {
    return Math.max(1, rounds / 5);
  }
}
