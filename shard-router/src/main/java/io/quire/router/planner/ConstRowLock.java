package io.quire.router.planner;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.LockingClause;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.QueryStatement;
import io.quire.protocol.statement.Statement;
import io.quire.router.engine.Execution;
import io.quire.router.schema.Column;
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

  /** Whether a statement is such a query, and is about to open the snapshots. */
  public static boolean mayPrecede(Statement statement, Execution execution) {
    return statement instanceof QueryStatement query
        && query.startsWithSelect()
        && query.facts().hasLockingRead()
        && RowAccess.of(query.text()) == RowAccess.MIXED
        && execution.transactions().reads().awaitsSnapshot(execution.settings())
        && !execution.transactions().isUnderLockTables();
  }

  /** A query that takes that lock alone, if there is such a row. */
  public static Optional<Statement> plan(Tokens query, PlanContext context) {
    QueryBlock block;
    try {
      block = query.queries().firstBlock(query.all());
      if (block == null
          || block.from().tables().isEmpty()
          || !waitsFor(block.from().tables().get(0), block)) {
        return Optional.empty();
      }
    } catch (SqlError onlyForHome) {
      return Optional.empty();
    }
    From.Table first = block.from().tables().get(0);
    TableName name = first.name();
    if (name == null
        || (name.database() != null && !context.catalog().isHome(name.database()))
        || first.outer()) {
      return Optional.empty();
    }
    return byKey(
        block,
        first,
        Objects.requireNonNull(context.relations(List.of(name.name())).get(name.name())));
  }

  private static boolean waitsFor(From.Table table, QueryBlock block) {
    List<LockingClause> locks = block.locks();
    if (locks.size() != 1) {
      return false;
    }
    LockingClause lock = locks.get(0);
    return !lock.noWait()
        && !lock.skipLocked()
        && (lock.tables().isEmpty() || lock.tables().contains(table.alias()));
  }

  private static Optional<Statement> byKey(QueryBlock block, From.Table table, Relation relation) {
    Tokens tokens = block.tokens();
    List<Column> fixed = new ArrayList<>();
    List<Span> values = new ArrayList<>();
    for (Condition each : Condition.conjuncts(block.where().condition())) {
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
    boolean writes = block.locks().get(0).mode() == LockingClause.Mode.FOR_UPDATE;
    sql.add(writes ? " LIMIT 1 FOR UPDATE" : " LIMIT 1 LOCK IN SHARE MODE");
    return Optional.of(Statement.parse(sql.build(), tokens.dialect()));
  }
}
