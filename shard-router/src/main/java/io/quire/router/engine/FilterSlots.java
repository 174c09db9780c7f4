package io.quire.router.engine;

import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.backend.Values;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The constants of a filter that only compares integer columns with a few integers. Markers mean
 * the same in their places, and its statements come again with other values, so the servers had
 * better keep them prepared.
 */
record FilterSlots(List<Literal> constants) {
  private static final Pattern DIGITS = Pattern.compile("\\d{1,18}");

  /** A longer list comes in too many lengths, and parsing is a small part of its cost. */
  private static final int MOST_IN_A_TEST = 2;

  /** Null for any other filter. */
  static @Nullable FilterSlots of(Scan scan) {
    List<Literal> constants = new ArrayList<>();
    for (Condition each :
        scan.isFiltered() ? Condition.conjuncts(scan.condition()) : List.<Condition>of()) {
      if (!(each instanceof Condition.Test test) || !comparesIntegers(test, scan)) {
        return null;
      }
      constants.addAll(test.values());
    }
    return new FilterSlots(constants);
  }

  private static boolean comparesIntegers(Condition.Test test, Scan scan) {
    Column column = scan.table().schema().column(test.column().name());
    return test.comparison() == Condition.Comparison.IS_NULL
        || (column != null
            && column.kind() == TypeKind.INTEGER
            && test.values().size() <= MOST_IN_A_TEST
            && test.values().stream()
                .allMatch(
                    value ->
                        value.kind() == Literal.Kind.NUMBER
                            && DIGITS.matcher(value.text()).matches()));
  }

  /** The values for the gaps of a statement, which may have the filter many times. */
  static Values valuesOf(SqlBuilder.Gapped sql) {
    return new Values(sql.gaps().stream().mapToLong(gap -> Long.parseLong(gap.text())).toArray());
  }
}
