package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.copy.ValueCodec;
import io.quire.router.engine.Execution;
import io.quire.router.planner.Colocation;
import io.quire.router.planner.Relation;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Joins that give exactly one row for each of a table's, so that its counter and rank index answer
 * for them. A LEFT JOIN to a unique key does. An inner one does if no row is an orphan, which even
 * a foreign key does not promise, so the read's own snapshot is asked: an index gives the distinct
 * values without their rows.
 *
 * @param references one for each inner join
 * @param reads the tables that can be asked
 */
record KeptRows(List<Reference> references, Map<From.Table, TableRead> reads) {
  /** Past this many distinct values the test is no longer cheap, and is given up. */
  private static final int MOST_VALUES = 2_000;

  /** A column whose every value must be in a unique column. */
  record Reference(Binder.Field child, Binder.Field parent) {}

  /** What must hold for a block's joins to keep a table's rows. Null if nothing would show it. */
  static @Nullable List<Reference> references(Binder binder, QueryBlock block, From.Table driver) {
    if (!block.from().flat()
        || driver.outer()
        || block.from().tables().stream()
            .anyMatch(each -> binder.relation(each) == null || !each.using().isEmpty())) {
      return null;
    }
    Set<Expression> unexplained = new HashSet<>();
    block.from().tables().stream()
        .filter(each -> !each.outer())
        .forEach(each -> unexplained.addAll(each.conjuncts()));
    binder.filters(block, driver).forEach(unexplained::remove);
    List<Reference> references = new ArrayList<>();
    Set<From.Table> reached = new HashSet<>(Set.of(driver));
    for (int before = 0; before < reached.size(); ) {
      before = reached.size();
      for (Expression conjunct : List.copyOf(unexplained)) {
        for (Reference each : equalities(binder, block, conjunct)) {
          if (reached.contains(each.child.reference())
              && isCheap(binder, each)
              && reached.add(each.parent.reference())) {
            references.add(each);
            unexplained.remove(conjunct);
          }
        }
      }
    }
    return unexplained.isEmpty()
            && block.from().tables().stream()
                .allMatch(
                    each ->
                        each.outer() ? findsOneRow(binder, block, each) : reached.contains(each))
        ? references
        : null;
  }

  private static boolean isCheap(Binder binder, Reference reference) {
    Relation child = requireNonNull(binder.relation(reference.child.reference()));
    Column column = reference.child.column();
    return column.kind() == TypeKind.INTEGER
        && !reference.parent.reference().outer()
        && isUnique(binder, reference.parent.reference(), List.of(reference.parent.column()))
        && !child.isUnion()
        && (child.sharded() == null || child.schema().indexOrderedBy(List.of(column)) != null);
  }

  private static boolean findsOneRow(Binder binder, QueryBlock block, From.Table table) {
    List<Column> fixed =
        table.conjuncts().stream()
            .flatMap(conjunct -> equalities(binder, block, conjunct).stream())
            .filter(each -> each.parent.reference().equals(table))
            .map(each -> each.parent.column())
            .toList();
    return isUnique(binder, table, fixed);
  }

  private static boolean isUnique(Binder binder, From.Table table, List<Column> columns) {
    Relation relation = requireNonNull(binder.relation(table));
    return !relation.isUnion() && relation.schema().isUnique(columns);
  }

  /** Both readings of a condition that equates two tables' columns, or none. */
  private static List<Reference> equalities(Binder binder, QueryBlock block, Expression conjunct) {
    List<ColumnName> pair = conjunct.equatedColumns();
    Binder.Field left = pair.isEmpty() ? null : binder.resolve(block, pair.get(0), conjunct.span());
    Binder.Field right =
        pair.isEmpty() ? null : binder.resolve(block, pair.get(1), conjunct.span());
    return left == null
            || right == null
            || left.reference().equals(right.reference())
            || !Colocation.compareAlike(left.column(), right.column())
        ? List.of()
        : List.of(new Reference(left, right), new Reference(right, left));
  }

  /** Whether no row is an orphan, as far as that is cheap to tell. */
  Future<Boolean> verify(Execution execution) {
    Future<Boolean> holds = Future.succeededFuture(true);
    for (Reference reference : references) {
      holds =
          holds.compose(so -> so ? verify(reference, execution) : Future.succeededFuture(false));
    }
    return holds;
  }

  private Future<Boolean> verify(Reference reference, Execution execution) {
    TableRead child = requireNonNull(reads.get(reference.child.reference()));
    TableRead parent = requireNonNull(reads.get(reference.parent.reference()));
    Column column = reference.child.column();
    Column key = reference.parent.column();
    Fragment distinct =
        new SqlBuilder(child.tokens()).add(" GROUP BY " + child.sql(column)).fragment();
    Set<String> values = new HashSet<>();
    RowSink reader = row -> values.add(ValueCodec.constant(column, new TextRow(row).bytes(0)));
    return child
        .run(child.values(column, List.of(), distinct, MOST_VALUES + 1), execution, reader)
        .compose(
            ignored ->
                values.size() > MOST_VALUES
                    ? Future.succeededFuture(false)
                    : parent
                        .run(
                            parent.values(
                                key,
                                List.of(parent.among(key, values)),
                                Fragment.EMPTY,
                                MOST_VALUES + 1),
                            execution,
                            RowSink.DISCARD)
                        .map(found -> found == values.size()));
  }
}
