package io.quire.gateway.cli;

import io.quire.counter.maintenance.Throttle;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;

/** The throttle of the commands that read whole tables. */
final class ThrottleOption {
  private static final int MOST_REST = 100;

  @Option(
      names = "--rest",
      paramLabel = "RATIO",
      description =
          "After reading a physical table, rest this many times as long (default: ${DEFAULT-VALUE}).")
  double rest = 0.5;

  Throttle throttle(CommandSpec command) {
    if (!(rest >= 0 && rest <= MOST_REST)) {
      throw new ParameterException(
          command.commandLine(), "--rest must be from 0 to " + MOST_REST + ".");
    }
    return new Throttle(rest);
  }
}
