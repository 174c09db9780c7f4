package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Tokens;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.engine.Scatter;
import io.quire.router.planner.Colocation;
import io.quire.router.planner.SelectPlanner;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A source with the way in which it is read.
 *
 * @param scan null for a table in home
 * @param operator null for a table in home
 */
record GatherInput(Source source, @Nullable Scan scan, @Nullable Operator operator) {
  /** Plans a source's query like any client's, so that it is pruned, paged and counted alike. */
  static Future<GatherInput> of(
      Source source, Tokens query, SelectPlanner selects, Execution execution) {
    if (source.isPlain()) {
      return Future.succeededFuture(new GatherInput(source, null, null));
    }
    QueryBlock block = QueryBlock.parse(query, 0);
    Colocation.Split split =
        requireNonNull(Colocation.of(query, block.from(), execution.catalog()));
    // The rest of a result that has passed the limit would still have to be read.
    Limit enough = new Limit(0, execution.catalog().map().limits().gatherRows() + 1);
    return selects
        .scan(block, split, enough, execution)
        .map(scan -> new GatherInput(source, scan, operator(source, scan, selects)));
  }

  private static Operator operator(Source source, Scan scan, SelectPlanner selects) {
    Scatter scatter = new Scatter(scan);
    if (scan.visibility() == Visibility.PER_STATEMENT) {
      return scatter;
    }
    if (!source.counted().isEmpty()) {
      return selects.groupCounts(scan, source.counted(), scatter);
    }
    boolean merged = source.kind() == Source.Kind.PAGE || scan.select().isOnlyCounts();
    return Objects.requireNonNullElse(merged ? selects.choose(scan) : null, scatter);
  }

  /** Whether the rows before its offset have been left out. */
  boolean skipsOffset() {
    return !(operator instanceof Scatter);
  }
}
