package io.quire.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.gateway.demo.Account;
import io.quire.gateway.demo.SampleShop;
import io.quire.gateway.local.Installer;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Properties;
import java.util.stream.Stream;

/**
 * ShardingSphere-JDBC over the shop's physical tables. Maven fetches it on first use, and it gets a
 * class loader of its own, so none of its libraries comes near a build, a test or the gateway.
 */
final class ShardingSphere implements AutoCloseable {
  static final String NAME = "ShardingSphere-JDBC";

  private static final Duration WARM_UP = Duration.ofSeconds(20);
  private static final String SOURCE =
      """
        s%s:
          dataSourceClassName: com.zaxxer.hikari.HikariDataSource
          driverClassName: com.mysql.cj.jdbc.Driver
          jdbcUrl: "%s&useServerPrepStmts=true&cachePrepStmts=true&prepStmtCacheSize=1000&prepStmtCacheSqlLimit=4096\
      &useLocalSessionState=true\
      &elideSetAutoCommits=true&maintainTimeStats=false&netTimeoutForStreamingResults=0"
          username: "%s"
          password: "%s"
          maximumPoolSize: %s
      """;

  /** No query here names the shard key, so it needs no rule that places rows. */
  private static final String RULES =
      """
      rules:
        - !SHARDING
          tables:
            orders:
              actualDataNodes: s0.orders_${0..3},s1.orders_${4..7}
      props:
        max-connections-size-per-query: %s
      """;

  /** MOD spares it the Groovy of inline expressions, and binding keeps joins within a shard. */
  private static final String XA_RULES =
      """
      rules:
        - !TRANSACTION { defaultType: XA, providerType: Atomikos }
        - !SHARDING
          autoTables: { %s }
          bindingTables: ["%s"]
          shardingAlgorithms:
            by_mod: { type: MOD, props: { sharding-count: %s } }
          broadcastTables: [%s]
      """;

  private static final String XA_TABLE =
      "%s: { actualDataSources: 's0,s1', shardingStrategy: { standard: { shardingColumn: %s, shardingAlgorithmName: by_mod } } }, ";

  private final Connection serial;
  private final Connection parallel;

  private ShardingSphere(Connection serial, Connection parallel) {
    this.serial = serial;
    this.parallel = parallel;
  }

  static Optional<ShardingSphere> start(Stage stage)
      throws IOException, InterruptedException, SQLException {
    return start(
        stage.directory(), stage.shop().shards().stream().map(SampleShop.Shard::account).toList());
  }

  /** Empty, after saying why, if it cannot be fetched. */
  static Optional<ShardingSphere> start(Path directory, List<Account> shards)
      throws IOException, InterruptedException, SQLException {
    Optional<Driver> driver = driver(directory, "shardingsphere-pom.xml");
    if (driver.isEmpty()) {
      return Optional.empty();
    }
    return Optional.of(
        new ShardingSphere(
            forPages(driver.get(), directory, shards, 1),
            forPages(driver.get(), directory, shards, 4)));
  }

  /** Connections to a schema's {@link Testbed#peerTables tables}, which commit through XA. */
  static Optional<Jdbc.Connector> withXa(Path directory, Schema schema, List<Account> shards)
      throws IOException, InterruptedException, SQLException {
    Optional<Driver> driver = driver(directory, "shardingsphere-xa-pom.xml");
    if (driver.isEmpty()) {
      return Optional.empty();
    }
    System.setProperty(
        "com.atomikos.icatch.log_base_dir",
        directory.resolve("atomikos-" + schema.name()).toString());
    List<Schema.Table> sharded = schema.tables().stream().filter(Schema.Table::isSharded).toList();
    String rules =
        XA_RULES.formatted(
            sharded.stream()
                .map(table -> XA_TABLE.formatted(table.name(), table.shardKey()))
                .collect(joining()),
            sharded.stream().map(Schema.Table::name).collect(joining(",")),
            Schema.PHYSICAL_TABLES,
            schema.tables().stream()
                .filter(table -> !table.isSharded())
                .map(Schema.Table::name)
                .collect(joining(",")));
    return Optional.of(
        connector(driver.get(), directory, schema.name(), shards, 2 * Sysbench.CLIENTS, rules));
  }

