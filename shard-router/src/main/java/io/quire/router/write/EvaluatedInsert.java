package io.quire.router.write;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.router.copy.RowCopier;
import io.quire.router.schema.Column;
import io.quire.router.schema.Index;
import io.quire.router.schema.TableSchema;
import io.quire.router.schema.TypeKind;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * One INSERT, REPLACE or upsert, row by row. The last two look for the rows that are in each new
 * row's way, and become the deletes, inserts and updates that MySQL would make of them.
 */
final class EvaluatedInsert {
  private final Insert insert;
  private final WriteBatch batch;
  private final TableCopy copy;
  private final WriteStep.Next next;
  private final List<Column> columns;
  private final InsertRows rows;
  private final List<Integer> numbers;
  private final WriteTotals totals;
  private int read;

  EvaluatedInsert(Insert insert, WriteBatch batch, TableCopy copy, WriteStep.Next next) {
    this.insert = insert;
    this.batch = batch;
    this.copy = copy;
    this.next = next;
    this.columns = batch.table().schema().columns();
    this.totals = new WriteTotals(insert.ignore());
    if (batch.write() instanceof RoutedInsert routed) {
      this.rows = routed.rows();
      this.numbers = routed.numbers();
    } else {
      this.rows = new InsertRows(insert, batch.table());
      this.numbers = IntStream.range(0, rows.size()).boxed().toList();
    }
  }

  Future<Ok> run() {
    // The copy's row numbers are no ids of the client's.
    return evaluate(numbers, ShardWrite.LastId.GENERATES_LATER)
        .compose(ignored -> copy.read(columns, this::write))
        .map(ignored -> totals.ofInsert(false));
  }

  private Future<Ok> evaluate(List<Integer> some, ShardWrite.LastId lastId) {
    byte[] sql = rows.sql(copy.sql(), batch.table().name(), some);
    return copy.evaluate(sql, insert.tokens().dialect().charset(), some, lastId)
        .onSuccess(ok -> totals.addWarnings(ok.warnings()));
  }

  private Future<?> write(List<List<String>> page) {
    List<RowChange> inserts = new ArrayList<>();
    Iterator<Integer> turns = numbers.subList(read, read + page.size()).iterator();
    for (List<String> row : page) {
      inserts.add(
          new RowChange(
              requireNonNull(rows.part(numbers.get(read++))), null, new Row(columns, row)));
    }
    boolean upserts = !insert.onDuplicate().isEmpty();
    return Steps.inTurn(
        RowEvaluation.batches(inserts, insert.ignore() || insert.replaces() || upserts),
        some ->
            (upserts
                    ? upsert(turns.next(), some.get(0))
                    : insert.replaces() ? replace(some.get(0)) : next.write(batch.withRows(some)))
                .onSuccess(
                    ok ->
                        totals.addInsert(
                            ok,
                            some.size(),
                            batch.execution().diagnostics().generatedId() != null)));
  }

  private Future<Ok> replace(RowChange row) {
    List<List<Column>> keys = uniqueKeys();
    List<Row> deleted = new ArrayList<>();
    return Steps.inTurn(
            keys,
            key ->
                lock(row, key)
                    .onSuccess(deleted::addAll)
                    .compose(
                        found ->
                            Steps.inTurn(found, old -> pass(new RowChange(row.part(), old, null)))))
        .compose(ignored -> pass(row))
        .map(
            ok -> {
              // MySQL updates a row that it meets on its last key, and counts that only if it
              // changes.
              boolean same =
                  keys.size() == 1 && deleted.equals(List.of(requireNonNull(row.after())));
              return new Ok(
                  ok.affectedRows() + (same ? 0 : deleted.size()),
                  ok.insertId(),
                  0,
                  ok.warnings(),
                  "");
            });
  }

  private Future<Ok> upsert(int number, RowChange row) {
    List<Row> found = new ArrayList<>();
    return Steps.inTurn(
            uniqueKeys(),
            key ->
                found.isEmpty()
                    ? lock(row, key).onSuccess(found::addAll)
                    : Future.succeededFuture())
        .compose(
            ignored ->
                found.isEmpty()
                    ? pass(row)
                    : updated(number, requireNonNull(row.after()), found.get(0))
                        .compose(after -> update(new RowChange(row.part(), found.get(0), after))));
  }

  /**
   * What ON DUPLICATE KEY UPDATE makes of a row. The copy gets it under a number that has been read
   * already, and the new row is then made to meet it there.
   */
  private Future<Row> updated(int number, Row proposed, Row old) {
    TableCopy.storedColumns(batch.table()).stream()
        .filter(rows::has)
        .forEach(column -> rows.fix(column, number, proposed.constant(column)));
    List<List<String>> result = new ArrayList<>();
    RowCopier copier =
        RowCopier.inAnyZone(
            columns,
            batch.execution().catalog().facts(),
            some -> Future.succeededFuture(result.addAll(some)));
    return copy.store(1, List.of(old.constants()))
        .compose(ignored -> copy.asClient())
        .compose(connection -> connection.require("SET insert_id = 1"))
        .compose(
            ignored ->
                evaluate(
                    List.of(number), ShardWrite.LastId.GENERATES_LATER.unlessAssignedBy(insert)))
        .compose(
            ignored ->
                copy.own(
                    "SELECT %s FROM %s WHERE %s = 1"
                        .formatted(RowCopier.selectList(columns), copy.sql(), TableCopy.ROW),
                    copier))
        .compose(ignored -> copier.finish())
        .map(ignored -> new Row(columns, result.get(0)));
  }

  /** An upsert counts a changed row twice, and reports its id. */
  private Future<Ok> update(RowChange row) {
    Row after = requireNonNull(row.after());
    Column id = batch.table().autoIncrement();
    return pass(row)
        .map(
            ok -> {
              boolean changed = ok.affectedRows() > 0 && !after.equals(row.before());
              long insertId =
                  changed && id != null && id.kind() == TypeKind.INTEGER
                      ? new BigInteger(after.constant(id)).longValue()
                      : 0;
              Ok reply = new Ok(changed ? 2 : ok.affectedRows(), insertId, 0, ok.warnings(), "");
              return insert.tokens().facts().calls("LAST_INSERT_ID")
                  ? ShardWrite.withAssignedId(reply, batch.execution().diagnostics())
                  : reply;
            });
  }

  /** The row, if any, that a new one would meet on a unique key. NULL meets none. */
  private Future<List<Row>> lock(RowChange row, List<Column> key) {
    Row after = requireNonNull(row.after());
    List<Row> found = new ArrayList<>();
    if (key.stream().anyMatch(after::isNull)) {
      return Future.succeededFuture(found);
    }
    SqlBuilder query =
        new SqlBuilder(insert.tokens())
            .add(
                "SELECT "
                    + RowCopier.selectList(columns)
                    + " FROM "
                    + row.part().sql()
                    + " WHERE "
                    + after.condition(key));
    return RowEvaluation.lock(
            batch,
            row.part(),
            query,
            some -> Future.succeededFuture(found.add(new Row(columns, some.get(0)))))
        .map(found);
  }

  /** The primary key comes first, as MySQL tries them. */
  private List<List<Column>> uniqueKeys() {
    TableSchema schema = batch.table().schema();
    return schema.indexes().stream()
        .filter(Index::unique)
        .sorted(Comparator.comparing(index -> !index.isPrimary()))
        .map(
            index ->
                index.columns().stream().map(name -> requireNonNull(schema.column(name))).toList())
        .toList();
  }

  private Future<Ok> pass(RowChange row) {
    return next.write(batch.withRows(List.of(row)));
  }
}
