package io.quire.router.config;

/**
 * The bounds under {@code limits} on what one client may do.
 *
 * @param nesting how deep a statement's brackets may go
 * @param preparedStatements how many one connection may keep
 * @param preparedBytes how much text and metadata they may have together
 * @param longDataBytes how much a connection may send ahead of executing
 * @param openCursors how many one connection may keep
 * @param loginSeconds how long a login may take
 * @param loginFailures how many wrong passwords one address may try for one user
 * @param loginFailureSeconds how long those are remembered
 */
public record ClientLimits(
    int nesting,
    int preparedStatements,
    long preparedBytes,
    long longDataBytes,
    int openCursors,
    int loginSeconds,
    int loginFailures,
    int loginFailureSeconds) {
  public static final ClientLimits DEFAULT =
      new ClientLimits(500, 16_382, 64 << 20, 64 << 20, 100, 10, 100, 10);
}
