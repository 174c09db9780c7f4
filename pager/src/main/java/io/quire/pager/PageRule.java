package io.quire.pager;

import io.quire.counter.RankIndex;
import io.quire.router.exec.Operator;
import io.quire.router.exec.Scan;
import io.quire.router.plan.SelectRule;
import io.quire.router.schema.Column;
import io.quire.router.schema.SortKey;
import io.quire.router.sql.Span;
import io.quire.router.sql.Tokens;
import io.quire.router.sql.Words;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Locates a deep page instead of reading all rows before it.
 *
 * <pre>Merge in page key order with a large offset  becomes  TwoPhasePage</pre>
 */
public final class PageRule implements SelectRule {
  @Override
  public @Nullable Operator rows(Scan scan) {
    List<SortKey> order = scan.order();
    List<Column> pageKey = scan.table().pageKey();
    Tokens tokens = scan.select().tokens();
    Span where = scan.select().where();
    boolean applies =
        !pageKey.isEmpty()
            && Collections.indexOfSubList(order.stream().map(SortKey::column).toList(), pageKey)
                == 0
            && order.stream()
                .allMatch(
                    key ->
                        key.descending() == order.get(0).descending()
                            && KeyConditions.canWrite(key.column()))
            && scan.limit().count() > 0
            && scan.visibility().allowsRounds()
            // One table skips rows as fast by itself, unless the rank index can help.
            && (scan.parts().size() > 1 || RankIndex.mayCover(scan))
            && IntStream.range(where.from(), where.to())
                .noneMatch(i -> Words.VOLATILE.contains(tokens.function(i)));
    TwoPhasePage page = new TwoPhasePage(scan);
    return applies && scan.limit().offset() > page.fewEnough() ? page : null;
  }
}
