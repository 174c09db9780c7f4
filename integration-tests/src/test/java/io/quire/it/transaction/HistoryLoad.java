package io.quire.it.transaction;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Random transactions that record a {@link History}. A writer's first three cells lie on the three
 * servers, and its fourth in a plain table. Each client also has three rows of its own, which it
 * writes or locks before some of its reads.
 */
final class HistoryLoad implements AutoCloseable {
  static final String[] TABLES = {"cells", "counters"};

  private static final int WRITERS = 3;
  private static final int CLIENTS = 9;
  private static final int COUNTERS = 2;
  private static final int OWN_ROWS = 3000;
  private static final String SHARDED = "SELECT cell, n FROM cells WHERE cell >= 0";
  private static final String PLAIN = "SELECT cell, n FROM plain";

  final History history = new History();

  /** How often each error was met. */
  final Map<String, Integer> errors = new ConcurrentHashMap<>();

  private final List<Supplier<Client>> connectors;
  private final AtomicIntegerArray done = new AtomicIntegerArray(CLIENTS);
  private final List<CompletableFuture<?>> threads = new ArrayList<>();
  private volatile boolean stopping;

  static void createTables(Client client) {
    client.run(
        "DROP TABLE IF EXISTS cells",
        "DROP TABLE IF EXISTS counters",
        "DROP TABLE IF EXISTS plain",
        "CREATE TABLE cells (id INT PRIMARY KEY, cell INT NOT NULL, n INT NOT NULL)",
        "CREATE TABLE plain (id INT PRIMARY KEY, cell INT NOT NULL, n INT NOT NULL)",
        "CREATE TABLE counters (id INT PRIMARY KEY, n INT NOT NULL)");
    for (int cell = 0; cell < WRITERS * History.CELLS_EACH; cell++) {
      client.run("INSERT INTO %s VALUES (%d, %d, 0)".formatted(tableOf(cell), idOf(cell), cell));
    }
    client.fill("cells", 3 * CLIENTS, i -> (OWN_ROWS + i) + ", -1, 0");
    client.fill("counters", 3 * COUNTERS, i -> i + ", 0");
  }

  /** Each client picks one of the ways to connect for each transaction. */
  HistoryLoad(long seed, List<Supplier<Client>> connectors) {
    this.connectors = connectors;
    for (int number = 0; number < CLIENTS; number++) {
      Worker worker = new Worker(number, new SplittableRandom(seed * CLIENTS + number));
      threads.add(CompletableFuture.runAsync(worker::run, task -> new Thread(task).start()));
    }
  }

  int transactions() {
    return IntStream.range(0, CLIENTS).map(done::get).sum();
  }

  /** Waits until every client has finished one more transaction, and all of them so many. */
  void awaitMore(int count) {
    int[] before = IntStream.range(0, CLIENTS).map(done::get).toArray();
    int wanted = transactions() + count;
    Await.until(
        "the clients get on, despite " + errors,
        Await.PATIENCE.plusMillis(50L * count),
        () -> {
          threads.stream().filter(CompletableFuture::isDone).forEach(CompletableFuture::join);
          return transactions() >= wanted
              && IntStream.range(0, CLIENTS).allMatch(i -> done.get(i) > before[i]);
        });
  }

  @Override
  public void close() {
    stopping = true;
    threads.forEach(CompletableFuture::join);
  }

  private static String tableOf(int cell) {
    return cell % History.CELLS_EACH == 3 ? "plain" : "cells";
  }

  private static int idOf(int cell) {
    return cell / History.CELLS_EACH * 3 + cell % History.CELLS_EACH;
  }

  private static final class Refused extends Exception {
    private static final long serialVersionUID = 1L;
  }

  private interface Work {
    void run() throws Refused;
  }

  private final class Worker {
    private final int number;
    private final SplittableRandom random;
    private final Client[] clients = new Client[connectors.size()];
    private int chosen;
    private int commits;

    Worker(int number, SplittableRandom random) {
      this.number = number;
      this.random = random;
    }

    void run() {
      while (!stopping) {
        if (number < WRITERS) {
          write();
        } else {
          attempt(random.nextInt(3) == 0 ? this::increment : this::read);
        }
      }
      Stream.of(clients).filter(Objects::nonNull).forEach(Client::close);
    }

    /** A commit may be sent twice, so it is repeated until its outcome is known. */
    private void write() {
      int commit = ++commits;
      int mask = random.nextBoolean() ? 1 << random.nextInt(4) : random.nextInt(1, 16);
      List<Integer> cells =
          IntStream.range(0, History.CELLS_EACH)
              .filter(place -> (mask >> place & 1) == 1)
              .mapToObj(place -> number * History.CELLS_EACH + place)
              .collect(Collectors.toCollection(ArrayList::new));
      Collections.rotate(cells, random.nextInt(4));
      boolean alone = cells.size() == 1 && random.nextInt(4) > 0;
      long began = System.nanoTime();
      Work work =
          () -> {
            if (!alone) {
              send("BEGIN");
            }
            for (int cell : cells) {
              send(
                  "UPDATE %s SET n = GREATEST(n, %d) WHERE id = %d"
                      .formatted(tableOf(cell), commit, idOf(cell)));
            }
            if (!alone) {
              send("COMMIT");
            }
          };
      Await.until("a commit is made, despite " + errors, () -> attempt(work));
      history.add(new History.Commit(number, commit, Set.copyOf(cells), began, System.nanoTime()));
    }