  private static Optional<Driver> driver(Path directory, String pom)
      throws IOException, InterruptedException {
    List<URL> jars = new ArrayList<>();
    try {
      for (String jar : classPath(directory, pom).split(File.pathSeparator, -1)) {
        jars.add(Path.of(jar).toUri().toURL());
      }
    } catch (IOException e) {
      System.err.println("Going on without " + NAME + ": " + e.getMessage());
      return Optional.empty();
    }
    System.out.println("\nStarting " + NAME);
    ClassLoader loader =
        new URLClassLoader(jars.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
    // It finds its parts through the thread's loader, also later on. Nothing else here asks that.
    Thread.currentThread().setContextClassLoader(loader);
    try {
      // It keeps its metadata in H2, whose driver nothing else would register from this loader.
      Class.forName("org.h2.Driver", true, loader);
      return Optional.of(
          loader
              .loadClass("org.apache.shardingsphere.driver.ShardingSphereDriver")
              .asSubclass(Driver.class)
              .getConstructor()
              .newInstance());
    } catch (ReflectiveOperationException e) {
      throw new IOException(NAME + " could not be loaded: " + e, e);
    }
  }

  /** Its two ways to a first page, warmed up. Which is faster depends on the machine. */
  List<Runner> shallow(Stage stage, Pages pages, Answers answers) throws SQLException {
    List<Runner> runners =
        List.of(
            new Runner(NAME + ", 1 connection a server", call(serial, pages, false), answers),
            new Runner(NAME + ", 4 connections a server", call(parallel, pages, false), answers));
    for (Runner runner : runners) {
      runner.repeat(stage.scaled(WARM_UP));
    }
    return runners;
  }

  /** With a connection for each table it merges streams. Otherwise it holds all rows at once. */
  Runner deep(Pages pages, Answers answers) {
    return new Runner(NAME, call(parallel, pages, true), answers);
  }

  /** As {@link #deep}, for a query whose only parameter is its offset. */
  Runner.Call streamed(String sql) {
    return call(parallel, sql, true);
  }

  @Override
  public void close() throws SQLException {
    Thread.currentThread().setContextClassLoader(ShardingSphere.class.getClassLoader());
    serial.close();
    parallel.close();
  }

  /** Only a prepared statement is spared its parser, and only the hint keeps MySQL from sorting. */
  private static Runner.Call call(Connection connection, Pages pages, boolean streamed) {
    return call(connection, pages.select(pages.hint(), "?, " + Pages.ROWS), streamed);
  }

  private static Runner.Call call(Connection connection, String sql, boolean streamed) {
    return offset -> {
      try (PreparedStatement statement = connection.prepareStatement(sql)) {
        if (streamed) {
          statement.setFetchSize(Integer.MIN_VALUE);
        }
        statement.setLong(1, offset);
        try (ResultSet result = statement.executeQuery()) {
          // From rows that it holds, it prints a DATETIME as Java would: with tenths of a second.
          return Jdbc.rows(result).stream().map(row -> row.replace(".0\t", "\t")).toList();
        }
      }
    };
  }

  private static Connection forPages(
      Driver driver, Path directory, List<Account> shards, int connectionsPerServer)
      throws IOException, SQLException {
    return connector(
            driver,
            directory,
            "shardingsphere_" + connectionsPerServer,
            shards,
            8,
            RULES.formatted(connectionsPerServer))
        .connect();
  }

  private static Jdbc.Connector connector(
      Driver driver, Path directory, String name, List<Account> shards, int poolSize, String rules)
      throws IOException, SQLException {
    StringBuilder yaml = new StringBuilder("databaseName: " + name + "\ndataSources:\n");
    for (int i = 0; i < shards.size(); i++) {
      Account account = shards.get(i);
      yaml.append(
          SOURCE.formatted(i, Jdbc.url(account), account.user(), account.password(), poolSize));
    }
    yaml.append(rules);
    // Only its owner can read a temporary file, and this one has passwords.
    Path file = Files.writeString(Files.createTempFile(directory, name, ".yaml"), yaml);
    String url = "jdbc:shardingsphere:absolutepath:" + file;
    try {
      // The driver reads the file for its first connection only.
      driver.connect(url, new Properties()).close();
      return () -> driver.connect(url, new Properties());
    } finally {
      Files.delete(file);
    }
  }

  private static String classPath(Path directory, String resource)
      throws IOException, InterruptedException {
    String pom;
    try (InputStream in = ShardingSphere.class.getResourceAsStream(resource)) {
      pom = new String(requireNonNull(in).readAllBytes(), UTF_8);
    }
    Path cache = new Installer(System.getenv()).cache();
    Path folder = cache.resolve("shardingsphere-" + Integer.toHexString(pom.hashCode()));
    Path list = Files.createDirectories(folder).resolve("classpath.txt");
    if (!Files.exists(list)
        || !Stream.of(Files.readString(list).split(File.pathSeparator, -1))
            .allMatch(jar -> jar.endsWith(".jar") && Files.exists(Path.of(jar)))) {
      System.out.println("\nFetching " + NAME + " with Maven (once)");
      Child.run(
          List.of(
              "mvn",
              "--batch-mode",
              "--file=" + Files.writeString(folder.resolve("pom.xml"), pom),
              "-Dmdep.outputFile=" + list,
              "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"),
          directory.resolve("maven.log"));
    }
    return Files.readString(list);
  }
}
