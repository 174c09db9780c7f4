package io.quire.pager;

import io.quire.pager.PageKeyReader.PageKey;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.KeyConditions;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.engine.UnionAll;
import io.quire.router.engine.UnionMerge;
import io.quire.router.txn.Connections;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/**
 * A page of a UNION ALL, located by probing the tables of all its arms together. It also takes
 * shallow pages, which need no probing, so that ties fall alike on every page.
 */
record UnionPage(UnionAll union) implements Operator {
  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    union
        .arms()
        .forEach(
            arm ->
                execution.admit(
                    new Scan(
                        arm.scan().select(),
                        arm.scan().table(),
                        arm.scan().parts(),
                        arm.scan().order(),
                        union.limit(),
                        arm.scan().visibility())));
    return union.read(
        execution,
        connections ->
            locate(connections).compose(merge -> merge.runOn(connections, execution, sink)));
  }

  private Future<UnionMerge> locate(Connections connections) {
    List<PageKeyReader> arms =
        union.arms().stream().map(arm -> new PageKeyReader(arm.scan(), connections)).toList();
    Position<PageKey> start = new Position<>(null, union.limit().offset());
    if (!isProbed()) {
      return Future.succeededFuture(merge(arms, uncut(start)));
    }
    SortedTables<PageKey> tables = new ChainedTables<>(arms);
    return new Prober<>(tables, fewEnough())
        .advance(start)
        .compose(
            near ->
                near.isPresent()
                    ? cut(tables, near.get())
                    : Future.succeededFuture(Optional.empty()))
        .map(
            cut ->
                cut.map(found -> merge(arms, found))
                    .orElseGet(() -> new UnionMerge(union, List.of(), union.limit())));
  }

  private Future<Optional<PageBoundary<PageKey>>> cut(
      SortedTables<PageKey> tables, Position<PageKey> near) {
    long count = union.limit().count();
    return isIndexed() && TwoPhasePage.fitsMemory(new Limit(near.skip(), count), tables.size())
        ? PageBoundary.find(
            tables, near, count, union.order().get(union.order().size() - 1).descending())
        : Future.succeededFuture(Optional.of(uncut(near)));
  }

  /** Any table may hold all rows up to the end of the page. */
  private PageBoundary<PageKey> uncut(Position<PageKey> start) {
    long rows = new Limit(start.skip(), union.limit().count()).end();
    return new PageBoundary<>(start, Collections.nCopies(union.tables().size(), rows));
  }

  private UnionMerge merge(List<PageKeyReader> arms, PageBoundary<PageKey> cut) {
    List<UnionMerge.Read> reads = new ArrayList<>();
    List<UnionAll.Table> tables = union.tables();
    int table = 0;
    for (PageKeyReader arm : arms) {
      for (int end = table + arm.size(); table < end; table++) {
        if (cut.rows().get(table) > 0) {
          String start = arm.from(tables.get(table).part(), cut.start().from());
          reads.add(new UnionMerge.Read(tables.get(table), start, cut.rows().get(table)));
        }
      }
    }
    return new UnionMerge(union, reads, new Limit(cut.start().skip(), union.limit().count()));
  }

  private boolean isProbed() {
    return union.limit().offset() > fewEnough()
        && union.limit().count() > 0
        && union.order().stream().allMatch(key -> KeyConditions.canWrite(key.column()));
  }

  private long fewEnough() {
    return TwoPhasePage.fewEnough(isIndexed(), union.tables().size());
  }

  private boolean isIndexed() {
    return union.arms().stream().allMatch(arm -> TwoPhasePage.isIndexed(arm.scan()));
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    List<ExplainNode> steps = new ArrayList<>();
    if (isProbed()) {
      steps.add(ExplainNode.leaf("locate: probing"));
    }
    for (UnionAll.Arm arm : union.arms()) {
      Scan scan = arm.scan();
      steps.add(TwoPhasePage.describeFetch("fetch " + scan.summary(), scan));
    }
    return Future.succeededFuture(new ExplainNode("UnionPage" + union.limit().sql(), steps));
  }
}
