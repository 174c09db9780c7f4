package io.quire.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.quire.gateway.demo.Account;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.zip.CRC32C;

/**
 * Reads the whole table more slowly than the servers can send it. A gateway that did not hold the
 * servers back would have to keep the difference, and would run out of memory.
 */
final class Streaming {
  private static final String UNORDERED = "SELECT * FROM orders";
  private static final String ORDERED = UNORDERED + " ORDER BY create_time, id";
  private static final int ROWS_PER_SECOND = 100_000;
  private static final int ROWS_BETWEEN_PAUSES = 5_000;

  /** The first pause lasts long enough for the servers to send every row, if they were let. */
  private static final int ROWS_PER_STALLED_SECOND = 200_000;

  /** Below the minute after which a server gives up on a client that does not read. */
  private static final int MAX_STALL_SECONDS = 30;

  /** What arrived: {@code sum} ignores the order of the rows, and {@code chain} depends on it. */
  private record Received(long rows, long bytes, long sum, long chain) {}

  private Streaming() {}

  static List<Target> measure(Stage stage) throws SQLException, InterruptedException {
    Duration stall =
        Duration.ofSeconds(Math.min(MAX_STALL_SECONDS, 1 + stage.rows() / ROWS_PER_STALLED_SECOND));
    System.out.printf(
        Locale.ROOT,
        "%nStreaming to a client that stalls for %d s and then reads at most %,d rows a second%n",
        stall.toSeconds(),
        ROWS_PER_SECOND);
    Received expected = read(stage.single(), ORDERED, Duration.ZERO);
    List<Target> targets = new ArrayList<>();
    for (boolean ordered : List.of(true, false)) {
      long start = System.nanoTime();
      Received got = read(stage.quire(), ordered ? ORDERED : UNORDERED, stall);
      String manner = ordered ? "in page order" : "unordered";
      if (got.rows() != stage.rows()
          || got.sum() != expected.sum()
          || (ordered && got.chain() != expected.chain())) {
        throw new IllegalStateException(
            "The answers differ. Streaming %s, Quire gave %s and one MySQL gave %s"
                .formatted(manner, got, expected));
      }
      String evidence =
          String.format(
              Locale.ROOT,
              "%,d rows, %,d MB in %.0f s, checksum equal",
              got.rows(),
              got.bytes() >> 20,
              (System.nanoTime() - start) / 1e9);
      System.out.println(manner + ": " + evidence);
      targets.add(
          new Target(
              "all rows " + manner + " with a " + GatewayProcess.HEAP_MEGABYTES + " MB heap",
              Target.Outcome.MET,
              evidence));
    }
    return targets;
  }

  /** Reads at full speed if there is no stall. */
  private static Received read(Account account, String sql, Duration stall)
      throws SQLException, InterruptedException {
    try (Connection connection = Jdbc.connect(account);
        Statement statement = connection.createStatement()) {
      // This is how Connector/J is told to read row by row.
      statement.setFetchSize(Integer.MIN_VALUE);
      try (ResultSet result = statement.executeQuery(sql)) {
        Thread.sleep(stall.toMillis());
        return consume(result, !stall.isZero());
      }
    }
  }

  private static Received consume(ResultSet result, boolean slowly)
      throws SQLException, InterruptedException {
    long start = System.nanoTime();
    long rows = 0;
    long bytes = 0;
    long sum = 0;
    long chain = 0;
    CRC32C checksum = new CRC32C();
    while (result.next()) {
      byte[] row = Jdbc.row(result).getBytes(UTF_8);
      checksum.reset();
      checksum.update(row);
      rows++;
      bytes += row.length;
      sum += checksum.getValue();
      chain = chain * 31 + checksum.getValue();
      if (slowly && rows % ROWS_BETWEEN_PAUSES == 0) {
        long due = start + Duration.ofSeconds(rows).dividedBy(ROWS_PER_SECOND).toNanos();
        NANOSECONDS.sleep(due - System.nanoTime());
      }
    }
    return new Received(rows, bytes, sum, chain);
  }
}
