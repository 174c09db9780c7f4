package io.quire.router.planner;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Substitution;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.Statement;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Has the faster ways of paging and counting serve a query that asks for both.
 *
 * <pre>
 * SELECT SQL_CALC_FOUND_ROWS ... LIMIT n  becomes  SELECT ... LIMIT n  and  SELECT COUNT(*) ...
 * </pre>
 */
final class PageWithTotalRule implements QueryRule {
  @Override
  public @Nullable Operator plan(Statement query, PlanContext context) {
    Tokens tokens = query.text();
    QueryBlock block = tokens.queries().rootBlock();
    if (block == null
        || block.calcFoundRows().isEmpty()
        || !DerivedTableMerge.givesEachRow(block)) {
      return null;
    }
    Map<Span, String> without = new HashMap<>();
    block.calcFoundRows().forEach(option -> without.put(option, ""));
    QueryBlock plain = requireNonNull(Substitution.apply(tokens, without).queries().rootBlock());
    Scan rows = PushdownRule.scan(plain, context.session().selectLimit(), context);
    SqlBuilder counting =
        new SqlBuilder(tokens)
            .add("SELECT COUNT(*) ")
            .add(block.span(QueryBlock.Clause.FROM, QueryBlock.Clause.WHERE));
    Scan all = rows == null ? null : PushdownRule.scan(counting, tokens.dialect(), context);
    if (rows == null || all == null) {
      return null;
    }
    Operator page = PushdownRule.choose(rows, context);
    Operator count = PushdownRule.choose(all, context);
    return page == null
            || count == null
            || !rows.visibility().allowsRounds()
            || !rows.parts().equals(all.parts())
        ? null
        : new PageWithTotal(rows, page, count);
  }
}
