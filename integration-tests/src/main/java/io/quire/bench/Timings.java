package io.quire.bench;

import java.util.List;

/** The times that one contender took for one piece of work. */
record Timings(List<Double> milliseconds) {
  Timings {
    milliseconds = milliseconds.stream().sorted().toList();
  }

  double median() {
    int size = milliseconds.size();
    return (milliseconds.get((size - 1) / 2) + milliseconds.get(size / 2)) / 2;
  }

  /** Above 1 when this is the faster of the two. */
  double timesAsFastAs(Timings other) {
    return other.median() / median();
  }
}
