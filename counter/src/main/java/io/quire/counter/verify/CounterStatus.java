package io.quire.counter.verify;

import io.quire.counter.store.CounterFingerprint;
import io.quire.counter.store.CounterTables;
import io.quire.counter.store.FingerprintRecords;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** What one server's shards have on record of their counters. */
final class CounterStatus {
  /** A counter of the current format that is ready. */
  record Ready(long incarnation, CounterFingerprint seal) {}

  private final Map<PhysicalTable, Ready> ready = new HashMap<>();
  private final Map<PhysicalTable, String> flaws = new HashMap<>();

  /** One query, for shards that have counter tables. */
  CounterStatus(AdminConnection server, List<Database> shards) {
    StringJoiner sql = new StringJoiner(" UNION ALL ");
    for (int i = 0; i < shards.size(); i++) {
      String in = SqlBuilder.quoted(shards.get(i).name()) + ".";
      sql.add(
          "SELECT %s, table_name, incarnation, tables_digest, triggers_digest, '' FROM %s LEFT JOIN %s USING (table_name, incarnation) WHERE format_version = %s"
              .formatted(
                  i,
                  in + CounterTables.READY,
                  in + FingerprintRecords.TABLE,
                  CounterTables.FORMAT));
      sql.add(
          "SELECT %s, table_name, 0, NULL, NULL, flaw FROM %s WHERE flaw <> ''"
              .formatted(i, in + FingerprintRecords.TABLE));
    }
    for (AdminConnection.Row row :
        shards.isEmpty() ? List.<AdminConnection.Row>of() : server.rows(sql.toString())) {
      PhysicalTable table = new PhysicalTable(shards.get((int) row.number(0)), row.text(1));
      if (row.text(5).isEmpty()) {
        ready.put(
            table, new Ready(row.number(2), new CounterFingerprint(row.text(3), row.text(4))));
      } else if (!row.text(5).equals(FingerprintRecords.REBUILDING)) {
        flaws.put(table, row.text(5));
      }
    }
    flaws.keySet().removeAll(ready.keySet());
  }

  Map<PhysicalTable, Ready> ready() {
    return ready;
  }

  /** Why each table that lost its counter did so. */
  Map<PhysicalTable, String> flaws() {
    return flaws;
  }
}
