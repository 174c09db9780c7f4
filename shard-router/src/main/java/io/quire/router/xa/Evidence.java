package io.quire.router.xa;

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
 * @param views by the site's id
 */
public record Evidence(Map<Long, View> views) {
  public enum Verdict {
    COMMIT,
    ROLLBACK,
    UNDECIDED
  }

  /**
   * One site's marks.
   *
   * @param written with the changes of open transactions. It must be read first: a transaction that
   *     commits between the two reads is then in both.
   */
  public record View(Site site, Marks written, Marks committed) {
    public List<Marks.Mark> uncommitted() {
      Set<Marks.Mark> settled = Set.copyOf(committed.all());
      return written.all().stream().filter(mark -> !settled.contains(mark)).toList();
    }
  }

  public Verdict on(Xid prepared) {
    long transaction = prepared.transaction();
    if (committedOn(transaction).isPresent()) {
      return Verdict.COMMIT;
    }
    View own = views.get(prepared.site().id());
    if (own == null) {
      return Verdict.UNDECIDED;
    }
    boolean givenUp =
        !own.written.has(transaction)
            || own.written.all().stream()
                .filter(mark -> mark.transaction() == transaction)
                .map(mark -> views.get(mark.peer()))
                .anyMatch(peer -> peer != null && !peer.written.has(transaction));
    return givenUp ? Verdict.ROLLBACK : Verdict.UNDECIDED;
  }

  public Optional<Site> committedOn(long transaction) {
    return views.values().stream()
        .filter(view -> view.committed.has(transaction))
        .map(View::site)
        .findAny();
  }
}
