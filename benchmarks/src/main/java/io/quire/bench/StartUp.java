package io.quire.bench;

import static java.util.stream.Collectors.joining;

import io.quire.gateway.demo.Account;
import io.quire.gateway.demo.SampleShop;
import io.quire.gateway.local.LocalServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Times a gateway from its launch to its first answer, over few and over many physical tables. */
final class StartUp {
  private static final int MOST_COST = 10;
  private static final int MOST_ROUNDS = 3;
  private static final String HOME = "start_up";

  /** Schemas of one size are different maps of the same physical tables. */
  private record Schema(int logical, int physical) {
    String database(int shard) {
      return HOME + "_" + physical + "_" + shard;
    }

    String entries() {
      int each = physical / logical / 2;
      return IntStream.range(0, logical)
          .mapToObj(
              table ->
                  "  t%d: { method: hash, shard_key: id, physical: [\"s{0..1}.part_{%d..%d}\"] }\n"
                      .formatted(table, table * each, (table + 1) * each - 1))
          .collect(joining());
    }

    @Override
    public String toString() {
      return String.format(Locale.ROOT, "%d x %,d physical tables", logical, physical / logical);
    }
  }

  private static final List<Schema> SCHEMAS =
      List.of(new Schema(1, 8), new Schema(1, 1024), new Schema(128, 1024));

  private final List<Account> servers;
  private final Path map;
  private final int rounds;

  private StartUp(SampleShop shop, Path map, int rounds) {
    this.servers = shop.shards().stream().map(SampleShop.Shard::account).toList();
    this.map = map;
    this.rounds = rounds;
  }

  static Target measure(Stage stage) throws IOException, InterruptedException, SQLException {
    // That file is for its owner's eyes only, as this map must be.
    return new StartUp(
            stage.shop(), stage.shop().writeMap(0), Math.min(MOST_ROUNDS, stage.rounds()))
        .measure();
  }

  private Target measure() throws IOException, InterruptedException, SQLException {
    System.out.printf(
        Locale.ROOT,
        "%nFrom launch to the first answer; medians of %d rounds in ms; cost = time / that of 8 tables%n",
        rounds);
    for (Schema schema : SCHEMAS) {
      createOnce(schema);
    }
    List<List<Double>> first = lists();
    List<List<Double>> again = lists();
    for (int round = 0; round < rounds; round++) {
      for (int i = 0; i < SCHEMAS.size(); i++) {
        renew(servers.get(0), HOME);
        first.get(i).add(time(SCHEMAS.get(i)));
        again.get(i).add(time(SCHEMAS.get(i)));
      }
    }
    double worst = 0;
    for (int i = 0; i < SCHEMAS.size(); i++) {
      double firstCost = median(first, i) / median(first, 0);
      double againCost = median(again, i) / median(again, 0);
      System.out.printf(
          Locale.ROOT,
          "%-28s first start %,7.0f   cost %.2f   restart %,7.0f   cost %.2f%n",
          SCHEMAS.get(i),
          median(first, i),
          firstCost,
          median(again, i),
          againCost);
      worst = Math.max(worst, Math.max(firstCost, againCost));
    }
    return new Target(
        "start-up with 1,024 physical tables, at most " + MOST_COST + " times that with 8",
        worst <= MOST_COST ? Target.Outcome.MET : Target.Outcome.MISSED,
        String.format(Locale.ROOT, "%.2f times at worst", worst));
  }

  /** Through a gateway, so that the tables have counters. They are kept for the next run. */
  private void createOnce(Schema schema) throws IOException, InterruptedException, SQLException {
    Path mark = map.resolveSibling(HOME + "_" + schema.physical);
    if (Files.exists(mark)) {
      return;
    }
    System.out.printf(Locale.ROOT, "Creating %,d physical tables%n", schema.physical);
    renew(servers.get(0), HOME);
    for (int shard = 0; shard < servers.size(); shard++) {
      renew(servers.get(shard), schema.database(shard));
    }
    try (GatewayProcess gateway = serve(new Schema(1, schema.physical))) {
      execute(
          gateway.account(),
          "CREATE TABLE t0 (id BIGINT PRIMARY KEY, create_time DATETIME NOT NULL, note VARCHAR(80), KEY (create_time, id))");
    }
    Files.createFile(mark);
  }

  private double time(Schema schema) throws IOException, InterruptedException, SQLException {
    long start = System.nanoTime();
    try (GatewayProcess gateway = serve(schema);
        Connection client = Jdbc.connect(gateway.account())) {
      List<String> count = Jdbc.query(client, "SELECT COUNT(*) FROM t" + (schema.logical - 1));
      if (!count.equals(List.of("0"))) {
        throw new IllegalStateException("An empty table was counted as " + count);
      }
      return (System.nanoTime() - start) / 1e6;
    }
  }

  private GatewayProcess serve(Schema schema) throws IOException, InterruptedException {
    Account account = new Account(LocalServer.freePort(), "bench", "bench", HOME);
    Files.writeString(
        map,
        """
        listen: %s:%d
        admin: 127.0.0.1:0
        users:
          bench: { password: bench }
        home: %s
        shards:
          s0: %s
          s1: %s
        tables:
        %s"""
            .formatted(
                LocalServer.HOST,
                account.port(),
                url(servers.get(0), HOME),
                url(servers.get(0), schema.database(0)),
                url(servers.get(1), schema.database(1)),
                schema.entries()));
    return GatewayProcess.start(map, account, "start-up", List.of(), GatewayProcess.OWN_CLASSES);
  }

  private static String url(Account server, String database) {
    return "mysql://%s:%s@%s:%d/%s?ssl-mode=disabled"
        .formatted(server.user(), server.password(), LocalServer.HOST, server.port(), database);
  }

  private static void renew(Account server, String database) throws SQLException {
    execute(server, "DROP DATABASE IF EXISTS " + database);
    execute(server, "CREATE DATABASE " + database);
  }

  private static void execute(Account account, String sql) throws SQLException {
    try (Connection connection = Jdbc.connect(account);
        Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  private static List<List<Double>> lists() {
    return Stream.<List<Double>>generate(ArrayList::new).limit(SCHEMAS.size()).toList();
  }

  private static double median(List<List<Double>> times, int schema) {
    return new Timings(times.get(schema)).median();
  }
}
