package io.quire.counter.store;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection;

/** The deltas of one counter that replicas lack, and that are never folded. Calls block. */
public record UnloggedDeltas(AdminConnection shard, String table) {
  public boolean exist() {
    return exceed(0);
  }

  /** Whether they slow readers enough to be worth a counter that replicas cannot use. */
  public boolean areMany() {
    return exceed(CounterTable.MOST_DELTAS / 2);
  }

  /** A query that gives the table's name if it has more than so many. */
  public static String exceedSql(String table, int most) {
    return "(SELECT %s FROM %s WHERE %s = %s LIMIT %s, 1)"
        .formatted(
            SqlBuilder.literal(table),
            SqlBuilder.quoted(CounterTable.name(table)),
            CounterTable.KIND,
            CounterTable.UNLOGGED,
            most);
  }

  public boolean exceed(int most) {
    try {
      return !shard.rows(exceedSql(table, most)).isEmpty();
    } catch (SqlError error) {
      if (error.code() != SqlError.NO_SUCH_TABLE) {
        throw error;
      }
      return false;
    }
  }
}
