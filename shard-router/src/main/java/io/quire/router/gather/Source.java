package io.quire.router.gather;

import io.quire.router.admin.OwnNames;
import io.quire.router.schema.Column;
import io.quire.router.sql.Fragment;
import io.quire.router.sql.Lexer;
import io.quire.router.sql.Limit;
import io.quire.router.sql.SqlBuilder;
import io.quire.router.sql.Tokens;
import java.util.List;

/**
 * One query of the shards, or of a table in home, and the temporary tables that its rows fill.
 *
 * @param from its FROM clause
 * @param filters what its WHERE clause holds
 * @param rest its clauses after WHERE, up to LIMIT
 * @param counted the columns by which it only counts rows, if that is all it does
 */
record Source(
    Kind kind,
    List<Holding> holdings,
    Fragment from,
    List<Fragment> filters,
    Fragment rest,
    Limit limit,
    String locking,
    List<Link> links,
    List<Column> counted) {

  /** What its rows are. Those that are likely to be fewer come first. */
  enum Kind {
    PAGE,
    GROUPS,
    ROWS
  }

  /** Only rows whose column equals some value of another table's can affect the result. */
  record Link(String columnSql, Column column, Scope.Field other) {}

  boolean isPlain() {
    return holdings.get(0).relation().sharded() == null && holdings.size() == 1;
  }

  static String label(int position) {
    return OwnNames.PREFIX + "_" + position;
  }

  int width() {
    return holdings.stream().mapToInt(holding -> holding.slots().size()).sum();
  }

  /** The query, on logical tables. */
  Tokens query(Tokens tokens, List<String> moreFilters) {
    SqlBuilder sql = new SqlBuilder(tokens);
    String separator = "SELECT ";
    int position = 0;
    for (Holding holding : holdings) {
      for (Holding.Slot slot : holding.slots()) {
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
