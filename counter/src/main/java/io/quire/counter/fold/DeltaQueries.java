package io.quire.counter.fold;

import static io.quire.counter.store.CounterTable.COMBINATION;
import static io.quire.counter.store.CounterTable.DELTA_KINDS;
import static io.quire.counter.store.CounterTable.FAMILY;
import static io.quire.counter.store.CounterTable.FIRST_DELTA;
import static io.quire.counter.store.CounterTable.ID;
import static io.quire.counter.store.CounterTable.KIND;
import static io.quire.counter.store.CounterTable.ROWS;
import static io.quire.counter.store.CounterTable.SCOPE;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.SqlError;
import io.quire.router.metadata.AdminConnection.Row;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.IntStream;

/** The SQL by which deltas are found, read and deleted without waiting for anyone. */
final class DeltaQueries {
  /** The deltas that can be folded. Each kind's row with id 0 stays. */
  static final String FOLDABLE = KIND + " >= " + FIRST_DELTA + " AND " + ID + " > 0";

  /**
   * MySQL has no {@code lock_wait_timeout} below a second, but this ends a wait for a table too.
   */
  static final String IMPATIENT_SELECT = "SELECT /*+ MAX_EXECUTION_TIME(50) */ ";

  /** SUPER would let folding write to a replica. */
  static final String IS_WRITABLE = "CONCAT(@@read_only) IN ('0', 'OFF')";

  private static final int[] TABLE_IN_USE = {1205, 1213, 3024};

  private DeltaQueries() {}

  /** Whether a statement gave up on a table that someone has locked, or is changing. */
  static boolean metLock(Throwable failure) {
    return SqlError.is(failure, TABLE_IN_USE);
  }

  /** To be followed by a condition. Its rows are {@link Delta}s. */
  static String readSql(StoredCounter counter, List<String> scoped) {
    StringJoiner fields = new StringJoiner(", ");
    fields.add("t." + KIND).add("t." + ID).add("t." + ROWS);
    fields.add(new Combinations(counter, scoped).sql("t."));
    counter.orders().forEach(order -> fields.add(order.keySql("t.")));
    for (CountedColumn column : counter.columnsNamed(scoped)) {
      String groups =
          " FROM %s AS g IGNORE INDEX (PRIMARY) WHERE g.%s = %s AND %s <=> %s"
              .formatted(
                  counter.groupsSql(), FAMILY, column.family(), column.sql("g."), column.sql("t."));
      String same =
          "(SELECT CONCAT(g.%s, ',', g.%s - g.%s)%s AND %s = %s LIMIT 1)"
              .formatted(
                  SCOPE, ID, COMBINATION, groups, column.valueSql("g."), column.valueSql("t."));
      fields.add(column.valueSql("t."));
      fields.add(
          column.isCollated()
              ? "COALESCE(%s, (SELECT CONCAT(g.%s)%s LIMIT 1))".formatted(same, SCOPE, groups)
              : same);
    }
    return "SELECT " + fields + " FROM " + counter.counterSql() + " AS t WHERE ";
  }

  /**
   * The least id before which one kind has so many deltas, and how many kinds have more. Ids ascend
   * with time, and deltas that are folded in that order fall into untouched buckets.
   */
  static String cutoffSql(StoredCounter counter, int deltas) {
    return IntStream.range(FIRST_DELTA, FIRST_DELTA + DELTA_KINDS)
        .mapToObj(
            kind ->
                "(SELECT %s AS id FROM %s WHERE %s = %s ORDER BY 1 LIMIT 1 OFFSET %s)"
                    .formatted(ID, counter.counterSql(), KIND, kind, deltas))
        .collect(joining(" UNION ALL ", "SELECT MIN(id), COUNT(*) FROM (", ") AS x"));
  }

  static String upToSql(String id) {
    return IntStream.range(FIRST_DELTA, FIRST_DELTA + DELTA_KINDS)
        .mapToObj(String::valueOf)
        .collect(joining(",", KIND + " IN (", ") AND " + ID + " BETWEEN 1 AND " + id));
  }

  /**
   * The join order makes MySQL go by primary key. A scan would wait on writers' rows.
   *
   * @param deltas each starts with its kind and id
   */
  static String deleteSql(String counterSql, List<Row> deltas) {
    StringJoiner keys = new StringJoiner("],[", "[[", "]]");
    deltas.forEach(delta -> keys.add(delta.text(0) + "," + delta.text(1)));
    return "DELETE d FROM JSON_TABLE('"
        + keys
        + "', '$[*]' COLUMNS (k TINYINT UNSIGNED PATH '$[0]', i BIGINT UNSIGNED PATH '$[1]')) AS k STRAIGHT_JOIN "
        + counterSql
        + " AS d FORCE INDEX (PRIMARY) ON d.%s = k.k AND d.%s = k.i".formatted(KIND, ID);
  }

  /** Starts a transaction that takes no gap locks, and that fails if its tables are in use. */
  static Statements beginWriting(String tablesSql) {
    Statements transaction = new Statements();
    transaction.add("COMMIT");
    transaction.add("SET TRANSACTION ISOLATION LEVEL READ COMMITTED");
    transaction.add("START TRANSACTION");
    transaction.add(IMPATIENT_SELECT + "1 FROM " + tablesSql + " WHERE FALSE FOR UPDATE");
    return transaction;
  }
}
