package io.quire.counter.query;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import io.quire.counter.query.TableRanks.Use;
import io.quire.counter.rank.Descent;
import io.quire.counter.rank.Node;
import io.quire.counter.rank.RankKey;
import io.quire.counter.rank.RankOrder;
import io.quire.counter.rank.TreeView;
import io.quire.counter.verify.CounterGuard;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Server;
import io.quire.router.engine.Scan;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Reads the rank trees of one order through a query's own connections, and so in its snapshot. The
 * first round also asks for the nodes to which remembered ones lead, so there is seldom a second.
 */
final class RankReader {
  /** A way down, which gives the nodes that it lacks, as {@link Descent#run} does. */
  interface Guess {
    List<Descent.Address> run(List<TreeView> views, Descent.Nodes nodes);
  }

  private final Scan scan;
  private final Coverage coverage;
  private final RankOrder order;
  private final RankQueries queries;
  private final Connections connections;
  private final Catalog catalog;
  private final RankHints hints;
  private final String signature;
  private final String conditions;
  private final Map<Integer, TableRanks> tables = new HashMap<>();
  private final Map<TableShard, TreeView> views = new LinkedHashMap<>();
  private final List<TableShard> small = new ArrayList<>();
  private final Map<TableShard, TreeView> expected = new LinkedHashMap<>();
  private boolean sound = true;

  RankReader(
      Scan scan,
      Coverage coverage,
      RankOrder order,
      Connections connections,
      Catalog catalog,
      RankHints hints) {
    this.scan = scan;
    this.coverage = coverage;
    this.order = order;
    this.queries = new RankQueries(scan, coverage, order);
    this.connections = connections;
    this.catalog = catalog;
    this.hints = hints;
    this.signature = order.signature();
    this.conditions =
        new String(coverage.addGroups(new SqlBuilder(scan.select().tokens())).build(), ISO_8859_1);
  }

  /** The tables that have a tree for this query, or have been counted without one. */
  Map<TableShard, TreeView> views() {
    return views;
  }

  /** What the guess made of all tables, if they were at rest and it lacked no node. Else empty. */
  Map<TableShard, TreeView> expected() {
    return expected;
  }

  /** Those in which the filter names a value that is too rare to have a tree. */
  List<TableShard> small() {
    return small;
  }

  /** False if what was read does not add up. Nothing of it may then be used. */
  boolean isSound() {
    return sound && views.values().stream().allMatch(TreeView::isConsistent);
  }

  /**
   * Reads the roots.
   *
   * @param deltas false leaves the deltas to the caller
   */
  Future<Void> open(boolean deltas, Guess guess) {
    Map<TableShard, List<Long>> guessed = guessed(guess);
    scan.parts()
        .forEach(
            part -> tables.put(part.position(), new TableRanks(part, order, hints, rowsOf(part))));
    Future<List<TableShard>> trusted = CounterGuard.trusted(scan, connections, catalog);
    Future<?> read =
        Steps.together(
            CounterStatements.batches(scan.parts()),
            batch ->
                CounterStatements.readUsable(
                        batch,
                        trusted,
                        some -> queries.open(only(some, guessed), deltas, connections))
                    .onSuccess(rows -> rows.forEach(this::add)));
    return Future.join(trusted, read).compose(ignored -> readRoots(trusted.result()));
  }

  private Map<TableShard, List<Long>> guessed(Guess guess) {
    Map<TableShard, List<Long>> ids = new LinkedHashMap<>();
    List<TableShard> known = new ArrayList<>();
    List<TreeView> remembered = new ArrayList<>();
    boolean atRest =
        scan.parts().stream()
            .map(part -> hints.treeOf(rowsOf(part)))
            .allMatch(tree -> tree != null && tree.atRest());
    for (TableShard part : scan.parts()) {
      RankHints.Tree tree = hints.treeOf(rowsOf(part));
      Node root = tree == null ? null : hints.node(rowsOf(part), tree.root(), atRest);
      ids.put(part, new ArrayList<>(List.of(tree == null ? 0 : tree.root())));
      if (tree != null && root != null) {
        known.add(part);
        remembered.add(new TreeView(root, tree.combinations(), Collections.emptyNavigableMap()));
      }
    }
    List<Descent.Address> lacking =
        guess.run(
            remembered,
            address -> {
              TableShard part = known.get(address.view());
              List<Long> own = requireNonNull(ids.get(part));
              if (own.size() < RankQueries.GUESSED_NODES && !own.contains(address.id())) {
                own.add(address.id());
              }
              return hints.node(rowsOf(part), address.id(), atRest);
            });
    if (atRest && lacking.isEmpty() && known.size() == ids.size()) {
      for (int i = 0; i < known.size(); i++) {
        expected.put(known.get(i), remembered.get(i));
      }
    }
    return ids;
  }

  private RankHints.Rows rowsOf(TableShard part) {
    return new RankHints.Rows(part.table(), signature, conditions);
  }

