package io.quire.router.engine;

import io.quire.router.backend.Connection;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.Collection;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Measures operators for EXPLAIN ANALYZE. */
public final class Meter {
  private final IdentityHashMap<Operator, String> figures = new IdentityHashMap<>();
  private final Set<Connection> inUse = new HashSet<>();
  private long rounds;
  private long received;

  /** Counts what these connections do during some work. Servers that work at once share a round. */
  public <T> Future<T> watch(Collection<Connection> connections, Supplier<Future<T>> work) {
    // An operator inside another may use the same ones.
    List<Connection> watched = connections.stream().filter(inUse::add).toList();
    // What is sent behind an unanswered BEGIN is part of its round.
    long[] roundsBefore =
        watched.stream()
            .mapToLong(each -> each.traffic().rounds() - (each.awaitsReplies() ? 1 : 0))
            .toArray();
    received -= watched.stream().mapToLong(each -> each.traffic().rows()).sum();
    return Steps.attempt(work)
        .andThen(
            ignored -> {
              watched.forEach(inUse::remove);
              received += watched.stream().mapToLong(each -> each.traffic().rows()).sum();
              rounds +=
                  IntStream.range(0, watched.size())
                      .mapToLong(i -> watched.get(i).traffic().rounds() - roundsBefore[i])
                      .max()
                      .orElse(0);
            });
  }

  /** For work whose servers are watched one by one, and asked at once. */
  <T> Future<T> inOneRound(Supplier<Future<T>> work) {
    long before = rounds;
    return work.get().andThen(ignored -> rounds = before + 1);
  }

  /** Notes what an operator's run takes. The supplier tells how many rows it gave. */
  public <T> Future<T> time(Operator operator, LongSupplier rows, Supplier<Future<T>> run) {
    long start = System.nanoTime();
    long roundsBefore = rounds;
    long receivedBefore = received;
    return run.get()
        .onSuccess(
            ignored ->
                figures.put(
                    operator,
                    String.format(
                        Locale.ROOT,
                        " (rounds=%d received=%d rows=%d time=%.1f ms)",
                        rounds - roundsBefore,
                        received - receivedBefore,
                        rows.getAsLong(),
                        (System.nanoTime() - start) / 1e6)));
  }

  /** An operator's description, with its figures if it has run. */
  public ExplainNode annotate(Operator operator, ExplainNode description) {
    return new ExplainNode(
        description.text() + figures.getOrDefault(operator, ""), description.children());
  }
}
