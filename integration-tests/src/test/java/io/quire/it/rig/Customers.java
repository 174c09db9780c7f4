package io.quire.it.rig;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * Clients that repeat some work through gateways which may come and go, and connect again when
 * theirs is lost.
 */
public final class Customers implements AutoCloseable {
  private static final long PAUSE_NANOS = 100_000_000;

  private final List<Thread> threads = new ArrayList<>();
  private final AtomicIntegerArray successes;
  private volatile boolean stopping;

  /** The work says whether it succeeded. */
  public Customers(int count, List<Deployment> gateways, Predicate<Client> work) {
    successes = new AtomicIntegerArray(count);
    IntStream.range(0, count)
        .forEach(
            i -> threads.add(new Thread(() -> repeat(i, gateways.get(i % gateways.size()), work))));
    threads.forEach(Thread::start);
  }

  public int total() {
    return IntStream.range(0, successes.length()).map(successes::get).sum();
  }

  /** Waits until every one of them has succeeded so many more times. */
  public void awaitEach(int more) {
    int[] goals =
        IntStream.range(0, successes.length()).map(i -> successes.get(i) + more).toArray();
    Await.until(
        "each client has got through",
        () -> IntStream.range(0, goals.length).allMatch(i -> successes.get(i) >= goals[i]));
  }

  @Override
  public void close() {
    stopping = true;
    Await.until("the clients end", () -> threads.stream().noneMatch(Thread::isAlive));
  }

  private void repeat(int index, Deployment gateway, Predicate<Client> work) {
    while (!stopping) {
      try (Client client = gateway.connect()) {
        while (!stopping && !client.jdbc().isClosed()) {
          if (work.test(client)) {
            successes.incrementAndGet(index);
          } else {
            LockSupport.parkNanos(PAUSE_NANOS);
          }
        }
      } catch (IllegalStateException | SQLException noGateway) {
        LockSupport.parkNanos(PAUSE_NANOS);
      }
    }
  }
}
