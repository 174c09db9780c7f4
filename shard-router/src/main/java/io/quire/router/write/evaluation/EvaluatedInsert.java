package io.quire.router.write.evaluation;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.ddl.Ddl;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.TableShard;
import io.quire.router.catalog.TableTriggers;
import io.quire.router.copy.RowCopier;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.quire.router.schema.UniqueKey;
import io.quire.router.txn.Steps;
import io.quire.router.write.Attempt;
import io.quire.router.write.InsertRows;
import io.quire.router.write.RoutedInsert;
import io.quire.router.write.Row;
import io.quire.router.write.RowChange;
import io.quire.router.write.ShardWrite;
import io.quire.router.write.TableCopy;
import io.quire.router.write.WriteBatch;
import io.quire.router.write.WriteStep;
import io.quire.router.write.WriteTotals;
import io.quire.router.write.unique.Duplicates;
import io.quire.router.write.unique.KeyProbe;
import io.quire.router.write.unique.KeySql;
import io.quire.router.write.unique.KeyValue;
import io.vertx.core.Future;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * One INSERT, REPLACE or upsert, row by row. The last two look for the rows that are in each new
 * row's way, and become the deletes, inserts and updates that MySQL would make of them.
 */
final class EvaluatedInsert {
  /** Each further one means that another writer has inserted the value and removed it again. */
  private static final int MOST_ROUNDS = 20;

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
      int number = numbers.get(read++);
      inserts.add(
          RowChange.inserting(
              requireNonNull(rows.part(number)),
              new Row(columns, row),
              rows.generatesId(number, batch.execution())));
    }
    boolean upserts = !insert.onDuplicate().isEmpty();
    return Steps.inTurn(
        RowEvaluation.batches(inserts, insert.ignore() || insert.replaces() || upserts),
        some ->
            (upserts
                    ? upsert(turns.next(), some.get(0), 1)
                    : insert.replaces()
                        ? replace(some.get(0), new ArrayList<>(), 1)
                        : next.write(batch.withRows(some)))
                .onSuccess(
                    ok ->
                        totals.addInsert(
                            ok,
                            some.size(),
                            batch.execution().diagnostics().generatedId() != null)));
  }

  private Future<Ok> replace(RowChange row, List<Row> deleted, int round) {
    List<KeyValue> values = valuesOf(row);
    return Steps.inTurn(
            values,
            value ->
                lock(value, Integer.MAX_VALUE)
                    .compose(
                        found ->
                            Steps.inTurn(
                                found,
                                old ->
                                    pass(old)
                                        .onSuccess(
                                            ok -> deleted.add(requireNonNull(old.before()))))))
        .compose(
            ignored ->
                pass(row)
                    .compose(
                        ok -> Future.succeededFuture(replaced(ok, row, deleted)),
                        failure ->
                            isOvertaken(failure, round)
                                ? replace(row, deleted, round + 1)
                                : Future.failedFuture(failure)));
  }

  /**
   * MySQL updates a row that it meets on its last key, and counts that only if it changes. It
   * deletes the row all the same if a foreign key or a trigger could tell.
   */
  private Ok replaced(Ok inserted, RowChange row, List<Row> deleted) {
    List<UniqueKey> keys = batch.table().schema().uniqueKeys();
    boolean same =
        valuesOf(row).stream()
                .allMatch(value -> value.key().key().equals(keys.get(keys.size() - 1)))
            && batch.execution().catalog().foreignKeys().toParent(batch.table().name()).isEmpty()
            && batch.table().triggers().on(Ddl.Trigger.Event.DELETE).isEmpty()
            && deleted.equals(List.of(requireNonNull(row.after())));
    return new Ok(
        inserted.affectedRows() + (same ? 0 : deleted.size()),
        inserted.insertId(),
        0,
        inserted.warnings(),
        "");
  }

  private Future<Ok> upsert(int number, RowChange row, int round) {
    List<RowChange> found = new ArrayList<>();
    return Steps.inTurn(
            valuesOf(row),
            value ->
                found.isEmpty()
                    ? lock(value, 1).onSuccess(found::addAll)
                    : Future.succeededFuture())
        .compose(
            ignored -> {
              if (found.isEmpty()) {
                return insertUnlessOvertaken(number, row, round);
              }
              requireNoInsertTrigger();
              Row old = requireNonNull(found.get(0).before());
              return updated(number, requireNonNull(row.after()), old)
                  .map(after -> new RowChange(found.get(0).part(), old, after))
                  .compose(change -> update(withIdKnown(change, row)));
            });
  }

  /**
   * In the copy, an id that has yet to be generated is NULL or 0. A moved row would get a new one.
   */
  private RowChange withIdKnown(RowChange change, RowChange proposed) {
    Column id = batch.table().autoIncrement();
    if (id != null && change.changes(id)) {
      Row after = requireNonNull(change.after());
      if (after.isNull(id) || (proposed.generatesId() && after.constant(id).equals("0"))) {
        throw Errors.unsupported(
            "an upsert that sets %s to NULL or to an id that is yet to be generated, with %s"
                .formatted(id.name(), RowEvaluation.CAUSE),
            "Leave that column out of ON DUPLICATE KEY UPDATE.");
      }
    }
    return change;
  }

  /** Under IGNORE, a duplicate shows as a row that was skipped. */
  private Future<Ok> insertUnlessOvertaken(int number, RowChange row, int round) {
    Runnable forgetWarnings = Attempt.warningsFromHere(batch);
    return pass(row)
        .transform(
            outcome -> {
              boolean again =
                  outcome.succeeded()
                      ? insert.ignore() && outcome.result().affectedRows() == 0 && round == 1
                      : isOvertaken(outcome.cause(), round);
              if (again) {
                forgetWarnings.run();
                return upsert(number, row, round + 1);
              }
              return outcome.succeeded()
                  ? Future.succeededFuture(outcome.result())
                  : Future.failedFuture(outcome.cause());
            });
  }

  /** No gap is locked where a row was looked for, so another writer may have come first. */
  private static boolean isOvertaken(Throwable failure, int round) {
    return SqlError.is(failure, Duplicates.ERROR) && round < MOST_ROUNDS;
  }

  private void requireNoInsertTrigger() {
    for (TableTriggers.Trigger trigger : batch.table().triggers().on(Ddl.Trigger.Event.INSERT)) {
      if (trigger.before()) {
        throw Errors.unsupported(
            "this upsert with %s, since the trigger %s would not see its new row"
                .formatted(RowEvaluation.CAUSE, trigger.name()),
            "Send an UPDATE.");
      }
    }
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

  /** In the order in which MySQL tries the keys. */
  private List<KeyValue> valuesOf(RowChange row) {
    return KeyValue.of(batch.table(), batch.table().schema().uniqueKeys(), List.of(row));
  }

  /**
   * Locks the rows that have a value, and gives them as deletes. There are several only if they
   * were duplicates before. A sharded table is probed first, since a lock on the gap where there is
   * no row would deadlock with writers of other values.
   */
  private Future<List<RowChange>> lock(KeyValue value, int most) {
    List<RowChange> found = new ArrayList<>();
    return (batch.table().placement() == null
            ? Future.succeededFuture(value.candidates())
            : new KeyProbe(batch.execution()).locate(value))
        .compose(
            parts ->
                Steps.inTurn(
                    parts,
                    part ->
                        found.size() < most
                            ? lockIn(part, value, found)
                            : Future.succeededFuture()))
        .map(found);
  }

  private Future<?> lockIn(TableShard part, KeyValue value, List<RowChange> found) {
    KeySql key = value.key();
    String sql =
        "SELECT %s %s FROM %s AS t WHERE %s LIMIT 1 FOR UPDATE"
            .formatted(
                key.hint(), RowCopier.selectList(columns), part.sql(), key.clash(value.row()));
    return RowEvaluation.lock(
        batch,
        part,
        Duplicates.settingsFor(key, batch.execution()),
        connection -> connection.encode(sql),
        some ->
            Future.succeededFuture(
                found.add(new RowChange(part, new Row(columns, some.get(0)), null))));
  }

  private Future<Ok> pass(RowChange row) {
    return next.write(batch.withRows(List.of(row)));
  }
}
