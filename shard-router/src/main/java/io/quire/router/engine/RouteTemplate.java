package io.quire.router.engine;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Memo;
import io.quire.protocol.sql.QueryFingerprint;
import io.quire.protocol.sql.Select;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.backend.StatementTemplate;
import io.quire.router.backend.Values;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.TableShard;
import io.quire.router.schema.Column;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The {@link SingleTable} of all short queries of one fingerprint. Each physical table's statement
 * is kept with gaps for the slots. Any thread may use it.
 */
public final class RouteTemplate {
  private final SingleTable sample;
  private final @Nullable FilterMarkers markers;
  private final boolean mayShare;

  /** The key in a {@link Memo} of one physical table's statement. */
  private record Table(int position) {}

  private RouteTemplate(SingleTable sample, QueryFingerprint fingerprint) {
    Scan scan = sample.scan();
    this.sample = sample;
    this.markers = readsPlainColumns(scan) ? FilterMarkers.of(scan, fingerprint) : null;
    // Others must not wait behind a result of many rows, or behind a row's lock.
    this.mayShare =
        markers != null
            && scan.select().locking().isEmpty()
            && scan.table().parts().stream().allMatch(part -> part.isUnique(equated(scan)));
  }

  /** Null if other values might make it a scan, or let the counters answer it. */
  public static @Nullable RouteTemplate of(SingleTable plan, QueryFingerprint fingerprint) {
    Scan scan = plan.scan();
    return !scan.select().isOnlyCounts()
            && new ShortReads(scan.over(scan.table().parts())).isShortForAnyValues()
            && keepsSlots(plan, fingerprint)
        ? new RouteTemplate(plan, fingerprint)
        : null;
  }

  /** The plan for one query's values, which lead to this table. */
  public Operator bind(
      QueryFingerprint query, TableShard part, Visibility visibility, Catalog catalog) {
    StatementTemplate sql =
        Memo.get(
            query.tokens(),
            catalog,
            new Table(part.position()),
            StatementTemplate.class,
            () -> new StatementTemplate(statementOf(sample, part).pieces()));
    return new Bound(query, part, visibility, sql);
  }

  private static QueryFingerprint statementOf(SingleTable plan, TableShard part) {
    return new QueryFingerprint(Lexer.lex(plan.sql(part), plan.scan().select().tokens().dialect()));
  }

  /** Whether the statement for a table has the query's own slots, and no others. */
  private static boolean keepsSlots(SingleTable plan, QueryFingerprint query) {
    QueryFingerprint sent = statementOf(plan, plan.scan().parts().get(0));
    return sent.slots() == query.slots()
        && IntStream.range(0, sent.slots())
            .allMatch(slot -> Arrays.equals(sent.written(slot), query.written(slot)));
  }

  /**
   * With markers MySQL may give an expression another type, or judge a GROUP BY otherwise. And a
   * prepared statement may be sent again as text, when SKIP LOCKED could lock other rows.
   */
  private static boolean readsPlainColumns(Scan scan) {
    Select select = scan.select();
    return scan.joins().isEmpty()
        && select.options().isEmpty()
        && select.grouping().isEmpty()
        && select.orderBy().isEmpty() == scan.order().isEmpty()
        && !select.tokens().facts().skipsLocked()
        && scan.selectsOnlyColumns();
  }

  private static List<Column> equated(Scan scan) {
    List<Column> columns = new ArrayList<>();
    for (Condition each : Condition.conjuncts(scan.condition())) {
      if (each instanceof Condition.Test test
          && test.comparison() == Condition.Comparison.IN
          && test.values().size() == 1) {
        columns.add(requireNonNull(scan.table().schema().column(test.column().name())));
      }
    }
    return columns;
  }

  private final class Bound implements Operator {
    private final QueryFingerprint query;
    private final TableShard part;
    private final Visibility visibility;
    private final StatementTemplate sql;
    private final @Nullable Values parameters;

    Bound(QueryFingerprint query, TableShard part, Visibility visibility, StatementTemplate sql) {
      this.query = query;
      this.part = part;
      this.visibility = visibility;
      this.sql = sql;
      this.parameters = markers == null ? null : markers.valuesOf(query, query.slots(), gap -> gap);
    }

    @Override
    public String name() {
      return sample.name();
    }

    @Override
    public Future<ExplainNode> describe(Execution execution) {
      Scan scan = sample.scan().over(List.of(part));
      return Future.succeededFuture(
          ExplainNode.of(name() + " " + scan.table().name(), scan, ignored -> text()));
    }

    @Override
    public Future<Ok> run(Execution execution, RowSink sink) {
      LogicalResult result = new LogicalResult(sample.scan(), execution, sink);
      // A part of a larger read must stay in that one's snapshot.
      return mayShare
              && !execution.isGathering()
              && execution.transactions().isPlainAutocommit(execution.settings())
          ? shared(execution, result)
          : alone(execution, result);
    }

    private Future<Ok> alone(Execution execution, RowSink result) {
      return execution.readOne(
          part.server(),
          visibility,
          connection ->
              send(connection, result)
                  .compose(
                      ok -> execution.diagnostics().noteWarnings(connection, ok, text -> text)));
    }

    private Future<Ok> shared(Execution execution, RowSink result) {
      // The client may have gone on to another statement by the time that this one is answered.
      BufferedRows kept = new BufferedRows(result.takesBinaryRows());
      return execution
          .transactions()
          .reads()
          .share(
              part.server(),
              sample.scan().table().name(),
              execution.settings(),
              connection -> send(connection, kept))
          .compose(
              ok -> {
                // The next look-up on a shared connection has cleared any warnings.
                if (ok == null || ok.warnings() > 0) {
                  return alone(execution, result);
                }
                kept.giveTo(result);
                return Future.succeededFuture(ok);
              });
    }

    private Future<Ok> send(Connection connection, RowSink rows) {
      return parameters == null
          ? connection.query(text(), rows)
          : connection.query(sql, parameters, rows);
    }

    private byte[] text() {
      return sql.filled(query::written);
    }
  }
}