  private Future<Void> readRoots(List<TableShard> trusted) {
    Map<TableRanks, RankHints.Tree> trees = new LinkedHashMap<>();
    Map<TableShard, List<Long>> lacking = new LinkedHashMap<>();
    for (TableShard part : trusted) {
      TableRanks table = requireNonNull(tables.get(part.position()));
      Use use = table.use(coverage, scan.table().countBy());
      if (use instanceof Use.Small) {
        small.add(part);
      } else if (use instanceof Use.Ranked ranked) {
        trees.put(table, ranked.tree());
        hints.note(rowsOf(part), ranked.tree());
        if (!table.has(ranked.tree().root())) {
          lacking.put(part, List.of(ranked.tree().root()));
        }
      }
    }
    return read(lacking)
        .onSuccess(
            ignored -> trees.forEach((table, tree) -> views.put(table.part(), table.view(tree))));
  }

  /** Reads nodes, a round for each level, until the descent needs no more. */
  Future<Void> descend(Descent descent) {
    List<TableShard> parts = List.copyOf(views.keySet());
    Function<Descent.Address, TableRanks> owner =
        address -> requireNonNull(tables.get(parts.get(address.view()).position()));
    List<Descent.Address> lacking =
        descent.run(
            List.copyOf(views.values()), address -> owner.apply(address).node(address.id()));
    if (lacking.isEmpty() || !isSound()) {
      return Future.succeededFuture();
    }
    Map<TableShard, List<Long>> ids = new LinkedHashMap<>();
    for (Descent.Address address : lacking) {
      ids.computeIfAbsent(parts.get(address.view()), part -> new ArrayList<>()).add(address.id());
    }
    return read(ids)
        .compose(
            ignored -> {
              sound &= lacking.stream().allMatch(address -> owner.apply(address).has(address.id()));
              return sound ? descend(descent) : Future.succeededFuture();
            });
  }

  private Future<Void> read(Map<TableShard, List<Long>> nodes) {
    return Steps.together(
            batches(nodes),
            own ->
                connections
                    .to(serverOf(own))
                    .query(queries.nodes(own), row -> add(new TextRow(row))))
        .mapEmpty();
  }

  /**
   * Makes the views count what the client's whole filter finds: the trees do so within the window,
   * and the rows themselves are counted beside it and in the {@link #small} tables.
   */
  Future<Void> clip(@Nullable RankKey from, @Nullable RankKey before) {
    return (from == null && before == null
            ? Future.<Void>succeededFuture()
            : descend(Descent.toBoundaries(from, before)))
        .compose(ignored -> countEdges(from, before));
  }

  private Future<Void> countEdges(@Nullable RankKey from, @Nullable RankKey before) {
    Map<TableShard, List<String>> edges = new LinkedHashMap<>();
    Map<TableShard, TreeView.Range> inside = new HashMap<>();
    small.forEach(part -> edges.put(part, List.of("")));
    for (TableShard part :
        from == null && before == null ? List.<TableShard>of() : views.keySet()) {
      TreeView.Range range = requireNonNull(views.get(part)).inside(from, before);
      if (range == null) {
        edges.put(part, List.of(""));
        continue;
      }
      inside.put(part, range);
      RankKey until = range.until();
      String below = order.rangeSql(scan, RankKey.START, range.from());
      String above = until == null ? "FALSE" : order.rangeSql(scan, until, null);
      edges.put(part, List.of(below, above));
    }
    Map<Integer, long[]> counts = new HashMap<>();
    RowSink reader =
        payload -> {
          TextRow row = new TextRow(payload);
          counts.computeIfAbsent((int) row.number(0), part -> new long[2])[(int) row.number(1)] =
              row.number(2);
        };
    return Steps.together(
            batches(edges), own -> connections.to(serverOf(own)).query(queries.counts(own), reader))
        .onSuccess(
            ignored -> {
              for (TableShard part : edges.keySet()) {
                long[] rows = requireNonNull(counts.get(part.position()));
                TreeView.Range range = inside.get(part);
                if (range == null) {
                  sound &=
                      !views.containsKey(part) || requireNonNull(views.get(part)).isConsistent();
                  views.put(part, TreeView.ofRows(rows[0]));
                } else {
                  requireNonNull(views.get(part)).clip(range, rows[0], rows[1]);
                }
              }
            })
        .mapEmpty();
  }

  private void add(TextRow row) {
    requireNonNull(tables.get((int) row.number(0))).add(row);
  }

  private static <T> List<Map<TableShard, T>> batches(Map<TableShard, T> all) {
    return CounterStatements.batches(all.keySet()).stream().map(parts -> only(parts, all)).toList();
  }

  private static <T> Map<TableShard, T> only(List<TableShard> parts, Map<TableShard, T> all) {
    Map<TableShard, T> some = new LinkedHashMap<>();
    parts.forEach(part -> some.put(part, requireNonNull(all.get(part))));
    return some;
  }

  private static Server serverOf(Map<TableShard, ?> together) {
    return together.keySet().iterator().next().server();
  }
}
