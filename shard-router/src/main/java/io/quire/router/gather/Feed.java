package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.router.exec.Execution;
import io.quire.router.exec.Operator;
import io.quire.router.exec.Scan;
import io.quire.router.exec.Scatter;
import io.quire.router.plan.Colocation;
import io.quire.router.plan.SelectPlanner;
import io.quire.router.sql.Block;
import io.quire.router.sql.Limit;
import io.quire.router.sql.Tokens;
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
record Feed(Source source, @Nullable Scan scan, @Nullable Operator operator) {
  /** Plans a source's query like any client's, so that it is pruned, paged and counted alike. */
  static Future<Feed> of(Source source, Tokens query, SelectPlanner selects, Execution execution) {
    if (source.isPlain()) {
      return Future.succeededFuture(new Feed(source, null, null));
    }
    Block block = Block.parse(query, 0);
    Colocation.Split split =
        requireNonNull(Colocation.of(query, block.from(), execution.catalog()));
    // The rest of a result that has passed the limit would still have to be read.
    Limit enough = new Limit(0, execution.catalog().map().limits().gatherRows() + 1);
    return selects
        .scan(block, split, enough, execution)
        .map(scan -> new Feed(source, scan, operator(source, scan, selects)));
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
