package io.quire.bench;

import io.quire.gateway.demo.Account;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;

/** Look-ups by id from sysbench, through Quire and through the TCP relay. */
final class PointSelects {
  private static final int CHECKED_IDS = 200;
  private static final Duration TURN = Duration.ofSeconds(3);
  private static final Duration WARM_UP = Duration.ofSeconds(25);
  private static final String SELECT = "SELECT * FROM orders WHERE id = ";

  /** As sysbench's own oltp_point_select, but on the orders, which need no second load. */
  private static final String SCRIPT =
      """
      function thread_init()
        connection = sysbench.sql.driver():connect()
        statement = connection:prepare("%s?")
        id = statement:bind_create(sysbench.sql.type.BIGINT)
        statement:bind_param(id)
      end

      function event()
        id:set(sysbench.rand.uniform(1, %s))
        statement:execute()
      end
      """;

  private final Stage stage;
  private final Sysbench sysbench;
  private final Path script;

  private PointSelects(Stage stage, Path sysbench) throws IOException {
    this.stage = stage;
    this.sysbench = new Sysbench(sysbench, stage.directory());
    this.script = stage.directory().resolve("point_select.lua");
    Files.writeString(script, SCRIPT.formatted(SELECT, stage.rows()));
  }

  static List<Target> measure(Stage stage) throws IOException, InterruptedException, SQLException {
    Optional<Path> haproxy = Child.obtain("haproxy");
    Optional<Path> sysbench = Child.obtain("sysbench");
    if (haproxy.isEmpty() || sysbench.isEmpty()) {
      return List.of(Target.lacking("point selects", haproxy.isEmpty() ? "haproxy" : "sysbench"));
    }
    PointSelects work = new PointSelects(stage, sysbench.get());
    try (Relay relay = Relay.start(haproxy.get(), stage);
        Servers servers = new Servers(stage)) {
      work.checkAnswers(relay.account());
      return List.of(
          work.compare(relay.account(), servers, false),
          work.compare(relay.account(), servers, true));
    }
  }

  /** sysbench stops at an error but looks at no row, so a sample is compared in both protocols. */
  private void checkAnswers(Account relay) throws SQLException {
    try (Connection theirs = Jdbc.connect(relay);
        Connection ours = Jdbc.connectPreparing(stage.quire());
        PreparedStatement prepared = ours.prepareStatement(SELECT + "?")) {
      for (int i = 0; i < CHECKED_IDS; i++) {
        long id = 1 + ThreadLocalRandom.current().nextLong(stage.rows());
        List<String> expected = Jdbc.query(theirs, SELECT + id);
        Answers.requireEqual(SELECT + id, Jdbc.query(ours, SELECT + id), expected);
        prepared.setLong(1, id);
        try (ResultSet result = prepared.executeQuery()) {
          Answers.requireEqual("Prepared, " + SELECT + id, Jdbc.rows(result), expected);
        }
      }
    }
  }

  private Target compare(Account relay, Servers servers, boolean prepared)
      throws IOException, InterruptedException, SQLException {
    String work = (prepared ? "prepared" : "text") + " point selects";
    System.out.printf("%nsysbench, %s by %d clients%n", work, Sysbench.CLIENTS);
    long encrypted = servers.status("Ssl_accepts");
    run(stage.quire(), prepared, WARM_UP);
    run(relay, prepared, Duration.ZERO);
    if (servers.status("Ssl_accepts") > encrypted) {
      System.out.println("  Some connections used TLS, so this may not be a fair comparison.");
    }
    List<Rate> ours = new ArrayList<>();
    List<Rate> theirs = new ArrayList<>();
    for (int round = 0; round < stage.longRounds(); round++) {
      ours.add(run(stage.quire(), prepared, TURN));
      theirs.add(run(relay, prepared, TURN));
    }
    List<Rate> rates = List.of(Rate.ofRounds(ours), Rate.ofRounds(theirs));
    Rate.print(List.of("Quire", Relay.NAME), rates);
    return Target.atLeast(
        "rate of " + work + " over the TCP relay's", 0.85, rates.get(0).over(rates.get(1)));
  }

  private Rate run(Account account, boolean prepared, Duration time)
      throws IOException, InterruptedException {
    return sysbench.run(
        account,
        stage.scaled(time),
        "--mysql-ignore-errors=0",
        "--db-ps-mode=" + (prepared ? "auto" : "disable"),
        script.toString());
  }
}
