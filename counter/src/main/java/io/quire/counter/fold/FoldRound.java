package io.quire.counter.fold;

import static io.quire.counter.store.CounterTable.DATA;
import static io.quire.counter.store.CounterTable.ID;
import static io.quire.counter.store.CounterTable.KIND;
import static io.quire.counter.store.CounterTable.NODE;
import static io.quire.counter.store.CounterTable.ROWS;
import static io.quire.counter.store.CounterTable.WRITES;

import io.quire.counter.fold.TreeEditor.LargeBucket;
import io.quire.counter.rank.Counts;
import io.quire.counter.store.Header;
import io.quire.router.metadata.AdminConnection.Result;
import io.quire.router.metadata.AdminConnection.Row;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Adds one batch of deltas to a counter: first in memory, and then in one transaction. */
final class FoldRound {
  /** A version is a sum modulo this, so that adding to it never overflows. */
  private static final long VERSIONS = 1L << 62;

  /** A scope's trees, and the deltas that fall into them. */
  record Scope(List<Tree> trees, List<KeyedDelta> deltas) {}

  private final Snapshot snapshot;
  private final StoredCounter counter;
  private final List<Row> read;
  private final List<KeyedDelta> deltas = new ArrayList<>();
  private final List<ScopedColumn> scoped = new ArrayList<>();
  private long writes;

  /**
   * @param read each is a {@link Delta}
   */
  FoldRound(Snapshot snapshot, List<Row> read) {
    this.snapshot = snapshot;
    this.counter = snapshot.counter();
    this.read = read;
    for (Row row : read) {
      Delta delta = new Delta(row, counter.orders().size());
      writes += counter.countsWrites() ? delta.checksum() : 0;
      if (delta.rows() != 0) {
        deltas.add(KeyedDelta.of(delta, counter.orders(), snapshot.combinations()));
      }
    }
    for (CountedColumn column : counter.columnsNamed(snapshot.header().scoped())) {
      scoped.add(new ScopedColumn(snapshot, column, scoped.size(), deltas));
    }
  }

  /** Tells of each tree's large buckets, once all trees have their deltas. */
  void editTrees(BiConsumer<Tree, List<LargeBucket>> onLarge) {
    Map<Long, Scope> scopes = new LinkedHashMap<>();
    long root = snapshot.header().root();
    scopes.put(root, new Scope(Tree.of(counter, root, null, ""), deltas));
    scoped.forEach(column -> column.listScopes(scopes));
    Nodes nodes = snapshot.nodes();
    nodes.load(
        scopes.values().stream().flatMap(scope -> scope.trees.stream()).map(Tree::root).toList());
    List<Map.Entry<Tree, List<LargeBucket>>> large = new ArrayList<>();
    for (Scope scope : scopes.values()) {
      for (int order = 0; order < scope.trees.size(); order++) {
        Tree tree = scope.trees.get(order);
        large.add(Map.entry(tree, tree.editor(nodes).add(KeyedDelta.inOrder(scope.deltas, order))));
      }
    }
    large.forEach(found -> onLarge.accept(found.getKey(), found.getValue()));
  }

  /** By partial column, the values that should get a scope. */
  Map<String, List<String>> largeValues() {
    Map<String, List<String>> large = new HashMap<>();
    scoped.forEach(column -> large.put(column.name(), column.largeValues()));
    large.values().removeIf(List::isEmpty);
    return large;
  }

  /**
   * Ends the snapshot, and writes in a transaction that the caller must end. Gives the new header,
   * or null if the counter has been replaced meanwhile and the transaction must be rolled back.
   *
   * @param storedHeader the snapshot's, in hex
   */
  @Nullable Header write(String storedHeader, boolean coarse) {
    Statements transaction = DeltaQueries.beginWriting(counter.ownTablesSql());
    Counts added = KeyedDelta.total(deltas);
    writeGroups(added, transaction);
    writeNodes(transaction);
    if (writes != 0) {
      transaction.add(
          "%s(%s, 0, %s, NULL) ON DUPLICATE KEY UPDATE %s = (%4$s + %3$s) MOD %s"
              .formatted(counter.insertSql(), WRITES, writes, ROWS, VERSIONS));
    }
    int deletion =
        read.isEmpty() ? -1 : transaction.add(DeltaQueries.deleteSql(counter.counterSql(), read));
    List<String> partial =
        scoped.stream().filter(ScopedColumn::isPartial).map(ScopedColumn::name).toList();
    Header next = snapshot.header().next(partial, snapshot.nodes().nextId(), coarse);
    int update =
        transaction.add(
            "UPDATE %s SET %s = %2$s + %s, %s = %s WHERE %s AND %4$s = X'%s'"
                .formatted(
                    counter.counterSql(),
                    ROWS,
                    added.total(),
                    DATA,
                    StoredCounter.literal(next.encode()),
                    StoredCounter.AT_HEADER,
                    storedHeader));
    List<Result> results = transaction.run(snapshot.shard());
    boolean deletedAll = deletion < 0 || results.get(deletion).written() == read.size();
    return deletedAll && results.get(update).written() == 1 ? next : null;
  }

  private void writeGroups(Counts added, Statements transaction) {
    List<String> rows =
        new ArrayList<>(
            snapshot
                .combinations()
                .wholeTableRows(
                    Header.WHOLE_TABLE,
                    snapshot.header().root(),
                    added,
                    snapshot.nodes()::allocate));
    for (ScopedColumn column : scoped) {
      column.deleteDroppedGroups(transaction);
      rows.addAll(column.groupRows());
    }
    transaction.addRows(
        counter.insertGroupsSql(),
        rows,
        " ON DUPLICATE KEY UPDATE %s = %1$s + VALUES(%1$s)".formatted(ROWS));
  }

  private void writeNodes(Statements transaction) {
    Nodes nodes = snapshot.nodes();
    transaction.addRows(
        counter.insertSql(),
        nodes.changed().entrySet().stream()
            .map(node -> StoredCounter.row(NODE, node.getKey(), 0, node.getValue()))
            .toList(),
        " ON DUPLICATE KEY UPDATE %s = VALUES(%1$s)".formatted(DATA));
    transaction.addRows(
        "DELETE FROM %s WHERE %s = %s AND %s IN (".formatted(counter.counterSql(), KIND, NODE, ID),
        nodes.removed().stream().map(String::valueOf).toList(),
        ")");
  }
}
