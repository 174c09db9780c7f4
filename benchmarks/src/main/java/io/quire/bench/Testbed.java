package io.quire.bench;

import io.quire.gateway.demo.Account;
import io.quire.gateway.local.LocalServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * Some servers for shards and one MySQL, all with the same settings. They keep each {@link Schema}
 * that was loaded for later runs.
 */
final class Testbed implements AutoCloseable {
  private static final Duration FOLDING_LIMIT = Duration.ofMinutes(2);
  private static final String LOGIN = "bench";

  private final Settings settings;
  private final Path directory;

  /** The one MySQL comes first. */
  private final List<LocalServer> servers = new ArrayList<>();

  private Testbed(Settings settings) throws IOException {
    this.settings = settings;
    this.directory = Files.createDirectories(settings.directory().resolve("testbed"));
  }

  static Testbed start(Settings settings, int shards) throws IOException {
    Testbed bed = new Testbed(settings);
    System.out.printf("%nStarting %d MySQL servers in %s%n", shards + 1, bed.directory);
    try {
      for (int i = 0; i <= shards; i++) {
        bed.servers.add(
            LocalServer.start(
                bed.directory.resolve(i == 0 ? "single" : "server-" + (i - 1)),
                "--skip-log-bin",
                "--innodb-buffer-pool-size=512M",
                "--loose-innodb-redo-log-capacity=256M",
                "--max-connections=500",
                "--max-prepared-stmt-count=100000",
                // Only this ends a peer's deadlock across servers.
                "--innodb-lock-wait-timeout=2",
                // Spider knows no newer way to log in.
                "--loose-mysql-native-password=ON"));
      }
      return bed;
    } catch (IOException | RuntimeException e) {
      bed.close();
      throw e;
    }
  }

  Path directory() {
    return directory;
  }

  Account single(Schema schema) {
    return Account.on(servers.get(0), schema.name());
  }

  /** The databases that hold Quire's physical tables, on so many servers. */
  List<Account> shards(Schema schema, int count) {
    return databases(home(schema, count).database() + "_shard", count);
  }

  /** Loads the one MySQL, and Quire on so many servers, unless an earlier run has. */
  void provide(Schema schema, int count) throws IOException, InterruptedException, SQLException {
    if (!isLoaded(schema, "single")) {
      forget(schema);
      recreate(single(schema));
      Rows rows = new Rows(single(schema), schema, "one MySQL");
      for (Schema.Table table : schema.tables()) {
        Jdbc.execute(single(schema), table.create());
        rows.compute(table);
      }
      markLoaded(schema, "single");
    }
    if (!isLoaded(schema, "quire-" + count)) {
      loadQuire(schema, count);
      markLoaded(schema, "quire-" + count);
    }
  }

  /** A peer's own physical tables on two servers, placed as {@code method: mod} places Quire's. */
  List<Account> peerTables(Schema schema, String peer) throws IOException, SQLException {
    List<Account> shards = databases(schema.name() + "_" + peer, 2);
    if (isLoaded(schema, peer)) {
      return shards;
    }
    for (Account shard : shards) {
      recreate(shard);
    }
    Rows rows = new Rows(single(schema), schema, peer);
    for (Schema.Table table : schema.tables()) {
      for (int i = 0; i < (table.isSharded() ? Schema.PHYSICAL_TABLES : shards.size()); i++) {
        String name = table.isSharded() ? table.physical(i) : table.name();
        String filter =
            table.isSharded()
                ? " WHERE %s MOD %s = %s".formatted(table.shardKey(), Schema.PHYSICAL_TABLES, i)
                : "";
        Account shard = shards.get(i % shards.size());
        Jdbc.execute(shard, table.createForPeer(name));
        rows.copy(table.name() + filter, shard, name);
      }
    }
    markLoaded(schema, peer);
    return shards;
  }

  /** Has the next run load the schema anew, for every contender. */
  void forget(Schema schema) throws IOException {
    try (Stream<Path> marks = Files.list(marks(schema))) {
      for (Path mark : marks.toList()) {
        Files.delete(mark);
      }
    }
  }

  /** A gateway with default settings, which reaches its servers over the network. */
  GatewayProcess serve(Schema schema, int count, Network network)
      throws IOException, InterruptedException {
    int port = LocalServer.freePort();
    Account home = home(schema, count);
    StringBuilder map =
        new StringBuilder(
            "listen: %1$s:%2$s\nadmin: %1$s:0\nusers:\n  %3$s: { password: %3$s }\nhome: %4$s\nshards:\n"
                .formatted(LocalServer.HOST, port, LOGIN, url(network.to(home))));
    List<Account> shards = shards(schema, count);
    for (int i = 0; i < count; i++) {
      map.append("  s%s: %s\n".formatted(i, url(network.to(shards.get(i)))));
    }
    map.append("tables:\n");
    schema.tables().forEach(table -> map.append(table.mapEntry(count)));
    // Only its owner can read a temporary file, and this one has passwords.
    Path file = Files.writeString(Files.createTempFile(directory, "map", ".yaml"), map);
    try {
      return GatewayProcess.start(
          file,
          new Account(port, LOGIN, LOGIN, home.database()),
          home.database(),
          settings.gatewayOptions(),
          GatewayProcess.OWN_CLASSES);
    } finally {
      Files.delete(file);
    }
  }

  @Override
  public void close() {
    servers.parallelStream().forEach(LocalServer::close);
  }

  /** Through a gateway, so that it keeps the keys, the ids and the counters. */
  private void loadQuire(Schema schema, int count)
      throws IOException, InterruptedException, SQLException {
    recreate(home(schema, count));
    for (Account shard : shards(schema, count)) {
      recreate(shard);
    }
    try (Network direct = new Network(Duration.ZERO);
        GatewayProcess gateway = serve(schema, count, direct);
        Servers status = new Servers(shards(schema, count), single(schema))) {
      Rows rows = new Rows(single(schema), schema, "Quire");
      for (Schema.Table table : schema.tables()) {
        Jdbc.execute(gateway.account(), table.create());
        rows.copy(table.name(), gateway.account(), table.name());
      }
      long deadline = System.nanoTime() + FOLDING_LIMIT.toNanos();
      while (status.backlog() > 0 && System.nanoTime() - deadline < 0) {
        Thread.sleep(500);
      }
    }
  }

  private Account home(Schema schema, int count) {
    return Account.on(servers.get(1), schema.name() + "_on_" + count);
  }

  private List<Account> databases(String name, int count) {
    return servers.subList(1, 1 + count).stream().map(server -> Account.on(server, name)).toList();
  }

  private static void recreate(Account database) throws SQLException {
    Jdbc.execute(
        new Account(database.port(), database.user(), database.password(), ""),
        "DROP DATABASE IF EXISTS " + database.database(),
        "CREATE DATABASE " + database.database());
  }

  private static String url(Account account) {
    return "mysql://%s:%s@%s?ssl-mode=disabled"
        .formatted(account.user(), account.password(), account);
  }

  private boolean isLoaded(Schema schema, String contender) throws IOException {
    Path mark = marks(schema).resolve(contender);
    return Files.exists(mark) && Files.readString(mark).equals(schema.toString());
  }

  /** After a load's last row, so that one that was cut short is never taken for a whole one. */
  private void markLoaded(Schema schema, String contender) throws IOException {
    Files.writeString(marks(schema).resolve(contender), schema.toString());
  }

  private Path marks(Schema schema) throws IOException {
    return Files.createDirectories(directory.resolve("loaded").resolve(schema.name()));
  }
}
