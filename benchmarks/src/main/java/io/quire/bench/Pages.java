package io.quire.bench;

import java.sql.Connection;
import java.sql.SQLException;

/**
 * The pages of one table in time order, in SQL and as one MySQL gives them.
 *
 * @param filter a WHERE clause, or empty
 */
record Pages(OrderTable table, String filter) {
  static final int ROWS = 20;
  static final String ORDER = " ORDER BY create_time, id";

  /** Wide enough to cross many nodes of the rank index. */
  private static final int WIDEST_SPREAD = 50_000;

  Pages(OrderTable table) {
    this(table, "");
  }

  String plain(long offset) {
    return select("", offset + ", " + ROWS);
  }

  String select(String hint, String limit) {
    return "SELECT * FROM " + table.name() + hint + filter + ORDER + " LIMIT " + limit;
  }

  /** The best that one MySQL can do: skip along the index alone, then read the page's rows. */
  String deferredJoin(long offset) {
    return deferredJoin(offset, ROWS);
  }

  /** The hint for the index that gives this filter's rows in order. */
  String hint() {
    return filter.isEmpty() ? " FORCE INDEX (by_time)" : " FORCE INDEX (by_region)";
  }

  /** The pages from this offset to a hundredth beyond it. */
  Answers near(Connection single, long offset) throws SQLException {
    int spread = (int) Math.min(WIDEST_SPREAD, 1 + offset / 100);
    return new Answers(
        offset, spread, ROWS, Jdbc.query(single, deferredJoin(offset, spread + ROWS)));
  }

  Answers middle(Connection single) throws SQLException {
    return near(single, table.rows() / (filter.isEmpty() ? 2 : 8));
  }

  private String deferredJoin(long offset, int count) {
    return "SELECT o.* FROM (SELECT id FROM %1$s%2$s%3$s%4$s LIMIT %5$s) AS page STRAIGHT_JOIN %1$s AS o USING (id)%4$s"
        .formatted(table.name(), hint(), filter, ORDER, offset + ", " + count);
  }
}
