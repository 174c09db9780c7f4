package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Substitution;
import io.quire.protocol.sql.Tokens;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.planner.PushdownPlanner;
import io.quire.router.planner.UnionPlanner;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Plans a statement that only reads: on the shards alone where that is right, or else by gathering.
 */
final class ReadPlanner {
  private static final String CALCULATING = "SQL_CALC_FOUND_ROWS";

  private final PushdownPlanner planner;
  private final Execution execution;
  private final GatherPlanner gathers;
  private final Limit selectLimit;

  ReadPlanner(PushdownPlanner planner, Execution execution) {
    this.planner = planner;
    this.execution = execution;
    this.gathers = new GatherPlanner(planner.selects(), execution);
    this.selectLimit = execution.takeSelectLimit();
  }

  Future<Operator> plan(Tokens tokens) {
    QueryBlock block = tokens.is(0, "SELECT") ? QueryBlock.parse(tokens, 0) : null;
    if (block == null || block.span().to() < tokens.size()) {
      return gather(tokens);
    }
    Tokens unwrapped = DerivedTableMerge.of(block);
    if (unwrapped != null) {
      return gathers.validate(tokens.sql()).compose(ignored -> plan(unwrapped));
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
    // MySQL locks the rows that SET and DO read, which only a longer transaction can tell.
    String locking =
        (tokens.is(0, "SET") || tokens.is(0, "DO")) && GatherPlanner.isInTransaction(execution)
            ? "LOCK IN SHARE MODE"
            : "";
    Supplier<Future<Gather>> gathered =
        () -> gathers.plan(tokens, columns, selectLimit, locking, false);
    return new UnionPlanner(planner, execution)
        .plan(tokens, columns)
        .compose(
            page ->
                page.isPresent()
                    ? Future.succeededFuture(inLocalTime(page.get(), gathered))
                    : gathered.get().map(gather -> gather));
  }

  private Operator inLocalTime(UnionPlanner.Page page, Supplier<Future<Gather>> gathered) {
    String zone = requireNonNull(execution.settings().variables().get("time_zone"));
    return page.timestamps().isEmpty() || zone.matches("[-+]\\d+:\\d+")
        ? page.operator()
        : new LocalTimePage(page.operator(), page.timestamps(), gathered);
  }

  private Future<Optional<Operator>> pageWithTotal(QueryBlock block) {
    Tokens tokens = block.tokens();
    if (!DerivedTableMerge.givesEachRow(block)) {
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
                .add(block.span(QueryBlock.Clause.FROM, QueryBlock.Clause.WHERE)),
            tokens);
    return planner
        .scan(QueryBlock.parse(page, 0), selectLimit, execution)
        .compose(
            rows ->
                planner
                    .scan(QueryBlock.parse(count, 0), Limit.NONE, execution)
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
