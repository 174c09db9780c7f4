package io.quire.counter.fold;

import static io.quire.counter.store.CounterTable.COMBINATION;
import static io.quire.counter.store.CounterTable.FAMILY;
import static io.quire.counter.store.CounterTable.ROWS;

import io.quire.counter.rank.Counts;
import io.quire.counter.rank.Node;
import io.quire.counter.rank.Node.Entry;
import io.quire.counter.rank.RankKey;
import io.quire.counter.store.Header;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnection.Row;
import java.nio.BufferUnderflowException;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Compares the counts that a build replaces with the rows that it reads, so that it can say whether
 * they were right: each bucket of the whole table's trees, and the groups. Combinations get new
 * numbers, so rows are compared by a sum in which each has the weight of its combination's hash.
 */
final class OldCounts {
  /** Old counts that are arranged as the new ones are, and that no row has contradicted yet. */
  private record Candidate(Header header, Combinations combinations) {}

  private final AdminConnection shard;
  private final StoredCounter counter;
  private @Nullable Candidate candidate;

  // Of the tree that is being compared: its entries still to come, and what its bucket has left.
  private final Deque<Entry> ahead = new ArrayDeque<>();
  private final Map<Long, byte[]> children = new HashMap<>();
  private long left;

  /**
   * @param header null if there is nothing to compare
   */
  OldCounts(AdminConnection shard, StoredCounter counter, @Nullable Header header) {
    this.shard = shard;
    this.counter = counter;
    if (header != null) {
      unlessDamaged(
          () -> candidate = new Candidate(header, Combinations.read(shard, counter, header)));
    }
  }

  boolean agreed() {
    return candidate != null;
  }

  void beginTree(int order) {
    ahead.clear();
    left = 0;
    if (candidate != null) {
      long root = candidate.header.root() + order;
      byte[] stored = counter.readNodes(shard, List.of(root)).get(root);
      unlessDamaged(() -> open(stored == null ? Node.EMPTY : Node.decode(stored)));
    }
  }

  void add(FoldedRows.Signed row) {
    while (candidate != null && !ahead.isEmpty() && startsBy(row.key())) {
      unlessDamaged(this::step);
    }
    left -= row.rows() * weight(row.combination());
  }

  void endTree() {
    while (candidate != null && !ahead.isEmpty()) {
      unlessDamaged(this::step);
    }
    require(left == 0);
  }

  void compareWholeTable(Counts rows, Combinations numbers) {
    if (candidate != null && counter.hasGroups()) {
      unlessDamaged(() -> require(weightOfOld(wholeTable()) == weight(rows, numbers)));
    }
  }

  /**
   * @param rows by value, for all that are equal to the listed ones
   */
  void compareValues(
      CountedColumn column,
      Collection<String> listed,
      Map<String, Counts> rows,
      Combinations numbers) {
    if (candidate == null) {
      return;
    }
    boolean partial = candidate.header.isPartial(column.family());
    Map<String, Counts> old = new HashMap<>();
    for (Row row :
        shard.scan(
            "SELECT %s, %s, %s FROM %s AS g WHERE %s = %s AND %s"
                .formatted(
                    column.valueSql("g."),
                    COMBINATION,
                    ROWS,
                    counter.groupsSql(),
                    FAMILY,
                    column.family(),
                    column.amongSql("g.", listed)))) {
      old.merge(row.text(0), Counts.of((int) row.number(1), row.number(2)), Counts::plus);
    }
    rows.forEach(
        (value, counts) -> {
          if (!partial || old.containsKey(value)) {
            Counts before = old.getOrDefault(value, Counts.NONE);
            unlessDamaged(() -> require(weightOfOld(before) == weight(counts, numbers)));
          }
        });
  }

  private Counts wholeTable() {
    return candidate == null ? Counts.NONE : candidate.combinations.rowsWhenRead();
  }

  private boolean startsBy(RankKey key) {
    return ahead.element().from().compareTo(key) <= 0;
  }

  private void step() {
    Entry entry = ahead.remove();
    if (entry.isBucket()) {
      require(left == 0);
      left = weightOfOld(entry.counts());
      return;
    }
    byte[] stored = children.remove(entry.child());
    require(stored != null && open(Node.decode(stored)).equals(entry.counts()));
  }

  /** Gives the node's rows. */
  private Counts open(Node node) {
    Totals sum = new Totals();
    for (int i = node.entries().size() - 1; i >= 0; i--) {
      ahead.push(node.entries().get(i));
      sum.add(node.entries().get(i).counts());
    }
    List<Long> below =
        node.entries().stream().filter(entry -> !entry.isBucket()).map(Entry::child).toList();
    if (!below.isEmpty()) {
      children.putAll(counter.readNodes(shard, below));
    }
    return sum.counts();
  }

  private long weightOfOld(Counts counts) {
    return candidate == null ? 0 : weight(counts, candidate.combinations);
  }

  private static long weight(Counts counts, Combinations numbers) {
    long sum = 0;
    for (int i = 0; i < counts.size(); i++) {
      sum += counts.rows(i) * weight(numbers.textOf(counts.combination(i)));
    }
    return sum;
  }

  /** Squared, since the hashes of like texts differ by like amounts. */
  private static long weight(String combination) {
    long hash = (combination.hashCode() + 1L) * 0x9e3779b97f4a7c15L;
    return (hash ^ (hash >>> 31)) * hash | 1;
  }

  private void require(boolean agrees) {
    if (!agrees) {
      candidate = null;
    }
  }

  /** A build is how a damaged counter gets repaired, so it must get past one. */
  private void unlessDamaged(Runnable comparison) {
    try {
      comparison.run();
    } catch (BufferUnderflowException
        | IndexOutOfBoundsException
        | NegativeArraySizeException
        | IllegalStateException damaged) {
      candidate = null;
    }
  }
}
