package io.quire.gateway.session;

import static java.util.Objects.requireNonNull;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import io.quire.protocol.statement.Verb;
import java.time.Duration;
import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** What one gateway counts of its clients' statements, across event loops and reloads. */
public final class StatementMeters {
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

  /**
   * Those of one kind of statement under one strategy. Both come from the code, so they are few.
   */
  record Series(Timer time, Counter errors) {}

  final Counter rowsReturned;
  final Counter rowsChanged;
  final Counter timedOut;
  private final MeterRegistry registry;
  private final Map<Kind, Map<String, Series>> known = new EnumMap<>(Kind.class);

  public StatementMeters(MeterRegistry registry) {
    this.registry = registry;
    Stream.of(Kind.values()).forEach(kind -> known.put(kind, new ConcurrentHashMap<>()));
    rowsReturned =
        Counter.builder("quire.rows.returned")
            .description("Rows of results given to clients")
            .register(registry);
    rowsChanged =
        Counter.builder("quire.rows.changed")
            .description("Rows that clients were told their statements affected")
            .register(registry);
    timedOut =
        Counter.builder("quire.statement.timeouts")
            .description("Statements that were stopped by their user's statement_timeout")
            .register(registry);
  }

  /** Allocates nothing after the first statement of its sort. */
  Series of(Kind kind, String strategy) {
    Map<String, Series> byStrategy = requireNonNull(known.get(kind));
    Series series = byStrategy.get(strategy);
    return series != null
        ? series
        : byStrategy.computeIfAbsent(strategy, ignored -> register(kind, strategy));
  }

  private Series register(Kind kind, String strategy) {
    String[] tags = {"kind", kind.name().toLowerCase(Locale.ROOT), "strategy", strategy};
    return new Series(
        Timer.builder("quire.statement")
            .description("Statements, from their arrival to their last row")
            .tags(tags)
            .serviceLevelObjectives(BUCKETS)
            .register(registry),
        Counter.builder("quire.statement.errors")
            .description("Statements that ended in an error")
            .tags(tags)
            .register(registry));
  }
}
