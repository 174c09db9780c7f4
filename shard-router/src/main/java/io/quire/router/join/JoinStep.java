package io.quire.router.join;

import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.router.catalog.ShardedTable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The query of one table of a {@link JoinPlan}. It names parts of the client's statement by their
 * places, so it serves all statements of one fingerprint.
 *
 * @param table null for one that home has whole
 * @param named the table's name and alias
 * @param distinct whether it drops duplicates
 * @param items its share of the select list
 * @param hidden the columns after those, which the gateway reads
 * @param matches what a row must equal to be a partner
 * @param order an ORDER BY clause, or nothing
 * @param rows those that it asks for
 */
public record JoinStep(
    Kind kind,
    @Nullable ShardedTable table,
    Span named,
    boolean distinct,
    List<Item> items,
    List<String> hidden,
    List<Span> filters,
    List<Match> matches,
    String order,
    Limit rows) {
  /** What its rows do to those that have been joined so far. */
  public enum Kind {
    FIRST,
    /** The first, as a subquery of IN, where a repeated value counts once. */
    FIRST_DISTINCT,
    /** The first, whose LIMIT is the client's own. */
    FIRST_PAGE,
    INNER,
    LEFT,
    EXISTS,
    NOT_EXISTS
  }

  /** An item of the select list, or one table's share of a star. */
  public record Item(Span span, @Nullable String starOf) {}

  /** A hidden column of some step. */
  public record Place(int step, int hidden) {}

  /** One of its hidden columns, and an earlier step's. */
  public record Match(int hidden, Place other) {}

  /** The query, with conditions of the gateway's own. */
  byte[] sql(Tokens client, List<String> conditions, Limit limit) {
    SqlBuilder sql = new SqlBuilder(client);
    String separator = distinct ? "SELECT DISTINCT " : "SELECT ";
    for (Item item : items) {
      sql.add(separator);
      if (item.starOf == null) {
        sql.add(item.span);
      } else {
        sql.add(SqlBuilder.quoted(item.starOf) + ".*");
      }
      separator = ", ";
    }
    sql.add(separator + String.join(", ", hidden) + " FROM ").add(named);
    separator = " WHERE ";
    for (Span filter : filters) {
      sql.add(separator + "(").add(filter).add(")");
      separator = " AND ";
    }
    for (String condition : conditions) {
      sql.add(separator + condition);
      separator = " AND ";
    }
    return sql.add(order + limit.sql()).build();
  }
}
