package io.quire.router.engine;

import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Literal;
import io.quire.router.catalog.TableShard;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import java.util.ArrayList;
import java.util.List;

/**
 * Tells the reads that an index keeps short from those that the cap on scans is for. It goes by the
 * query's form and the tables' indexes, so no answer may depend on it.
 */
record ShortReads(Scan scan) {
  /** A page that ends within this many rows is shallow. */
  private static final int SHALLOW_ROWS = 2_000;

  boolean isShort() {
    Condition condition = scan.condition();
    return scan.limit().count() == 0 || isShallowPage(condition) || isLookUp(condition) || isVoid();
  }

  private boolean isShallowPage(Condition condition) {
    List<Column> fixed = fixedColumns(condition);
    return scan.select().isRowByRow()
        && scan.limit().end() <= SHALLOW_ROWS
        && (scan.order().isEmpty()
            ? scan.select().orderBy().isEmpty()
            : scan.parts().stream()
                .allMatch(
                    part ->
                        part.indexFor(scan.order(), List.of()) != null
                            || part.indexFor(scan.order(), fixed) != null));
  }

  private boolean isLookUp(Condition condition) {
    List<Column> fixed = fixedColumns(condition);
    return scan.parts().stream()
            .allMatch(
                part -> part.isUnique(fixed) || fixed.stream().anyMatch(key -> narrows(key, part)))
        || Condition.conjuncts(condition).stream()
            .anyMatch(
                each ->
                    each instanceof Condition.Any
                        && each.parts().stream().allMatch(this::isLookUp));
  }

  /** Columns that are counted or grouped over tend to have few values, each in many rows. */
  private boolean narrows(Column key, TableShard part) {
    String shardKey = scan.table().rule().shardKey();
    return part.indexOrderedBy(List.of(key)) != null
        && !scan.table().countBy().contains(key)
        && (scan.select().isRowByRow() || (shardKey != null && key.isNamed(shardKey)));
  }

  /** A gather asks this way for the matches of no keys. */
  private boolean isVoid() {
    return scan.select().where().conjuncts().stream()
        .anyMatch(each -> each.text().matches("(?i)\\(*(FALSE|1 ?= ?0|0 ?= ?1)\\)*"));
  }

  /** Those that must equal one of some constants, in a way that an index can follow. */
  List<Column> fixedColumns(Condition condition) {
    List<Column> fixed = new ArrayList<>();
    for (Condition each : Condition.conjuncts(condition)) {
      if (each instanceof Condition.Test test
          && test.comparison() == Condition.Comparison.IN
          && test.column().belongsTo(scan.select().alias())) {
        Column column = scan.table().schema().column(test.column().name());
        if (column != null && !isConverted(column, test.values())) {
          fixed.add(column);
        }
      }
    }
    return fixed;
  }

  private static boolean isConverted(Column column, List<Literal> values) {
    return (column.kind() == TypeKind.TEXT || column.kind() == TypeKind.BYTES)
        && values.stream().anyMatch(value -> value.kind() == Literal.Kind.NUMBER);
  }
}
