package io.quire.gateway.demo;

import static java.util.Objects.requireNonNull;

import io.quire.control.inspect.SchemaLoader;
import io.quire.counter.maintenance.Counters;
import io.quire.gateway.local.LocalRedis;
import io.quire.gateway.local.LocalServer;
import io.quire.gateway.server.Gateway;
import io.quire.router.catalog.TableStatus;
import io.quire.router.config.MapReader;
import io.quire.router.config.ShardMap;
import io.quire.router.metadata.AdminConnections;
import io.vertx.core.Vertx;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Two local servers that hold sample orders in eight tables, and the shard map for them. */
public final class SampleShop implements AutoCloseable {
  public static final String DATABASE = "shop";

  private static final String USER = "demo";
  private static final String PASSWORD = "demo";
  private static final int TABLES_PER_SHARD = 4;
  private static final String MAP =
      """
      # Written anew at each start, since the servers' ports change.
      listen: %s
      admin: 127.0.0.1:0
      users:
        %s: { password: %s }
      home: %s
      shards:
        s0: %s
        s1: %s
      %stables:
        orders:
          method: hash
          shard_key: id
          physical: ["s0.orders_{0..3}", "s1.orders_{4..7}"]
          counter: %s
          cache: %s
      """;

  /** One shard's database, reached without the gateway, and its physical tables. */
  public record Shard(Account account, List<String> tables) {}

  private final Path directory;
  private final SampleServer first;
  private final SampleServer second;

  private final boolean cached;
  private @Nullable LocalRedis redis;

  private SampleShop(Path directory, SampleServer first, SampleServer second, boolean cached) {
    this.cached = cached;
    this.directory = directory;
    this.first = first;
    this.second = second;
  }

  /** Starts the servers, and loads them anew unless they hold a whole load of {@code rows}. */
  public static SampleShop start(Path directory, long rows) throws IOException {
    SampleShop shop = open(directory, rows, /* cached= */ true);
    try {
      shop.startRedis();
      if (shop.first.isLoaded() && shop.second.isLoaded()) {
        System.out.printf(Locale.ROOT, "Reusing the %,d orders of an earlier run%n", rows);
      } else {
        shop.load(rows);
      }
      return shop;
    } catch (IOException | RuntimeException e) {
      shop.close();
      throw e;
    }
  }

  /** Starts servers with room for {@code rows}, and leaves the loading to the caller. */
  public static SampleShop open(Path directory, long rows) throws IOException {
    return open(directory, rows, /* cached= */ false);
  }

  private static SampleShop open(Path directory, long rows, boolean cached) throws IOException {
    SampleServer first = SampleServer.start(directory.resolve("server-0"), rows);
    try {
      return new SampleShop(
          directory, first, SampleServer.start(directory.resolve("server-1"), rows), cached);
    } catch (IOException | RuntimeException e) {
      first.close();
      throw e;
    }
  }

  /** Makes home and the shards anew, without whatever they held. */
  public void reset() throws IOException {
    first.reset(DATABASE, shardDatabase(0));
    second.reset(shardDatabase(1));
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
    return writeMap(port, /* counter= */ true);
  }

  /** Another such map beside it, which goes on with more tables and then more keys. */
  Path writeMap(String name, int port, int adminPort, String more) throws IOException {
    Path file =
        Files.move(writeMap(port), directory.resolve(name), StandardCopyOption.REPLACE_EXISTING);
    String admin = "admin: " + LocalServer.HOST + ":";
    return Files.writeString(
        file, Files.readString(file).replace(admin + 0, admin + adminPort) + more);
  }

  private Path writeMap(int port, boolean counter) throws IOException {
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
            second.url(shardDatabase(1)),
            redis == null ? "" : "redis: " + redis.url() + "\n",
            counter,
            counter && cached));
  }

  @Override
  public void close() {
    first.close();
    second.close();
    if (redis != null) {
      redis.close();
    }
  }

  private void startRedis() {
    try {
      redis = LocalRedis.start(directory.resolve("redis"));
      System.out.println("Redis holds the cache, on port " + redis.port());
    } catch (IOException e) {
      System.out.println(
          "Going on without Redis, so each gateway has a cache of its own. " + e.getMessage());
    }
  }

  /** Counting once afterwards is several times as fast as a trigger for each row. */
  private void load(long rows) throws IOException {
    reset();
    try (Gateway gateway =
        Gateway.start(MapReader.read(writeMap(0, /* counter= */ false), Map.of()))) {
      OrderLoader.load(gatewayAccount(gateway.port()), rows, "Loading orders through the gateway");
    }
    System.out.println("Installing the counters");
    installCounters(MapReader.read(writeMap(0), Map.of()));
    first.markLoaded();
    second.markLoaded();
  }

  private static void installCounters(ShardMap map) {
    Vertx vertx = Vertx.vertx();
    try (AdminConnections connections = new AdminConnections(vertx)) {
      Counters counters = new Counters(map, line -> {});
      for (TableStatus finding :
          SchemaLoader.of(map, connections).examine(List.copyOf(map.tables().values()))) {
        counters.install(requireNonNull(finding.table()), connections);
      }
    } finally {
      vertx.close().await();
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