    /** The lock is on one server, and the value that it protects on another. */
    private void increment() throws Refused {
      int counter = random.nextInt(COUNTERS);
      int lock = 3 * counter + counter % 3;
      int value = 3 * counter + (counter + 1) % 3;
      begin(random.nextBoolean() ? "READ COMMITTED" : "REPEATABLE READ");
      send(
          random.nextBoolean()
              ? "SELECT n FROM counters WHERE id = " + lock + " FOR UPDATE"
              : "UPDATE counters SET n = n + 1 WHERE id = " + lock);
      long found = Long.parseLong(send("SELECT n FROM counters WHERE id = " + value).get(0).get(0));
      send("UPDATE counters SET n = " + (found + 1) + " WHERE id = " + value);
      send("COMMIT");
      history.addIncrement(counter, found);
    }

    private void read() throws Refused {
      int own = OWN_ROWS + 3 * number + random.nextInt(3);
      String write = "UPDATE cells SET n = n + 1 WHERE id = " + own;
      String lock = "SELECT n FROM cells WHERE id = " + own + " FOR UPDATE";
      switch (random.nextInt(8)) {
        case 0, 1 -> {
          int writer = random.nextInt(WRITERS);
          for (int i = 0; i < 4; i++) {
            record("a point read", point(writer * History.CELLS_EACH + random.nextInt(4)));
          }
        }
        case 2, 3 -> record("autocommit", query());
        case 4, 5 -> {
          begin("READ COMMITTED");
          send(List.of("DO 0", lock, write, write).get(random.nextInt(4)));
          record("READ COMMITTED", query());
          record("READ COMMITTED", query());
          send("COMMIT");
        }
        default -> {
          begin("REPEATABLE READ");
          send(List.of("DO 0", lock, write).get(random.nextInt(3)));
          record("REPEATABLE READ", query(), query(), query());
          send("COMMIT");
        }
      }
    }

    private String point(int cell) {
      return "SELECT cell, n FROM " + tableOf(cell) + " WHERE id = " + idOf(cell);
    }

    private String query() {
      int left = random.nextInt(3);
      return switch (random.nextInt(6)) {
        case 0 -> point(random.nextInt(WRITERS * History.CELLS_EACH));
        case 1 -> SHARDED;
        case 2 -> SHARDED + " ORDER BY id LIMIT 20";
        case 3 -> SHARDED + " UNION ALL " + PLAIN;
        case 4 -> "SELECT cell, MAX(n) FROM cells WHERE cell >= 0 GROUP BY cell";
        default ->
            IntStream.range(0, 3 * WRITERS)
                .filter(id -> id % 3 != left)
                .mapToObj(Integer::toString)
                .collect(joining(", ", SHARDED + " AND id IN (", ")"));
      };
    }

    /** The queries must see one snapshot. */
    private void record(String how, String... queries) throws Refused {
      Map<Integer, Integer> values = new TreeMap<>();
      long began = System.nanoTime();
      for (String query : queries) {
        for (List<String> row : send(query)) {
          Integer value = Integer.valueOf(row.get(1));
          assertThat(values.put(Integer.valueOf(row.get(0)), value)).as(query).isIn(null, value);
        }
      }
      history.add(new History.Read(how + " " + List.of(queries), values, began, System.nanoTime()));
    }

    private void begin(String isolation) throws Refused {
      send("SET TRANSACTION ISOLATION LEVEL " + isolation);
      send("BEGIN");
    }

    private boolean attempt(Work work) {
      chosen = random.nextInt(clients.length);
      try {
        work.run();
        done.incrementAndGet(number);
        return true;
      } catch (Refused refused) {
        if (clients[chosen] != null) {
          clients[chosen].close();
          clients[chosen] = null;
        }
        LockSupport.parkNanos(20_000_000);
        return false;
      }
    }

    private List<List<String>> send(String sql) throws Refused {
      try {
        if (clients[chosen] == null) {
          clients[chosen] = connectors.get(chosen).get();
        }
      } catch (IllegalStateException down) {
        errors.merge("no connection", 1, Integer::sum);
        throw new Refused();
      }
      Answer answer = clients[chosen].answer(sql);
      if (answer instanceof Answer.Failure failure) {
        errors.merge(
            failure.code() + " " + failure.message().split("[(\\n]", 2)[0], 1, Integer::sum);
        throw new Refused();
      }
      return answer instanceof Answer.Rows rows ? rows.rows() : List.of();
    }
  }
}
