package io.quire.it.rig;

import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;

/** Clients that each repeat a piece of work on a thread of their own until they are stopped. */
public final class Writers implements AutoCloseable {
  /** One round of work. No two rounds, of any writers, get the same number. */
  public interface Work {
    void run(Client client, int round);
  }

  private final List<Thread> threads = new ArrayList<>();
  private final Queue<Throwable> failures = new ConcurrentLinkedQueue<>();
  private final AtomicInteger started = new AtomicInteger();
  private final AtomicInteger finished = new AtomicInteger();
  private volatile boolean stopping;

  /** A writer ends at its first failure. */
  public Writers(int count, IntFunction<Client> connect, Work work) {
    for (int i = 0; i < count; i++) {
      Client client = connect.apply(i);
      threads.add(new Thread(() -> repeat(client, work)));
    }
    threads.forEach(Thread::start);
  }

  /** How many rounds have succeeded. */
  public int rounds() {
    return finished.get();
  }

  /** Waits for so many further rounds, and fails if a writer has failed. */
  public void awaitRounds(int more) {
    int goal = rounds() + more;
    Await.until(goal + " rounds are written", () -> rounds() >= goal || !failures.isEmpty());
    throwFirstFailure();
  }

  /** Stops the writers, and fails if one of them has failed. */
  public void finish() {
    close();
    throwFirstFailure();
  }

  /** Stops the writers, whatever became of them. */
  @Override
  public void close() {
    stopping = true;
    Await.until("the writers end", () -> threads.stream().noneMatch(Thread::isAlive));
  }

  private void throwFirstFailure() {
    if (!failures.isEmpty()) {
      throw new AssertionError("A writer failed: " + failures.peek(), failures.peek());
    }
  }

  private void repeat(Client client, Work work) {
    try (client) {
      while (!stopping) {
        work.run(client, started.getAndIncrement());
        finished.incrementAndGet();
      }
    } catch (AssertionError | RuntimeException e) {
      failures.add(e);
    }
  }
}
