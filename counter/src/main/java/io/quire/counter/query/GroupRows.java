package io.quire.counter.query;

import static io.quire.counter.store.CounterTable.COMBINATION;
import static io.quire.counter.store.CounterTable.HEADER;
import static io.quire.counter.store.CounterTable.KIND;
import static io.quire.counter.store.CounterTable.ROWS;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.counter.query.GroupTotals.Total;
import io.quire.counter.query.TreeTotals.Period;
import io.quire.counter.rank.Counts;
import io.quire.counter.rank.RankOrder;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Grouping;
import io.quire.router.engine.Scan;
import io.quire.router.schema.Column;
import io.quire.router.schema.Constants;
import io.quire.router.txn.Connections;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Nets folded counts and deltas into a row for each group. Values are compared by their bytes, so a
 * spelling that no row has any more cannot stand for its group. MySQL merges equal ones later.
 */
final class GroupRows {
  private static final int NULL_VALUE = 0xfb;
  private static final int MOST_GROUPS = 200_000;
  private static final int MOST_BYTES = 16 << 20;

  /** Stands for a combination in a delta's row. */
  private static final int DELTA = -1;

  /** Before them a row has its table's position, its combination, its rows and a delta's key. */
  private static final int FIRST_VALUE = 4;

  private final Scan scan;
  private final Coverage coverage;
  private final Grouping grouping;
  private final @Nullable RankOrder order;
  private final Map<String, Long> counts = new TreeMap<>();
  private long bytes;

  /** Takes the order of the trees that are added up, or null if groups alone have the answer. */
  GroupRows(Scan scan, Coverage coverage, Grouping grouping, @Nullable RankOrder order) {
    this.scan = scan;
    this.coverage = coverage;
    this.grouping = grouping;
    this.order = order;
  }

  /**
   * One round. Gives false if the groups are too many or too long to keep.
   *
   * @param trees by position, if there is an order
   */
  Future<Boolean> read(
      List<TableShard> parts,
      Map<Integer, Total> totals,
      Map<Integer, TreeTotals> trees,
      Connections connections) {
    boolean byValues = !grouping.byValue().isEmpty() || !coverage.groupColumns().isEmpty();
    Map<Integer, Map<Integer, TextRow>> combinations = new HashMap<>();
    return new CounterStatements(
            scan,
            (sql, part) -> {
              addDeltas(sql, part);
              if (byValues) {
                addGroups(sql, part, requireNonNull(totals.get(part.position())).family());
              }
            },
            false)
        .send(parts, connections, row -> take(row, trees, combinations))
        .map(
            ignored -> {
              trees.forEach(
                  (position, tree) ->
                      addFolded(
                          tree, byValues ? combinations.getOrDefault(position, Map.of()) : null));
              return fits();
            });
  }

  private void addDeltas(SqlBuilder sql, TableShard part) {
    String key = order == null ? "NULL" : order.keySql(prefix());
    sql.add("SELECT " + part.position() + ", " + DELTA + ", " + ROWS + ", " + key + valuesSql())
        .add(CounterStatements.fromCounter(scan, part))
        .add(" WHERE " + KIND + " > " + HEADER + " AND " + ROWS + " <> 0 AND ");
    coverage.addGroups(sql);
  }

  private void addGroups(SqlBuilder sql, TableShard part, int family) {
    sql.add(" UNION ALL SELECT " + part.position() + ", " + COMBINATION + ", " + ROWS + ", NULL")
        .add(valuesSql() + CounterStatements.fromGroups(scan, part, family) + " AND ");
    coverage.addGroups(sql);
  }

  /** As bytes, which a UNION leaves as they are. */
  private String valuesSql() {
    return grouping.byValue().stream()
        .map(
            column ->
                Constants.pattern(column).formatted(prefix() + SqlBuilder.quoted(column.name())))
        .map(value -> ", CAST(" + value + " AS BINARY)")
        .collect(joining());
  }

  private String prefix() {
    return SqlBuilder.quoted(scan.select().alias()) + ".";
  }

  private void take(
      TextRow row,
      Map<Integer, TreeTotals> trees,
      Map<Integer, Map<Integer, TextRow>> combinations) {
    int position = (int) row.number(0);
    int combination = (int) row.number(1);
    if (order == null) {
      add(Period.ALWAYS, row, row.number(2));
    } else if (combination != DELTA) {
      combinations.computeIfAbsent(position, table -> new HashMap<>()).put(combination, row);
    } else {
      Period period = requireNonNull(trees.get(position)).periodAt(order.parse(row.text(3)));
      if (period != null) {
        add(period, row, row.number(2));
      }
    }
  }

  /**
   * Takes the combinations that meet the filter, or null if the query names none of their columns.
   */
  private void addFolded(TreeTotals tree, @Nullable Map<Integer, TextRow> combinations) {
    for (Map.Entry<Period, Counts> period : tree.folded().entrySet()) {
      Counts rows = period.getValue();
      for (int i = 0; i < rows.size(); i++) {
        TextRow values = combinations == null ? null : combinations.get(rows.combination(i));
        if (values != null || combinations == null) {
          add(period.getKey(), values, rows.rows(i));
        }
      }
    }
  }

  private void add(Period period, @Nullable TextRow values, long rows) {
    PayloadWriter group = new PayloadWriter();
    int next = FIRST_VALUE;
    for (Column column : grouping.columns()) {
      String time = period.time();
      byte[] value =
          column.equals(grouping.time())
              ? (time == null ? null : time.getBytes(ISO_8859_1))
              : requireNonNull(values).bytes(next++);
      if (value == null) {
        group.fixed(1, NULL_VALUE);
      } else {
        group.lengthEncodedBytes(value);
      }
    }
    if (fits()) {
      String key = new String(group.build(), ISO_8859_1);
      bytes += counts.containsKey(key) ? 0 : key.length();
      counts.merge(key, rows, Long::sum);
    }
  }

  private boolean fits() {
    return counts.size() <= MOST_GROUPS && bytes <= MOST_BYTES;
  }

  void emit(RowSink sink) {
    counts.forEach(
        (group, rows) -> {
          if (rows > 0) {
            sink.row(
                new PayloadWriter()
                    .bytes(group.getBytes(ISO_8859_1))
                    .bytes(TextRow.encode(List.of(rows)))
                    .build());
          }
        });
  }
}
