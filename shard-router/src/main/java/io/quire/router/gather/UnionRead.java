package io.quire.router.gather;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Server;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Scan;
import io.quire.router.engine.Scatter;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Any number of queries of sources, sent as one UNION ALL to each server. */
final class UnionRead {
  /** How a server gets its statement. */
  interface Sender {
    Future<Ok> send(Server server, byte[] sql, RowSink sink);
  }

  /** Its query labels its values as a {@link Source} does. */
  private record Arm(Server server, Fragment query, int width, RowSink sink) {}

  private final Tokens tokens;
  private final Execution execution;
  private final List<Arm> arms = new ArrayList<>();

  UnionRead(Tokens tokens, Execution execution) {
    this.tokens = tokens;
    this.execution = execution;
  }

  /** Adds a query for each of its tables, whose rows go to the sink for that table's position. */
  UnionRead add(GatherInput input, IntFunction<RowSink> sinks) {
    Source source = input.source();
    Scan scan = input.scan();
    if (scan == null) {
      Fragment query = fragment(source.query(tokens).sql());
      arms.add(new Arm(execution.home(), query, source.width(), sinks.apply(0)));
    } else {
      add(scan, new Scatter(scan)::sql, source.width(), sinks);
    }
    return this;
  }

  /** The same with another query of so many values. */
  void add(Scan scan, Function<TableShard, byte[]> query, int width, IntFunction<RowSink> sinks) {
    execution.admit(scan);
    for (TableShard part : scan.parts()) {
      arms.add(
          new Arm(part.server(), fragment(query.apply(part)), width, sinks.apply(part.position())));
    }
  }

  /** Sends all statements in one turn of the event loop. A row may end with further values. */
  Future<List<Ok>> send(Sender sender) {
    int width = arms.stream().mapToInt(Arm::width).max().orElse(0) + 1;
    Map<Server, SqlBuilder> statements = new LinkedHashMap<>();
    for (int number = 0; number < arms.size(); number++) {
      Arm arm = arms.get(number);
      // A UNION would otherwise convert unlike values to one type.
      String values =
          IntStream.range(0, width)
              .mapToObj(i -> i < arm.width ? "CAST(" + Source.label(i) + " AS BINARY)" : "NULL")
              .collect(joining(", "));
      String opening = statements.containsKey(arm.server) ? " UNION ALL " : "";
      statements
          .computeIfAbsent(arm.server, ignored -> new SqlBuilder(tokens))
          .add(opening + "SELECT " + values + ", " + number + " FROM (")
          .add(arm.query)
          .add(") AS part");
    }
    return Steps.together(
        statements.entrySet(),
        each -> sender.send(each.getKey(), each.getValue().build(), dealing(width)));
  }

  private Fragment fragment(byte[] sql) {
    return new SqlBuilder(tokens).add(sql).fragment();
  }

  /** Hands each row to the arm whose number follows its values. */
  private RowSink dealing(int width) {
    return new RowSink() {
      private RowSink latest = RowSink.DISCARD;

      @Override
      public void row(byte[] row) {
        latest = arms.get((int) new TextRow(row).number(width)).sink;
        latest.row(row);
      }

      @Override
      public @Nullable Future<Void> congestion() {
        return latest.congestion();
      }
    };
  }
}
