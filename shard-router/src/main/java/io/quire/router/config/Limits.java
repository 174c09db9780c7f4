package io.quire.router.config;

/**
 * The bounds under {@code limits}.
 *
 * @param serverConnections how many connections clients may share on each server
 * @param clientConnections how many clients may be connected at once
 * @param packetBytes the longest statement that a client may send
 * @param spillBytes how much of one sorted result may wait in a temporary file
 * @param gatherRows how many rows one statement may gather into temporary tables
 */
public record Limits(
    int serverConnections,
    int clientConnections,
    int packetBytes,
    long spillBytes,
    long gatherRows,
    ScanLimits scans,
    ClientLimits client) {
  public static final Limits DEFAULT =
      new Limits(
          64, 10_000, 64 << 20, 16L << 30, 5_000_000, ScanLimits.DEFAULT, ClientLimits.DEFAULT);
}
