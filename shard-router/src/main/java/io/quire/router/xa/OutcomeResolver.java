package io.quire.router.xa;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * What the servers that could be reached say of unfinished commits.
 *
 * <p>A transaction writes all its commit records before it prepares any branch. A prepared branch
 * keeps its commit records locked, so no later commit can replace their counterparts on its peers.
 * Any peer can therefore tell the outcome, provided that it was read after the branch was seen
 * prepared.
 *
 * <p>A replica's word that it lacks a commit proves nothing, nor does that of a promoted one which
 * may still be applying what it has received.
 *
 * @param views by the participant's id
 */
public record OutcomeResolver(Map<Long, View> views) {
  public enum Verdict {
    COMMIT,
    ROLLBACK,
    UNDECIDED
  }

  /**
   * One participant's commit records.
   *
   * @param written with the changes of open transactions. It must be read first: a transaction that
   *     commits between the two reads is then in both.
   */
  public record View(
      XaParticipant participant, ServerRole role, CommitRecords written, CommitRecords committed) {
    public List<CommitRecords.Entry> uncommitted() {
      Set<CommitRecords.Entry> settled = Set.copyOf(committed.all());
      return written.all().stream().filter(entry -> !settled.contains(entry)).toList();
    }
  }

  public Verdict on(Xid prepared) {
    long transaction = prepared.transaction();
    if (committedOn(transaction).isPresent()) {
      return Verdict.COMMIT;
    }
    View own = views.get(prepared.participant().id());
    if (own == null || !own.role.isPrimary()) {
      return Verdict.UNDECIDED;
    }
    boolean givenUp =
        !own.written.has(transaction)
            || own.written.all().stream()
                .filter(entry -> entry.transaction() == transaction)
                .anyMatch(
                    entry ->
                        canTell(entry)
                            && !requireNonNull(views.get(entry.peer())).written.has(transaction));
    return givenUp ? Verdict.ROLLBACK : Verdict.UNDECIDED;
  }

  /**
   * Whether the peer of this commit record was read, and would hold its transaction had that
   * committed.
   */
  public boolean canTell(CommitRecords.Entry entry) {
    View peer = views.get(entry.peer());
    return peer != null && peer.role.wouldKnow(entry);
  }

  public Optional<XaParticipant> committedOn(long transaction) {
    return views.values().stream()
        .filter(view -> view.role.isPrimary() && view.committed.has(transaction))
        .map(View::participant)
        .findAny();
  }
}
