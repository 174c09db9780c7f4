package io.quire.bench;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.regex.Pattern;

/**
 * What the command line says to the sections that start servers of their own.
 *
 * @param latency what is added to each trip to a server of a {@link Testbed}
 * @param work finds the names of the statements and loads to run there
 * @param peers whether Spider and ShardingSphere take part in those loads
 */
record Settings(
    Path directory,
    long rows,
    int rounds,
    List<String> gatewayOptions,
    Duration latency,
    Pattern work,
    boolean peers) {
  Settings(Path directory, long rows, int rounds, List<String> gatewayOptions) {
    this(directory, rows, rounds, gatewayOptions, Duration.ZERO, Pattern.compile(""), true);
  }

  boolean wants(String name) {
    return work.matcher(name).find();
  }

  /** A length of time that is meant for the usual number of rounds. */
  Duration byRounds(Duration usual) {
    return usual.multipliedBy(rounds).dividedBy(Stage.USUAL_ROUNDS);
  }

  /** A length of time that is meant for a full run. It follows the rounds, and is less below. */
  Duration scaled(Duration full) {
    return byRounds(full).dividedBy(rows < Target.FULL_ROWS ? 2 : 1);
  }

  /** How often contenders take turns at work that lasts for seconds. */
  int longRounds() {
    return Math.max(1, rounds / 5);
  }
}
