package io.quire.it.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Gateways;
import io.quire.it.rig.Shards;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

/**
 * Clients on every gateway that add rows to {@code t} and check its counts and pages. Only those of
 * a gateway that is marked as lost may get an error, and they connect again.
 */
final class ClusterLoad implements AutoCloseable {
  static final String TABLE =
      "CREATE TABLE t (id BIGINT AUTO_INCREMENT PRIMARY KEY, create_time DATETIME NOT NULL, k INT NOT NULL, KEY (create_time, id))";

  /** Rows that lie before all others, so that their pages are known whatever is being written. */
  private static final int OLD_ROWS = 3000;

  private static final int PAGE = 5;

  private final Gateways gateways;
  private final Set<Integer> lost = ConcurrentHashMap.newKeySet();
  private final Set<Long> ids = ConcurrentHashMap.newKeySet();
  private final AtomicInteger sent = new AtomicInteger();
  private final List<AtomicInteger> rounds = new ArrayList<>();
  private final Queue<Throwable> failures = new ConcurrentLinkedQueue<>();
  private final List<Thread> threads = new ArrayList<>();
  private volatile boolean stopping;

  ClusterLoad(Gateways gateways, int count) {
    this.gateways = gateways;
    try (Client client = gateways.get(0).connect()) {
      client.run(TABLE);
      client.fill(
          "t", OLD_ROWS, i -> "NULL, '2020-01-01' + INTERVAL %d MINUTE, %d".formatted(i * 7, i));
    }
    for (int i = 0; i < count; i++) {
      int gateway = i;
      rounds.add(new AtomicInteger());
      threads.add(new Thread(() -> serve(gateway)));
      threads.add(new Thread(() -> serve(gateway)));
    }
    threads.forEach(Thread::start);
  }

  void lose(int gateway) {
    lost.add(gateway);
  }

  /** Waits until each of its clients must have started a round since it came back. */
  void regain(int gateway) {
    awaitRounds(gateway);
    lost.remove(gateway);
  }

  void awaitRounds(int... working) {
    for (int gateway : working) {
      int goal = rounds.get(gateway).get() + 20;
      Await.until(
          "gateway " + gateway + " does more rounds",
          () -> rounds.get(gateway).get() >= goal || !failures.isEmpty());
    }
    assertThat(failures).isEmpty();
  }

  /** Stops, and holds every gateway's answers against the physical tables. */
  void finish(Shards shards) {
    close();
    assertThat(failures).isEmpty();
    List<String> stored = new ArrayList<>();
    IntStream.range(0, 8).forEach(i -> stored.addAll(shards.of(i).column("SELECT id FROM t_" + i)));
    assertThat(Set.copyOf(stored))
        .hasSameSizeAs(stored)
        .containsAll(ids.stream().map(String::valueOf).toList());
    for (int gateway = 0; gateway < rounds.size(); gateway++) {
      try (Client client = gateways.get(gateway).connect()) {
        assertThat(client.number("SELECT COUNT(*) FROM t")).isEqualTo(stored.size());
        List<String> all = client.column("SELECT id FROM t ORDER BY create_time, id");
        assertThat(
                client.column(
                    "SELECT id FROM t ORDER BY create_time, id LIMIT 50 OFFSET "
                        + (stored.size() - 50)))
            .isEqualTo(all.subList(stored.size() - 50, stored.size()));
      }
    }
  }

  @Override
  public void close() {
    stopping = true;
    Await.until("the clients end", () -> threads.stream().noneMatch(Thread::isAlive));
  }

  private void serve(int gateway) {
    SplittableRandom random = new SplittableRandom();
    while (!stopping && failures.isEmpty()) {
      boolean excused = lost.contains(gateway);
      try (Client client = gateways.get(gateway).connect()) {
        while (!stopping) {
          excused = lost.contains(gateway);
          round(client, random);
          rounds.get(gateway).incrementAndGet();
          Thread.sleep(20);
        }
      } catch (IllegalStateException refused) {
        if (!excused && !lost.contains(gateway)) {
          failures.add(refused);
        }
        Await.until("gateway " + gateway + " runs", () -> stopping || isUp(gateway));
      } catch (AssertionError | InterruptedException | RuntimeException wrong) {
        failures.add(wrong);
      }
    }
  }

  private boolean isUp(int gateway) {
    try (Socket socket =
        new Socket(InetAddress.getLoopbackAddress(), gateways.get(gateway).gateway().port())) {
      return socket.isConnected();
    } catch (IOException notYet) {
      return false;
    }
  }

  private void round(Client client, SplittableRandom random) {
    sent.addAndGet(2);
    // Half of these pairs span both servers.
    send(client, "INSERT INTO t (create_time, k) VALUES (NOW(), -1), (NOW(), -1)");
    long id = Long.parseLong(rows(client, "SELECT LAST_INSERT_ID()").get(0).get(0));
    assertThat(ids.add(id) && ids.add(id + 1)).as("id %d is new", id).isTrue();

    int least = OLD_ROWS + ids.size();
    long count = Long.parseLong(rows(client, "SELECT COUNT(*) FROM t").get(0).get(0));
    assertThat(count).isBetween((long) least, (long) OLD_ROWS + sent.get()).isEven();

    int offset = random.nextInt(OLD_ROWS - PAGE);
    List<List<String>> page =
        rows(client, "SELECT * FROM t ORDER BY create_time, id LIMIT " + offset + ", " + PAGE);
    assertThat(page.stream().map(row -> Integer.valueOf(row.get(2))))
        .containsExactlyElementsOf(IntStream.range(offset, offset + PAGE).boxed().toList());
    assertThat(page.stream().map(List::size).distinct()).hasSize(1);
  }

  private static List<List<String>> rows(Client client, String sql) {
    return ((Answer.Rows) send(client, sql)).rows();
  }

  /** An error is told apart from a wrong answer, which nothing excuses. */
  private static Answer send(Client client, String sql) {
    Answer answer = client.answer(sql);
    if (answer instanceof Answer.Failure) {
      throw new IllegalStateException(sql + " gave " + answer);
    }
    return answer;
  }
}
