package io.quire.router.gather;

import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.ConditionParser;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Expressions;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.router.planner.Relation;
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
record InsertSelectRounding(Binder binder) {
  /** The replacement that asks for it, if it would make a difference. */
  Map<Span, String> edits(String target) {
    Tokens tokens = binder.tokens();
    QueryBlock outermost = outermost(new Span(0, tokens.size()));
    boolean readsTarget =
        binder.blocks().stream()
            .flatMap(block -> block.from().tables().stream())
            .map(binder::relation)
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
  private @Nullable QueryBlock outermost(Span query) {
    Tokens tokens = binder.tokens();
    if (query.isEmpty() || tokens.find(query, Words.SET_OPERATORS) < query.to()) {
      return null;
    }
    int select = tokens.find(query, Set.of("SELECT"));
    return select < query.to()
        ? binder.blockFrom(select)
        : outermost(QueryBlock.bracketed(tokens, query));
  }

  /** Whether constants fix a unique key of each table. MySQL then needs no temporary table. */
  private boolean readsOneRow(QueryBlock block, Set<String> fixed) {
    Tokens tokens = binder.tokens();
    List<Span> conjuncts =
        block.from().tables().stream()
            .flatMap(reference -> reference.conditions().stream())
            .flatMap(condition -> condition.conjuncts().stream().map(Expression::span))
            .toList();
    for (Span conjunct : conjuncts) {
      if (ConditionParser.parse(tokens, conjunct) instanceof Condition.Test test
          && test.comparison() == Condition.Comparison.IN
          && test.values().size() == 1) {
        fixed.add(test.column().name().toLowerCase(Locale.ROOT));
      }
    }
    for (From.Table reference : block.from().tables()) {
      Relation relation = binder.relation(reference);
      QueryBlock body = binder.firstBlock(reference);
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
          .flatMap(conjunct -> new Expression(tokens, conjunct).equatedColumns().stream())
          .forEach(name -> fixed.add(name.name().toLowerCase(Locale.ROOT)));
    }
    return true;
  }
}
