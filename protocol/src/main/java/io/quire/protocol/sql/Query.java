package io.quire.protocol.sql;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A query expression: one SELECT, or what is built of such. */
public sealed interface Query
    permits QueryBlock, Query.SetOperation, Query.Bracketed, Query.With, Query.Other {
  Span span();

  /** The order of its whole result, as far as it is written on this level. */
  OrderBy orderBy();

  /** Null if it has none on this level. */
  @Nullable Limit limit();

  /**
   * Queries with UNION, EXCEPT or INTERSECT between them.
   *
   * @param unionAll whether each of its operators is UNION ALL
   */
  record SetOperation(
      Span span, List<Query> operands, boolean unionAll, OrderBy orderBy, @Nullable Limit limit)
      implements Query {}

  /** A query in brackets, and the clauses after them. */
  record Bracketed(Span span, Query inner, OrderBy orderBy, @Nullable Limit limit)
      implements Query {}

  /** A query after its common table expressions. */
  record With(Span span, List<CommonTable> tables, Query body) implements Query {
    @Override
    public OrderBy orderBy() {
      return body.orderBy();
    }

    @Override
    public @Nullable Limit limit() {
      return body.limit();
    }
  }

  /** TABLE, VALUES, or a form that no plan depends on. */
  record Other(Span span, OrderBy orderBy, @Nullable Limit limit) implements Query {}
}
