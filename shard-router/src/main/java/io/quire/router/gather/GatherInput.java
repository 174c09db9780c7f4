package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Tokens;
import io.quire.router.catalog.Catalog;
import io.quire.router.engine.Grouping;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.engine.Scatter;
import io.quire.router.planner.Colocation;
import io.quire.router.planner.PlanContext;
import io.quire.router.planner.ScanPlanner;
import io.quire.router.txn.Visibility;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A source with the way in which it is read.
 *
 * @param scan null for a table in home
 * @param operator null for a table in home that is read as it stands, and for a narrowed query
 */
record GatherInput(Source source, @Nullable Scan scan, @Nullable Operator operator) {
  /** Plans a source's query like any client's, so that it is pruned, paged and counted alike. */
  static GatherInput of(
      Source source,
      Tokens statement,
      Visibility visibility,
      ScanPlanner selects,
      PlanContext context) {
    if (source.isPlain()) {
      return new GatherInput(source, null, null);
    }
    return of(
        source, scan(source.query(statement), visibility, context), selects, context.catalog());
  }

  static GatherInput of(Source source, Scan scan, ScanPlanner selects, Catalog catalog) {
    return new GatherInput(source, scan, operator(source, scan, selects, catalog));
  }

  /** Takes what the gather as a whole sees, since all its sources must see the same. */
  static Scan scan(Tokens query, Visibility visibility, PlanContext context) {
    QueryBlock block = requireNonNull(query.queries().rootBlock());
    Colocation.Split split = requireNonNull(Colocation.of(query, block.from(), context.catalog()));
    // The rest of a result that has passed the limit would still have to be read.
    Limit enough = new Limit(0, context.catalog().map().limits().gatherRows() + 1);
    Scan own = ScanPlanner.scan(block, split, enough, context);
    return new Scan(
        own.select(), own.table(), own.parts(), own.order(), own.limit(), visibility, own.joins());
  }

  private static Operator operator(Source source, Scan scan, ScanPlanner selects, Catalog catalog) {
    Scatter scatter = new Scatter(scan);
    if (scan.visibility() == Visibility.PER_STATEMENT) {
      return scatter;
    }
    Grouping counted = source.counted();
    if (counted != null) {
      return selects.groupCounts(scan, counted, scatter);
    }
    boolean merged = source.kind() == Source.Kind.PAGE || scan.select().isOnlyCounts();
    return Objects.requireNonNullElse(merged ? selects.choose(scan, catalog) : null, scatter);
  }

  boolean isShort() {
    return scan != null && new Scatter(scan).isShort();
  }

  /** Whether the rows before its offset have been left out. */
  boolean skipsOffset() {
    return !(operator instanceof Scatter);
  }
}
