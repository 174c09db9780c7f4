package io.quire.protocol.error;

/** The errors of the bounds that keep one client's queries from slowing the servers for all. */
public final class ProtectionErrors {
  private ProtectionErrors() {}

  /** MySQL's own number and words, which drivers know as a timeout. */
  public static SqlError statementTimedOut() {
    return new SqlError(
        3024,
        "HY000",
        "Query execution was interrupted, maximum statement execution time exceeded");
  }

  public static SqlError tooManyScans(String servers, int cap, String reason) {
    return new SqlError(
        1226,
        "42000",
        "Too many scans: %s is at its limit of %d, and %s. Try again later, filter by an indexed or count_by column, or raise limits.concurrent_scans."
            .formatted(servers, cap, reason));
  }
}
