package io.quire.counter.verify;

import io.quire.router.metadata.AdminConnection;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.ToLongFunction;

/**
 * How many statements of some kinds a server has begun, which any account may read.
 *
 * @param startedAt when the server did, in seconds of this gateway's {@link System#nanoTime}
 * @param rowChanges TRUNCATE and ALTER TABLE, the only ones that change rows without a trace
 * @param redefinitions those that change a fingerprint in other ways
 * @param reloads those that have a table loaded again, and leave its rows alone
 * @param evicts whether the cache of table definitions is about full
 */
record DdlActivity(
    long startedAt, long rowChanges, long redefinitions, long reloads, boolean evicts) {
  private static final int CLOCK_SLACK_SECONDS = 5;

  static DdlActivity of(AdminConnection server) {
    Map<String, Long> status = new HashMap<>();
    server
        .rows(
            "SHOW GLOBAL STATUS WHERE Variable_name IN ('Uptime', 'Com_truncate', 'Com_alter_table', 'Com_rename_table', 'Com_create_trigger', 'Com_drop_trigger', 'Com_flush', 'Com_analyze', 'Open_table_definitions')")
        .forEach(row -> status.put(row.text(0), row.number(1)));
    ToLongFunction<String> count = name -> status.getOrDefault(name, 0L);
    long triggers = count.applyAsLong("Com_create_trigger") + count.applyAsLong("Com_drop_trigger");
    long room = Long.parseLong(server.value("SELECT @@global.table_definition_cache"));
    return new DdlActivity(
        TimeUnit.NANOSECONDS.toSeconds(System.nanoTime()) - count.applyAsLong("Uptime"),
        count.applyAsLong("Com_truncate") + count.applyAsLong("Com_alter_table"),
        triggers + count.applyAsLong("Com_rename_table"),
        triggers + count.applyAsLong("Com_flush") + count.applyAsLong("Com_analyze"),
        count.applyAsLong("Open_table_definitions") >= room * 0.9);
  }

  boolean hasDdlSince(DdlActivity before) {
    return rowChanges != before.rowChanges || redefinitions != before.redefinitions;
  }

  /**
   * Why the server has loaded a table again. Without a harmless reason it was DDL, even if none has
   * begun since: that may have waited for the table.
   */
  Change explainReload(DdlActivity before) {
    boolean harmless = reloads != before.reloads || evicts || before.evicts;
    return harmless && rowChanges == before.rowChanges ? Change.RELOADED : Change.ROWS;
  }

  /** What may have become of a table that nothing has watched meanwhile. */
  Change explainGap(DdlActivity before) {
    boolean sameRun = Math.abs(startedAt - before.startedAt) <= CLOCK_SLACK_SECONDS;
    return sameRun && rowChanges != before.rowChanges ? Change.ROWS : Change.UNKNOWN;
  }
}
