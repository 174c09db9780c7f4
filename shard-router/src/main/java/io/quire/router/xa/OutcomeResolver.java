package io.quire.router.xa;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * What the servers that could be reached say of unfinished commits.
 *
 * <p>A transaction writes all its marks before it prepares any branch. A prepared branch keeps its
 * marks locked, so no later commit can replace their counterparts on its peers. Any peer can
 * therefore tell the outcome, provided that it was read after the branch was seen prepared.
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
   * One participant's marks.
   *
   * @param written with the changes of open transactions. It must be read first: a transaction that
   *     commits between the two reads is then in both.
   */
  public record View(
      XaParticipant participant, ServerRole role, CommitRecords written, CommitRecords committed) {
    public List<CommitRecords.Mark> uncommitted() {
      Set<CommitRecords.Mark> settled = Set.copyOf(committed.all());
      return written.all().stream().filter(mark -> !settled.contains(mark)).toList();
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
                .filter(mark -> mark.transaction() == transaction)
                .anyMatch(
                    mark ->
                        canTell(mark)
                            && !requireNonNull(views.get(mark.peer())).written.has(transaction));
    return givenUp ? Verdict.ROLLBACK : Verdict.UNDECIDED;
  }

  /** Whether the peer of this mark was read, and would hold its transaction had that committed. */
  public boolean canTell(CommitRecords.Mark mark) {
    View peer = views.get(mark.peer());
    return peer != null && peer.role.wouldKnow(mark);
  }

  public Optional<XaParticipant> committedOn(long transaction) {
    return views.values().stream()
        .filter(view -> view.role.isPrimary() && view.committed.has(transaction))
        .map(View::participant)
        .findAny();
  }
}
