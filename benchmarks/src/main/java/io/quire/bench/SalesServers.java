package io.quire.bench;

import static java.nio.file.attribute.PosixFilePermissions.asFileAttribute;
import static java.nio.file.attribute.PosixFilePermissions.fromString;

import io.quire.counter.store.CounterTable;
import io.quire.gateway.demo.Account;
import io.quire.gateway.local.LocalServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Two servers with the binary log on, whose tables hold {@link Sales} hashed by id. */
final class SalesServers implements AutoCloseable {
  static final String ALL_COUNTERS = "sort_by: [id, amount], count_by: [status, merchant_id]";

  /** Raise it when the rows, the tables or the counters' format change. */
  private static final int VERSION = 1;

  private static final int TABLES_PER_SERVER = OrderTable.PHYSICAL_TABLES / 2;
  private static final int IDS_PER_INSERT = 400_000;
  private static final Duration FOLDING_LIMIT = Duration.ofMinutes(10);
  private static final String LOGIN = "bench";
  private static final String MAP =
      """
      listen: 127.0.0.1:%s
      users:
        %2$s: { password: %2$s }
      home: %3$s
      shards:
        s0: %4$s
        s1: %5$s
      tables:
      """;
  private static final String ENTRY =
      """
        %1$s: { method: hash, shard_key: id, physical: ["s0.%1$s_{0..3}", "s1.%1$s_{4..7}"], %2$s }
      """;

  private interface Chore {
    void run(Statement shard, int server) throws SQLException;
  }

  private final Path directory;
  private final String home;
  private final Map<String, String> tables;
  private final List<LocalServer> servers = new ArrayList<>();
  private final List<Connection> shards = new ArrayList<>();

  private SalesServers(Path directory, String home, Map<String, String> tables) {
    this.directory = directory;
    this.home = home;
    this.tables = tables;
  }

  /**
   * Starts the servers in a folder named like the home database.
   *
   * @param tables for each, the keys of its entry in the map beyond its placement
   * @param rows how many they need room for
   */
  static SalesServers start(Path data, String home, Map<String, String> tables, long rows)
      throws IOException, SQLException {
    SalesServers both = new SalesServers(Files.createDirectories(data.resolve(home)), home, tables);
    try {
      for (int i = 0; i < 2; i++) {
        LocalServer server =
            LocalServer.start(
                both.directory.resolve("server-" + i),
                "--log-bin=binlog",
                "--server-id=" + (i + 1),
                "--binlog-expire-logs-seconds=3600",
                "--performance-schema=ON",
                "--innodb-buffer-pool-size=" + Math.min(4096, 256 + ((rows * 200) >> 20)) + "M",
                "--loose-innodb-ddl-buffer-size=256M",
                "--loose-innodb-redo-log-capacity=1G");
        both.servers.add(server);
        server.execute("CREATE DATABASE IF NOT EXISTS " + both.database(i));
        both.shards.add(Jdbc.connect(both.accounts().get(i)));
      }
      return both;
    } catch (IOException | SQLException | RuntimeException e) {
      both.close();
      throw e;
    }
  }

  /** The shards' databases. */
  List<Account> accounts() {
    return IntStream.range(0, servers.size())
        .mapToObj(i -> Account.on(servers.get(i), database(i)))
        .toList();
  }

  List<Connection> shards() {
    return shards;
  }

  /** As {@link #load}, unless an earlier run has. What that one inserted is then removed. */
  void provide(long rows) throws IOException, InterruptedException, SQLException {
    String kept =
        "SELECT table_comment FROM information_schema.tables"
            + " WHERE table_schema = DATABASE() AND table_name = 'whole_load'";
    if (!Jdbc.query(shards.get(0), kept).equals(List.of(label(rows)))) {
      load(rows);
      return;
    }
    System.out.printf(Locale.ROOT, "Reusing the %,d orders of an earlier run%n", rows);
    onBoth(
        (shard, server) -> {
          for (String table : physical(tables.keySet(), server)) {
            shard.execute("DELETE FROM " + table + " WHERE id > " + rows);
          }
        });
    warm();
  }

  /** Makes each table anew with so many rows, then its indexes, then its counter. */
  void load(long rows) throws IOException, InterruptedException, SQLException {
    long start = System.nanoTime();
    System.out.printf(Locale.ROOT, "Loading %,d orders into each of %s%n", rows, tables.keySet());
    servers.get(0).execute("DROP DATABASE IF EXISTS " + home, "CREATE DATABASE " + home);
    for (int i = 0; i < servers.size(); i++) {
      try (Statement shard = shards.get(i).createStatement()) {
        shard.execute("DROP DATABASE " + database(i));
        shard.execute("CREATE DATABASE " + database(i));
        shard.execute("USE " + database(i));
      }
    }
    onBoth((shard, server) -> fill(shard, server, rows));
    long loaded = System.nanoTime();
    System.out.printf(Locale.ROOT, "Rows and indexes took %.0f s%n", (loaded - start) / 1e9);
    Child.run(
        GatewayProcess.command(List.of(), GatewayProcess.OWN_CLASSES, "install", writeMap(0)),
        directory.resolve("install.log"));
    System.out.printf(
        Locale.ROOT, "quire install took %.0f s%n", (System.nanoTime() - loaded) / 1e9);
    // Last, so that a load that was cut short is never taken for a whole one.
    Jdbc.execute(
        accounts().get(0), "CREATE TABLE whole_load (id INT) COMMENT '" + label(rows) + "'");
    warm();
  }

