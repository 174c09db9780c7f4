package io.quire.bench;

import io.quire.gateway.demo.Account;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;

/** Clients that repeat some work without a pause, until they are closed. */
final class Throughput implements AutoCloseable {
  /** One unit of a client's work. Clients are numbered from 0. */
  interface Work {
    void run(Statement statement, int client) throws SQLException;
  }

  /** Work, and where it is sent. */
  record Load(Account account, int clients, Work work) {}

  private final List<CompletableFuture<Void>> clients = new ArrayList<>();
  private final LongAdder done = new LongAdder();
  private volatile boolean stopping;

  Throughput(Load load) {
    for (int i = 0; i < load.clients; i++) {
      int number = i;
      clients.add(
          CompletableFuture.runAsync(() -> repeat(load, number), task -> new Thread(task).start()));
    }
  }

  /** Each load's median rate for a second. They take turns, and the first round is not counted. */
  static List<Double> race(List<Load> loads, int rounds, Duration turn)
      throws InterruptedException {
    List<List<Double>> rates =
        Stream.<List<Double>>generate(ArrayList::new).limit(loads.size()).toList();
    for (int round = 0; round <= rounds; round++) {
      for (int i = 0; i < loads.size(); i++) {
        try (Throughput running = new Throughput(loads.get(i))) {
          // Logins are no part of the work.
          running.rateOver(round == 0 ? turn.multipliedBy(4) : turn.dividedBy(4));
          if (round > 0) {
            rates.get(i).add(running.rateOver(turn));
          }
        }
      }
    }
    return rates.stream().map(each -> new Timings(each).median()).toList();
  }

  long done() {
    return done.sum();
  }

  /** Waits so long, and gives the units that were done in a second. */
  double rateOver(Duration time) throws InterruptedException {
    long before = done();
    long start = System.nanoTime();
    Thread.sleep(time.toMillis());
    return (done() - before) * 1e9 / (System.nanoTime() - start);
  }

  /** Fails if any client has. */
  @Override
  public void close() {
    stopping = true;
    CompletableFuture.allOf(clients.toArray(CompletableFuture<?>[]::new)).join();
  }

  private void repeat(Load load, int number) {
    try (Connection connection = Jdbc.connect(load.account);
        Statement statement = connection.createStatement()) {
      while (!stopping) {
        load.work.run(statement, number);
        done.increment();
      }
    } catch (SQLException e) {
      throw new CompletionException(e);
    }
  }
}
