package io.quire.router.gather;

import io.quire.router.exec.Execution;
import io.quire.router.exec.Operator;
import io.quire.router.exec.Scan;
import io.quire.router.plan.Planner;
import io.quire.router.plan.UnionPlanner;
import io.quire.router.sql.Block;
import io.quire.router.sql.Expressions;
import io.quire.router.sql.From;
import io.quire.router.sql.Lexer;
import io.quire.router.sql.Limit;
import io.quire.router.sql.SelectItem;
import io.quire.router.sql.Span;
import io.quire.router.sql.SqlBuilder;
import io.quire.router.sql.Substitution;
import io.quire.router.sql.TokenKind;
import io.quire.router.sql.Tokens;
import io.quire.router.sql.Words;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Plans a statement that only reads: on the shards alone where that is right, or else by gathering.
 */
final class Queries {
  private static final String CALCULATING = "SQL_CALC_FOUND_ROWS";

  private final Planner planner;
  private final Execution execution;
  private final GatherPlanner gathers;
  private final Limit selectLimit;

  Queries(Planner planner, Execution execution) {
    this.planner = planner;
    this.execution = execution;
    this.gathers = new GatherPlanner(planner.selects(), execution);
    this.selectLimit = execution.takeSelectLimit();
  }

  Future<Operator> plan(Tokens tokens) {
    Block block = tokens.is(0, "SELECT") ? Block.parse(tokens, 0) : null;
    if (block == null || block.span().to() < tokens.size()) {
      return gather(tokens);
    }
    Tokens count = unwrappedCount(block);
    if (count != null) {
      return gathers.validate(tokens.sql()).compose(ignored -> plan(count));
    }
    Future<Optional<Operator>> direct =
        block.options().contains(CALCULATING)
            ? pageWithTotal(block)
            : planner
                .scan(block, selectLimit, execution)
                .map(scan -> scan.map(each -> planner.choose(each, execution)));
    return direct.compose(
        found -> found.map(Future::succeededFuture).orElseGet(() -> gather(tokens)));
  }

  private Future<Operator> gather(Tokens tokens) {
    return gathers
        .validate(tokens.sql())
        .compose(signature -> mergeOrGather(tokens, signature.columns()));
  }

  private Future<Operator> mergeOrGather(Tokens tokens, List<byte[]> columns) {
    return new UnionPlanner(planner, execution)
        .plan(tokens, columns)
        .compose(
            page ->
                page.isPresent()
                    ? Future.succeededFuture(page.get())
                    : gathers.plan(tokens, columns, selectLimit, "", false).map(gather -> gather));
  }

  /** For {@code SELECT COUNT(*) FROM (SELECT ... FROM t WHERE ...) x}, the count of t itself. */
  private static @Nullable Tokens unwrappedCount(Block outer) {
    Tokens tokens = outer.tokens();
    List<From.Table> tables = outer.from().tables();
    Span body = tables.size() == 1 ? tables.get(0).body() : Span.EMPTY;
    if (body.isEmpty()
        || !tokens.is(body.from(), "SELECT")
        || !Set.of(Block.Clause.FROM, Block.Clause.LIMIT).containsAll(outer.clauses().keySet())
        || !outer.items().stream().allMatch(item -> countsRows(tokens, item))) {
      return null;
    }
    Block inner = Block.parse(tokens, body.from());
    return !inner.span().equals(body) || inner.limit() != null || !givesEachRow(inner)
        ? null
        : lex(
            new SqlBuilder(tokens)
                .addAllBefore(outer.clause(Block.Clause.FROM).from())
                .add(inner.stretch(Block.Clause.FROM, Block.Clause.WHERE))
                .add(" ")
                .add(outer.clause(Block.Clause.LIMIT)),
            tokens);
  }

  private static boolean countsRows(Tokens tokens, SelectItem item) {
    Span argument = item.counted(tokens);
    return argument != null
        && argument.size() == 1
        && (tokens.is(argument.from(), "*") || tokens.kind(argument.from()) == TokenKind.NUMBER);
  }

  /**
   * Whether a block gives one row for each that its FROM and WHERE leave, and does nothing else.
   */
  private static boolean givesEachRow(Block block) {
    Tokens tokens = block.tokens();
    Span source = block.stretch(Block.Clause.FROM, Block.Clause.WHERE);
    return !block.isDistinct()
        && block.has(Block.Clause.FROM)
        && Set.of(Block.Clause.FROM, Block.Clause.WHERE, Block.Clause.ORDER, Block.Clause.LIMIT)
            .containsAll(block.clauses().keySet())
        && !tokens.any(i -> tokens.is(i, ":=") || Words.VOLATILE.contains(tokens.function(i)))
        && Expressions.aggregates(tokens, block.span()).stream().allMatch(source::contains);
  }

  private Future<Optional<Operator>> pageWithTotal(Block block) {
    Tokens tokens = block.tokens();
    if (!givesEachRow(block)) {
      return Future.succeededFuture(Optional.empty());
    }
    Map<Span, String> without = new HashMap<>();
    IntStream.range(0, tokens.size())
        .filter(i -> tokens.is(i, CALCULATING))
        .forEach(i -> without.put(Span.at(i), ""));
    Tokens page = Substitution.apply(tokens, without);
    Tokens count =
        lex(
            new SqlBuilder(tokens)
                .add("SELECT COUNT(*) ")
                .add(block.stretch(Block.Clause.FROM, Block.Clause.WHERE)),
            tokens);
    return planner
        .scan(Block.parse(page, 0), selectLimit, execution)
        .compose(
            rows ->
                planner
                    .scan(Block.parse(count, 0), Limit.NONE, execution)
                    .map(all -> rows.flatMap(scan -> all.map(total -> together(scan, total)))));
  }

  private @Nullable Operator together(Scan rows, Scan all) {
    Operator page = planner.choose(rows, execution);
    Operator count = planner.choose(all, execution);
    return page == null
            || count == null
            || !rows.visibility().allowsRounds()
            || !rows.parts().equals(all.parts())
        ? null
        : new PageWithTotal(rows, page, count);
  }

  private static Tokens lex(SqlBuilder sql, Tokens like) {
    return Lexer.lex(sql.build(), like.dialect());
  }
}
