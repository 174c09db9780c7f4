package io.quire.counter.query;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.counter.query.GroupTotals.Total;
import io.quire.counter.rank.RankOrder;
import io.quire.counter.rank.TreeView;
import io.quire.counter.store.Header;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.CalendarUse;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Grouping;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.quire.router.txn.Connections;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Counts by {@code count_by} columns and by the calendar, from the counters. A period comes as one
 * of its times, on which MySQL then evaluates the client's expressions.
 *
 * @param order that whose trees are added up, or null if there is neither a range nor a calendar
 * @param plain scans instead, unless every table's counter can answer
 */
record CounterGroups(
    Scan scan, Coverage coverage, Grouping grouping, @Nullable RankOrder order, Operator plain)
    implements Operator {
  /** MySQL tries each row that it finds against all ranges of its statement. */
  private static final int RANGES_IN_A_STATEMENT = 100;

  /** Reading more rows than this waits its turn, as a scan does. */
  private static final int FEW_ROWS = 20_000;

  /**
   * What the first round has found.
   *
   * @param counted the tables that counters answer for
   * @param small the others, in which an index finds the few rows that can count
   */
  private record Found(
      Map<Integer, Total> totals,
      List<TableShard> counted,
      List<TableShard> small,
      Coverage.Window window) {}

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    return execution
        .read(
            scan,
            connections ->
                find(connections, execution)
                    .compose(
                        found ->
                            found.isPresent()
                                ? count(found.get(), connections, execution, sink)
                                : Future.succeededFuture(Optional.<Ok>empty())))
        .compose(
            done -> done.map(Future::succeededFuture).orElseGet(() -> plain.run(execution, sink)));
  }

  private Future<Optional<Found>> find(Connections connections, Execution execution) {
    Future<Map<Integer, Total>> totals =
        new GroupTotals(scan, coverage).read(grouping.byValue(), connections, execution.catalog());
    Future<Coverage.Window> window =
        order == null
            ? Future.succeededFuture(Coverage.Window.WHOLE)
            : coverage.window(connections, order);
    return Future.join(totals, window).map(ignored -> found(totals.result(), window.result()));
  }

  private Optional<Found> found(Map<Integer, Total> totals, Coverage.Window window) {
    Found found = new Found(totals, new ArrayList<>(), new ArrayList<>(), window);
    for (TableShard part : scan.parts()) {
      Total total = totals.get(part.position());
      if (total != null && total.complete() && (order == null || rootOf(total, order) >= 0)) {
        found.counted.add(part);
      } else if (total != null && new GroupTotals(scan, coverage).isSmall(total, part)) {
        found.small.add(part);
      } else {
        return Optional.empty();
      }
    }
    return window.isEmpty() || found.counted.isEmpty() ? Optional.empty() : Optional.of(found);
  }

  /** Of the one tree that has all rows in question, or else -1. */
  private long rootOf(Total total, RankOrder ranked) {
    int number = total.header().orders().indexOf(ranked.signature());
    if (number < 0 || total.family() == Header.WHOLE_TABLE) {
      return number < 0 ? -1 : total.header().root() + number;
    }
    // A scope's tree does not tell the spellings of its value apart.
    Column scoped = scan.table().countBy().get(total.family() - 1);
    return coverage.pinnedValues(scoped) == 1
            && total.scopes() == 1
            && (scoped.kind() == TypeKind.INTEGER || !grouping.columns().contains(scoped))
        ? total.scope() + number
        : -1;
  }

  /** Gives nothing, and no row, if the counters cannot answer after all. */
  private Future<Optional<Ok>> count(
      Found found, Connections connections, Execution execution, RowSink sink) {
    CalendarPeriods calendar = calendar();
    TreeTotals.Periods periods =
        calendar == null ? (from, until) -> TreeTotals.Period.ALWAYS : calendar;
    Map<Integer, TreeTotals> trees = new TreeMap<>();
    if (order != null) {
      for (TableShard part : found.counted) {
        long root = rootOf(requireNonNull(found.totals.get(part.position())), order);
        trees.put(part.position(), new TreeTotals(root, found.window, periods));
      }
    }
    GroupRows groups = new GroupRows(scan, coverage, grouping, order);
    return new TreeWalk(scan, connections, trees, calendar)
        .run()
        .compose(
            usable ->
                usable
                    ? groups.read(found.counted, found.totals, trees, connections)
                    : Future.succeededFuture(false))
        .recover(
            failure ->
                SqlError.is(failure, CounterStatements.UNUSABLE)
                    ? Future.succeededFuture(false)
                    : Future.failedFuture(failure))
        .compose(
            usable -> {
              if (!usable) {
                return Future.succeededFuture(Optional.empty());
              }
              if (trees.values().stream().mapToLong(TreeTotals::straddlingRows).sum() > FEW_ROWS) {
                execution.admit(scan);
              }
              groups.emit(sink);
              return readRest(found, trees, connections, execution, sink).map(Optional::of);
            });
  }

  private @Nullable CalendarPeriods calendar() {
    CalendarUse use = grouping.calendar();
    if (use == null || order == null) {
      return null;
    }
    UnaryOperator<String> localTime = null;
    if (order.first().kind() == TypeKind.TIMESTAMP) {
      localTime = seconds -> "FROM_UNIXTIME(" + seconds + ")";
    } else if (use.converts()) {
      localTime =
          seconds ->
              use.convertedSql("TIMESTAMP '1970-01-01 00:00:00' + INTERVAL " + seconds + " SECOND");
    }
    return new CalendarPeriods(order.columns().get(0), use.unit(), localTime);
  }

  /** Has the tables group the rows that the counters have left, with the query's own SQL. */
  private Future<Ok> readRest(
      Found found,
      Map<Integer, TreeTotals> trees,
      Connections connections,
      Execution execution,
      RowSink sink) {
    List<Future<Ok>> replies = new ArrayList<>();
    BiConsumer<TableShard, String> read =
        (part, condition) -> {
          Connection connection = connections.to(part.server());
          byte[] sql =
              scan.from(scan.selectList(), part, condition, false)
                  .add(" ")
                  .add(scan.select().grouping())
                  .add(" LIMIT " + scan.limit().end())
                  .build();
          replies.add(
              execution
                  .diagnostics()
                  .withWarnings(connection.query(sql, sink), connection, text -> text));
        };
    found.small.forEach(part -> read.accept(part, ""));
    for (TableShard part : found.counted) {
      TreeTotals tree = trees.get(part.position());
      if (tree != null) {
        conditions(tree.unread()).forEach(condition -> read.accept(part, condition));
      }
    }
    return Future.join(replies)
        .map(
            ignored ->
                Ok.withWarnings(replies.stream().mapToInt(each -> each.result().warnings()).sum()));
  }

  private List<String> conditions(List<TreeView.Range> ranges) {
    RankOrder ranked = requireNonNull(order);
    String prefix = SqlBuilder.quoted(scan.select().alias()) + ".";
    String implied = coverage.impliedRangeSql();
    List<String> conditions = new ArrayList<>();
    for (int from = 0; from < ranges.size(); from += RANGES_IN_A_STATEMENT) {
      conditions.add(
          ranges.subList(from, Math.min(ranges.size(), from + RANGES_IN_A_STATEMENT)).stream()
              .map(range -> ranked.rangeSql(prefix, range.from(), range.until()))
              .map(range -> range.isEmpty() ? "TRUE" : range)
              .collect(joining(" OR ", "(", implied.isEmpty() ? ")" : ") AND " + implied)));
    }
    return conditions;
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return execution
        .read(scan, connections -> find(connections, execution))
        .compose(
            found -> {
              if (found.isEmpty()) {
                return plain.describe(execution);
              }
              List<TableShard> counted = found.get().counted;
              return Future.succeededFuture(
                  new ExplainNode(
                      "CounterGroups " + scan.table().name(),
                      List.of(
                          ExplainNode.of(
                              order == null ? "groups" : "rank index on " + order.first().name(),
                              counted))));
            });
  }
}
