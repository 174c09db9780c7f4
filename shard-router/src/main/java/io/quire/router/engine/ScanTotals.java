package io.quire.router.engine;

import io.quire.protocol.sql.Comparison;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.ColumnType;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.TableShard;
import io.quire.router.schema.SortKey;
import io.vertx.core.Future;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * COUNT, SUM, MIN, MAX and AVG of all rows or of few groups, computed by each physical table and
 * put together in the gateway.
 *
 * @param hidden what each table selects after the client's columns
 * @param totals one for each of the client's columns, and then for each hidden one
 * @param keys what makes a group
 * @param order the client's ORDER BY
 * @param otherwise plans a gather, for many groups, for inexact types and to get warnings right
 */
public record ScanTotals(
    Scan scan,
    Fragment hidden,
    List<Total> totals,
    List<Key> keys,
    List<Bound> having,
    List<Sort> order,
    Function<Execution, Future<Operator>> otherwise)
    implements Batchable {
  private static final int MOST_GROUPS = 5_000;
  private static final int NULL_VALUE = 0xfb;

  /** A column of GROUP BY, and the place of its sort value. */
  public record Key(SortKey key, int place) {}

  /** A test of HAVING, which compares the exact number at a place with a constant. */
  public record Bound(int place, Comparison.Operator operator, BigDecimal number) {
    boolean holdsFor(TextRow group) {
      String value = group.textOrNull(place);
      if (value == null) {
        return false;
      }
      int sign = new BigDecimal(value).compareTo(number);
      return switch (operator) {
        case EQUAL, NULL_SAFE_EQUAL, IN -> sign == 0;
        case NOT_EQUAL -> sign != 0;
        case LESS -> sign < 0;
        case AT_MOST -> sign <= 0;
        case GREATER -> sign > 0;
        case AT_LEAST -> sign >= 0;
      };
    }
  }

  /** A term of ORDER BY, as the place of a value and the way in which it compares. */
  public record Sort(int place, Comparator<byte @Nullable []> comparator) {}

  @Override
  public boolean isBatched() {
    return true;
  }

  @Override
  public BatchedQuery.Arm arm() {
    return new BatchedQuery.Arm(hidden, false, this::finish, MOST_GROUPS);
  }

  @Override
  public Future<Ok> runUnbatched(Execution execution, RowSink sink) {
    return otherwise.apply(execution).compose(gather -> gather.run(execution, sink));
  }

  /** Gives nothing unless the result is exact. */
  @Override
  public boolean give(BatchedRead read, Execution execution, RowSink sink) {
    List<ColumnType> types = read.definitions().stream().map(ColumnType::of).toList();
    if (!totals.stream().allMatch(total -> total.isExact(types))) {
      return false;
    }
    Map<TextRow, List<TextRow>> groups =
        new TreeMap<>(
            comparing(keys.stream().map(each -> new Sort(each.place, each.key::compare)).toList()));
    for (byte[] payload : read.rows()) {
      TextRow row = new TextRow(payload);
      if (!totals.stream().allMatch(total -> total.fits(row))) {
        return false;
      }
      groups.computeIfAbsent(row, first -> new ArrayList<>()).add(row);
    }
    int visible = read.visibleColumns();
    LogicalResult result = new LogicalResult(scan, execution, sink);
    result.columns(read.definitions().subList(0, visible));
    Comparator<TextRow> wanted = comparing(order);
    groups.values().stream()
        .map(partials -> combine(partials, types))
        .map(row -> Map.entry(new TextRow(row), row))
        .filter(each -> having.stream().allMatch(bound -> bound.holdsFor(each.getKey())))
        .sorted(Map.Entry.comparingByKey(wanted))
        .skip(scan.limit().offset())
        .limit(scan.limit().count())
        .forEach(each -> result.row(Merger.visiblePart(each.getValue(), visible)));
    return true;
  }

  private byte[] combine(List<TextRow> partials, List<ColumnType> types) {
    PayloadWriter row = new PayloadWriter();
    for (Total total : totals) {
      byte[] value = total.of(partials, types);
      if (value == null) {
        row.fixed(1, NULL_VALUE);
      } else {
        row.lengthEncodedBytes(value);
      }
    }
    return row.build();
  }

  private static Comparator<TextRow> comparing(List<Sort> sorts) {
    return (left, right) -> {
      int result = 0;
      for (int i = 0; i < sorts.size() && result == 0; i++) {
        Sort sort = sorts.get(i);
        result = sort.comparator.compare(left.bytes(sort.place), right.bytes(sort.place));
      }
      return result;
    };
  }

  private SqlBuilder finish(SqlBuilder sql, TableShard part) {
    scan.from(sql, part, "", false);
    return keys.isEmpty()
        ? sql
        : sql.add(
            keys.stream()
                .map(each -> each.key.columnSql())
                .collect(Collectors.joining(", ", " GROUP BY ", " LIMIT " + (MOST_GROUPS + 1))));
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return Future.succeededFuture(
        ExplainNode.of(
            "ScanTotals " + scan.summary(),
            scan,
            part -> finish(scan.selectList().add(hidden), part).build()));
  }
}
