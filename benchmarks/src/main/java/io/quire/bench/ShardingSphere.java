package io.quire.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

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
          jdbcUrl: "%s&useServerPrepStmts=true&cachePrepStmts=true&useLocalSessionState=true\
      &elideSetAutoCommits=true&maintainTimeStats=false&netTimeoutForStreamingResults=0"
          username: "%s"
          password: "%s"
          maximumPoolSize: 8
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
    List<URL> jars = new ArrayList<>();
    try {
      for (String jar : classPath(directory).split(File.pathSeparator, -1)) {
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
      Driver driver =
          loader
              .loadClass("org.apache.shardingsphere.driver.ShardingSphereDriver")
              .asSubclass(Driver.class)
              .getConstructor()
              .newInstance();
      return Optional.of(
          new ShardingSphere(
              connect(driver, directory, shards, 1), connect(driver, directory, shards, 4)));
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

  private static Connection connect(
      Driver driver, Path directory, List<Account> shards, int connectionsPerServer)
      throws IOException, SQLException {
    String name = "shardingsphere_" + connectionsPerServer;
    StringBuilder yaml = new StringBuilder("databaseName: " + name + "\ndataSources:\n");
    for (int i = 0; i < shards.size(); i++) {
      Account account = shards.get(i);
      yaml.append(SOURCE.formatted(i, Jdbc.url(account), account.user(), account.password()));
    }
    yaml.append(RULES.formatted(connectionsPerServer));
    // Only its owner can read a temporary file, and this one has passwords.
    Path file = Files.writeString(Files.createTempFile(directory, name, ".yaml"), yaml);
    try {
      return driver.connect("jdbc:shardingsphere:absolutepath:" + file, new Properties());
    } finally {
      Files.delete(file);
    }
  }

  private static String classPath(Path directory) throws IOException, InterruptedException {
    String pom;
    try (InputStream in = ShardingSphere.class.getResourceAsStream("shardingsphere-pom.xml")) {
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
