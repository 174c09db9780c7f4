package io.quire.bench;

import io.quire.gateway.demo.Account;
import io.quire.gateway.demo.SampleShop;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * Many mostly idle clients on few server connections, through a gateway of their own. Each has a
 * setting that must follow it from one server connection to the next.
 */
final class ManyClients implements AutoCloseable {
  private static final int CLIENTS = 5_000;
  private static final int SERVER_CONNECTIONS = 32;

  /** More than there are server connections, so that clients also wait for one. */
  private static final int BUSY_AT_ONCE = 50;

  private static final int QUESTIONS_OF_A_KIND = 20;

  private record Question(String sql, List<String> answer) {}

  private record Client(int number, Connection connection) {}

  private interface Turn {
    void take(int number) throws SQLException;
  }

  private final Queue<Client> idle = new ConcurrentLinkedQueue<>();
  private final ExecutorService threads = Executors.newFixedThreadPool(BUSY_AT_ONCE);

  private ManyClients() {}

  static Target measure(Stage stage) throws IOException, InterruptedException, SQLException {
    System.out.printf(
        Locale.ROOT,
        "%nConnecting %,d clients, of which %d are busy at a time%n",
        CLIENTS,
        BUSY_AT_ONCE);
    List<Question> questions = questions(stage);
    String limit = "limits: { server_connections: " + SERVER_CONNECTIONS + " }\n";
    try (GatewayProcess gateway = stage.gateways().start("many-clients", limit);
        ManyClients clients = new ManyClients()) {
      long start = System.nanoTime();
      clients.inTurns(CLIENTS, number -> clients.connect(gateway.account(), number));
      long connected = System.nanoTime();
      int turns = 3 * CLIENTS;
      clients.inTurns(turns, number -> clients.ask(questions.get(number % questions.size())));
      String evidence =
          String.format(
              Locale.ROOT,
              "logins in %.0f s, %,d statements in %.0f s, no error; the servers then had %s connections in all",
              (connected - start) / 1e9,
              2 * turns,
              (System.nanoTime() - connected) / 1e9,
              connections(stage.shop()));
      System.out.println(evidence);
      return new Target(
          String.format(
              Locale.ROOT,
              "%,d clients on %d connections a server with a %d MB heap",
              CLIENTS,
              SERVER_CONNECTIONS,
              GatewayProcess.HEAP_MEGABYTES),
          Target.Outcome.MET,
          evidence);
    }
  }

  /** Look-ups, pages at all depths and counts, with the answers of one MySQL. */
  private static List<Question> questions(Stage stage) throws SQLException {
    List<Question> questions = new ArrayList<>();
    try (Connection single = Jdbc.connect(stage.single())) {
      String count = "SELECT COUNT(*) FROM orders";
      Question counted = new Question(count, Jdbc.query(single, count));
      for (int i = 0; i < QUESTIONS_OF_A_KIND; i++) {
        long row = stage.rows() * i / QUESTIONS_OF_A_KIND;
        for (String sql :
            List.of(
                "SELECT * FROM orders WHERE id = " + (row + 1),
                "SELECT id FROM orders ORDER BY create_time, id LIMIT " + row + ", 20")) {
          questions.add(new Question(sql, Jdbc.query(single, sql)));
        }
        questions.add(counted);
      }
    }
    return questions;
  }

  /** As the servers count them, with those that the gateways keep for their own work. */
  private static String connections(SampleShop shop) throws SQLException {
    List<String> counts = new ArrayList<>();
    for (SampleShop.Shard shard : shop.shards()) {
      try (Connection server = Jdbc.connect(shard.account())) {
        counts.addAll(
            Jdbc.query(
                server,
                "SELECT COUNT(*) - 1 FROM information_schema.processlist WHERE user = SUBSTRING_INDEX(USER(), '@', 1)"));
      }
    }
    return String.join(" and ", counts);
  }

  private void connect(Account account, int number) throws SQLException {
    Client client = new Client(number + 1, Jdbc.connect(account));
    idle.add(client);
    try (Statement statement = client.connection.createStatement()) {
      statement.execute("SET lock_wait_timeout = " + client.number);
    }
  }

  /** The client that has been idle for longest asks. */
  private void ask(Question question) throws SQLException {
    Client client = idle.remove();
    try {
      for (Question each :
          List.of(
              question, new Question("SELECT @@lock_wait_timeout", List.of("" + client.number)))) {
        List<String> got = Jdbc.query(client.connection, each.sql);
        if (!got.equals(each.answer)) {
          throw new IllegalStateException(
              "The answers differ. For %s, Quire gave %s in place of %s"
                  .formatted(each.sql, got, each.answer));
        }
      }
    } finally {
      idle.add(client);
    }
  }

  private void inTurns(int count, Turn turn) throws InterruptedException {
    List<Future<?>> turns = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      int number = i;
      turns.add(
          threads.submit(
              () -> {
                turn.take(number);
                return number;
              }));
    }
    try {
      for (Future<?> each : turns) {
        each.get();
      }
    } catch (ExecutionException e) {
      throw new IllegalStateException(
          "One of %d clients failed, with %d connected. If files ran out, raise ulimit -n. %s"
              .formatted(CLIENTS, idle.size(), e.getCause()),
          e);
    }
  }

  @Override
  public void close() throws SQLException {
    threads.shutdownNow();
    for (Client client : idle) {
      client.connection.close();
    }
  }
}
