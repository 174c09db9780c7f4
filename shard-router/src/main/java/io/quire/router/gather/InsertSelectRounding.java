package io.quire.router.gather;

import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.Tokens;
import io.quire.router.planner.Relation;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/**
 * MySQL keeps the rows of an INSERT ... SELECT that reads its own table in a temporary one, which
 * rounds their quotients. A staged write inserts into another table, and so has to ask for that.
 */
record InsertSelectRounding(Binder binder) {
  /** The replacement that asks for it, if it would make a difference. */
  Map<Span, String> edits(String target) {
    Tokens tokens = binder.tokens();
    // The rows of a set operation go through such a table anyway.
    QueryBlock outermost = tokens.queries().onlyOuterBlock(Insert.parse(tokens).query());
    boolean readsTarget =
        binder.blocks().stream()
            .flatMap(block -> block.from().tables().stream())
            .map(binder::relation)
            .anyMatch(relation -> relation != null && relation.name().equals(target));
    if (outermost == null
        || !readsTarget
        || !new Expression(tokens, tokens.all()).hasQuotient()
        || readsOneRow(outermost, new HashSet<>())) {
      return Map.of();
    }
    return Map.of(outermost.start(), "SELECT SQL_BUFFER_RESULT ");
  }

  /** Whether constants fix a unique key of each table. MySQL then needs no temporary table. */
  private boolean readsOneRow(QueryBlock block, Set<String> fixed) {
    List<Expression> conjuncts =
        block.from().tables().stream()
            .flatMap(reference -> reference.conjuncts().stream())
            .toList();
    for (Expression conjunct : conjuncts) {
      if (conjunct.condition() instanceof Condition.Test test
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
          .flatMap(conjunct -> conjunct.equatedColumns().stream())
          .forEach(name -> fixed.add(name.name().toLowerCase(Locale.ROOT)));
    }
    return true;
  }
}
