package io.quire.gateway.session;

import static java.util.Objects.requireNonNull;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Metrics;
import io.micrometer.core.instrument.Timer;
import io.quire.protocol.statement.Verb;
import java.time.Duration;
import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * The meters of one kind of statement under one strategy. Both come from the code, so they are few.
 */
record StatementMeters(Timer time, Counter errors) {
  private static final Duration[] BUCKETS =
      LongStream.of(
              250,
              500,
              1_000,
              2_500,
              5_000,
              10_000,
              25_000,
              50_000,
              100_000,
              250_000,
              500_000,
              1_000_000,
              2_500_000,
              10_000_000,
              60_000_000)
          .mapToObj(micros -> Duration.ofNanos(micros * 1000))
          .toArray(Duration[]::new);

  /** The values of the label {@code kind}. */
  enum Kind {
    SELECT,
    INSERT,
    UPDATE,
    DELETE,
    EXECUTE,
    COMMIT,
    TRANSACTION,
    DDL,
    OTHER;

    static Kind of(Verb verb) {
      return switch (verb) {
        case SELECT, DO -> SELECT;
        case INSERT, REPLACE, LOAD -> INSERT;
        case UPDATE -> UPDATE;
        case DELETE -> DELETE;
        case EXECUTE -> EXECUTE;
        case COMMIT -> COMMIT;
        default -> verb.controlsTransaction() ? TRANSACTION : verb.defines() ? DDL : OTHER;
      };
    }
  }

  private static final Map<Kind, Map<String, StatementMeters>> KNOWN = new EnumMap<>(Kind.class);

  static {
    Stream.of(Kind.values()).forEach(kind -> KNOWN.put(kind, new ConcurrentHashMap<>()));
  }

  /** Allocates nothing after the first statement of its sort. */
  static StatementMeters of(Kind kind, String strategy) {
    Map<String, StatementMeters> byStrategy = requireNonNull(KNOWN.get(kind));
    StatementMeters known = byStrategy.get(strategy);
    return known != null
        ? known
        : byStrategy.computeIfAbsent(strategy, ignored -> register(kind, strategy));
  }

  private static StatementMeters register(Kind kind, String strategy) {
    String[] tags = {"kind", kind.name().toLowerCase(Locale.ROOT), "strategy", strategy};
    return new StatementMeters(
        Timer.builder("quire.statement")
            .description("Statements, from their arrival to their last row")
            .tags(tags)
            .serviceLevelObjectives(BUCKETS)
            .register(Metrics.globalRegistry),
        Counter.builder("quire.statement.errors")
            .description("Statements that ended in an error")
            .tags(tags)
            .register(Metrics.globalRegistry));
  }
}
