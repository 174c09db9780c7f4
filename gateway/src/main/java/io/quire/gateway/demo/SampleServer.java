package io.quire.gateway.demo;

import io.quire.gateway.local.LocalServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * A local server that keeps sample orders between runs. A mark beside its data is written only
 * after a load's last commit, so a load that was cut short is never taken for a whole one.
 */
public final class SampleServer implements AutoCloseable {
  private static final long MIN_POOL_MEGABYTES = 128;
  private static final long MAX_POOL_MEGABYTES = 4096;

  /** More than a row and its index entries take, so that every page stays in memory. */
  private static final long POOL_BYTES_PER_ROW = 256;

  private final LocalServer server;
  private final Path mark;
  private final String wholeLoad;

  private SampleServer(LocalServer server, Path mark, String wholeLoad) {
    this.server = server;
    this.mark = mark;
    this.wholeLoad = wholeLoad;
  }

  /** Starts a server for a load of {@code rows} orders, of which it may hold all or a share. */
  public static SampleServer start(Path directory, long rows) throws IOException {
    long poolMegabytes = Math.max(MIN_POOL_MEGABYTES, (rows * POOL_BYTES_PER_ROW) >> 20);
    LocalServer server =
        LocalServer.start(
            directory,
            "--skip-log-bin",
            "--innodb-buffer-pool-size=" + Math.min(MAX_POOL_MEGABYTES, poolMegabytes) + "M",
            "--loose-innodb-redo-log-capacity=256M");
    String wholeLoad = rows + " sample orders, version " + SampleOrders.VERSION + "\n";
    return new SampleServer(server, directory.resolve("loaded"), wholeLoad);
  }

  public Account account(String database) {
    return Account.on(server, database);
  }

  /** Whether an earlier run finished loading the same orders. */
  public boolean isLoaded() throws IOException {
    return Files.exists(mark) && Files.readString(mark).equals(wholeLoad);
  }

  /** Makes these databases anew, without whatever they held. */
  public void reset(String... databases) throws IOException {
    Files.deleteIfExists(mark);
    List<String> statements = new ArrayList<>();
    for (String database : databases) {
      statements.add("DROP DATABASE IF EXISTS " + database);
      statements.add("CREATE DATABASE " + database);
    }
    server.execute(statements.toArray(String[]::new));
  }

  public void markLoaded() throws IOException {
    Files.writeString(mark, wholeLoad);
  }

  String url(String database) {
    return server.url(database);
  }

  @Override
  public void close() {
    server.close();
  }
}
