package io.quire.gateway.demo;

import static java.util.stream.Collectors.joining;

import io.vertx.mysqlclient.MySQLClient;
import io.vertx.sqlclient.Row;
import io.vertx.sqlclient.RowSet;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A client on each gateway that adds rows to {@code drill}, and checks ids, counts and pages. */
final class DrillLoad implements AutoCloseable {
  /** Rows that lie before all others, so that their pages are known whatever is being written. */
  private static final int OLD_ROWS = 3000;

  private static final int PAGE = 5;
  private static final int ROUNDS_AWAITED = 20;
  private static final Duration REST = Duration.ofMillis(20);
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  private final List<Visitor> visitors = new ArrayList<>();
  private final Set<Long> ids = ConcurrentHashMap.newKeySet();
  private final AtomicInteger sent = new AtomicInteger();
  private final AtomicReference<@Nullable String> fault = new AtomicReference<>();
  private volatile boolean stopping;

  DrillLoad(List<Account> gateways) {
    try (DemoClient client = new DemoClient(gateways.get(0))) {
      client.query("DROP TABLE IF EXISTS drill");
      client.query("DROP TABLE IF EXISTS drill_new");
      client.query(
          "CREATE TABLE drill (id BIGINT AUTO_INCREMENT PRIMARY KEY, create_time DATETIME NOT NULL, place INT, KEY (create_time, id))");
      client.query(
          IntStream.range(0, OLD_ROWS)
              .mapToObj(i -> "(NULL, '2000-01-01' + INTERVAL " + i + " HOUR, " + i + ")")
              .collect(joining(", ", "INSERT INTO drill VALUES ", "")));
    }
    gateways.forEach(account -> visitors.add(new Visitor(account, visitors.size() + 1)));
    visitors.forEach(visitor -> visitor.thread.start());
  }

  /** From now on this gateway's client may get errors, though never a wrong answer. */
  void lose(int gateway) {
    visitors.get(gateway).lost = true;
  }

  void regain(int gateway) {
    awaitRounds(List.of(visitors.get(gateway)));
    visitors.get(gateway).lost = false;
  }

  /** Waits until each gateway that is not lost has done more work. Throws on any fault so far. */
  void awaitRounds() {
    awaitRounds(visitors.stream().filter(visitor -> !visitor.lost).toList());
  }

  int rounds() {
    return visitors.stream().mapToInt(visitor -> visitor.rounds.get()).sum();
  }

  /** Each gateway's errors since the last call. */
  List<Integer> takeErrors() {
    return visitors.stream().map(visitor -> visitor.errors.getAndSet(0)).toList();
  }

  @Override
  public void close() {
    stopping = true;
    try {
      for (Visitor visitor : visitors) {
        visitor.thread.join(PATIENCE.toMillis());
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    throwOnFault();
  }

  private void awaitRounds(List<Visitor> working) {
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    for (Visitor visitor : working) {
      int goal = visitor.rounds.get() + ROUNDS_AWAITED;
      while (visitor.rounds.get() < goal && fault.get() == null) {
        visitor.require(System.nanoTime() - deadline < 0, "does not answer");
        LockSupport.parkNanos(REST.toNanos());
      }
    }
    throwOnFault();
  }

  private void throwOnFault() {
    if (fault.get() != null) {
      throw new IllegalStateException("The drill failed. " + fault.get());
    }
  }

  private final class Visitor {
    final Account account;
    final int number;
    final Thread thread = new Thread(this::visit, "drill");
    final AtomicInteger rounds = new AtomicInteger();
    final AtomicInteger errors = new AtomicInteger();
    volatile boolean lost;

    Visitor(Account account, int number) {
      this.account = account;
      this.number = number;
      thread.setDaemon(true);
    }

    private void visit() {
      try (DemoClient client = new DemoClient(account)) {
        while (!stopping) {
          try {
            round(client);
            rounds.incrementAndGet();
          } catch (Exception error) {
            errors.incrementAndGet();
            require(lost, "gave an error: " + error.getMessage());
            LockSupport.parkNanos(REST.multipliedBy(10).toNanos());
          }
          LockSupport.parkNanos(REST.toNanos());
        }
      }
    }

    private void round(DemoClient client) {
      sent.incrementAndGet();
      long id =
          client
              .query("INSERT INTO drill (create_time) VALUES (NOW())")
              .property(MySQLClient.LAST_INSERTED_ID);
      require(ids.add(id), "repeated the id " + id);

      int least = OLD_ROWS + ids.size();
      long count = client.query("SELECT COUNT(*) FROM drill").iterator().next().getLong(0);
      require(count >= least && count <= OLD_ROWS + sent.get(), "gave the wrong count " + count);

      int offset = ThreadLocalRandom.current().nextInt(OLD_ROWS - PAGE);
      RowSet<Row> page =
          client.query(
              "SELECT * FROM drill ORDER BY create_time, id LIMIT " + offset + ", " + PAGE);
      require(
          page.stream()
              .map(row -> row.getInteger("place"))
              .toList()
              .equals(IntStream.range(offset, offset + PAGE).boxed().toList()),
          "gave a wrong page at offset " + offset);
    }

    void require(boolean holds, String otherwise) {
      if (!holds) {
        fault.compareAndSet(null, "Gateway " + number + " " + otherwise + ".");
      }
    }
  }
}
