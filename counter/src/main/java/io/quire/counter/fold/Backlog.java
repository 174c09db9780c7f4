package io.quire.counter.fold;

import static java.util.stream.Collectors.joining;

import io.quire.counter.store.CounterTable;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import java.util.List;

/** The deltas that wait to be folded. Every count has to add them up. */
public final class Backlog {
  /** Counting stops here, so that watching a shard that has fallen behind does not add to it. */
  private static final int MOST = 100_000;

  private static final int TABLES_AT_ONCE = 64;

  private Backlog() {}

  /** Blocks. It leaves out any table that is locked. */
  public static long of(AdminConnection shard) {
    shard.execute("SET SESSION lock_wait_timeout = 1");
    List<String> tables = new Dictionary(shard).tablesStartingWith(CounterTable.name(""));
    long deltas = 0;
    for (int from = 0; from < tables.size() && deltas < MOST; from += TABLES_AT_ONCE) {
      deltas += count(shard, tables.subList(from, Math.min(tables.size(), from + TABLES_AT_ONCE)));
    }
    return Math.min(MOST, deltas);
  }

  private static long count(AdminConnection shard, List<String> tables) {
    String sql =
        tables.stream()
            .map(
                table ->
                    "(SELECT COUNT(*) FROM (SELECT 1 FROM %s WHERE %s LIMIT %s) AS d)"
                        .formatted(SqlBuilder.quoted(table), DeltaQueries.FOLDABLE, MOST))
            .collect(joining(" + ", "SELECT ", ""));
    try {
      return Long.parseLong(shard.value(sql));
    } catch (SqlError failure) {
      if (!DeltaQueries.metLock(failure) && failure.code() != SqlError.NO_SUCH_TABLE) {
        throw failure;
      }
      return tables.stream()
          .filter(table -> tables.size() > 1 && isFree(shard, table))
          .mapToLong(table -> count(shard, List.of(table)))
          .sum();
    }
  }

  private static boolean isFree(AdminConnection shard, String table) {
    try {
      shard.execute(
          DeltaQueries.IMPATIENT_SELECT + "1 FROM " + SqlBuilder.quoted(table) + " WHERE FALSE");
      return true;
    } catch (SqlError inUse) {
      return false;
    }
  }
}
