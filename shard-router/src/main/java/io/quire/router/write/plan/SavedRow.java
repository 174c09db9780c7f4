package io.quire.router.write.plan;

import io.quire.protocol.sql.Dml;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.schema.Column;
import io.quire.router.write.Assignments;
import io.quire.router.write.Attempt;
import io.quire.router.write.DmlRoute;
import io.quire.router.write.WriteBatch;
import io.quire.router.write.WriteStep;
import io.quire.router.write.WriteTotals;
import io.quire.router.write.unique.UnchangedKeys;
import io.vertx.core.Future;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * For an UPDATE of one row that sets keys to constants, as programs do that save all of a row's
 * columns. It is first sent on the condition that the row has those values already. If it finds the
 * row, no key has changed, and the steps that keep unique and foreign keys have nothing to do.
 */
record SavedRow(UnchangedKeys keys, TableShard part) implements WriteStep {
  /** Null unless the statement can change a key only by its own assignments. */
  static @Nullable SavedRow plan(DmlRoute route, ShardedTable table, Catalog catalog) {
    Dml dml = route.dml();
    if (dml.deletes()
        || route.parts().size() != 1
        || dml.ignore()
        || dml.where().isVolatile()
        || dml.tokens().facts().assigns()
        || table.change() != null
        || !table.triggers().all().isEmpty()
        || !DmlRoute.namesOneRow(dml, table)) {
      return null;
    }
    List<Column> inKeys =
        table.schema().columns().stream()
            .filter(column -> Assignments.isInKey(column, table, catalog))
            .toList();
    List<Column> set =
        inKeys.stream().filter(column -> Assignments.updateChanges(dml, column, table)).toList();
    return set.isEmpty() || inKeys.stream().anyMatch(Column::changesByItself)
        ? null
        : new SavedRow(new UnchangedKeys(dml, set), route.parts().get(0));
  }

  @Override
  public Future<Ok> run(WriteBatch batch, Next next) {
    String same = keys.condition(batch);
    if (same == null) {
      return next.write(batch);
    }
    Runnable forgetWarnings = Attempt.warningsFromHere(batch);
    // Within IF, the condition cannot make MySQL lock the row through another index.
    return batch
        .with(new DmlRoute.Routed(keys.dml(), List.of(part), "IF(" + same + ", 1, 0)"))
        .send()
        .compose(
            ok -> {
              if (WriteTotals.matched(ok) > 0) {
                return Future.succeededFuture(ok);
              }
              forgetWarnings.run();
              return next.write(batch);
            });
  }
}
