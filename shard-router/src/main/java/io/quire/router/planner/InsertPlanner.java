package io.quire.router.planner;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.TableErrors;
import io.quire.protocol.sql.Assignment;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.Tokens;
import io.quire.router.catalog.ServerFacts;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Operator;
import io.quire.router.schema.Column;
import io.quire.router.sharding.Key;
import io.quire.router.sharding.KeyType;
import io.quire.router.sharding.Placement;
import io.vertx.core.Future;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Deals the rows of an INSERT or REPLACE out to their physical tables. */
final class InsertPlanner {
  private final Planner planner;

  InsertPlanner(Planner planner) {
    this.planner = planner;
  }

  Future<Operator> plan(Insert insert, ShardedTable table, Execution execution) {
    Column key = requireNonNull(table.placement()).keyType().column();
    if (changes(insert, key, table)) {
      throw Errors.unsupported(
          "changing the shard key " + key.name() + " in ON DUPLICATE KEY UPDATE");
    }
    if (PushdownWrites.assignsLastId(insert.tokens(), new Span(0, insert.tail().from()))
        || (insert.rows().size() > 1
            && PushdownWrites.assignsLastId(insert.tokens(), insert.tail()))) {
      throw Errors.unsupported(
          "LAST_INSERT_ID(value) in an INSERT, outside the ON DUPLICATE KEY UPDATE of one row");
    }
    if (insert.rows().size() > 1) {
      PushdownWrites.refuseSeedsInUpsert(insert.tokens(), insert.tail(), table.schema());
      PushdownWrites.refuseSeededDefaults(insert.tokens(), table, insert.columns());
    }
    refuseOwnNameAsAlias(insert, execution);
    ShardedTable.Change altering = table.change();
    if (altering != null && altering.hidesId() && !table.hasShardIds()) {
      throw TableErrors.duringChange(table.name(), altering.statement(), "inserts");
    }
    InsertRows rows = new InsertRows(insert, table);
    Column id = table.globalId();
    if (id == null) {
      int generating = firstGeneratingRow(rows, key, execution);
      return tables(rows, execution)
          .map(tables -> rows.deal(tables::get, generating, null, execution));
    }
    GlobalIds ids = new GlobalIds(insert.tokens(), table, id, execution);
    return givenIds(rows, id, execution)
        .compose(
            given ->
                (id.equals(key)
                        ? Future.succeededFuture(List.<Integer>of())
                        : tables(rows, execution))
                    .map(
                        tables ->
                            new NumberedInsert(
                                rows, ids, given, tables, changes(insert, id, table), null)));
  }

  /** A shard would take it, since its table has another name. */
  private static void refuseOwnNameAsAlias(Insert insert, Execution execution) {
    Tokens tokens = insert.tokens();
    ServerFacts facts = execution.catalog().facts();
    int as = insert.tail().from();
    if (tokens.is(as, "AS")
        && facts.fold(tokens.name(as + 1)).equals(facts.fold(insert.table().name()))) {
      throw Errors.unsupported("a row alias that is the name of its table");
    }
  }

  /** Whether an upsert sets a column to anything but its own value or the new row's. */
  private static boolean changes(Insert insert, Column column, ShardedTable table) {
    Tokens tokens = insert.tokens();
    for (Assignment assignment : insert.onDuplicate()) {
      Span value = assignment.value();
      boolean wrapped =
          (tokens.is(value.from(), "VALUES") || tokens.is(value.from(), "LAST_INSERT_ID"))
              && tokens.after(value.from() + 1) == value.to();
      ColumnName source =
          ColumnName.parse(tokens, wrapped ? tokens.inside(value.from() + 1) : value);
      boolean kept =
          source != null
              && column.isNamed(source.name())
              && (!tokens.is(value.from(), "LAST_INSERT_ID") || column.isAutoIncrement())
              && (source.table() == null
                  || source.table().equals(insert.table().name())
                  || source.table().equals(insert.rowAlias()));
      if (UpdateDeletePlanner.assigns(assignment, column, table) && !kept) {
        return true;
      }
    }
    return false;
  }

  /** The number of each row's physical table. */
  private Future<List<Integer>> tables(InsertRows rows, Execution execution) {
    Placement placement = requireNonNull(rows.table().placement());
    Column key = placement.keyType().column();
    return stored(rows, key, execution).map(keys -> keys.stream().map(placement::tableOf).toList());
  }

  /** Each row's explicit id, or none where MySQL would generate one. */
  private Future<List<Optional<BigInteger>>> givenIds(
      InsertRows rows, Column id, Execution execution) {
    boolean zeroGenerates = !execution.hasMode("NO_AUTO_VALUE_ON_ZERO");
    return stored(rows, id, execution)
        .map(
            keys -> {
              List<Optional<BigInteger>> given = new ArrayList<>(keys.size());
              for (Key key : keys) {
                given.add(
                    key.isNull()
                        ? Optional.empty()
                        : Optional.of(new BigInteger(key.text()))
                            .filter(value -> value.signum() != 0 || !zeroGenerates));
              }
              return given;
            });
  }

  /** What each row will store in a column. Rows are given constants where that could change. */
  private Future<List<Key>> stored(InsertRows rows, Column column, Execution execution) {
    Insert insert = rows.insert();
    StoredKeys keys =
        new StoredKeys(insert.tokens(), rows.table(), column, planner, execution, insert.ignore());
    List<Span> expressions = rows.expressions(column);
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
  private static int firstGeneratingRow(InsertRows rows, Column key, Execution execution) {
    Column id = rows.table().autoIncrement();
    if (id == null) {
      return -1;
    }
    boolean zeroGenerates = !execution.hasMode("NO_AUTO_VALUE_ON_ZERO");
    List<Span> values = rows.expressions(id);
    for (int row = 0; row < values.size(); row++) {
      Literal literal = Literal.parse(rows.insert().tokens(), values.get(row));
      Key given = literal == null ? null : new KeyType(id).stored(literal);
      if (given == null || given.isNull() || (zeroGenerates && given.text().equals("0"))) {
        if (id.equals(key) || !rows.table().hasShardIds()) {
          throw Errors.unsupported(
              "generating " + rows.table().name() + "." + id.name() + " in each physical table",
              "Give each row its id as a number, or set 'ids: global' in the map for an integer column.");
        }
        return row;
      }
    }
    return -1;
  }
}
