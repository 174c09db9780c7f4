package io.quire.router.write.foreignkey;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.ReferenceErrors;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Execution;
import io.quire.router.planner.Planner;
import io.quire.router.schema.Column;
import io.quire.router.schema.ForeignKey;
import io.quire.router.sharding.Placement;
import io.quire.router.txn.Steps;
import io.quire.router.write.Row;
import io.quire.router.write.RowChange;
import io.vertx.core.Future;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Writes child rows, having locked their parents for sharing.
 *
 * <p>A row whose parent is not found is written all the same, and checked again. It may be its own
 * parent, or the child of an earlier row. And InnoDB, too, reports its other faults first.
 *
 * @param keys those of the table that may need a check
 */
record ParentCheck(
    ShardedTable table, List<ForeignKey> keys, Planner planner, Execution execution) {
  ParentCheck {
    keys = KeyedTables.inIndexOrder(keys, table, ForeignKey::childColumns);
  }

  /** What one row refers to by one key. */
  record Reference(ForeignKey key, List<String> value) {}

  /** The references of these that have no parent. */
  Future<Set<Reference>> lock(Collection<Reference> references) {
    Set<Reference> missing = new HashSet<>();
    return Steps.inTurn(
            keys,
            key -> {
              List<List<String>> values =
                  references.stream()
                      .filter(each -> each.key.equals(key))
                      .map(Reference::value)
                      .toList();
              return missing(key, values)
                  .onSuccess(some -> some.forEach(value -> missing.add(new Reference(key, value))));
            })
        .map(missing);
  }

  private Future<? extends Collection<List<String>>> missing(
      ForeignKey key, List<List<String>> values) {
    ShardedTable parent =
        values.isEmpty() ? null : new KeyedTables(execution.catalog()).find(key.parent());
    return parent == null
        ? Future.succeededFuture(values)
        : new KeySearch(parent, key.parentColumns(), planner, execution).missing(values);
  }

  /** Fails with MySQL's error unless all of these have their parents by now. */
  Future<Void> require(List<Reference> references, Charset charset) {
    return lock(references)
        .map(
            missing -> {
              for (Reference each : references) {
                if (missing.contains(each)) {
                  throw ReferenceErrors.noReferencedRow(describe(each.key, execution), charset);
                }
              }
              return missing;
            })
        .mapEmpty();
  }

  /** A key as errors 1451 and 1452 name it. */
  static String describe(ForeignKey key, Execution execution) {
    return "%s.%s, %s"
        .formatted(
            SqlBuilder.quoted(execution.catalog().map().home().name()),
            SqlBuilder.quoted(key.child()),
            key.definition());
  }

  /** Those that InnoDB would check for a change. A new primary key renews every index's entry. */
  List<Reference> checked(RowChange row) {
    boolean renewed = changes(row, KeyedTables.columns(table, table.schema().primaryKey()));
    return references(row, columns -> renewed || changes(row, columns));
  }

  /**
   * Those whose parents must be locked. A parent's writer, searching table by table, could miss a
   * child that moves.
   */
  List<Reference> locked(RowChange row) {
    Placement placement = table.placement();
    return placement != null && changes(row, List.of(placement.keyType().column()))
        ? references(row, columns -> true)
        : checked(row);
  }

  private List<Reference> references(RowChange row, Predicate<List<Column>> wanted) {
    Row after = row.after();
    List<Reference> references = new ArrayList<>();
    for (ForeignKey key : keys) {
      List<Column> columns = KeyedTables.columns(table, key.childColumns());
      if (after != null && wanted.test(columns)) {
        refuseGeneratedIds(row, after, columns);
        List<String> value = KeySearch.valueOf(after, columns);
        if (value != null) {
          references.add(new Reference(key, value));
        }
      }
    }
    return references;
  }

  private void refuseGeneratedIds(RowChange row, Row after, List<Column> columns) {
    for (Column column : columns) {
      if (row.before() == null
          && column.isAutoIncrement()
          && (after.isNull(column)
              || (after.constant(column).equals("0")
                  && !execution.hasMode("NO_AUTO_VALUE_ON_ZERO")))) {
        throw Errors.unsupported(
            "generating " + table.name() + "." + column.name() + ", which is in a foreign key",
            "Give its value.");
      }
    }
  }

  /** As in InnoDB, any other bytes are a change, whatever the collation says. */
  static boolean changes(RowChange row, List<Column> columns) {
    Row before = row.before();
    Row after = row.after();
    return before == null
        || after == null
        || columns.stream().anyMatch(each -> !before.constant(each).equals(after.constant(each)));
  }
}
