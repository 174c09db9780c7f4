package io.quire.router.txn;

import java.util.Collections;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The tables that a statement, a transaction or a lock reads and writes, by their folded names.
 *
 * @param all with those that it writes
 */
public record TableAccess(Set<String> all, Set<String> written) {
  public static final TableAccess NONE = new TableAccess(Set.of(), Set.of());

  /** Whether a lock on these tables keeps out one who has that access. */
  public boolean excludes(TableAccess other) {
    return !Collections.disjoint(written, other.all) || !Collections.disjoint(all, other.written);
  }

  public TableAccess plus(TableAccess other) {
    return all.containsAll(other.all) && written.containsAll(other.written)
        ? this
        : new TableAccess(union(all, other.all), union(written, other.written));
  }

  private static Set<String> union(Set<String> some, Set<String> others) {
    return Stream.concat(some.stream(), others.stream()).collect(Collectors.toUnmodifiableSet());
  }
}
