package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.config.Server;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.planner.PlanContext;
import io.vertx.core.Future;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Counts a join's rows by counting one table's, if the same snapshot shows that the join keeps them
 * all.
 *
 * @param count of that table alone
 * @param otherwise the whole statement
 */
record KeptCount(KeptRows kept, Operator count, Gather otherwise) implements Operator {
  /** The plan of a statement, which is the gather unless it only counts such a join. */
  static Operator around(
      Gather gather, Binder binder, Map<From.Table, TableRead> reads, PlanContext context) {
    QueryBlock block = binder.tokens().queries().rootBlock();
    if (block == null
        || !block.hasOnly(QueryBlock.Clause.FROM, QueryBlock.Clause.WHERE)
        || !block.options().isEmpty()
        || binder.blocks().size() > 1
        || block.expressions().isVolatile()
        || !gather.selectLimit().equals(Limit.NONE)
        || !block.items().stream().allMatch(SelectItem::countsRows)
        || !reads.keySet().containsAll(block.from().tables())
        || !joinsSafely(binder, block)) {
      return gather;
    }
    for (From.Table table : block.from().tables()) {
      List<KeptRows.Reference> references = KeptRows.references(binder, block, table);
      List<Expression> filters = binder.filters(block, table);
      // With a filter, counting may well be cheaper than the test.
      if (references == null
          || requireNonNull(binder.relation(table)).sharded() == null
          || !(references.isEmpty() || filters.isEmpty())) {
        continue;
      }
      SqlBuilder sql =
          new SqlBuilder(binder.tokens())
              .addAllBefore(block.clause(QueryBlock.Clause.FROM).from())
              .add(" FROM ")
              .add(table.named());
      filters.forEach(
          filter ->
              sql.add(filter.equals(filters.get(0)) ? " WHERE (" : " AND (").add(filter).add(")"));
      Scan scan =
          GatherInput.scan(
              Lexer.lex(sql.build(), binder.tokens().dialect()), gather.visibility(), context);
      Operator count = context.planner().selects().choose(scan, context.catalog());
      if (count != null) {
        return references.isEmpty()
            ? count
            : new KeptCount(new KeptRows(references, reads), count, gather);
      }
    }
    return gather;
  }

  /** No server is sent the joins, so none could raise their warnings and errors. */
  private static boolean joinsSafely(Binder binder, QueryBlock block) {
    return !new Expression(binder.tokens(), block.span()).hasDeprecatedAnd()
        && block.from().tables().stream()
            .filter(From.Table::outer)
            .flatMap(table -> table.conjuncts().stream())
            .allMatch(new SafeExpressions(binder, block)::isSafe);
  }

  @Override
  public String name() {
    return otherwise.name();
  }

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    if (execution.transactions().hasLockedTables()) {
      return otherwise.run(execution, sink);
    }
    Set<Server> servers = otherwise.servers(execution);
    servers.add(execution.home());
    return execution
        .transactions()
        .reads()
        .read(
            servers,
            execution.settings(),
            otherwise.visibility(),
            connections -> countIfKept(execution.on(connections), sink))
        .compose(
            ok -> ok.map(Future::succeededFuture).orElseGet(() -> otherwise.run(execution, sink)));
  }

  private Future<Optional<Ok>> countIfKept(Execution execution, RowSink sink) {
    return kept.verify(execution.beside())
        .compose(
            holds ->
                holds
                    ? execution.run(count, sink).map(Optional::of)
                    : Future.succeededFuture(Optional.empty()));
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return execution
        .describe(count)
        .compose(
            counted ->
                otherwise
                    .describe(execution)
                    .map(
                        gathered ->
                            new ExplainNode(
                                "Count one table if the joins keep every row, or else gather",
                                List.of(counted, gathered))));
  }
}
