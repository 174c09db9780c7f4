package io.quire.bench;

import static java.util.stream.Collectors.joining;

import io.quire.gateway.demo.Account;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;

/** What a key that the gateway keeps costs an insert. */
final class Keys {
  private static final int WRITERS = 16;
  private static final int OWNERS = 1_000;
  private static final Duration WARM_UP = Duration.ofSeconds(90);
  private static final Duration TURN = Duration.ofSeconds(2);

  /** A table with generated ids that is sharded by its owner. */
  private static final class Table {
    private final String name;
    private final String description;
    private final String keys;
    private final AtomicLong inserted = new AtomicLong();

    Table(String name, String description, String keys) {
      this.name = name;
      this.description = description;
      this.keys = keys;
    }

    String create() {
      return "CREATE TABLE %s (id BIGINT AUTO_INCREMENT PRIMARY KEY, owner INT NOT NULL, payer INT NOT NULL, number VARCHAR(20) NOT NULL, KEY (payer), %s)"
          .formatted(name, keys);
    }

    Throughput.Load inserts(Account quire) {
      return new Throughput.Load(
          quire,
          WRITERS,
          (statement, client) -> {
            long n = inserted.incrementAndGet();
            statement.execute(
                "INSERT INTO %s (owner, payer, number) VALUES (%s, %s, 'no-%s')"
                    .formatted(name, n % OWNERS, n * 7 % OWNERS, n));
          });
    }
  }

  private Keys() {}

  static List<Target> measure(Stage stage) throws IOException, InterruptedException, SQLException {
    List<Table> tables =
        List.of(
            new Table("keys_none", "with no key across tables", "KEY (number)"),
            new Table("keys_unique", "with a unique key", "UNIQUE (number)"),
            new Table(
                "keys_foreign",
                "with a foreign key",
                "KEY (number), FOREIGN KEY (payer) REFERENCES keys_owners (owner)"));
    String map =
        mapEntry("keys_owners")
            + tables.stream().map(each -> mapEntry(each.name)).collect(joining());
    Gateways gateways = stage.gateways();
    try (GatewayProcess gateway = gateways.startIn(gateways.newHome("keys"), "keys", map);
        Connection connection = Jdbc.connect(gateway.account())) {
      Account quire = gateway.account();
      String drop =
          tables.stream()
              .map(each -> each.name)
              .collect(joining(", ", "DROP TABLE IF EXISTS ", ", keys_owners"));
      Jdbc.execute(
          quire,
          drop,
          "CREATE TABLE keys_owners (owner INT PRIMARY KEY)",
          IntStream.range(0, OWNERS)
              .mapToObj(owner -> "(" + owner + ")")
              .collect(joining(",", "INSERT INTO keys_owners VALUES ", "")));
      for (Table table : tables) {
        Jdbc.execute(quire, table.create());
      }
      List<Throughput.Load> loads = tables.stream().map(each -> each.inserts(quire)).toList();
      Throughput.compare(loads, 1, stage.scaled(WARM_UP).dividedBy(3));
      System.out.printf("%nSingle-row inserts by %d clients%n", WRITERS);
      List<Rate> rates = Throughput.compare(loads, stage.longRounds(), TURN);
      Rate.print(tables.stream().map(each -> each.description).toList(), rates);
      for (Table table : tables) {
        String count = "SELECT COUNT(*) FROM " + table.name;
        Answers.requireEqual(count, Jdbc.number(connection, count), table.inserted.get());
      }
      Jdbc.execute(quire, drop);
      return List.of(
          Target.atLeast(
              "rate of inserts with a unique key across tables over that without",
              0.5,
              rates.get(1).over(rates.get(0))));
    }
  }

  private static String mapEntry(String table) {
    return "  %1$s: { method: hash, shard_key: owner, physical: [\"s0.%1$s_{0..3}\", \"s1.%1$s_{4..7}\"] }\n"
        .formatted(table);
  }
}
