package io.quire.counter.fold;

import static io.quire.counter.store.CounterTable.ID;
import static io.quire.counter.store.CounterTable.KIND;

import io.quire.counter.store.CounterTable;
import io.quire.counter.store.CounterTables;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnection.Row;
import io.quire.router.metadata.NamedLock;
import java.util.List;

/**
 * Deletes the deltas of a counter that is not ready. It can become ready only by a build, which
 * needs none from before it took the counter's lock.
 */
final class UnreadyDeltas {
  private static final int BATCH = 10_000;

  private UnreadyDeltas() {}

  static Outcome discard(AdminConnection shard, String table) {
    NamedLock lock = CounterTable.upkeepLock(table);
    if (!shard
        .value("SELECT IF(%s, %s, 0)".formatted(DeltaQueries.IS_WRITABLE, lock.acquireSql(0)))
        .equals("1")) {
      return Outcome.BLOCKED;
    }
    Outcome outcome =
        new CounterTables(shard).ready(table) == null ? delete(shard, table) : Outcome.REPLACED;
    lock.release(shard);
    return outcome;
  }

  private static Outcome delete(AdminConnection shard, String table) {
    String counter = SqlBuilder.quoted(CounterTable.name(table));
    shard.execute(DeltaQueries.IMPATIENT_SELECT + "1 FROM " + counter + " WHERE FALSE");
    List<Row> deltas =
        shard.rows(
            "SELECT %s, %s FROM %s WHERE %s LIMIT %s"
                .formatted(KIND, ID, counter, DeltaQueries.FOLDABLE, BATCH));
    if (!deltas.isEmpty()) {
      Statements transaction = DeltaQueries.beginWriting(counter);
      transaction.add(DeltaQueries.deleteSql(counter, deltas));
      transaction.add("COMMIT");
      transaction.run(shard);
    }
    // Nobody reads these, so they are not worth a round every tenth of a second.
    return deltas.size() == BATCH ? Outcome.behind(BATCH) : Outcome.folded(0);
  }
}
