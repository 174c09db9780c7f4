package io.quire.router.xa;

/**
 * Whether a server may still be given transactions that were committed elsewhere. A commit that it
 * lacks is lost or rolled back only if it may not.
 */
public record ServerRole(long serverId, boolean readOnly, Backlog backlog) {
  /** Transactions that a replica has received and not yet applied. */
  public enum Backlog {
    NONE,
    SOME,
    /** The account may not ask. */
    UNKNOWN
  }

  /** False if it is a replica, or was promoted and is still catching up. */
  public boolean isPrimary() {
    return !readOnly && backlog != Backlog.SOME;
  }

  /**
   * Whether it would hold the transaction that wrote this commit record on a peer, had that
   * committed.
   */
  public boolean wouldKnow(CommitRecords.Entry entry) {
    return isPrimary() && (backlog == Backlog.NONE || wrote(entry));
  }

  /** Whether it had that transaction's part itself, as far as the commit record says. */
  public boolean wrote(CommitRecords.Entry entry) {
    return entry.peerServerId() == 0 || entry.peerServerId() == serverId;
  }
}
