package io.quire.counter.query;

import static io.quire.counter.store.CounterTable.DATA;
import static io.quire.counter.store.CounterTable.HEADER;
import static io.quire.counter.store.CounterTable.KIND;
import static io.quire.counter.store.CounterTable.ROWS;
import static io.quire.counter.store.CounterTable.SCOPE;
import static java.util.Objects.requireNonNull;

import io.quire.counter.store.Header;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Scan;
import io.quire.router.schema.Column;
import io.quire.router.txn.Connections;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Adds up the groups and deltas that meet a filter's conditions on {@code count_by} columns. Only a
 * table's header tells which family has the answer, so each that could is asked in the same round.
 * The family of a combined column has no rows, and costs next to nothing.
 */
record GroupTotals(Scan scan, Coverage coverage) {
  /** Stands for a family in the row that has the header and the deltas. */
  private static final int OF_DELTAS = -1;

  /**
   * What one table's counter says.
   *
   * @param family the one that counts by all columns in question
   * @param scopes how many of that family's scopes have one of the filter's pinned values
   * @param scope one of those
   * @param rows those that meet the conditions, if it is complete
   * @param complete false if a value that may meet them has no scope, and so is not counted
   */
  record Total(Header header, int family, long scopes, long scope, long rows, boolean complete) {}

  CounterStatements statements() {
    List<Column> tested = coverage.groupColumns();
    return new CounterStatements(scan, (sql, part) -> add(sql, part, tested), tested.isEmpty());
  }

  private void add(SqlBuilder sql, TableShard part, List<Column> tested) {
    sql.add("SELECT " + part.position() + ", " + OF_DELTAS)
        .add(", SUM(IF(" + KIND + " > " + HEADER + " AND ");
    coverage
        .addGroups(sql)
        .add(", " + ROWS + ", 0)), 0, 0, MAX(" + DATA + ")")
        .add(CounterStatements.fromCounter(scan, part) + " WHERE " + KIND + " >= " + HEADER);
    if (!tested.isEmpty()) {
      coverage.addGroups(addFamily(sql, part, Header.WHOLE_TABLE, "0, 0"));
    }
    for (Column column : tested) {
      int family = 1 + scan.table().countBy().indexOf(column);
      if (coverage.pinnedValues(column) == 0) {
        coverage.addGroups(addFamily(sql, part, family, "0, 0"));
      } else {
        String scopes = "COUNT(DISTINCT " + SCOPE + "), COALESCE(MIN(" + SCOPE + "), 0)";
        coverage.addPinned(addFamily(sql, part, family, scopes), column);
      }
    }
  }

  private SqlBuilder addFamily(SqlBuilder sql, TableShard part, int family, String scopes) {
    sql.add(" UNION ALL SELECT " + part.position() + ", " + family + ", COALESCE(SUM(IF(");
    return coverage
        .addGroups(sql)
        .add(", " + ROWS + ", 0)), 0), " + scopes + ", NULL")
        .add(CounterStatements.fromGroups(scan, part, family) + " AND ");
  }

  /**
   * One round. By position, for the tables that have a family for the filter's columns together
   * with these. The rows mean nothing unless the filter tests a column of that family.
   */
  Future<Map<Integer, Total>> read(List<Column> also, Connections connections, Catalog catalog) {
    List<String> columns =
        Stream.concat(coverage.groupColumns().stream(), also.stream()).map(Column::name).toList();
    return statements()
        .readTrusted(connections, catalog)
        .map(
            tables -> {
              Map<Integer, Total> totals = new HashMap<>();
              tables.forEach(
                  (position, rows) -> {
                    Total total = total(rows, columns);
                    if (total != null) {
                      totals.put(position, total);
                    }
                  });
              return totals;
            });
  }

  private @Nullable Total total(List<TextRow> rows, List<String> columns) {
    TextRow deltas = requireNonNull(of(rows, OF_DELTAS));
    byte[] stored = deltas.bytes(5);
    if (stored == null) {
      return null;
    }
    Header header = Header.decode(stored);
    List<Column> countBy = scan.table().countBy();
    OptionalInt found = header.familyFor(columns);
    if (found.isEmpty()
        || !(columns.isEmpty()
            || header.countBy().equals(countBy.stream().map(Column::name).toList()))) {
      return null;
    }
    int family = found.getAsInt();
    TextRow folded = of(rows, family);
    if (folded == null) {
      return new Total(header, family, 0, 0, 0, !header.isPartial(family));
    }
    long scopes = folded.number(3);
    return new Total(
        header,
        family,
        scopes,
        folded.number(4),
        deltas.number(2) + folded.number(2),
        !header.isPartial(family)
            || (scopes > 0 && scopes == coverage.pinnedValues(countBy.get(family - 1))));
  }

  private static @Nullable TextRow of(List<TextRow> rows, int family) {
    return rows.stream().filter(row -> row.number(1) == family).findAny().orElse(null);
  }

  /** Whether the filter names only values with few rows in a table, which an index there finds. */
  boolean isSmall(Total total, TableShard part) {
    if (total.family == Header.WHOLE_TABLE || total.scopes > 0) {
      return false;
    }
    Column scoped = scan.table().countBy().get(total.family - 1);
    return coverage.pinnedValues(scoped) > 0 && part.indexOrderedBy(List.of(scoped)) != null;
  }
}