  GatewayProcess serve(List<String> jvmOptions) throws IOException, InterruptedException {
    int port = LocalServer.freePort();
    return GatewayProcess.start(
        writeMap(port),
        new Account(port, LOGIN, LOGIN, home),
        home,
        jvmOptions,
        GatewayProcess.OWN_CLASSES);
  }

  /** Returns once no delta of a counted table is left. */
  void awaitFolding(String table) throws InterruptedException, SQLException {
    long deadline = System.nanoTime() + FOLDING_LIMIT.toNanos();
    for (int server = 0; server < shards.size(); server++) {
      for (String physical : physical(List.of(table), server)) {
        String any = "SELECT 1" + Servers.fromDeltas(CounterTable.name(physical)) + " LIMIT 1";
        while (!Jdbc.query(shards.get(server), any).isEmpty()) {
          if (System.nanoTime() - deadline > 0) {
            throw new IllegalStateException("The deltas of " + physical + " are not folded.");
          }
          Thread.sleep(40);
        }
      }
    }
  }

  /** The counter tables' pages, as a percentage of those of the rows and their indexes. */
  double counterSpace(String table) throws SQLException {
    long counters = 0;
    long data = 0;
    for (int server = 0; server < shards.size(); server++) {
      Connection shard = shards.get(server);
      for (String physical : physical(List.of(table), server)) {
        data += bytes(shard, physical);
        counters +=
            bytes(shard, CounterTable.name(physical))
                + bytes(shard, CounterTable.groupsName(physical));
      }
    }
    return 100.0 * counters / data;
  }

  @Override
  public void close() throws SQLException {
    try {
      for (Connection shard : shards) {
        shard.close();
      }
    } finally {
      servers.parallelStream().forEach(LocalServer::close);
    }
  }

  /** 0 for a table that does not exist. */
  private static long bytes(Connection shard, String table) throws SQLException {
    Jdbc.query(shard, "ANALYZE TABLE " + table);
    return Jdbc.number(
        shard,
        "SELECT COALESCE(SUM(data_length + index_length), 0) FROM information_schema.tables"
            + " WHERE table_schema = DATABASE() AND table_name = '%s'".formatted(table));
  }

  private void fill(Statement shard, int server, long rows) throws SQLException {
    shard.execute("SET sql_log_bin = 0");
    for (int number : numbers(server).toArray()) {
      long[] ids =
          LongStream.rangeClosed(1, rows).filter(id -> Stock.tableOf(id) == number).toArray();
      for (String table : tables.keySet()) {
        String physical = table + "_" + number;
        shard.execute("CREATE TABLE " + physical + Sales.COLUMNS);
        int step = IDS_PER_INSERT / OrderTable.PHYSICAL_TABLES;
        for (int from = 0; from < ids.length; from += step) {
          shard.execute(
              Sales.fill(
                  physical, Arrays.copyOfRange(ids, from, Math.min(ids.length, from + step))));
        }
        shard.execute("ALTER TABLE " + physical + " " + Sales.INDEXES);
      }
    }
  }

  /** Reads every index into the buffer pools, and renews the statistics. */
  private void warm() {
    onBoth(
        (shard, server) -> {
          for (String table : physical(tables.keySet(), server)) {
            shard.execute("ANALYZE TABLE " + table);
            for (String index : List.of("PRIMARY", "by_time", "by_amount", "by_merchant")) {
              shard.execute("SELECT SUM(id) FROM " + table + " FORCE INDEX (" + index + ")");
            }
          }
        });
  }

  private void onBoth(Chore chore) {
    List<Account> accounts = accounts();
    CompletableFuture.allOf(
            IntStream.range(0, accounts.size())
                .mapToObj(
                    server ->
                        CompletableFuture.runAsync(
                            () -> run(chore, accounts.get(server), server),
                            task -> new Thread(task).start()))
                .toArray(CompletableFuture<?>[]::new))
        .join();
  }

  private static void run(Chore chore, Account account, int server) {
    try (Connection connection = Jdbc.connect(account);
        Statement shard = connection.createStatement()) {
      chore.run(shard, server);
    } catch (SQLException e) {
      throw new CompletionException(e);
    }
  }

  private Path writeMap(int port) throws IOException {
    StringBuilder map =
        new StringBuilder(
            MAP.formatted(
                port,
                LOGIN,
                servers.get(0).url(home),
                servers.get(0).url(database(0)),
                servers.get(1).url(database(1))));
    tables.forEach((name, keys) -> map.append(ENTRY.formatted(name, keys)));
    Path file = directory.resolve("map.yaml");
    Files.deleteIfExists(file);
    // It has passwords.
    return Files.writeString(Files.createFile(file, asFileAttribute(fromString("rw-------"))), map);
  }

  private static List<String> physical(Collection<String> tables, int server) {
    return tables.stream()
        .flatMap(table -> numbers(server).mapToObj(number -> table + "_" + number))
        .toList();
  }

  private static IntStream numbers(int server) {
    return IntStream.range(server * TABLES_PER_SERVER, (server + 1) * TABLES_PER_SERVER);
  }

  private String database(int server) {
    return home + "_" + server;
  }

  private static String label(long rows) {
    return rows + " orders, version " + VERSION;
  }
}
