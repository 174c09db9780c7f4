package io.quire.router.write;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.TableErrors;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.Literal;
import io.quire.router.catalog.ServerFacts;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Execution;
import io.quire.router.engine.StrictMode;
import io.quire.router.planner.PlanContext;
import io.quire.router.planner.Planner;
import io.quire.router.schema.Column;
import io.quire.router.sharding.Key;
import io.quire.router.sharding.KeyType;
import io.vertx.core.Future;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Deals the rows of an INSERT or REPLACE out to their physical tables. */
public record InsertRoute(Insert insert, ShardedTable table, Planner planner) implements Route {
  /** Refuses what would give another result in several statements than in one. */
  public static InsertRoute plan(Insert insert, ShardedTable table, PlanContext context) {
    boolean several = insert.rows().size() > 1;
    if (insert
        .tokens()
        .facts()
        .hasCall(
            call ->
                call.name().equals("LAST_INSERT_ID")
                    && (several || !insert.tail().span().contains(call.span())))) {
      throw Errors.unsupported(
          "LAST_INSERT_ID(value) in an INSERT, outside the ON DUPLICATE KEY UPDATE of one row");
    }
    if (several) {
      Assignments.refuseSeedsInUpsert(insert, table.schema());
      Assignments.refuseSeededDefaults(insert, table);
    }
    Insert.RowAlias alias = insert.alias();
    ServerFacts facts = context.catalog().facts();
    // A shard would take it, since its table has another name.
    if (alias != null && facts.fold(alias.name()).equals(facts.fold(insert.table().name()))) {
      throw Errors.unsupported("a row alias that is the name of its table");
    }
    ShardedTable.Change altering = table.change();
    if (altering != null && altering.hidesId() && !table.hasShardIds()) {
      throw TableErrors.duringChange(table.name(), altering.statement(), "inserts");
    }
    int width = InsertRows.columns(insert, table).size();
    for (int row = 0; row < insert.rows().size(); row++) {
      List<Expression> values = insert.values(row);
      if (values.size() != width || values.stream().anyMatch(Expression::isEmpty)) {
        throw altering != null && insert.columns() == null
            ? TableErrors.duringChange(
                table.name(), altering.statement(), "values for other than its common columns")
            : Errors.unsupported("a row whose values do not match its columns");
      }
    }
    return new InsertRoute(insert, table, context.planner());
  }

  @Override
  public Future<RoutedWrite> resolve(Execution execution) {
    Column key = requireNonNull(table.placement()).keyType().column();
    Column id = table.globalId();
    InsertRows rows = new InsertRows(insert, table);
    if (rows.size() > 1 && !insert.ignore() && !StrictMode.isOn(execution.settings())) {
      rows.convertNulls();
    }
    if (insert.replaces()) {
      rows.replaceWith(ReplaceInPlace.of(table, execution));
    }
    int generating = id == null ? firstGeneratingRow(rows, key, execution) : -1;
    return (id == null
            ? Future.<Void>succeededFuture()
            : readIds(rows, id, id.equals(key), execution))
        .compose(ignored -> key.equals(id) ? Future.succeededFuture() : place(rows, key, execution))
        .map(
            ignored ->
                new RoutedInsert(
                    insert,
                    table,
                    rows,
                    IntStream.range(0, rows.size()).boxed().toList(),
                    generating));
  }

  private Future<Void> place(InsertRows rows, Column key, Execution execution) {
    return stored(rows, key, execution)
        .onSuccess(
            keys -> IntStream.range(0, keys.size()).forEach(row -> rows.place(row, keys.get(row))))
        .mapEmpty();
  }

  /** Finds each row's explicit id. It has none where MySQL would generate one. */
  private Future<Void> readIds(InsertRows rows, Column id, boolean isKey, Execution execution) {
    return stored(rows, id, execution)
        .map(
            keys -> {
              boolean zeroGenerates = zeroGenerates(execution);
              List<Optional<BigInteger>> given = new ArrayList<>(keys.size());
              for (Key key : keys) {
                boolean generates = key.isNull() || (zeroGenerates && key.text().equals("0"));
                if (isKey && !generates) {
                  rows.place(given.size(), key);
                }
                given.add(generates ? Optional.empty() : Optional.of(new BigInteger(key.text())));
              }
              rows.noteGivenIds(given);
              return given;
            })
        .mapEmpty();
  }

  /** What each row will store in a column. Rows are given constants where that could change. */
  private Future<List<Key>> stored(InsertRows rows, Column column, Execution execution) {
    StoredKeys keys =
        new StoredKeys(insert.tokens(), table, column, planner, execution, insert.ignore());
    List<Expression> expressions = rows.expressions(column);
    return (column.isAutoIncrement() ? keys.ofIds(expressions) : keys.of(expressions))
        .map(
            stored -> {
              for (int row = 0; row < stored.size(); row++) {
                String constant = stored.get(row).constant();
                if (constant != null) {
                  rows.fix(column, row, constant);
                }
              }
              return stored.stream().map(StoredKeys.Stored::key).toList();
            });
  }

  /** The first row that may leave its id to its physical table, or -1. */
  private int firstGeneratingRow(InsertRows rows, Column key, Execution execution) {
    Column id = table.autoIncrement();
    if (id == null) {
      return -1;
    }
    boolean zeroGenerates = zeroGenerates(execution);
    List<Expression> values = rows.expressions(id);
    for (int row = 0; row < values.size(); row++) {
      Literal literal = values.get(row).literal();
      Key given = literal == null ? null : new KeyType(id).stored(literal);
      if (given == null || given.isNull() || (zeroGenerates && given.text().equals("0"))) {
        if (id.equals(key) || !table.hasShardIds()) {
          throw Errors.unsupported(
              "generating " + table.name() + "." + id.name() + " in each physical table",
              "Give each row its id as a number, or set 'ids: global' in the map for an integer column.");
        }
        return row;
      }
    }
    return -1;
  }

  private static boolean zeroGenerates(Execution execution) {
    return !execution.hasMode("NO_AUTO_VALUE_ON_ZERO");
  }
}
