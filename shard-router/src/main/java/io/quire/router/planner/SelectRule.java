package io.quire.router.planner;

import io.quire.router.engine.Grouping;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.engine.ScanCount;
import io.quire.router.engine.UnionAll;
import org.jspecify.annotations.Nullable;

/** A faster way to answer some queries. It must decline wherever it is not provably right. */
public interface SelectRule {
  /** For a query whose select list holds only COUNTs. */
  default @Nullable Operator count(ScanCount plain) {
    return null;
  }

  /** For a query that gives a row for each row that it finds. */
  default @Nullable Operator rows(Scan scan) {
    return null;
  }

  /**
   * For counts of rows by group that MySQL will add up, so a group may come in several rows. Each
   * has the columns' values as {@code ValueCodec.constant} takes them, and then a count above zero.
   *
   * @param plain gives such rows by scanning
   */
  default @Nullable Operator groupCounts(Scan scan, Grouping by, Operator plain) {
    return null;
  }

  /** For a page of a UNION ALL. A rule takes it at every offset or at none, so that ties hold. */
  default @Nullable Operator unionRows(UnionAll union) {
    return null;
  }

  /**
   * For the plan of a query that holds only COUNTs, if its client has set {@code quire_staleness}.
   */
  default @Nullable Operator recentCount(Scan scan, Operator exact) {
    return null;
  }
}
