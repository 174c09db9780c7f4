package io.quire.bench;

import java.util.List;
import java.util.Locale;

/** The times that one contender took for one piece of work. */
record Timings(List<Double> milliseconds) {
  Timings {
    milliseconds = milliseconds.stream().sorted().toList();
  }

  double median() {
    int size = milliseconds.size();
    return (milliseconds.get((size - 1) / 2) + milliseconds.get(size / 2)) / 2;
  }

  /** With fewer than 100 times, this is the longest. */
  double p99() {
    return milliseconds.get((int) Math.ceil(0.99 * milliseconds.size()) - 1);
  }

  static String figure(double number) {
    return String.format(Locale.ROOT, number < 10 ? "%.2f" : "%,.1f", number);
  }

  /** Above 1 when this is the faster of the two. */
  double timesAsFastAs(Timings other) {
    return other.median() / median();
  }
}
