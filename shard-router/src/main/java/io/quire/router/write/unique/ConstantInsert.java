package io.quire.router.write.unique;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.schema.Column;
import io.quire.router.schema.UniqueKey;
import io.quire.router.write.Assignments;
import io.quire.router.write.Attempt;
import io.quire.router.write.ConstantRows;
import io.quire.router.write.RoutedInsert;
import io.quire.router.write.RowChange;
import io.quire.router.write.WriteBatch;
import io.quire.router.write.WriteStep;
import io.vertx.core.Future;
import java.util.List;
import java.util.Optional;

/**
 * Sends an INSERT, REPLACE or upsert as the client wrote it, if its unique values are constants
 * that no other physical table has.
 */
public record ConstantInsert() implements Shortcut {
  /** Whether an upsert leaves in each key either its old value or the new row's. */
  public static boolean suits(Insert insert, ShardedTable table) {
    for (UniqueKey key : table.spanningKeys()) {
      List<Column> inputs = new KeySql(table, key, true).inputs();
      long taken =
          inputs.stream()
              .filter(column -> Assignments.upsertTakesNew(insert, column, table))
              .count();
      boolean upserts = !insert.onDuplicate().isEmpty();
      if ((taken > 0 && taken < inputs.size())
          || inputs.stream()
              .anyMatch(
                  column ->
                      (upserts && column.changesByItself())
                          || Assignments.upsertChanges(insert, column, table))) {
        return false;
      }
    }
    return true;
  }

  @Override
  public Future<Optional<Ok>> attempt(WriteBatch batch, WriteStep.Next next) {
    RoutedInsert routed = (RoutedInsert) batch.write();
    ShardedTable table = batch.table();
    Column id = table.autoIncrement();
    boolean allGenerated =
        routed.numbers().stream()
            .allMatch(row -> routed.rows().generatesId(row, batch.execution()));
    List<UniqueKey> keys =
        table.spanningKeys().stream()
            .filter(key -> !(allGenerated && id != null && key.holds(id)))
            .toList();
    Optional<List<RowChange>> rows =
        new ConstantRows(batch)
            .with(
                table.schema().columns().stream()
                    .filter(column -> keys.stream().anyMatch(key -> key.dependsOn(column)))
                    .toList());
    if (rows.isEmpty()) {
      return Future.succeededFuture(Optional.empty());
    }
    List<KeyValue> values = KeyValue.of(table, keys, rows.get());
    if (values.isEmpty()) {
      return next.write(batch).map(Optional::of);
    }

    Runnable forgetWarnings = Attempt.warningsFromHere(batch);
    return new CheckedWrite(batch, values, ownTable(routed, keys, allGenerated))
        .attempt(next)
        .recover(
            failure -> {
              // An earlier row or key may have a duplicate in another table.
              if (SqlError.is(failure, Duplicates.ERROR)
                  && routed.numbers().size() * table.schema().uniqueKeys().size() > 1) {
                forgetWarnings.run();
                return Future.succeededFuture(Optional.empty());
              }
              return Future.failedFuture(failure);
            });
  }

  /**
   * MySQL updates the row that an upsert meets on its first key. So if only the last key spans
   * tables, no row elsewhere can come before one in the row's own table.
   */
  private static CheckedWrite.OwnTable ownTable(
      RoutedInsert routed, List<UniqueKey> spanning, boolean generatesIds) {
    Insert insert = routed.insert();
    ShardedTable table = routed.table();
    if (insert.ignore() || insert.replaces()) {
      return CheckedWrite.OwnTable.MEETS;
    }
    if (insert.onDuplicate().isEmpty()) {
      return CheckedWrite.OwnTable.FAILS;
    }
    List<UniqueKey> all = table.schema().uniqueKeys();
    UniqueKey last = all.get(all.size() - 1);
    // A new id sends the row to any table, where it is unlikely to meet its former self.
    boolean anywhere =
        generatesIds && requireNonNull(table.placement()).keyType().column().isAutoIncrement();
    boolean keepsValues =
        table.schema().columns().stream()
            .filter(column -> all.stream().anyMatch(key -> key.dependsOn(column)))
            .noneMatch(column -> Assignments.upsertTakesNew(insert, column, table));
    return routed.numbers().size() == 1
            && spanning.equals(List.of(last))
            && keepsValues
            && !anywhere
            && table.triggers().all().isEmpty()
        ? CheckedWrite.OwnTable.DECIDES
        : CheckedWrite.OwnTable.MEETS;
  }
}
