package io.quire.bench;

import io.quire.gateway.demo.Account;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Clients that repeat some work without a pause, until they are closed. */
final class Throughput implements AutoCloseable {
  /** One unit of a client's work. Clients are numbered from 0. */
  interface Work {
    void run(Statement statement, int client) throws SQLException;
  }

  /** Work, and where it is sent. */
  record Load(Jdbc.Connector connector, int clients, Work work) {
    Load(Account account, int clients, Work work) {
      this(() -> Jdbc.connect(account), clients, work);
    }
  }

  private final List<CompletableFuture<Void>> clients = new ArrayList<>();
  private final LongAdder done = new LongAdder();
  private volatile boolean stopping;
  private volatile @Nullable Queue<Double> timed;

  Throughput(Load load) {
    for (int i = 0; i < load.clients; i++) {
      int number = i;
      clients.add(
          CompletableFuture.runAsync(() -> repeat(load, number), task -> new Thread(task).start()));
    }
  }

  /** Each load's median rate for a second. */
  static List<Double> race(List<Load> loads, int rounds, Duration turn)
      throws InterruptedException {
    return compare(loads, rounds, turn).stream().map(Rate::perSecond).toList();
  }

  /** The loads take turns, and the first round is not counted. */
  static List<Rate> compare(List<Load> loads, int rounds, Duration turn)
      throws InterruptedException {
    List<List<Rate>> rates =
        Stream.<List<Rate>>generate(ArrayList::new).limit(loads.size()).toList();
    for (int round = 0; round <= rounds; round++) {
      for (int i = 0; i < loads.size(); i++) {
        try (Throughput running = new Throughput(loads.get(i))) {
          // Logins are no part of the work.
          running.rateOver(round == 0 ? turn.multipliedBy(2) : turn.dividedBy(4));
          if (round > 0) {
            rates.get(i).add(running.timeOver(turn));
          }
        }
      }
    }
    return rates.stream().map(Rate::ofRounds).toList();
  }

  long done() {
    return done.sum();
  }

  /** Waits so long, and gives the units that were done in a second. Fails if a client has. */
  double rateOver(Duration time) throws InterruptedException {
    long before = done();
    long start = System.nanoTime();
    Thread.sleep(time.toMillis());
    if (clients.stream().anyMatch(CompletableFuture::isDone)) {
      close();
    }
    return (done() - before) * 1e9 / (System.nanoTime() - start);
  }

  /** Lasts beyond the turn if no unit of work has ended in it. */
  private Rate timeOver(Duration turn) throws InterruptedException {
    Queue<Double> times = new ConcurrentLinkedQueue<>();
    long start = System.nanoTime();
    timed = times;
    do {
      rateOver(turn);
    } while (times.isEmpty());
    timed = null;
    double rate = times.size() * 1e9 / (System.nanoTime() - start);
    Timings timings = new Timings(List.copyOf(times));
    return new Rate(rate, timings.median(), timings.p99());
  }

  /** Fails if any client has. */
  @Override
  public void close() {
    stopping = true;
    try {
      CompletableFuture.allOf(clients.toArray(CompletableFuture<?>[]::new)).join();
    } catch (CompletionException e) {
      // A new one each time, since try-with-resources cannot suppress an exception in itself.
      throw new IllegalStateException("A client failed: " + e.getCause(), e);
    }
  }

  private void repeat(Load load, int number) {
    try (Connection connection = load.connector.connect();
        Statement statement = connection.createStatement()) {
      while (!stopping) {
        long start = System.nanoTime();
        load.work.run(statement, number);
        Queue<Double> times = timed;
        if (times != null) {
          times.add((System.nanoTime() - start) / 1e6);
        }
        done.increment();
      }
    } catch (SQLException e) {
      throw new CompletionException(e);
    }
  }
}
