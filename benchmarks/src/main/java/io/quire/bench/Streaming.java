package io.quire.bench;

import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.zip.CRC32C;

/** Reads the whole table: as fast as it comes, and as a client that stalls. */
final class Streaming {
  private static final String UNORDERED = "SELECT * FROM orders";
  private static final String ORDERED = UNORDERED + Pages.ORDER;

  /**
   * In this time the servers could send more than the heap holds. A gateway that did not hold them
   * back would run out of memory.
   */
  private static final Duration STALL = Duration.ofSeconds(10);

  /** What arrived: {@code sum} ignores the order of the rows, and {@code chain} depends on it. */
  private record Received(long rows, long bytes, long sum, long chain) {
    Received inAnyOrder() {
      return new Received(rows, bytes, sum, 0);
    }
  }

  private interface Reader<T> {
    T read(ResultSet result) throws SQLException;
  }

  private Streaming() {}

  static List<Target> rate(Stage stage) throws IOException, InterruptedException, SQLException {
    String aim = "rate of streaming with a " + GatewayProcess.HEAP_MEGABYTES + " MB heap";
    Optional<Path> haproxy = Child.obtain("haproxy");
    if (haproxy.isEmpty()) {
      return List.of(Target.lacking(aim, "haproxy"));
    }
    try (Relay relay = Relay.start(haproxy.get(), stage);
        Connection ours = Jdbc.connect(stage.quire());
        Connection theirs = Jdbc.connect(relay.account())) {
      String sample = "SELECT * FROM " + OrderTable.tenth(stage.rows()).name();
      Answers.requireEqual(
          sample,
          read(ours, sample, Duration.ZERO, Streaming::checksums).inAnyOrder(),
          read(theirs, sample, Duration.ZERO, Streaming::checksums).inAnyOrder());
      long rows = stage.rows();
      Answers all = Answers.only(List.of(rows + " rows", "ids " + rows * (rows + 1) / 2));
      Runner quire = new Runner("Quire", offset -> skim(ours), all);
      Runner relayed = new Runner(Relay.NAME, offset -> skim(theirs), all);
      Match.run(
          stage, "Streaming the whole table", List.of(quire, relayed), Duration.ofSeconds(20));
      return List.of(Target.atLeast(aim + " over the TCP relay's", 0.7, relayed.over(quire)));
    }
  }

  static List<Target> stalled(Stage stage) throws SQLException {
    Duration stall = stage.scaled(STALL);
    System.out.printf(
        Locale.ROOT, "%nStreaming to a client that first stalls for %d s%n", stall.toSeconds());
    try (Connection quire = Jdbc.connect(stage.quire());
        Connection single = Jdbc.connect(stage.single())) {
      String byIndex = UNORDERED + new Pages(stage.orders()).hint() + Pages.ORDER;
      Received expected = read(single, byIndex, Duration.ZERO, Streaming::checksums);
      List<Target> targets = new ArrayList<>();
      for (boolean ordered : List.of(true, false)) {
        String sql = ordered ? ORDERED : UNORDERED;
        long start = System.nanoTime();
        Received got = read(quire, sql, stall, Streaming::checksums);
        Answers.requireEqual(
            sql, ordered ? got : got.inAnyOrder(), ordered ? expected : expected.inAnyOrder());
        targets.add(
            new Target(
                "all rows %s to a stalling client, with a %s MB heap"
                    .formatted(
                        ordered ? "in page order" : "unordered", GatewayProcess.HEAP_MEGABYTES),
                Target.Outcome.MET,
                String.format(
                    Locale.ROOT,
                    "%,d rows, %,d MB in %.0f s, checksum equal",
                    got.rows(),
                    got.bytes() >> 20,
                    (System.nanoTime() - start) / 1e9)));
      }
      return targets;
    }
  }

  /**
   * Looks only at the ids. A client that did more would set the pace, and hide the proxy's cost.
   */
  private static List<String> skim(Connection connection) throws SQLException {
    return read(
        connection,
        UNORDERED,
        Duration.ZERO,
        result -> {
          long rows = 0;
          long ids = 0;
          while (result.next()) {
            rows++;
            ids += result.getLong(1);
          }
          return List.of(rows + " rows", "ids " + ids);
        });
  }

  private static <T> T read(Connection connection, String sql, Duration stall, Reader<T> reader)
      throws SQLException {
    try (Statement statement = connection.createStatement()) {
      // This is how Connector/J is told to read row by row.
      statement.setFetchSize(Integer.MIN_VALUE);
      try (ResultSet result = statement.executeQuery(sql)) {
        Thread.sleep(stall.toMillis());
        return reader.read(result);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new SQLException("Interrupted while streaming", e);
      }
    }
  }

  private static Received checksums(ResultSet result) throws SQLException {
    int columns = result.getMetaData().getColumnCount();
    long rows = 0;
    long bytes = 0;
    long sum = 0;
    long chain = 0;
    CRC32C checksum = new CRC32C();
    while (result.next()) {
      checksum.reset();
      for (int column = 1; column <= columns; column++) {
        byte[] value = result.getBytes(column);
        checksum.update(value);
        checksum.update('\t');
        bytes += value.length + 1;
      }
      rows++;
      sum += checksum.getValue();
      chain = chain * 31 + checksum.getValue();
    }
    return new Received(rows, bytes, sum, chain);
  }
}
