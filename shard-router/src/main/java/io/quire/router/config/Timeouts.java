package io.quire.router.config;

import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiFunction;

/**
 * The periods and waits that a test may shorten. They are no part of the map's file.
 *
 * @param leaseTerm all gateways of a deployment must agree on it, so its default is a stored format
 * @param schemaWait how long a statement waits for home to confirm the schema
 * @param schemaPoll the pause between two searches for tables that were altered behind the gateway
 * @param counterCheck the pause between two checks of a server's counters
 * @param audit the pause between two comparisons of some of a server's counts with the rows
 * @param compaction the longest pause between two folds of a table that is being written
 * @param heartbeat the time between two questions to a server. Seven unanswered ones are a stall.
 * @param poolWait how long a statement waits for a connection
 * @param commitWait how long a statement waits for others' commits across servers to end
 * @param outcomeWait how long a commit that has lost a server tries to learn its outcome
 */
public record Timeouts(
    Duration leaseTerm,
    Duration schemaWait,
    Duration schemaPoll,
    Duration counterCheck,
    Duration audit,
    Duration compaction,
    Duration heartbeat,
    Duration poolWait,
    Duration commitWait,
    Duration outcomeWait) {
  /** Holds milliseconds by name, as in {@code leaseTerm=1000,heartbeat=200}. */
  public static final String VARIABLE = "QUIRE_TEST_TIMEOUTS";

  public static final Timeouts DEFAULT = read(Map.of());

  public static Timeouts read(Map<String, String> environment) {
    Map<String, Duration> given = new HashMap<>();
    for (String entry : environment.getOrDefault(VARIABLE, "").split(",", -1)) {
      String[] parts = entry.split("=", -1);
      if (entry.matches("\\w+=[1-9]\\d{1,8}")) {
        given.put(parts[0], Duration.ofMillis(Long.parseLong(parts[1])));
      } else if (!entry.isEmpty()) {
        throw new IllegalArgumentException(
            VARIABLE + " needs name=milliseconds, 10 or more: " + entry);
      }
    }
    BiFunction<String, Integer, Duration> take =
        (name, seconds) ->
            Objects.requireNonNullElse(given.remove(name), Duration.ofSeconds(seconds));
    Timeouts timeouts =
        new Timeouts(
            take.apply("leaseTerm", 5),
            take.apply("schemaWait", 10),
            take.apply("schemaPoll", 2),
            take.apply("counterCheck", 3),
            take.apply("audit", 3),
            take.apply("compaction", 1),
            take.apply("heartbeat", 1),
            take.apply("poolWait", 10),
            take.apply("commitWait", 10),
            take.apply("outcomeWait", 5));
    if (!given.isEmpty()) {
      throw new IllegalArgumentException(VARIABLE + " has unknown names: " + given.keySet());
    }
    return timeouts;
  }

  public Duration leaseRenewal() {
    return leaseTerm.dividedBy(10);
  }
}
