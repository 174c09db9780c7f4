package io.quire.bench;

import static java.util.stream.Collectors.joining;

import io.quire.gateway.demo.Account;
import io.quire.gateway.local.Installer;
import io.quire.gateway.local.LocalServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * MariaDB's Spider engine in front of two servers. Debian's packages are unpacked into the cache
 * and not installed, so they start no service and replace no other server.
 */
final class Spider implements AutoCloseable {
  static final String NAME = "Spider";

  private static final String USER = "spider";

  /** Its XA log tells servers apart by host alone, so each gets its own spelling of loopback. */
  private static final List<String> HOSTS = List.of(LocalServer.HOST, "127.1");

  private static final String UNPACK =
      """
      cd "$1" && apt-get download mariadb-server-core mariadb-server mariadb-client-core \
      mariadb-plugin-spider $(apt-cache depends mariadb-server-core | grep -oE 'lib(uring|aio|numa)[0-9a-z]+') \
      && for each in *.deb; do dpkg-deb -x "$each" . && rm "$each" || exit 1; done && touch .complete""";

  private static final List<String> OPTIONS =
      List.of(
          "--plugin-load-add=ha_spider",
          "--character-set-server=utf8mb4",
          "--skip-name-resolve",
          // MySQL 8 refuses one of MariaDB's default modes.
          "--sql-mode=STRICT_TRANS_TABLES",
          // Commits on two servers are atomic, as Quire's are.
          "--spider-internal-xa=ON",
          "--spider-internal-xa-id-type=1",
          // It keeps its connections, and asks for no statistics while it is timed.
          "--spider-conn-recycle-mode=1",
          "--spider-sts-interval=3600",
          "--spider-crd-interval=3600",
          // It cannot read the columns of MySQL 8's SHOW INDEX.
          "--spider-crd-mode=2",
          // Its plain reads take no locks.
          "--spider-selupd-lock-mode=0",
          "--spider-direct-order-limit=10000");

  private final Child process;
  private final Account account;

  private Spider(Child process, Account account) {
    this.process = process;
    this.account = account;
  }

  /** The folder of the unpacked packages. Empty, after saying why, if they cannot be fetched. */
  static Optional<Path> obtain(Path logs) throws IOException, InterruptedException {
    Path root = Files.createDirectories(new Installer(System.getenv()).cache().resolve("spider"));
    if (!Files.exists(root.resolve(".complete"))) {
      System.out.println("Unpacking Debian's mariadb-plugin-spider into " + root + " (once)");
      try {
        Child.run(List.of("sh", "-c", UNPACK, "sh", root.toString()), logs.resolve("apt.log"));
      } catch (IOException e) {
        System.err.println("Going on without " + NAME + ": " + e.getMessage());
        return Optional.empty();
      }
    }
    return Optional.of(root);
  }

  static Spider start(Path root, Path directory, Schema schema, List<Account> shards)
      throws IOException, InterruptedException, SQLException {
    System.out.println("Starting " + NAME);
    Path data = directory.resolve("spider").toAbsolutePath();
    Path log = directory.resolve("spider.log");
    if (!Files.exists(data.resolve("mysql"))) {
      Child.run(
          command(root, "bin/mariadb-install-db", data, List.of("--force", "--skip-test-db")), log);
    }
    Account account =
        new Account(LocalServer.freePort(), USER, UUID.randomUUID().toString(), schema.name());
    Path setUp =
        Files.writeString(
            Files.createTempFile(directory, "spider", ".sql"),
            """
            CREATE OR REPLACE USER %1$s@'%2$s' IDENTIFIED BY '%3$s';
            GRANT ALL ON *.* TO %1$s@'%2$s';
            CREATE DATABASE IF NOT EXISTS %4$s;
            """
                .formatted(USER, LocalServer.HOST, account.password(), schema.name()));
    List<String> options = new ArrayList<>(OPTIONS);
    options.addAll(
        List.of(
            "--plugin-dir=" + root.resolve("usr/lib/mysql/plugin"),
            "--lc-messages-dir=" + root.resolve("usr/share/mysql"),
            "--bind-address=" + LocalServer.HOST,
            "--port=" + account.port(),
            "--socket=spider.sock",
            "--init-file=" + setUp.toAbsolutePath()));
    Spider spider;
    try {
      spider =
          new Spider(
              Child.serve(command(root, "sbin/mariadbd", data, options), log, account), account);
    } finally {
      Files.delete(setUp);
    }
    try {
      spider.link(schema, shards);
      return spider;
    } catch (SQLException e) {
      spider.close();
      throw e;
    }
  }

  Account account() {
    return account;
  }

  @Override
  public void close() {
    process.close();
  }

  private void link(Schema schema, List<Account> shards) throws SQLException {
    String login = "%s@'%s'".formatted(USER, LocalServer.HOST);
    for (int i = 0; i < shards.size(); i++) {
      Account shard = shards.get(i);
      Jdbc.execute(
          shard,
          // Its query for statistics breaks ONLY_FULL_GROUP_BY. The other login is exempt from
          // this.
          "SET GLOBAL init_connect = 'SET sql_mode = STRICT_TRANS_TABLES'",
          "DROP USER IF EXISTS " + login,
          "CREATE USER %s IDENTIFIED WITH mysql_native_password BY '%s'"
              .formatted(login, account.password()),
          "GRANT ALL ON %s.* TO %s".formatted(shard.database(), login));
      Jdbc.execute(
          account,
          "CREATE OR REPLACE SERVER s%s FOREIGN DATA WRAPPER mysql OPTIONS (HOST '%s', PORT %s, DATABASE '%s', USER '%s', PASSWORD '%s')"
              .formatted(
                  i, HOSTS.get(i), shard.port(), shard.database(), USER, account.password()));
    }
    for (Schema.Table table : schema.tables()) {
      Jdbc.execute(account, "DROP TABLE IF EXISTS " + table.name());
      if (table.isSharded()) {
        String partitions =
            IntStream.range(0, Schema.PHYSICAL_TABLES)
                .mapToObj(
                    i ->
                        "PARTITION p%s COMMENT 'srv \"s%s\", table \"%s\"'"
                            .formatted(i, i % shards.size(), table.physical(i)))
                .collect(joining(", "));
        Jdbc.execute(
            account,
            "%s ENGINE = Spider COMMENT 'wrapper \"mysql\"' PARTITION BY HASH (%s) (%s)"
                .formatted(table.createForPeer(table.name()), table.shardKey(), partitions));
      } else {
        // A table that is only read costs no trip if Spider's own server holds it.
        Jdbc.execute(account, table.createForPeer(table.name()));
        new Rows(shards.get(0), new Schema(table.name(), List.of(table)), NAME)
            .copy(table.name(), account, table.name());
      }
    }
  }

  private static List<String> command(Path root, String program, Path data, List<String> options)
      throws IOException {
    String libraries;
    try (Stream<Path> folders = Files.list(root.resolve("usr/lib"))) {
      libraries = folders.map(Path::toString).collect(joining(":"));
    }
    List<String> command =
        new ArrayList<>(
            List.of(
                "env",
                "LD_LIBRARY_PATH=" + libraries,
                root.resolve("usr").resolve(program).toString(),
                "--no-defaults",
                "--basedir=" + root.resolve("usr"),
                "--datadir=" + data,
                "--user=" + System.getProperty("user.name")));
    command.addAll(options);
    return command;
  }
}
