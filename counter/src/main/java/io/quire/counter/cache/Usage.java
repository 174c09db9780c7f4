package io.quire.counter.cache;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;

/** How this gateway's look-ups have gone, by place and by subject. Any event loop may call it. */
final class Usage {
  /** The place that is this process. */
  static final String LOCAL = "local";

  private static final int MOST_SUBJECTS = 4_096;
  private static final int MOST_PLACES = 1_024;
  private static final long RENEWAL_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** Where a statement got its answer. It is a miss if any table had to be searched. */
  enum Outcome {
    LOCAL,
    REDIS,
    MISS
  }

  /** Hits and misses. */
  static final class Score {
    final LongAdder hits = new LongAdder();
    final LongAdder misses = new LongAdder();
    private final AtomicLong renewed = new AtomicLong(System.nanoTime());

    private void add(Outcome outcome) {
      (outcome == Outcome.MISS ? misses : hits).increment();
    }
  }

  private final Cache<CacheKey, Score> subjects =
      Caffeine.newBuilder().maximumSize(MOST_SUBJECTS).executor(Runnable::run).build();
  private final Cache<String, Score> places =
      Caffeine.newBuilder().maximumSize(MOST_PLACES).executor(Runnable::run).build();
  private final Map<List<Enum<?>>, Counter> meters = new HashMap<>();

  Usage(MeterRegistry registry) {
    for (CacheKey.Kind kind : CacheKey.Kind.values()) {
      for (Outcome outcome : Outcome.values()) {
        meters.put(
            List.of(kind, outcome),
            Counter.builder("quire.cache.lookups")
                .description("Statements that asked the cache, by where their answer came from")
                .tag("kind", kind.name().toLowerCase(Locale.ROOT))
                .tag("outcome", outcome.name().toLowerCase(Locale.ROOT))
                .register(registry));
      }
    }
  }

  void note(CacheKey subject, Outcome outcome, String place) {
    subjects.get(subject, ignored -> new Score()).add(outcome);
    at(place).add(outcome);
    requireNonNull(meters.get(List.<Enum<?>>of(subject.kind(), outcome))).increment();
  }

  /** Whether it has been asked lately, so that its entries are probably in this process. */
  boolean isFamiliar(CacheKey subject) {
    return subjects.getIfPresent(subject) != null;
  }

  /**
   * True at most once a second. Redis sees no local hit, and would let the hottest keys expire or
   * stay lost.
   */
  boolean takeRenewal(CacheKey subject) {
    Score score = subjects.getIfPresent(subject);
    long now = System.nanoTime();
    long last = score == null ? now : score.renewed.get();
    return score != null && now - last >= RENEWAL_NANOS && score.renewed.compareAndSet(last, now);
  }

  Score at(String place) {
    return places.get(place, ignored -> new Score());
  }

  List<Map.Entry<CacheKey, Score>> hottest(int most) {
    // The scores move on while they are sorted.
    return subjects.asMap().entrySet().stream()
        .map(each -> Map.entry(each, each.getValue().hits.sum()))
        .sorted(Map.Entry.comparingByValue(Comparator.reverseOrder()))
        .limit(most)
        .map(Map.Entry::getKey)
        .toList();
  }
}
