package io.quire.router.gather;

import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.router.engine.Grouping;
import io.quire.router.metadata.OwnNames;
import io.quire.router.planner.Relation;
import io.quire.router.schema.Column;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One query of the shards, or of a table in home, and the temporary tables that its rows fill.
 *
 * @param from its FROM clause
 * @param filters what its WHERE clause holds
 * @param rest its clauses after WHERE, up to LIMIT
 * @param counted that by which it counts rows, if that is all it does
 */
record Source(
    Kind kind,
    List<TempTable> tempTables,
    Fragment from,
    List<Fragment> filters,
    Fragment rest,
    Limit limit,
    String locking,
    List<Link> links,
    @Nullable Grouping counted) {

  /** What its rows are. Those that are likely to be fewer come first. */
  enum Kind {
    PAGE,
    GROUPS,
    ROWS
  }

  /**
   * Only rows whose column equals some value of another table's can affect the result.
   *
   * @param first which of the rows for each value can, if not all
   */
  record Link(String columnSql, Column column, Binder.Field other, @Nullable FirstPartners first) {
    Link needing(FirstPartners only) {
      return new Link(columnSql, column, other, only);
    }

    /**
     * The columns in which a temporary table has the other table's values, or their minima and
     * maxima.
     */
    List<Column> carriers(TempTable tempTable) {
      return tempTable.slots().stream()
          .filter(slot -> other.column().equals(slot.origin()))
          .map(TempTable.Slot::column)
          .toList();
    }

    /** That the column is among some constants. */
    Fragment among(List<String> keys, Tokens tokens) {
      String sql = keys.isEmpty() ? "FALSE" : columnSql + " IN (" + String.join(", ", keys) + ")";
      return new SqlBuilder(tokens).add(sql).fragment();
    }
  }

  static boolean mayBeView(Relation relation) {
    return relation.sharded() == null && relation.schema().primaryKey().isEmpty();
  }

  /** Whether a second read has no effect, and gives the same rows if nobody has changed them. */
  boolean isRepeatable(Tokens tokens) {
    return tempTables.stream().noneMatch(table -> mayBeView(table.relation()))
        && !query(tokens).facts().hasCall(Call::isVolatile);
  }

  boolean isPlain() {
    return tempTables.get(0).relation().sharded() == null && tempTables.size() == 1;
  }

  /** Whether home evaluates its filters again, and so repeats their warnings. */
  boolean isFilteredAgain() {
    return kind == Kind.ROWS && tempTables.size() == 1;
  }

  /** The same with more conditions. */
  Source filtered(List<Fragment> more) {
    List<Fragment> all = Stream.concat(filters.stream(), more.stream()).toList();
    return new Source(kind, tempTables, from, all, rest, limit, locking, links, counted);
  }

  /** Its first rows in an order. */
  Source page(Fragment order, long rows) {
    return new Source(
        Kind.PAGE, tempTables, from, filters, order, new Limit(0, rows), locking, links, counted);
  }

  /** Where its rows have a column of one of its temporary tables. */
  int positionOf(TempTable table, Column column) {
    return tempTables.stream()
            .takeWhile(each -> !each.name().equals(table.name()))
            .mapToInt(each -> each.slots().size())
            .sum()
        + table.columns().indexOf(column);
  }

  static String label(int position) {
    return OwnNames.PREFIX + "_" + position;
  }

  int width() {
    return tempTables.stream().mapToInt(tempTable -> tempTable.slots().size()).sum();
  }

  /** The query, on logical tables. */
  Tokens query(Tokens tokens) {
    SqlBuilder sql = new SqlBuilder(tokens);
    String separator = "SELECT ";
    int position = 0;
    for (TempTable tempTable : tempTables) {
      for (TempTable.Slot slot : tempTable.slots()) {
        // The label keeps a long expression from naming the column, or a sort term from meaning it.
        sql.add(separator).add(slot.sql()).add(" AS " + label(position++));
        separator = ", ";
      }
    }
    sql.add(width() == 0 ? "SELECT NULL AS " + label(0) + " " : " ").add(from);
    separator = " WHERE (";
    for (Fragment filter : filters) {
      sql.add(separator).add(filter).add(")");
      separator = " AND (";
    }
    return Lexer.lex(sql.add(rest).add(limit.sql() + " " + locking).build(), tokens.dialect());
  }
}
