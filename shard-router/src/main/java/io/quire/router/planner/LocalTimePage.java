package io.quire.router.planner;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Operator;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;

/**
 * A page of a UNION ALL in the order of a TIMESTAMP. The merge goes by instant and MySQL by local
 * time, which differ only among the rows of an hour that repeats. So the merged page is held back,
 * and is gathered anew if it has a time near such an hour.
 *
 * @param times the positions of the TIMESTAMP columns by which it is sorted
 */
record LocalTimePage(
    Operator merged, List<Integer> times, Function<Execution, Future<Operator>> gathered)
    implements Operator {
  private static final int MOST_BYTES = 4 << 20;

  /** Whether the clock shows less than four days' advance over the four days around a date. */
  private static final String NEAR_A_CHANGE =
      "SELECT 1 FROM JSON_TABLE(_utf8mb4 '[%s]', _utf8mb4 '$[*]'"
          + " COLUMNS (d DATE PATH _utf8mb4 '$' NULL ON ERROR)) AS days"
          + " WHERE TIMESTAMPDIFF(SECOND, FROM_UNIXTIME(UNIX_TIMESTAMP(d) - 172800),"
          + " FROM_UNIXTIME(UNIX_TIMESTAMP(d) + 172800)) < 345600 LIMIT 1";

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    Page page = new Page();
    return merged
        .run(execution, page)
        .compose(
            ok ->
                page.isRight(execution)
                    .compose(
                        right -> {
                          if (!right) {
                            execution.diagnostics().forgetWarnings();
                            return gathered
                                .apply(execution)
                                .compose(gather -> gather.run(execution, sink));
                          }
                          sink.columns(page.definitions);
                          page.rows.forEach(sink::row);
                          return Future.succeededFuture(ok);
                        }));
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return merged.describe(execution);
  }

  private final class Page implements RowSink {
    private final List<byte[]> rows = new ArrayList<>();
    private List<byte[]> definitions = List.of();
    private long bytes;

    @Override
    public void columns(List<byte[]> given) {
      definitions = given;
    }

    @Override
    public void row(byte[] row) {
      bytes += row.length;
      if (bytes <= MOST_BYTES) {
        rows.add(row);
      }
    }

    Future<Boolean> isRight(Execution execution) {
      if (bytes > MOST_BYTES || rows.isEmpty()) {
        return Future.succeededFuture(bytes <= MOST_BYTES);
      }
      String days =
          rows.stream()
              .map(TextRow::new)
              .flatMap(row -> times.stream().map(row::textOrNull))
              .filter(Objects::nonNull)
              .map(time -> '"' + time.substring(0, time.indexOf(' ')) + '"')
              .distinct()
              .collect(joining(","));
      return execution
          .transactions()
          .onHome(execution.settings(), home -> home.ask(NEAR_A_CHANGE.formatted(days)))
          .map(List::isEmpty);
    }
  }
}
