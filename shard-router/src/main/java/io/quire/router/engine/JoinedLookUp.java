package io.quire.router.engine;

import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Expression;
import io.quire.router.schema.Column;
import java.util.ArrayList;
import java.util.List;

/**
 * Tells the joins of co-located tables that start from a unique key of any one of them, and find
 * the others' rows by their shard keys. Only speed may depend on it.
 */
record JoinedLookUp(Joins joins) {
  boolean isShort() {
    return !joins.hasDerived()
        && joins.nested().isEmpty()
        && joins.members().stream().anyMatch(JoinedLookUp::hasKeyFixed)
        && joins.members().stream().allMatch(JoinedLookUp::hasIndexedShardKey);
  }

  private static boolean hasKeyFixed(Joins.Member member) {
    List<Column> fixed = new ArrayList<>();
    for (Expression conjunct : member.reference().conjuncts()) {
      if (conjunct.condition() instanceof Condition.Test test
          && test.comparison() == Condition.Comparison.IN
          && test.column().belongsTo(member.reference().alias())) {
        Column column = member.table().schema().column(test.column().name());
        if (column != null && !ShortReads.isConverted(column, test.values())) {
          fixed.add(column);
        }
      }
    }
    return !member.reference().outer()
        && !member.table().isBroadcast()
        && member.table().schema().isUnique(fixed);
  }

  private static boolean hasIndexedShardKey(Joins.Member member) {
    String name = member.table().rule().shardKey();
    Column key = name == null ? null : member.table().schema().column(name);
    return key == null || member.table().schema().indexOrderedBy(List.of(key)) != null;
  }
}
