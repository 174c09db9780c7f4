package io.quire.pager;

import static java.util.Objects.requireNonNull;

import io.quire.router.config.TableRule;
import io.quire.router.engine.Scan;
import io.quire.router.schema.Column;
import io.quire.router.schema.SortKey;
import java.util.List;

/**
 * How many rows one table is likely to give to a page. Where a key scatters rows, each of 8 tables
 * rarely has more than 9 of the first 20. Only speed depends on that guess.
 */
final class ShardLimitEstimate {
  /** Up to a page's end. Beyond this a wrong guess would waste too much. */
  static final int MOST_ROWS = 2_000;

  private ShardLimitEstimate() {}

  /** For a steady filter in a snapshot. All rows to the page's end if no guess is worth making. */
  static long of(Scan scan) {
    long end = scan.limit().end();
    return scan.parts().size() > 1 && isScattered(scan) && canBeReadAgain(scan)
        ? Math.min(end, among(scan.parts().size(), end))
        : end;
  }

  /** Three standard deviations above the mean, and more where more tables may exceed it. */
  static long among(int tables, long rows) {
    double mean = (double) rows / tables;
    return (long) Math.ceil(mean + 3 * Math.sqrt(mean) + Math.log10(tables));
  }

  /** In the order of the shard key, the rows of one key come in a block. */
  private static boolean isScattered(Scan scan) {
    TableRule rule = scan.table().rule();
    Column first = scan.order().get(0).column();
    return (rule.method() == TableRule.Method.HASH || rule.method() == TableRule.Method.MOD)
        && (!first.isNamed(requireNonNull(rule.shardKey())) || isUnique(scan, List.of(first)));
  }

  /** A second read must find the rows in the same order, and must not cost a second sort. */
  private static boolean canBeReadAgain(Scan scan) {
    return isUnique(scan, scan.order().stream().map(SortKey::column).toList())
        && TwoPhasePage.isIndexed(scan);
  }

  private static boolean isUnique(Scan scan, List<Column> key) {
    return scan.parts().stream().allMatch(part -> part.isUnique(key));
  }
}
