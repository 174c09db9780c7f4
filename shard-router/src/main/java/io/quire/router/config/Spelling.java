package io.quire.router.config;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.IntStream;

/** Guesses what a mistyped word was meant to be. */
final class Spelling {
  private static final int MAX_EDITS = 2;

  private Spelling() {}

  /** A sentence that names the nearest choice, or all of them when none is near. */
  static String advice(String word, Collection<String> choices) {
    return nearest(word, choices)
        .map(choice -> "Did you mean " + choice + "?")
        .orElse("Use one of: " + String.join(", ", choices) + ".");
  }

  static Optional<String> nearest(String word, Collection<String> choices) {
    String typed = word.toLowerCase(Locale.ROOT);
    return choices.stream()
        .filter(choice -> edits(typed, choice) <= Math.min(MAX_EDITS, (choice.length() - 1) / 2))
        .min(Comparator.comparingInt(choice -> edits(typed, choice)));
  }

  /** The Levenshtein distance, one row of its table at a time. */
  private static int edits(String from, String to) {
    int[] row = IntStream.rangeClosed(0, to.length()).toArray();
    for (int i = 1; i <= from.length(); i++) {
      int diagonal = row[0];
      row[0] = i;
      for (int j = 1; j <= to.length(); j++) {
        int replace = diagonal + (from.charAt(i - 1) == to.charAt(j - 1) ? 0 : 1);
        diagonal = row[j];
        row[j] = Math.min(replace, Math.min(row[j], row[j - 1]) + 1);
      }
    }
    return row[to.length()];
  }
}
