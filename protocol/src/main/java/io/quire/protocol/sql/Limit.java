package io.quire.protocol.sql;

import java.util.Set;

/** The rows to skip and the rows to give. */
public record Limit(long offset, long count) {
  public static final Limit NONE = new Limit(0, Long.MAX_VALUE);

  private static final Set<String> OWN_ROWS =
      Words.of("SELECT TABLE VALUES UNION EXCEPT INTERSECT ORDER");

  /** Reads what follows LIMIT. */
  public static Limit parse(Cursor in) {
    long first = in.rowCount();
    if (in.accept(",")) {
      return new Limit(first, in.rowCount());
    }
    return new Limit(in.accept("OFFSET") ? in.rowCount() : 0, first);
  }

  /**
   * The rows that a query skips on its way to the client. Those inside brackets count too, unless a
   * sort or a set operation comes between.
   */
  public static long skippedBy(Tokens tokens, Span query) {
    int limit = tokens.find(query, Set.of("LIMIT"));
    long offset = limit < query.to() ? parse(new Cursor(tokens, limit + 1)).offset() : 0;
    if (tokens.find(query, OWN_ROWS) < query.to()) {
      return offset;
    }
    Span inner = QueryBlock.bracketed(tokens, query);
    return inner.isEmpty() ? offset : new Limit(offset, skippedBy(tokens, inner)).end();
  }

  /** How many rows reach to the end of the page. */
  public long end() {
    return offset + count < 0 ? Long.MAX_VALUE : offset + count;
  }

  public String sql() {
    return equals(NONE) ? "" : " LIMIT " + (offset == 0 ? "" : offset + ", ") + count;
  }
}
