package io.quire.counter.query;

import static java.util.Objects.requireNonNull;

import io.quire.counter.rank.Node;
import io.quire.counter.rank.RankKey;
import io.quire.counter.rank.RankOrder;
import io.quire.counter.rank.TreeView;
import io.quire.counter.store.CounterTable;
import io.quire.counter.store.Header;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.TableShard;
import io.quire.router.schema.Column;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.OptionalInt;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** What one statement has read of one table's counter, in the rows of {@link RankQueries}. */
final class TableRanks {
  /** What the counter can do for the statement. */
  sealed interface Use {
    /** It has a tree of the rows that meet the filter's groups. */
    record Ranked(RankHints.Tree tree) implements Use {}

    /** The filter names a value with few rows here, which its own index counts. */
    record Small() implements Use {}

    record None() implements Use {}
  }

  private record Group(int family, long scope, int combination, boolean wanted) {}

  private final TableShard part;
  private final RankOrder order;
  private final RankHints hints;
  private final RankHints.Rows rows;
  private final Map<Long, byte[]> nodes = new HashMap<>();
  private final NavigableMap<RankKey, Long> deltas = new TreeMap<>();
  private final List<Group> groups = new ArrayList<>();
  private int deltaRows;
  private @Nullable Header header;

  TableRanks(TableShard part, RankOrder order, RankHints hints, RankHints.Rows rows) {
    this.rows = rows;
    this.part = part;
    this.order = order;
    this.hints = hints;
  }

  TableShard part() {
    return part;
  }

  void add(TextRow row) {
    int kind = (int) row.number(1);
    if (kind >= RankQueries.FIRST_GROUP) {
      groups.add(
          new Group(
              kind - RankQueries.FIRST_GROUP,
              row.number(2),
              (int) row.number(3),
              row.number(4) > 0));
    } else if (kind > CounterTable.HEADER) {
      deltaRows++;
      deltas.merge(order.parse(row.text(4)), row.number(3), Long::sum);
    } else if (kind == CounterTable.HEADER) {
      header = Header.decode(requireNonNull(row.bytes(4)));
    } else {
      nodes.put(row.number(2), requireNonNull(row.bytes(4)));
    }
  }

  /** Once its first statement has been answered. */
  Use use(Coverage coverage, List<Column> countBy) {
    Header stored = header;
    int number = stored == null ? -1 : stored.orders().indexOf(rows.order());
    if (stored == null || number < 0 || deltaRows > CounterTable.MOST_DELTAS) {
      return new Use.None();
    }
    if (coverage.groupColumns().isEmpty()) {
      return new Use.Ranked(new RankHints.Tree(stored.root() + number, null, deltaRows == 0));
    }
    OptionalInt found = stored.familyFor(names(coverage.groupColumns()));
    if (found.isEmpty() || !stored.countBy().equals(names(countBy))) {
      return new Use.None();
    }
    int family = found.getAsInt();
    List<Group> own = groups.stream().filter(group -> group.family == family).toList();
    BitSet wanted = new BitSet();
    own.stream().filter(Group::wanted).forEach(group -> wanted.set(group.combination));
    if (family == Header.WHOLE_TABLE) {
      return new Use.Ranked(new RankHints.Tree(stored.root() + number, wanted, deltaRows == 0));
    }
    long scopes = own.stream().map(Group::scope).distinct().count();
    if (scopes > 1 || coverage.pinnedValues(countBy.get(family - 1)) != 1) {
      return new Use.None();
    }
    return scopes == 0
        ? new Use.Small()
        : new Use.Ranked(new RankHints.Tree(own.get(0).scope + number, wanted, deltaRows == 0));
  }

  private static List<String> names(List<Column> columns) {
    return columns.stream().map(Column::name).toList();
  }

  /** Null unless it has been read. */
  @Nullable Node node(long id) {
    byte[] stored = nodes.get(id);
    return stored == null ? null : hints.read(rows, id, stored, deltaRows == 0);
  }

  boolean has(long id) {
    return nodes.containsKey(id);
  }

  /** Once the tree's root has been asked for. An empty tree has none. */
  TreeView view(RankHints.Tree tree) {
    Node root = node(tree.root());
    return new TreeView(root == null ? Node.EMPTY : root, tree.combinations(), deltas);
  }
}
