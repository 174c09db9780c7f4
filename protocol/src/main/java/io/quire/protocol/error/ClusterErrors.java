package io.quire.protocol.error;

import org.jspecify.annotations.Nullable;

/** The errors that come of there being several gateways, or several versions of the map. */
public final class ClusterErrors {
  /** For the log and for {@code check}. */
  public static final String COST_OF_SEVERAL =
      "Several gateways, with or without cluster, keep commits in order through locks on the servers: each read costs one more round trip, and each commit one more statement. Without cluster, each step of a schema change or of LOCK TABLES also waits up to half a second.";

  private static final String GENERAL = "HY000";

  private ClusterErrors() {}

  public static SqlError schemaUnknown(String home, @Nullable SqlError cause) {
    return new SqlError(
        1429,
        GENERAL,
        "This gateway cannot tell whether the schema has changed, since %s does not confirm it. %s"
            .formatted(home, cause == null ? "Check that server." : cause.getMessage()));
  }

  public static SqlError idsTaken(String table) {
    return new SqlError(
        1205,
        GENERAL,
        "This gateway was silent for so long that the ids which it generated for %s may have gone to other rows. The statement was undone. Send it again."
            .formatted(table));
  }

  public static SqlError unlisted(String table) {
    return Errors.tableUnavailable(
        table,
        "home records it as sharded or broadcast, and this connection's map does not list it. Add it to the map and reload, or run uninstall with a map that lists it.");
  }

  public static SqlError olderGateways(int count) {
    return new SqlError(
        1105,
        GENERAL,
        "This gateway cannot serve beside those of an older release, whose commits would not wait for its reads. Home lists %d that still run. Stop them all, and then start this one."
            .formatted(count));
  }

  public static SqlError mapRefused(String reason) {
    return new SqlError(1105, GENERAL, "The old map stays in force. " + reason);
  }

  public static SqlError memberSilent(String address) {
    return new SqlError(
        1429,
        GENERAL,
        "The gateway at %s may have that connection, and does not answer. Try again."
            .formatted(address));
  }
}
