package io.quire.router.planner;

import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.StatementFacts;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The subqueries in some part of a statement, which would run once for each physical table.
 *
 * @param root the block around them, or null for an UPDATE or DELETE
 */
record Subqueries(Scopes scopes, @Nullable QueryBlock root, Span within) {
  /** Whether each gives every physical table what it would give the whole. */
  boolean runAlike() {
    StatementFacts facts = scopes.tokens().facts();
    List<QueryBlock> blocks =
        scopes.all().stream()
            .map(Scopes.Scope::block)
            .filter(Objects::nonNull)
            .filter(
                block ->
                    within.contains(block.span())
                        && (root == null || !block.span().equals(root.span())))
            .toList();
    return facts.callsIn(within).stream().noneMatch(Subqueries::dependsOnItsRun)
        && scopes.aggregatesInPlace(within)
        && facts.identifiers().stream()
            .filter(word -> within.contains(word.span()) && word.name().equalsIgnoreCase("LIMIT"))
            .allMatch(
                word ->
                    isRoots(word.span())
                        || blocks.stream().anyMatch(block -> limitsOwnRows(block, word.span())))
        && blocks.stream()
            .noneMatch(block -> block.has(QueryBlock.Clause.LOCK) || block.isSortedFromOutside());
  }

  /** MATCH ranks rows by the words of their whole table. */
  private static boolean dependsOnItsRun(Call call) {
    return call.isVolatile() || call.name().equals("AGAINST");
  }

  private boolean isRoots(Span keyword) {
    return root != null && root.clause(QueryBlock.Clause.LIMIT).contains(keyword);
  }

  /** Each copy of a broadcast table could choose other rows for a LIMIT that all must share. */
  private boolean limitsOwnRows(QueryBlock block, Span keyword) {
    return block.clause(QueryBlock.Clause.LIMIT).contains(keyword)
        && (block.from().tables().stream().anyMatch(scopes::isSharded)
            || block.where().conjuncts().stream()
                .flatMap(conjunct -> KeyLinks.equated(scopes, conjunct).stream())
                .anyMatch(field -> !Scopes.has(block.from(), field)));
  }

  /**
   * Whether a subquery of the select list may find several rows, which is an error. Each physical
   * table computes it for rows that then miss the page.
   */
  boolean mayFailBeyondPage() {
    return root != null
        && root.limit() != null
        && root.items().stream()
            .flatMap(item -> item.expression().subqueries().stream())
            .anyMatch(each -> !each.isComparedAsSet() && !each.isExists() && !givesOneRow(each));
  }

  private boolean givesOneRow(Expression subquery) {
    QueryBlock block = subquery.subquery();
    if (block == null) {
      return false;
    }
    Limit limit = block.limit();
    List<From.Table> tables = block.from().tables();
    return (limit != null && limit.count() <= 1)
        || (!block.has(QueryBlock.Clause.GROUP) && !scopes.aggregates(block).isEmpty())
        || tables.stream()
            .allMatch(
                table ->
                    Colocation.findsOneRow(
                        scopes,
                        block.from(),
                        table,
                        other -> tables.indexOf(other) < tables.indexOf(table)));
  }
}
