package io.quire.counter.query;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.counter.query.ShardQueries.Totals;
import io.quire.counter.store.Buckets;
import io.quire.counter.store.CountBy;
import io.quire.counter.verify.CounterGuard;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Scan;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Reads the counters of a query's tables through the query's own connections, and so in its
 * snapshot.
 */
final class SnapshotCounts {
  /**
   * No counter tables, tables newer than the snapshot, or no right to read them. Or a constant that
   * does not go with its column's collation, which the real statement must be left to say.
   */
  static final int[] UNUSABLE = {SqlError.NO_SUCH_TABLE, 1412, 1142, 1267, 1270, 1271, 3854, 3988};

  /**
   * The counters that can answer for the query in this snapshot.
   *
   * @param totals their rows at any time, by each combination that meets the filter
   * @param buckets null unless all of them have the same, which follow the logical time column
   */
  record Usable(
      List<TableShard> parts,
      Map<String, Long> totals,
      @Nullable Buckets buckets,
      CoveredBuckets window) {
    static final Usable NONE = new Usable(List.of(), Map.of(), null, CoveredBuckets.WHOLE);
  }

  /** How a counter that is ready divides time, as far as the query cares. */
  private record Timing(@Nullable Long seconds, @Nullable Long from, @Nullable Long before) {}

  private record Ready(TableShard part, Map<String, Long> totals, Timing timing) {}

  private final Scan scan;
  private final OldCoverage coverage;
  private final Connections connections;
  private final Catalog catalog;

  SnapshotCounts(Scan scan, Coverage coverage, Connections connections, Catalog catalog) {
    this(scan, coverage.old(), connections, catalog);
  }

  SnapshotCounts(Scan scan, OldCoverage coverage, Connections connections, Catalog catalog) {
    this.catalog = catalog;
    this.scan = scan;
    this.coverage = coverage;
    this.connections = connections;
  }

  /** One round. Unless combinations are asked for or filtered, there is only that of all rows. */
  Future<Usable> usable(boolean byCombination) {
    return usable(
        byCombination || !coverage.groups().isEmpty() ? Totals.BY_COMBINATION : Totals.OF_ALL_ROWS);
  }

  /** As {@link #usable(boolean)}, but the total of all rows may be left at 0. */
  Future<Usable> usableForRanks() {
    return usable(coverage.groups().isEmpty() ? Totals.NONE : Totals.BY_COMBINATION);
  }

  private Future<Usable> usable(Totals totals) {
    Future<List<TableShard>> trusted = CounterGuard.trusted(scan, connections, catalog);
    Future<List<List<Ready>>> found =
        Steps.together(shards(scan, scan.parts()), shard -> ready(shard, totals));
    return Future.join(trusted, found)
        .map(
            ignored -> {
              BitSet sound = new BitSet();
              trusted.result().forEach(part -> sound.set(part.position()));
              return usable(
                  found.result().stream()
                      .flatMap(List::stream)
                      .filter(ready -> sound.get(ready.part.position()))
                      .toList());
            });
  }

  /** The first statement that each shard is sent, for EXPLAIN. */
  static ExplainNode describe(String text, Scan scan, OldCoverage coverage, boolean byCombination) {
    List<ExplainNode> statements = new ArrayList<>();
    for (ShardQueries shard : shards(scan, scan.parts())) {
      byte[] sql =
          byCombination || !coverage.groups().isEmpty()
              ? shard.combinations(coverage.groups())
              : shard.ready(coverage, Totals.OF_ALL_ROWS);
      String label =
          shard.parts().stream().map(TableShard::toString).collect(joining(", ", "", ": "));
      statements.add(ExplainNode.sql(label, sql, scan.select().tokens().dialect().charset()));
    }
    return new ExplainNode(text, statements);
  }

  private Future<List<Ready>> ready(ShardQueries shard, Totals totals) {
    boolean grouped = totals == Totals.BY_COMBINATION;
    byte[] sql = shard.ready(coverage, totals);
    Future<List<TextRow>> counters =
        coverage.isTimed()
            ? rows(shard, sql)
            : connections.to(shard.parts().get(0).server()).rowsAgain(sql, true);
    Future<List<TextRow>> groups =
        grouped
            ? rows(shard, shard.combinations(coverage.groups()))
            : Future.succeededFuture(List.of());
    return Future.join(counters, groups)
        .map(ignored -> ready(shard, counters.result(), grouped ? groups.result() : null))
        .recover(
            failure ->
                SqlError.is(failure, UNUSABLE)
                    ? Future.succeededFuture(List.of())
                    : Future.failedFuture(failure));
  }

