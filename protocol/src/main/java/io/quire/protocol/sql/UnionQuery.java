package io.quire.protocol.sql;

import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Plain queries joined by UNION ALL, with one ORDER BY and LIMIT for all of them. It may also be
 * written as {@code SELECT * FROM (... UNION ALL ...) x ORDER BY ... LIMIT ...}.
 *
 * @param arms each with a FROM clause, perhaps a WHERE clause, and no other
 */
public record UnionQuery(List<QueryBlock> arms, OrderBy orderBy, Limit limit) {
  /** Null for a query of any other form. It must be one that MySQL has accepted. */
  public static @Nullable UnionQuery of(Query query) {
    Limit limit = query.limit();
    if (limit == null
        || query.orderBy().isEmpty()
        || !((query instanceof QueryBlock outer ? wrappedBy(outer) : query)
            instanceof Query.SetOperation union)
        || !union.unionAll()) {
      return null;
    }
    List<QueryBlock> arms =
        union.operands().stream().map(UnionQuery::arm).filter(Objects::nonNull).toList();
    return arms.size() == union.operands().size()
        ? new UnionQuery(arms, query.orderBy(), limit)
        : null;
  }

  private static @Nullable Query wrappedBy(QueryBlock outer) {
    List<From.Table> tables = outer.from().tables();
    if (!outer.options().isEmpty()
        || outer.items().size() > 1
        || !outer.items().get(0).expression().isStar()
        || !outer.hasOnly(QueryBlock.Clause.FROM, QueryBlock.Clause.ORDER, QueryBlock.Clause.LIMIT)
        || tables.size() != 1) {
      return null;
    }
    Query inner = outer.tokens().queries().at(tables.get(0).body());
    return isBare(inner) ? inner : null;
  }

  private static @Nullable QueryBlock arm(Query operand) {
    if (operand instanceof Query.Bracketed bracketed && isBare(bracketed)) {
      return arm(bracketed.inner());
    }
    return operand instanceof QueryBlock block
            && block.options().isEmpty()
            && block.has(QueryBlock.Clause.FROM)
            && block.hasOnly(QueryBlock.Clause.FROM, QueryBlock.Clause.WHERE)
        ? block
        : null;
  }

  private static boolean isBare(Query query) {
    return query.orderBy().isEmpty() && query.limit() == null;
  }
}
