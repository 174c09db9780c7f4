package io.quire.bench;

import java.util.Locale;

/** Something that Quire aims for, and how this run did. */
record Target(String aim, Outcome outcome, String evidence) {
  /** The size for which the targets are set. */
  static final long FULL_ROWS = 10_000_000;

  enum Outcome {
    MET,
    MISSED,
    UNTESTED
  }

  static Target ofRatio(String work, int wanted, String rival, double reached) {
    return new Target(
        work + ", " + wanted + " times as fast as " + rival,
        reached >= wanted ? Outcome.MET : Outcome.MISSED,
        String.format(Locale.ROOT, "%,.1f times", reached));
  }

  static Target lacking(String aim, String program) {
    return new Target(aim, Outcome.UNTESTED, program + " is missing, and could not be installed");
  }

  static Target atLeast(String aim, double wanted, double reached) {
    return judged(aim + ", at least " + wanted, reached >= wanted, reached);
  }

  static Target atMost(String aim, double wanted, double reached) {
    return judged(aim + ", at most " + wanted, reached <= wanted, reached);
  }

  private static Target judged(String aim, boolean met, double reached) {
    return new Target(
        aim, met ? Outcome.MET : Outcome.MISSED, String.format(Locale.ROOT, "%,.2f", reached));
  }

  @Override
  public String toString() {
    return "%-9s %s: %s".formatted(outcome, aim, evidence);
  }
}
