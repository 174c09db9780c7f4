package io.quire.counter.query;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.counter.query.TreeTotals.Branch;
import io.quire.counter.rank.Node;
import io.quire.counter.store.CounterTable;
import io.quire.router.engine.Scan;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Gives several tables' {@link TreeTotals} the nodes that they need, a bounded number in each
 * round.
 *
 * @param trees by the table's position
 * @param calendar null if the periods need nothing of a server
 */
record TreeWalk(
    Scan scan,
    Connections connections,
    Map<Integer, TreeTotals> trees,
    @Nullable CalendarPeriods calendar) {
  private static final int NODES_IN_A_ROUND = 256;
  private static final int DAYS_IN_A_STATEMENT = 500;

  /** Periods so short that they leave more runs than this are better counted from the rows. */
  private static final int MOST_RUNS = 200_000;

  private record Place(int position, long id) {}

  /** Gives false if the trees cannot be used after all. */
  Future<Boolean> run() {
    boolean[] more = {true};
    return Steps.repeat(() -> more[0] && isUsable(), () -> round().map(any -> more[0] = any))
        .map(ignored -> isUsable());
  }

  private boolean isUsable() {
    return trees.values().stream().allMatch(TreeTotals::isConsistent)
        && trees.values().stream().mapToInt(TreeTotals::size).sum() <= MOST_RUNS;
  }

  static String nodesSql(List<Branch> branches) {
    return branches.stream()
        .map(branch -> Long.toString(branch.id()))
        .collect(
            joining(
                ", ",
                " WHERE %s = %s AND %s IN ("
                    .formatted(CounterTable.KIND, CounterTable.NODE, CounterTable.ID),
                ")"));
  }

  private Future<Boolean> round() {
    Map<Integer, List<Branch>> asked = new HashMap<>();
    int left = NODES_IN_A_ROUND;
    for (Map.Entry<Integer, TreeTotals> tree : trees.entrySet()) {
      List<Branch> own = tree.getValue().next(left);
      left -= own.size();
      if (!own.isEmpty()) {
        asked.put(tree.getKey(), own);
      }
    }
    Map<Place, Node> nodes = new HashMap<>();
    return new CounterStatements(
            scan,
            (sql, part) ->
                sql.add(
                        "SELECT %s, %s, %s"
                            .formatted(part.position(), CounterTable.ID, CounterTable.DATA))
                    .add(CounterStatements.fromCounter(scan, part))
                    .add(nodesSql(requireNonNull(asked.get(part.position())))),
            false)
        .send(
            scan.parts().stream().filter(part -> asked.containsKey(part.position())).toList(),
            connections,
            row ->
                nodes.put(
                    new Place((int) row.number(0), row.number(1)),
                    Node.decode(requireNonNull(row.bytes(2)))))
        .compose(ignored -> learnOffsets(asked, nodes))
        .map(
            ignored -> {
              asked.forEach(
                  (position, branches) -> {
                    TreeTotals tree = requireNonNull(trees.get(position));
                    branches.forEach(
                        each -> tree.add(each, nodes.get(new Place(position, each.id()))));
                  });
              return !asked.isEmpty();
            });
  }

  private Future<?> learnOffsets(Map<Integer, List<Branch>> asked, Map<Place, Node> nodes) {
    CalendarPeriods periods = calendar;
    if (periods == null) {
      return Future.succeededFuture();
    }
    Set<Long> unknown = new HashSet<>();
    asked.forEach(
        (position, branches) -> {
          for (Branch branch : branches) {
            Node node = nodes.getOrDefault(new Place(position, branch.id()), Node.EMPTY);
            unknown.addAll(periods.unknownDays(branch, node));
          }
        });
    List<Long> days = List.copyOf(unknown);
    List<List<Long>> batches = new ArrayList<>();
    for (int from = 0; from < days.size(); from += DAYS_IN_A_STATEMENT) {
      batches.add(days.subList(from, Math.min(days.size(), from + DAYS_IN_A_STATEMENT)));
    }
    return Steps.together(
        batches,
        batch ->
            connections
                .to(scan.parts().get(0).server())
                .rows(scan.selecting(periods.offsetsSql(batch)).add(" LIMIT 1").build())
                .onSuccess(rows -> periods.learn(batch, rows.get(0))));
  }
}
