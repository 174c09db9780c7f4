package io.quire.bench;

import java.util.List;
import java.util.Locale;
import java.util.function.Function;

/** How much many clients got done, and how many milliseconds each unit of their work took. */
record Rate(double perSecond, double median, double p99) {
  private static final String LINE = "  %-44s %10s %10s %11s%n";

  /** The median of each figure. */
  static Rate ofRounds(List<Rate> rounds) {
    return new Rate(
        middle(rounds, Rate::perSecond), middle(rounds, Rate::median), middle(rounds, Rate::p99));
  }

  static void print(List<String> names, List<Rate> rates) {
    System.out.printf(LINE, "", "median ms", "p99 ms", "a second");
    for (int i = 0; i < rates.size(); i++) {
      Rate rate = rates.get(i);
      System.out.printf(
          LINE,
          names.get(i),
          Timings.figure(rate.median),
          Timings.figure(rate.p99),
          String.format(Locale.ROOT, "%,.0f", rate.perSecond));
    }
  }

  double over(Rate other) {
    return perSecond / other.perSecond;
  }

  private static double middle(List<Rate> rounds, Function<Rate, Double> figure) {
    return new Timings(rounds.stream().map(figure).toList()).median();
  }
}
