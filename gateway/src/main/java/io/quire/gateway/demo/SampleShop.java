package io.quire.gateway.demo;

import io.quire.gateway.local.LocalServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;

/** Two local servers that hold sample orders in eight tables, and the shard map for them. */
public final class SampleShop implements AutoCloseable {
  public static final String DATABASE = "shop";

  private static final String USER = "demo";
  private static final String PASSWORD = "demo";
  private static final int TABLES_PER_SHARD = 4;
  private static final Duration FOLDING_LIMIT = Duration.ofMinutes(1);
  private static final String MAP =
      """
      # Written anew at each start, since the servers' ports change.
      listen: %s
      users:
        %s: { password: %s }
      home: %s
      shards:
        s0: %s
        s1: %s
      tables:
        orders:
          method: hash
          shard_key: id
          physical: ["s0.orders_{0..3}", "s1.orders_{4..7}"]
      """;

  /** One shard's database, reached without the gateway, and its physical tables. */
  public record Shard(Account account, List<String> tables) {}

  private final Path directory;
  private final long rows;
  private final SampleServer first;
  private final SampleServer second;

  private SampleShop(Path directory, long rows, SampleServer first, SampleServer second) {
    this.directory = directory;
    this.rows = rows;
    this.first = first;
    this.second = second;
  }

  /** Starts the servers. Unless they hold a whole load of {@code rows}, they start empty. */
  public static SampleShop start(Path directory, long rows) throws IOException {
    SampleServer first = SampleServer.start(directory.resolve("server-0"), rows);
    SampleServer second = null;
    try {
      second = SampleServer.start(directory.resolve("server-1"), rows);
      SampleShop shop = new SampleShop(directory, rows, first, second);
      if (!shop.isLoaded()) {
        first.reset(DATABASE, shardDatabase(0));
        second.reset(shardDatabase(1));
      }
      return shop;
    } catch (IOException | RuntimeException e) {
      first.close();
      if (second != null) {
        second.close();
      }
      throw e;
    }
  }

  /** How clients log in to a gateway that serves this shop's map. */
  public static Account gatewayAccount(int port) {
    return new Account(port, USER, PASSWORD, DATABASE);
  }

  public List<Shard> shards() {
    return List.of(shard(0, first), shard(1, second));
  }

  /** Writes the map of a gateway on this port, for its owner's eyes only: it has passwords. */
  public Path writeMap(int port) throws IOException {
    Path file = directory.resolve("map.yaml");
    Files.deleteIfExists(file);
    Files.createFile(
        file, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
    return Files.writeString(
        file,
        MAP.formatted(
            LocalServer.HOST + ":" + port,
            USER,
            PASSWORD,
            first.url(DATABASE),
            first.url(shardDatabase(0)),
            second.url(shardDatabase(1))));
  }

  /** Loads the orders through the gateway unless they are there, and lets the counters settle. */
  public void fill(Account gateway) throws IOException, InterruptedException {
    if (isLoaded()) {
      System.out.printf(Locale.ROOT, "Reusing the %,d orders of an earlier run%n", rows);
    } else {
      OrderLoader.load(gateway, rows, "Loading orders through the gateway");
      first.markLoaded();
      second.markLoaded();
    }
    awaitFolding();
  }

  @Override
  public void close() {
    first.close();
    second.close();
  }

  private boolean isLoaded() throws IOException {
    return first.isLoaded() && second.isLoaded();
  }

  /** Answers are exact before this too, but slower than they will be from then on. */
  private void awaitFolding() throws InterruptedException {
    long deadline = System.nanoTime() + FOLDING_LIMIT.toNanos();
    for (Shard shard : shards()) {
      try (Client client = new Client(shard.account())) {
        while (client.query("SELECT 1 FROM _quire_deltas LIMIT 1").size() > 0) {
          if (System.nanoTime() - deadline > 0) {
            System.out.println("The counters are still being folded, so times will be longer.");
            return;
          }
          Thread.sleep(200);
        }
      }
    }
  }

  private static Shard shard(int number, SampleServer server) {
    return new Shard(
        server.account(shardDatabase(number)),
        IntStream.range(0, TABLES_PER_SHARD)
            .mapToObj(table -> "orders_" + (number * TABLES_PER_SHARD + table))
            .toList());
  }

  private static String shardDatabase(int number) {
    return DATABASE + "_" + number;
  }
}
