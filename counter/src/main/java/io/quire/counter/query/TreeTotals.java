package io.quire.counter.query;

import static java.util.Objects.requireNonNull;

import io.quire.counter.rank.Counts;
import io.quire.counter.rank.Node;
import io.quire.counter.rank.RankKey;
import io.quire.counter.rank.TreeView;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Adds up one rank tree by period. An entry that lies within the window and within one period is
 * added whole, any other is replaced by its children, and the buckets that remain are left to be
 * read from the table. It keeps no node, so its size follows the result and not the tree.
 */
final class TreeTotals {
  /**
   * Rows that the query cannot tell apart by their time.
   *
   * @param time one in the period, as {@code RankColumn} prints it
   */
  record Period(@Nullable String time) {
    static final Period ALWAYS = new Period(null);
  }

  /** Finds the period of a range of keys. */
  interface Periods {
    /** Null unless all keys from one boundary up to another lie in one. */
    @Nullable Period of(RankKey from, @Nullable RankKey until);
  }

  /**
   * A node that is yet to be read.
   *
   * @param rows as its parent counts them, and null for the root
   */
  record Branch(long id, RankKey from, @Nullable RankKey until, @Nullable Long rows) {}

  private final Coverage.Window window;
  private final Periods periods;
  private final Deque<Branch> pending = new ArrayDeque<>();
  private final Map<Period, Counts> folded = new HashMap<>();

  /** Where each run of keys starts, with its period if it has been added. */
  private final NavigableMap<RankKey, Optional<Period>> runs = new TreeMap<>();

  private long straddlingRows;
  private boolean consistent = true;

  TreeTotals(long root, Coverage.Window window, Periods periods) {
    this.window = window;
    this.periods = periods;
    pending.push(new Branch(root, RankKey.START, null, null));
  }

  /** Takes up to so many of the nodes that it needs, the deepest first. None if it is done. */
  List<Branch> next(int most) {
    List<Branch> taken = new ArrayList<>();
    while (consistent && taken.size() < most && !pending.isEmpty()) {
      taken.add(pending.pop());
    }
    return taken;
  }

  /** Takes null for a node that is not stored, as the root of an empty tree need not be. */
  void add(Branch branch, @Nullable Node stored) {
    List<Node.Entry> entries = (stored == null ? Node.EMPTY : stored).entries();
    Optional<Period> run = Optional.empty();
    boolean running = false;
    long rows = 0;
    for (int i = 0; i < entries.size(); i++) {
      Node.Entry entry = entries.get(i);
      RankKey from = i == 0 ? branch.from : entry.from();
      RankKey until = i + 1 < entries.size() ? entries.get(i + 1).from() : branch.until;
      long own = entry.counts().total();
      rows += own;
      Period period = isInside(from, until) ? periods.of(from, until) : null;
      if (period != null) {
        folded.merge(period, entry.counts(), Counts::plus);
      } else if (!isOutside(from, until) && !entry.isBucket()) {
        pending.push(new Branch(entry.child(), from, until, own));
        running = false;
        continue;
      } else if (!isOutside(from, until)) {
        straddlingRows += own;
      }
      if (!running || !run.equals(Optional.ofNullable(period))) {
        run = Optional.ofNullable(period);
        running = true;
        runs.put(from, run);
      }
    }
    consistent &= branch.rows == null || (stored != null && branch.rows == rows);
  }

  private boolean isInside(RankKey from, @Nullable RankKey until) {
    RankKey start = window.from();
    RankKey end = window.before();
    return (start == null || start.compareTo(from) <= 0)
        && (end == null || (until != null && until.compareTo(end) <= 0));
  }

  private boolean isOutside(RankKey from, @Nullable RankKey until) {
    RankKey start = window.from();
    RankKey end = window.before();
    return (start != null && until != null && until.compareTo(start) <= 0)
        || (end != null && end.compareTo(from) <= 0);
  }

  /** False if a node was missing, or did not add up to its parent's entry. */
  boolean isConsistent() {
    return consistent;
  }

  /** How many runs of keys it keeps. */
  int size() {
    return runs.size();
  }

  /** The rows that have been added. They lack the deltas. */
  Map<Period, Counts> folded() {
    return folded;
  }

  /** That to which a delta must be added, or null if its row is among the {@link #unread}. */
  @Nullable Period periodAt(RankKey key) {
    return requireNonNull(runs.floorEntry(key)).getValue().orElse(null);
  }

  /** The ranges that have not been added, which only the table can count. */
  List<TreeView.Range> unread() {
    List<TreeView.Range> ranges = new ArrayList<>();
    RankKey from = null;
    for (Map.Entry<RankKey, Optional<Period>> run : runs.entrySet()) {
      if (from == null && run.getValue().isEmpty()) {
        from = run.getKey();
      } else if (from != null && run.getValue().isPresent()) {
        ranges.add(new TreeView.Range(from, run.getKey()));
        from = null;
      }
    }
    if (from != null) {
      ranges.add(new TreeView.Range(from, null));
    }
    return ranges;
  }

  /** About how many rows those ranges have within the window. */
  long straddlingRows() {
    return straddlingRows;
  }
}
