package io.quire.router.planner;

import io.quire.protocol.sql.Aggregate;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.WindowPartitions;
import io.quire.router.planner.Scopes.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Tells whether a block's groups, windows and DISTINCT keep rows of different shard keys apart. */
record KeyGroups(Scopes scopes, QueryBlock block) {
  /** Whether no row of the result depends on rows with two values of this column. */
  boolean splitsBy(Field key) {
    return !key.reference().outer() && keepsApart(other -> areEqual(key, other));
  }

  /** The same for a block of which each physical table joins only the tables beside it. */
  boolean splitsByTable() {
    return keepsApart(this::isKey);
  }

  /** Whether each value that such a block's aggregate tells apart lies in one physical table. */
  boolean readsKey(Aggregate call) {
    return call.operands().stream()
        .map(scopes::resolve)
        .anyMatch(field -> field != null && isKey(field));
  }

  private boolean isKey(Field field) {
    return field.splits() && !field.reference().outer() && Scopes.has(block.from(), field);
  }

  private boolean keepsApart(Predicate<Field> isKey) {
    List<List<Expression>> lists = new ArrayList<>(WindowPartitions.of(block));
    if (block.has(QueryBlock.Clause.GROUP) || !scopes.aggregates(block).isEmpty()) {
      lists.add(block.groupBy().stream().map(this::atPosition).toList());
    }
    return !block.rollsUp()
        && lists.stream()
            .allMatch(
                terms -> terms.stream().map(this::meant).filter(Objects::nonNull).anyMatch(isKey))
        && (!block.isDistinct() || block.items().stream().anyMatch(item -> shows(item, isKey)));
  }

  private boolean shows(SelectItem item, Predicate<Field> isKey) {
    if (!item.isStar()) {
      Field field = scopes.resolve(item.expression());
      return field != null && isKey.test(field);
    }
    String alias = item.starTable();
    return block.from().tables().stream()
        .filter(each -> alias == null ? block.from().flat() : scopes.isSame(alias, each.alias()))
        .flatMap(each -> scopes.fields(each).stream())
        .anyMatch(field -> !field.column().isInvisible() && isKey.test(field));
  }

  private Expression atPosition(Expression term) {
    int position = term.position();
    List<SelectItem> items = block.items();
    return position > 0
            && position <= items.size()
            && items.subList(0, position).stream().noneMatch(SelectItem::isStar)
        ? items.get(position - 1).expression()
        : term;
  }

  /** A bare name may be a column or an alias. If it is both, they must agree. */
  private @Nullable Field meant(Expression term) {
    ColumnName name = term.column();
    Field found = scopes.resolve(term);
    for (SelectItem item : block.items()) {
      if (name != null && name.table() == null && name.name().equalsIgnoreCase(item.alias())) {
        Field aliased = scopes.resolve(item.expression());
        boolean unknown =
            block.from().tables().stream().anyMatch(each -> scopes.fields(each).isEmpty());
        if (aliased == null
            || (found == null ? unknown || isColumn(name) : !found.equals(aliased))) {
          return null;
        }
        found = aliased;
      }
    }
    return found;
  }

  private boolean isColumn(ColumnName name) {
    return block.from().tables().stream()
        .flatMap(each -> scopes.fields(each).stream())
        .anyMatch(field -> field.column().isNamed(name.name()));
  }

  private boolean areEqual(Field key, Field other) {
    return key.equals(other)
        || (Scopes.has(block.from(), other)
            && !other.reference().outer()
            && Colocation.compareAlike(key.column(), other.column())
            && key.reference().conjuncts().stream()
                .anyMatch(each -> KeyLinks.equated(scopes, each).containsAll(List.of(key, other))));
  }
}