  private static List<Ready> ready(
      ShardQueries shard, List<TextRow> counters, @Nullable List<TextRow> groups) {
    if (groups != null && groups.size() > shard.mostRows()) {
      return List.of();
    }
    Map<Long, Map<String, Long>> totals = new HashMap<>();
    for (TextRow row : groups == null ? counters : groups) {
      totals
          .computeIfAbsent(row.number(0), table -> new HashMap<>())
          .put(groups == null ? CountBy.ALL : row.text(1), row.number(groups == null ? 1 : 2));
    }
    List<Ready> ready = new ArrayList<>();
    for (TextRow row : counters) {
      Map<String, Long> own = totals.getOrDefault(row.number(0), Map.of());
      if (own.keySet().stream().allMatch(each -> each.length() < CountBy.CUT_LENGTH)) {
        Timing timing = new Timing(number(row, 2), number(row, 3), number(row, 4));
        ready.add(new Ready(shard.part(row.number(0)), own, timing));
      }
    }
    return ready;
  }

  private Usable usable(List<Ready> ready) {
    Set<Timing> timings = ready.stream().map(Ready::timing).collect(Collectors.toSet());
    Timing timing = timings.size() == 1 ? ready.get(0).timing : new Timing(null, null, null);
    Column time = scan.table().timeColumn();
    Buckets buckets =
        time == null || timing.seconds == null
            ? null
            : new Buckets(
                time.name(), time.kind() == TypeKind.TIMESTAMP, timing.seconds.intValue());
    CoveredBuckets window = CoveredBuckets.WHOLE;
    if (coverage.isTimed()) {
      boolean placed =
          (timing.from == null) == coverage.from().isEmpty()
              && (timing.before == null) == coverage.before().isEmpty();
      window =
          buckets == null || !placed
              ? null
              : CoveredBuckets.of(buckets, requireNonNull(time).kind(), timing.from, timing.before);
    }
    Map<String, Long> totals = new HashMap<>();
    ready.forEach(each -> each.totals.forEach((key, rows) -> totals.merge(key, rows, Long::sum)));
    return window == null || totals.size() > ShardQueries.MOST_COMBINATIONS
        ? Usable.NONE
        : new Usable(ready.stream().map(Ready::part).toList(), totals, buckets, window);
  }

  /**
   * By combination, the rows of the usable tables that meet the filter.
   *
   * @param keySql a row's combination, for those that are counted one by one
   */
  Future<Map<String, Long>> count(Usable usable, String keySql) {
    if (!coverage.isTimed()) {
      return Future.succeededFuture(usable.totals);
    }
    Map<String, Long> counts = new HashMap<>();
    Consumer<TextRow> adder = row -> counts.merge(row.text(0), row.number(1), Long::sum);
    CoveredBuckets window = usable.window;
    List<BucketRange> inside = BucketRange.cover(window.first(), window.last());
    return Future.join(
            sums(usable.parts, inside, usable.totals.keySet(), false, adder),
            outside(usable, true, true, keySql, adder))
        .map(counts);
  }

  /** The rows that meet the filter on one side of the window. */
  Future<Long> countOutside(Usable usable, boolean below) {
    long[] rows = {0};
    return outside(usable, below, !below, "", row -> rows[0] += row.number(1))
        .map(ignored -> rows[0]);
  }

  private Future<?> outside(
      Usable usable, boolean below, boolean above, String keySql, Consumer<TextRow> reader) {
    if (!coverage.isTimed()) {
      return Future.succeededFuture();
    }
    Column time = requireNonNull(scan.table().timeColumn());
    String column = SqlBuilder.quoted(scan.select().alias()) + "." + SqlBuilder.quoted(time.name());
    String condition = usable.window.outside(column, below, above);
    String bounds = OldCoverage.rowBoundsSql(scan, column);
    String items = (keySql.isEmpty() ? "X''" : keySql) + ", COUNT(*)";
    return Steps.together(
        condition.isEmpty() ? List.<TableShard>of() : usable.parts,
        part ->
            connections
                .to(part.server())
                .query(
                    scan.from(scan.selecting(items), part, condition + bounds, false)
                        .add(keySql.isEmpty() ? "" : " GROUP BY 1")
                        .build(),
                    row -> reader.accept(new TextRow(row))));
  }

  private Future<?> sums(
      List<TableShard> parts,
      List<BucketRange> stretches,
      Set<String> combinations,
      boolean byBucket,
      Consumer<TextRow> reader) {
    return Steps.together(
        shardsWith(combinations, parts),
        shard ->
            connections
                .to(shard.parts().get(0).server())
                .query(
                    shard.sums(stretches, combinations, byBucket),
                    row -> reader.accept(new TextRow(row))));
  }

  private Collection<ShardQueries> shardsWith(Set<String> combinations, List<TableShard> parts) {
    return combinations.isEmpty() ? List.of() : shards(scan, parts);
  }

  private Future<List<TextRow>> rows(ShardQueries shard, byte[] sql) {
    return connections.to(shard.parts().get(0).server()).rows(sql);
  }

  static Collection<ShardQueries> shards(Scan scan, List<TableShard> parts) {
    return parts.stream()
        .collect(
            Collectors.groupingBy(
                part -> part.table().database(), LinkedHashMap::new, Collectors.toList()))
        .values()
        .stream()
        .map(together -> new ShardQueries(scan, together))
        .toList();
  }

  private static @Nullable Long number(TextRow row, int column) {
    return row.bytes(column) == null ? null : row.number(column);
  }
}
