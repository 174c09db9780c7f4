package io.quire.it.rig;

import io.quire.gateway.local.LocalServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * The servers that all tests in one JVM share; they stop with it. The oracle is apart from the
 * shards so that the shards' status counters show the gateway's work alone.
 */
public record Servers(MySql first, MySql second, MySql oracle) {
  /** Set for speed: commits still survive a killed server, though not a power cut. */
  private static final String[] OPTIONS = {
    "--innodb-flush-log-at-trx-commit=2",
    "--sync-binlog=0",
    "--innodb-doublewrite=0",
    "--innodb-flush-method=nosync",
    "--innodb-file-per-table=OFF",
    "--loose-innodb-log-writer-threads=OFF",
    // MySQL spins until each thread of a COUNT(*) or an index build has started, which takes
    // milliseconds on a machine with no core to spare. It also spins for InnoDB's latches.
    "--loose-innodb-parallel-read-threads=1",
    "--loose-innodb-ddl-threads=1",
    "--innodb-sync-spin-loops=0",
    // Each instance would open a table for itself, and parse its triggers again.
    "--table-open-cache-instances=1",
    "--thread-cache-size=100",
    "--innodb-io-capacity=200",
    "--innodb-log-buffer-size=16M",
    "--innodb-buffer-pool-size=256M",
    "--performance-schema=OFF",
    "--max-connections=500",
    "--max-allowed-packet=64M",
    "--default-time-zone=+00:00"
  };

  private static CompletableFuture<Servers> shared;

  public static synchronized Servers shared() {
    if (shared == null) {
      CompletableFuture<MySql> first = start("first");
      CompletableFuture<MySql> second = start("second");
      shared =
          start("oracle").thenApply(oracle -> new Servers(first.join(), second.join(), oracle));
    }
    return shared.join();
  }

  /** A server for a test to kill, or with other options. */
  public static LocalServer local(String name, String... options) {
    try {
      return LocalServer.start(
          BlankData.in(Workspace.path(name)),
          Stream.concat(Stream.of(OPTIONS), Stream.of(options)).toArray(String[]::new));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public List<MySql> all() {
    return List.of(first, second, oracle);
  }

  private static CompletableFuture<MySql> start(String name) {
    return CompletableFuture.supplyAsync(
        () -> Docker.isChosen() ? Docker.start(OPTIONS) : MySql.of(local(name)),
        task -> new Thread(task).start());
  }
}
