package io.quire.router.backend;

/** What has gone over one connection, for EXPLAIN ANALYZE. */
public final class Traffic {
  private long rounds;
  private long rows;

  /** How often it has sent something while it awaited nothing. */
  public long rounds() {
    return rounds;
  }

  public long rows() {
    return rows;
  }

  void noteRound() {
    rounds++;
  }

  void noteRows(long more) {
    rows += more;
  }
}
