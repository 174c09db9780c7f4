package io.quire.router.copy;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Variables;
import io.quire.router.catalog.ServerFacts;
import io.quire.router.schema.Column;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Turns rows into SQL constants and hands them on in batches, no faster than they are taken. The
 * rows must have been selected by {@link ValueCodec}'s patterns. They either stream in, as into any
 * sink, or are read from a table by {@link #copyTable}.
 */
public final class RowCopier implements RowSink {
  /** Small, so that the destination works on one batch while the next is read. */
  private static final int STREAMED_BYTES = 128 << 10;

  private static final int MOST_UNANSWERED = 2;
  private static final int PAGE_BYTES = 512 << 10;
  private static final int FIRST_PAGE_ROWS = 100;
  private static final int MOST_PAGE_ROWS = 5_000;

  /** Runs a query of the copier's. */
  public interface Source {
    Future<?> query(String sql, RowSink sink);
  }

  /** Takes a batch of rows, each as its values' constants. */
  public interface Destination {
    Future<?> write(List<List<String>> rows);
  }

  private final List<Column> columns;
  private final @Nullable ServerFacts server;
  private final Destination destination;
  private final Deque<Future<?>> unanswered = new ArrayDeque<>();
  private List<List<String>> batch = new ArrayList<>();
  private int bytes;
  private long lastNumber;
  private int pageRows = FIRST_PAGE_ROWS;

  private RowCopier(List<Column> columns, @Nullable ServerFacts server, Destination destination) {
    this.columns = columns;
    this.server = server;
    this.destination = destination;
  }

  /** For a destination whose session is {@link #exact}. */
  public static RowCopier inUtc(List<Column> columns, Destination destination) {
    return new RowCopier(columns, null, destination);
  }

  /** For a destination that keeps a client's time zone. */
  public static RowCopier inAnyZone(
      List<Column> columns, ServerFacts server, Destination destination) {
    return new RowCopier(columns, server, destination);
  }

  /**
   * The session in which to read or write copies. Their values are MySQL's own already, so no mode
   * may refuse or replace them, no zone may shift them, and no limit may leave any out.
   */
  public static Variables exact(Variables usual) {
    return usual
        .withExactFloats(false)
        .without("sql_select_limit")
        .with("sql_big_selects", "1")
        .with("sql_safe_updates", "0")
        .with("sql_mode", "ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO")
        .with("time_zone", "+00:00")
        .with("character_set_client", "utf8mb4")
        .with("character_set_results", "utf8mb4")
        .with("collation_connection", "utf8mb4_general_ci");
  }

  /** What to select for these columns. */
  public static String selectList(List<Column> columns) {
    return columns.stream().map(ValueCodec::selectSql).collect(joining(", "));
  }

  /** The columns as an INSERT lists them. */
  public static String names(List<Column> columns) {
    return columns.stream().map(column -> SqlBuilder.quoted(column.name())).collect(joining(", "));
  }

  /** What follows the table's name in an INSERT of a batch. */
  public static String valuesSql(List<Column> columns, List<List<String>> rows) {
    return rows.stream()
        .map(row -> String.join(",", row))
        .collect(joining("),(", " (" + names(columns) + ") VALUES (", ") "));
  }

  @Override
  public void row(byte[] row) {
    row(List.of(), row);
  }

  /** Takes a row, with constants to put before its own. */
  public void row(List<String> before, byte[] row) {
    while (!unanswered.isEmpty() && unanswered.getFirst().isComplete()) {
      if (unanswered.getFirst().cause() instanceof RuntimeException failure) {
        throw failure;
      }
      unanswered.removeFirst();
    }
    add(before, new PayloadReader(row));
    if (bytes >= STREAMED_BYTES) {
      flush();
    }
  }

  @Override
  public @Nullable Future<Void> congestion() {
    Future<?> oldest = unanswered.peek();
    return unanswered.size() > MOST_UNANSWERED && oldest != null && !oldest.isComplete()
        ? oldest.mapEmpty()
        : null;
  }

  /** Hands on the last rows, and waits until the destination has taken all. */
  public Future<Void> finish() {
    flush();
    List<Future<?>> awaited = List.copyOf(unanswered);
    unanswered.clear();
    return Future.join(awaited).mapEmpty();
  }

  /**
   * Copies a whole table, page by page. No query is open while a batch is written, so source and
   * destination may share a connection, and the destination may take as long as it likes.
   *
   * @param number an indexed column whose values are distinct and above zero. It gives the order.
   */
  public Future<Void> copyTable(Source source, String table, String number) {
    String select = "SELECT " + number + ", " + selectList(columns) + " FROM " + table;
    return Steps.repeat(
        () -> pageRows > 0,
        () ->
            source
                .query(
                    select
                        + " WHERE %1$s > %2$s ORDER BY %1$s LIMIT %3$s"
                            .formatted(number, lastNumber, pageRows),
                    this::addToPage)
                .compose(
                    ignored -> {
                      pageRows = nextPageRows();
                      return finish();
                    }));
  }

  /** None after a page that the table could not fill. Otherwise as many as are likely to fit. */
  private int nextPageRows() {
    return batch.size() < pageRows && bytes < PAGE_BYTES
        ? 0
        : (int) Math.min(MOST_PAGE_ROWS, batch.size() * Math.max(2L, PAGE_BYTES / (bytes + 1)));
  }

  /** Rows beyond a page's size are left for the next. */
  private void addToPage(byte[] numbered) {
    if (bytes < PAGE_BYTES) {
      lastNumber = new TextRow(numbered).number(0);
      PayloadReader row = new PayloadReader(numbered);
      row.value();
      add(List.of(), row);
    }
  }

  private void add(List<String> before, PayloadReader row) {
    List<String> constants = new ArrayList<>(before.size() + columns.size());
    constants.addAll(before);
    for (Column column : columns) {
      constants.add(
          server == null
              ? ValueCodec.constant(column, row.value())
              : ValueCodec.constant(column, row.value(), server));
    }
    constants.forEach(constant -> bytes += constant.length() + 1);
    batch.add(constants);
  }

  private void flush() {
    List<List<String>> rows = batch;
    batch = new ArrayList<>();
    bytes = 0;
    if (!rows.isEmpty()) {
      unanswered.add(destination.write(rows));
    }
  }
}
