package io.quire.router.gather;

import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.router.engine.Grouping;
import io.quire.router.metadata.OwnNames;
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

  /** Only rows whose column equals some value of another table's can affect the result. */
  record Link(String columnSql, Column column, Binder.Field other) {}

  boolean isPlain() {
    return tempTables.get(0).relation().sharded() == null && tempTables.size() == 1;
  }

  /** The same with more conditions. */
  Source filtered(List<Fragment> more) {
    List<Fragment> all = Stream.concat(filters.stream(), more.stream()).toList();
    return new Source(kind, tempTables, from, all, rest, limit, locking, links, counted);
  }

  static String label(int position) {
    return OwnNames.PREFIX + "_" + position;
  }

  int width() {
    return tempTables.stream().mapToInt(tempTable -> tempTable.slots().size()).sum();
  }

  /** The query, on logical tables. */
  Tokens query(Tokens tokens, List<String> moreFilters) {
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
    for (String filter : moreFilters) {
      sql.add(separator + filter + ")");
      separator = " AND (";
    }
    return Lexer.lex(sql.add(rest).add(limit.sql() + " " + locking).build(), tokens.dialect());
  }
}
