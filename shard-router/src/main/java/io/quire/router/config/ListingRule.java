package io.quire.router.config;

import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One entry under {@code listings}.
 *
 * @param refresh the age at which its result is renewed; null if only on request
 */
public record ListingRule(
    String name, String query, @Nullable Duration refresh, long maxRows, SourceLocation line) {
  private static final long USUAL_MAX_ROWS = 1_000_000;

  static ListingRule read(String name, ConfigValue value) {
    Section entry = Section.of(value, List.of("query", "refresh", "max_rows"));
    ConfigValue query = entry.require("query", "Give the SELECT whose result is stored.");
    return new ListingRule(
        name,
        query.text(),
        entry.find("refresh").map(Durations::read).orElse(null),
        entry
            .find("max_rows")
            .map(rows -> rows.number(1, Integer.MAX_VALUE))
            .orElse(USUAL_MAX_ROWS),
        query.line());
  }
}
