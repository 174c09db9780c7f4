package io.quire.router.sql;

/** The rows to skip and the rows to give. */
public record Limit(long offset, long count) {
  public static final Limit NONE = new Limit(0, Long.MAX_VALUE);

  /** Reads what follows LIMIT. */
  public static Limit parse(Cursor in) {
    long first = in.rowCount();
    if (in.accept(",")) {
      return new Limit(first, in.rowCount());
    }
    return new Limit(in.accept("OFFSET") ? in.rowCount() : 0, first);
  }

  /** How many rows reach to the end of the page. */
  public long end() {
    return offset + count < 0 ? Long.MAX_VALUE : offset + count;
  }

  public String sql() {
    return equals(NONE) ? "" : " LIMIT " + (offset == 0 ? "" : offset + ", ") + count;
  }
}
