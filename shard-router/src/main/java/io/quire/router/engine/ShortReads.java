package io.quire.router.engine;

import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Literal;
import io.quire.router.catalog.TableShard;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Tells the reads that an index keeps short from those that the cap on scans is for. It goes by the
 * query's form and the tables' indexes, so no answer may depend on {@link #isShort}.
 */
record ShortReads(Scan scan) {
  /** A page that ends within this many rows is shallow. */
  private static final int SHALLOW_ROWS = 2_000;

  /** How many ORs may lie within each other. Many more would overflow the stack. */
  private static final int LOOK_UP_DEPTH = 8;

  private static final Pattern INTEGER = Pattern.compile("-?\\d{1,18}");

  boolean isShort() {
    return isShortForAnyValues() || isNarrowRange(scan.condition());
  }

  /** The same for all queries of its fingerprint. */
  boolean isShortForAnyValues() {
    Condition condition = scan.condition();
    return scan.limit().count() == 0
        || isShallowPage(condition)
        || isLookUp(condition, 0)
        || isVoid()
        || new JoinedLookUp(scan.joins()).isShort();
  }

  /** Whether this filter leaves at most the one row that has some value of a unique key. */
  boolean findsAtMostOneRow(Condition condition) {
    if (!scan.joins().isEmpty() || scan.limit().offset() > 0 || scan.limit().count() == 0) {
      return false;
    }
    Set<Column> fixed = equated(condition).keySet();
    return scan.table().spanningKeys().stream()
        .anyMatch(
            key ->
                key.parts().stream()
                    .allMatch(
                        part -> fixed.stream().anyMatch(column -> column.isNamed(part.column()))));
  }

  /** The columns that must equal one constant, which equals at most one of their values. */
  Map<Column, Literal> equated(Condition condition) {
    Map<Column, Literal> fixed = new HashMap<>();
    for (Condition each : Condition.conjuncts(condition)) {
      if (each instanceof Condition.Test test
          && test.comparison() == Condition.Comparison.IN
          && test.values().size() == 1) {
        Column column = columnOf(test);
        if (column != null && isComparedAsStored(column, test.values().get(0))) {
          fixed.put(column, test.values().get(0));
        }
      }
    }
    return fixed;
  }

  private static boolean isComparedAsStored(Column column, Literal value) {
    return switch (column.kind()) {
      case INTEGER -> integer(value) != null;
      case TEXT -> value.kind() == Literal.Kind.STRING;
      case BYTES -> value.kind() == Literal.Kind.STRING || value.kind() == Literal.Kind.HEX;
      default -> false;
    };
  }

  /** Few integers lie between the ends, and each is in one row of a table at most. */
  boolean isNarrowRange(Condition condition) {
    for (Condition each : Condition.conjuncts(condition)) {
      if (each instanceof Condition.Test test
          && test.comparison() == Condition.Comparison.BETWEEN) {
        Column column = columnOf(test);
        Long low = integer(test.values().get(0));
        Long high = integer(test.values().get(1));
        if (column != null
            && column.kind() == TypeKind.INTEGER
            && low != null
            && high != null
            && high - low < BatchedRead.MOST_ROWS
            && scan.parts().stream().allMatch(part -> part.isUnique(List.of(column)))) {
          return true;
        }
      }
    }
    return false;
  }

  private static @Nullable Long integer(Literal value) {
    return (value.kind() == Literal.Kind.NUMBER || value.kind() == Literal.Kind.STRING)
            && INTEGER.matcher(value.text()).matches()
        ? Long.valueOf(value.text())
        : null;
  }

  private @Nullable Column columnOf(Condition.Test test) {
    return test.column().belongsTo(scan.select().alias())
        ? scan.table().schema().column(test.column().name())
        : null;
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

  private boolean isLookUp(Condition condition, int depth) {
    if (depth > LOOK_UP_DEPTH) {
      return false;
    }
    List<Column> fixed = fixedColumns(condition);
    return scan.parts().stream()
            .allMatch(
                part -> part.isUnique(fixed) || fixed.stream().anyMatch(key -> narrows(key, part)))
        || Condition.conjuncts(condition).stream()
            .anyMatch(
                each ->
                    each instanceof Condition.Any
                        && each.parts().stream().allMatch(part -> isLookUp(part, depth + 1)));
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
      if (each instanceof Condition.Test test && test.comparison() == Condition.Comparison.IN) {
        Column column = columnOf(test);
        if (column != null && !isConverted(column, test.values())) {
          fixed.add(column);
        }
      }
    }
    return fixed;
  }

  static boolean isConverted(Column column, List<Literal> values) {
    return (column.kind() == TypeKind.TEXT || column.kind() == TypeKind.BYTES)
        && values.stream().anyMatch(value -> value.kind() == Literal.Kind.NUMBER);
  }
}
