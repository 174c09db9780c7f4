package io.quire.router.gather;

import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Comparison;
import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Span;
import io.quire.router.join.JoinStep;
import io.quire.router.schema.TypeKind;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A block's FROM and WHERE as filters of single tables and equalities of integer columns. The table
 * of an EXISTS or IN counts as one more.
 */
final class JoinConditions {
  /**
   * Two columns that must be equal.
   *
   * @param owner the table whose ON clause or subquery it is in. Null if every row must meet it.
   */
  record Equality(Binder.Field left, Binder.Field right, From.@Nullable Table owner) {}

  private final Binder binder;
  private final QueryBlock block;
  private final Map<From.Table, JoinStep.Kind> kinds = new LinkedHashMap<>();
  private final Map<From.Table, List<Span>> filters = new LinkedHashMap<>();
  private final List<Equality> equalities = new ArrayList<>();
  private final List<Binder.Field> nulls = new ArrayList<>();

  private JoinConditions(Binder binder, QueryBlock block) {
    this.binder = binder;
    this.block = block;
  }

  /** Null if some condition is of another kind. */
  static @Nullable JoinConditions of(Binder binder, QueryBlock block) {
    JoinConditions conditions = new JoinConditions(binder, block);
    return block.from().flat() && conditions.addAll() ? conditions : null;
  }

  /** Each table, with what it does as a partner. */
  Map<From.Table, JoinStep.Kind> kinds() {
    return kinds;
  }

  List<Span> filters(From.Table table) {
    return filters.getOrDefault(table, List.of());
  }

  List<Equality> equalities() {
    return equalities;
  }

  /** The columns of outer joins that must be NULL. */
  List<Binder.Field> nulls() {
    return nulls;
  }

  private boolean addAll() {
    Set<Expression> common = new LinkedHashSet<>();
    for (From.Table table : block.from().tables()) {
      if (!add(table, table.outer() ? JoinStep.Kind.LEFT : JoinStep.Kind.INNER)) {
        return false;
      }
      if (!table.outer()) {
        common.addAll(table.conjuncts());
      } else if (!table.conjuncts().stream().allMatch(each -> addOwn(block, table, each))) {
        return false;
      }
    }
    return common.stream().allMatch(this::addCommon);
  }

  private boolean add(From.Table table, JoinStep.Kind kind) {
    kinds.put(table, kind);
    return binder.relation(table) != null && table.using().isEmpty();
  }

  private boolean addCommon(Expression conjunct) {
    for (From.Table table : block.from().tables()) {
      if (!table.outer() && addFilter(block, table, conjunct)) {
        return true;
      }
    }
    List<ColumnName> pair = conjunct.equatedColumns();
    if (!pair.isEmpty()) {
      Span place = conjunct.span();
      return addEquality(
          binder.resolve(block, pair.get(0), place),
          binder.resolve(block, pair.get(1), place),
          null);
    }
    if (conjunct.condition() instanceof Condition.Test test
        && test.comparison() == Condition.Comparison.IS_NULL) {
      Binder.Field field = binder.resolve(block, test.column(), conjunct.span());
      return field != null && isInteger(field) && nulls.add(field);
    }
    return block.where().span().contains(conjunct.span()) && addSubquery(conjunct.unbracketed());
  }

  private boolean addSubquery(Expression conjunct) {
    QueryBlock wanted = conjunct.existing();
    QueryBlock tested = wanted != null ? wanted : conjunct.notExisting();
    if (tested != null) {
      return BlockSources.onlyShowsExistence(binder, tested)
          && tested.hasOnly(
              QueryBlock.Clause.FROM, QueryBlock.Clause.WHERE, QueryBlock.Clause.LIMIT)
          && tested.items().stream()
              .allMatch(item -> item.expression().isStar() || item.expression().isNumber())
          && addTableOf(tested, wanted != null ? JoinStep.Kind.EXISTS : JoinStep.Kind.NOT_EXISTS);
    }
    Comparison test = conjunct.comparison();
    QueryBlock set = test == null ? null : test.right().subquery();
    return test != null
        && set != null
        && test.operator() == Comparison.Operator.IN
        && BlockSources.onlyGivesSet(binder, set)
        && addTableOf(set, JoinStep.Kind.EXISTS)
        && addEquality(
            binder.resolve(set, set.items().get(0).expression().column()),
            binder.resolve(block, test.left().column()),
            set.from().tables().get(0));
  }

  private boolean addTableOf(QueryBlock subquery, JoinStep.Kind kind) {
    List<From.Table> tables = subquery.from().tables();
    return tables.size() == 1
        && add(tables.get(0), kind)
        && subquery.where().conjuncts().stream()
            .allMatch(each -> addOwn(subquery, tables.get(0), each));
  }

  /** Takes a condition that only chooses a table's partners. */
  private boolean addOwn(QueryBlock home, From.Table table, Expression conjunct) {
    if (addFilter(home, table, conjunct)) {
      return true;
    }
    List<Binder.@Nullable Field> fields = new ArrayList<>();
    for (ColumnName name : conjunct.equatedColumns()) {
      boolean isOuter =
          !home.equals(block)
              && !binder.has(home, name)
              && !table.alias().equalsIgnoreCase(name.table());
      fields.add(
          isOuter ? binder.resolve(block, name) : binder.resolve(home, name, conjunct.span()));
    }
    return fields.stream().anyMatch(field -> field != null && field.reference().equals(table))
        && addEquality(fields.get(0), fields.get(1), table);
  }

  private boolean addFilter(QueryBlock home, From.Table table, Expression conjunct) {
    return binder.isAbout(home, table, conjunct)
        && filters.computeIfAbsent(table, any -> new ArrayList<>()).add(conjunct.span());
  }

  private boolean addEquality(
      Binder.@Nullable Field left, Binder.@Nullable Field right, From.@Nullable Table owner) {
    return left != null
        && right != null
        && isInteger(left)
        && isInteger(right)
        && !left.reference().equals(right.reference())
        && equalities.add(new Equality(left, right, owner));
  }

  private static boolean isInteger(Binder.Field field) {
    return field.column().kind() == TypeKind.INTEGER;
  }
}
