package io.quire.router.gather;

import io.quire.router.sql.Block;
import io.quire.router.sql.Condition;
import io.quire.router.sql.ConditionParser;
import io.quire.router.sql.Expressions;
import io.quire.router.sql.From;
import io.quire.router.sql.Span;
import io.quire.router.sql.Tokens;
import io.quire.router.sql.Words;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * MySQL keeps the rows of an INSERT ... SELECT that reads its own table in a temporary one, which
 * rounds their quotients. A staged write inserts into another table, and so has to ask for that.
 */
record Buffering(Scope scope) {
  /** The replacement that asks for it, if it would make a difference. */
  Map<Span, String> edits(String target) {
    Tokens tokens = scope.tokens();
    Block outermost = outermost(new Span(0, tokens.size()));
    boolean readsTarget =
        scope.blocks().stream()
            .flatMap(block -> block.from().tables().stream())
            .map(scope::relation)
            .anyMatch(relation -> relation != null && relation.name().equals(target));
    if (outermost == null
        || !readsTarget
        || !tokens.any(i -> Expressions.divides(tokens, i))
        || readsOneRow(outermost, new HashSet<>())) {
      return Map.of();
    }
    return Map.of(Span.at(outermost.span().from()), "SELECT SQL_BUFFER_RESULT ");
  }

  /** Null for a set operation, whose rows go through such a table anyway. */
  private @Nullable Block outermost(Span query) {
    Tokens tokens = scope.tokens();
    if (query.isEmpty() || tokens.find(query, Words.SET_OPERATORS) < query.to()) {
      return null;
    }
    int select = tokens.find(query, Set.of("SELECT"));
    return select < query.to()
        ? scope.blockFrom(select)
        : outermost(Block.bracketed(tokens, query));
  }

  /** Whether constants fix a unique key of each table. MySQL then needs no temporary table. */
  private boolean readsOneRow(Block block, Set<String> fixed) {
    Tokens tokens = scope.tokens();
    List<Span> conjuncts =
        block.from().tables().stream()
            .flatMap(reference -> reference.conditions().stream())
            .flatMap(condition -> Expressions.conjuncts(tokens, condition).stream())
            .toList();
    for (Span conjunct : conjuncts) {
      if (ConditionParser.parse(tokens, conjunct) instanceof Condition.Test test
          && test.comparison() == Condition.Comparison.IN
          && test.values().size() == 1) {
        fixed.add(test.column().name().toLowerCase(Locale.ROOT));
      }
    }
    for (From.Table reference : block.from().tables()) {
      Relation relation = scope.relation(reference);
      Block body = scope.firstBlock(reference);
      boolean one =
          relation != null
              ? relation.schema().indexes().stream()
                  .anyMatch(index -> index.unique() && fixed.containsAll(index.columns()))
              : body != null && body.span().to() < block.span().to() && readsOneRow(body, fixed);
      if (!one) {
        return false;
      }
      // That row's values are constants for the tables after it.
      conjuncts.stream()
          .flatMap(conjunct -> Expressions.equated(tokens, conjunct).stream())
          .forEach(name -> fixed.add(name.name().toLowerCase(Locale.ROOT)));
    }
    return true;
  }
}
