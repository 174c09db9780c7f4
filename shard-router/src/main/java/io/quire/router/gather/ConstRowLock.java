package io.quire.router.gather;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.ConditionParser;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.router.engine.Execution;
import io.quire.router.schema.Column;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * For a query that locks only some of its tables, and so opens its transaction's snapshot. Where it
 * names a row of its first table by a unique key, MySQL waits for that row before it reads anything
 * else. The snapshot then has all that the last holder of the lock wrote.
 */
public final class ConstRowLock {
  private ConstRowLock() {}

  /** A query that takes that lock alone, if one must run before the snapshots are opened. */
  public static Future<Optional<Tokens>> of(Tokens query, Execution execution) {
    Future<Optional<Tokens>> none = Future.succeededFuture(Optional.empty());
    if (!query.is(0, "SELECT")
        || RowAccess.of(query) != RowAccess.MIXED
        || !execution.transactions().awaitsSnapshot(execution.settings())
        || execution.transactions().isUnderLockTables()) {
      return none;
    }
    QueryBlock block;
    try {
      block = QueryBlock.parse(query, 0);
    } catch (SqlError onlyForHome) {
      return none;
    }
    if (block.from().tables().isEmpty()) {
      return none;
    }
    From.Table first = block.from().tables().get(0);
    TableName name = first.name();
    if (name == null
        || (name.database() != null && !execution.catalog().isHome(name.database()))
        || first.outer()
        || !waitsFor(first, block)) {
      return none;
    }
    return Relation.all(List.of(name.name()), execution)
        .map(found -> byKey(block, first, Objects.requireNonNull(found.get(name.name()))));
  }

  private static boolean waitsFor(From.Table table, QueryBlock block) {
    Tokens tokens = block.tokens();
    Span lock = block.clause(QueryBlock.Clause.LOCK);
    boolean listed = !tokens.is(lock.from() + 2, "OF");
    for (int i = lock.from() + 1; i < lock.to(); i++) {
      if (QueryBlock.startsLock(tokens, i) || tokens.is(i, "NOWAIT") || tokens.is(i, "SKIP")) {
        return false;
      }
      listed |= tokens.isName(i) && tokens.name(i).equals(table.alias());
    }
    return !lock.isEmpty() && listed;
  }

  private static Optional<Tokens> byKey(QueryBlock block, From.Table table, Relation relation) {
    Tokens tokens = block.tokens();
    List<Column> fixed = new ArrayList<>();
    List<Span> values = new ArrayList<>();
    for (Condition each :
        Condition.conjuncts(ConditionParser.parse(tokens, block.body(QueryBlock.Clause.WHERE)))) {
      if (each instanceof Condition.Test test
          && test.comparison() == Condition.Comparison.IN
          && test.values().size() == 1
          && test.column().belongsTo(table.alias())
          && relation.schema().has(test.column().name())) {
        fixed.add(relation.column(test.column().name()));
        values.add(test.values().get(0).span());
      }
    }
    if (fixed.isEmpty() || relation.isUnion() || !relation.schema().isUnique(fixed)) {
      return Optional.empty();
    }
    SqlBuilder sql = new SqlBuilder(tokens).add("SELECT 1 FROM ").add(table.named());
    IntStream.range(0, fixed.size())
        .forEach(
            i ->
                sql.add(i == 0 ? " WHERE " : " AND ")
                    .add(SqlBuilder.quoted(fixed.get(i).name()) + " = ")
                    .add(values.get(i)));
    boolean writes = tokens.is(block.clause(QueryBlock.Clause.LOCK).from() + 1, "UPDATE");
    sql.add(writes ? " LIMIT 1 FOR UPDATE" : " LIMIT 1 LOCK IN SHARE MODE");
    return Optional.of(Lexer.lex(sql.build(), tokens.dialect()));
  }
}
