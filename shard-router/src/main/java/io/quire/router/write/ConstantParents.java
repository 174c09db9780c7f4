package io.quire.router.write;

import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Execution;
import io.quire.router.metadata.DictionaryQueries;
import io.quire.router.schema.Column;
import io.quire.router.schema.ForeignKey;
import io.quire.router.schema.TypeKind;
import io.quire.router.write.ParentCheck.Reference;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * For an INSERT that names its rows' parents by constants. If they all exist, it locks them and
 * passes the statement on as it is. Otherwise the rows are evaluated, to find the one that fails.
 *
 * @param omitted the keys' columns that it leaves out, and that probably default to NULL
 * @param exact the step for that case
 */
record ConstantParents(List<Reference> references, List<Column> omitted, ForeignKeyStep exact)
    implements WriteStep {
  /** Null unless each row is sure to store the very constants that the statement has for them. */
  static @Nullable ConstantParents of(
      Insert insert,
      ShardedTable table,
      List<ForeignKey> keys,
      StoredConstants stored,
      ForeignKeyStep exact) {
    List<String> listed = InsertRows.columns(insert, table);
    List<List<Expression>> rows =
        IntStream.range(0, insert.rows().size()).mapToObj(insert::values).toList();
    if (rows.stream().anyMatch(row -> row.size() != listed.size())) {
      return null;
    }
    Set<Reference> references = new LinkedHashSet<>();
    List<Column> omitted = new ArrayList<>();
    for (ForeignKey key : keys) {
      List<Column> columns = KeyedTables.columns(table, key.childColumns());
      List<Integer> places =
          columns.stream()
              .map(
                  column ->
                      IntStream.range(0, listed.size())
                          .filter(i -> column.isNamed(listed.get(i)))
                          .findFirst()
                          .orElse(-1))
              .toList();
      if (places.contains(-1)) {
        Column column = columns.get(places.indexOf(-1));
        // SHOW COLUMNS tells no empty string from NULL here, and a number has none.
        if (!column.nullable() || column.kind() != TypeKind.INTEGER || !column.extra().isEmpty()) {
          return null;
        }
        omitted.add(column);
        continue;
      }
      for (List<Expression> row : rows) {
        List<String> value = new ArrayList<>();
        for (int i = 0; i < columns.size(); i++) {
          String constant = stored.of(columns.get(i), row.get(places.get(i)));
          if (constant == null || generatesId(columns.get(i), constant)) {
            return null;
          }
          value.add(constant);
        }
        if (!value.contains("NULL")) {
          references.add(new Reference(key, value));
        }
      }
    }
    return new ConstantParents(List.copyOf(references), omitted, exact);
  }

  /** NULL and 0 ask for a new id. */
  private static boolean generatesId(Column column, String constant) {
    return column.isAutoIncrement() && (constant.equals("NULL") || constant.equals("0"));
  }

  @Override
  public Future<Ok> run(WriteBatch batch, Next next) {
    return omitted.isEmpty()
        ? withParents(batch, next)
        : omittedAreNull(batch)
            .compose(allNull -> allNull ? withParents(batch, next) : evaluated(batch, next));
  }

  /** The catalog has no defaults. */
  private Future<Boolean> omittedAreNull(WriteBatch batch) {
    TableShard part = batch.table().parts().get(0);
    Execution execution = batch.execution();
    return execution
        .transactions()
        .aside(
            part.server(),
            execution.settings(),
            connection -> DictionaryQueries.columns(connection, part.sql()))
        .map(
            shown ->
                omitted.stream()
                    .allMatch(
                        column ->
                            shown.stream()
                                .anyMatch(
                                    each ->
                                        column.isNamed(each.name())
                                            && each.defaultValue().isEmpty())));
  }

  private Future<Ok> evaluated(WriteBatch batch, Next next) {
    return new RowEvaluation().run(batch, rows -> exact.run(rows, next));
  }

  private Future<Ok> withParents(WriteBatch batch, Next next) {
    if (references.isEmpty()) {
      return next.write(batch);
    }
    ParentCheck check =
        new ParentCheck(
            batch.table(),
            references.stream().map(Reference::key).distinct().toList(),
            exact.planner(),
            batch.execution());
    return batch.atomically(
        () ->
            check
                .lock(references)
                .compose(
                    missing ->
                        missing.isEmpty() ? next.write(batch) : withMissing(batch, check, next)));
  }

  /** One row that is sure to be inserted needs no evaluation. */
  private Future<Ok> withMissing(WriteBatch batch, ParentCheck check, Next next) {
    Insert insert = (Insert) batch.statement();
    if (insert.rows().size() > 1 || insert.ignore() || !insert.onDuplicate().isEmpty()) {
      return evaluated(batch, next);
    }
    List<Reference> inOrder =
        references.stream()
            .sorted(Comparator.comparingInt(each -> check.keys().indexOf(each.key())))
            .toList();
    return next.write(batch)
        .compose(ok -> check.require(inOrder, insert.tokens().dialect().charset()).map(ok));
  }
}
