package io.quire.counter;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.router.admin.AdminConnection;
import io.quire.router.admin.OwnNames;
import io.quire.router.error.Errors;
import io.quire.router.error.SqlError;
import io.quire.router.sql.SqlBuilder;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * The triggers that count one physical table.
 *
 * <p>No two writers share a delta row, since its key has their connection in it. It also has the
 * current second, so the folder deletes only keys that no one will write again: deleting any other
 * would leave gap locks on which users' writes deadlock.
 */
final class Triggers {
  private static final List<String> EVENTS = List.of("INSERT", "UPDATE", "DELETE");
  private static final int LOCK_WAIT_TIMEOUT = 1205;
  private static final int NO_SUCH_TRIGGER = 1360;
  private static final int ATTEMPTS = 60;

  /** Held to make triggers, and to drop the tables that they write. */
  private static final String TABLES_LOCK = "counter tables";

  /** UNIX_TIMESTAMP() alone stands still through a statement, and SYSDATE() alone is local time. */
  private static final String NOW = "UNIX_TIMESTAMP() + TIMESTAMPDIFF(SECOND, NOW(), SYSDATE())";

  /**
   * What one written row adds to the table's version. With 1 for each, a table that lost commits
   * would come to the same version again with other rows.
   */
  private static final String WEIGHT = "CAST(1 + RAND() * 1073741823 AS SIGNED)";

  /** The combination and bucket under which an update is noted that moves no count. */
  private static final String NO_KEY = "'', 0";

  private final AdminConnection shard;
  private final String table;

  Triggers(AdminConnection shard, String table) {
    this.shard = shard;
    this.table = table;
  }

  /**
   * Drops the counter tables unless a trigger may write to them, which would then fail its writer.
   */
  static void dropTablesIfUnused(AdminConnection shard) {
    lockTables(shard);
    if (!anyIn(shard)
        && shard.rows("SHOW TABLES").stream()
            .noneMatch(row -> new Triggers(shard, row.text(0)).anyHidden())) {
      new CounterTables(shard).drop();
    }
    shard.unlock(TABLES_LOCK);
  }

  private static void lockTables(AdminConnection shard) {
    if (!shard.tryLock(TABLES_LOCK, ATTEMPTS * 2)) {
      throw Errors.busy("Another install or uninstall is at work on " + shard.database().label());
    }
  }

  /**
   * An account without the TRIGGER privilege is listed none, and learns of one only by asking for
   * it.
   */
  boolean anyHidden() {
    for (String event : EVENTS) {
      try {
        shard.rows("SHOW CREATE TRIGGER " + SqlBuilder.quoted(name(event)));
      } catch (SqlError error) {
        if (error.code() != NO_SUCH_TRIGGER) {
          return true;
        }
      }
    }
    return false;
  }

  private static boolean anyIn(AdminConnection shard) {
    return !shard
        .rows(
            "SELECT 1 FROM information_schema.triggers WHERE trigger_schema = DATABASE() AND LOCATE('"
                + CounterTables.DELTAS
                + "', action_statement) > 0")
        .isEmpty();
  }

  boolean exist() {
    return !bodies().isEmpty();
  }

  boolean readAnyOf(List<String> columns) {
    String all = String.join(" ", bodies().values()).toLowerCase(Locale.ROOT);
    return columns.stream()
        .anyMatch(column -> all.contains(SqlBuilder.quoted(column).toLowerCase(Locale.ROOT)));
  }

  boolean areExactly(Layout layout) {
    return bodies()
        .equals(
            EVENTS.stream()
                .collect(Collectors.toMap(event -> event, event -> body(event, layout))));
  }

  /** Whether a foreign key changes this table's rows, which MySQL does without firing triggers. */
  boolean wouldMissCascades() {
    return !shard
        .rows(
            "SELECT 1 FROM information_schema.referential_constraints WHERE constraint_schema = DATABASE() AND table_name = "
                + SqlBuilder.literal(table)
                + " AND (update_rule NOT IN ('RESTRICT', 'NO ACTION') OR delete_rule NOT IN ('RESTRICT', 'NO ACTION'))")
        .isEmpty();
  }

  void create(Layout layout) {
    lockTables(shard);
    new CounterTables(shard).create();
    for (String event : EVENTS) {
      patiently(
          "CREATE TRIGGER %s AFTER %s ON %s FOR EACH ROW %s"
              .formatted(
                  SqlBuilder.quoted(name(event)),
                  event,
                  SqlBuilder.quoted(table),
                  body(event, layout)));
    }
    shard.unlock(TABLES_LOCK);
  }

  /** Asks first, since an account that may not make triggers may not even try to drop one. */
  void drop() {
    for (String event : EVENTS) {
      String named =
          "SELECT 1 FROM information_schema.triggers WHERE trigger_schema = DATABASE() AND trigger_name = "
              + SqlBuilder.literal(name(event));
      if (!shard.rows(named).isEmpty()) {
        patiently("DROP TRIGGER IF EXISTS " + SqlBuilder.quoted(name(event)));
      }
    }
  }

  private Map<String, String> bodies() {
    Map<String, String> bodies = new HashMap<>();
    for (AdminConnection.Row row :
        shard.rows(
            "SELECT trigger_name, event_manipulation, action_statement FROM information_schema.triggers"
                + " WHERE trigger_schema = DATABASE() AND event_object_table = "
                + SqlBuilder.literal(table))) {
      if (row.text(0).equals(name(row.text(1)))) {
        bodies.put(row.text(1), row.text(2));
      }
    }
    return bodies;
  }

  private String name(String event) {
    return OwnNames.trigger(event.toLowerCase(Locale.ROOT), table);
  }

  private String body(String event, Layout layout) {
    String arrive = change(key(layout, "NEW."), 1, layout);
    String leave = change(key(layout, "OLD."), -1, layout);
    String stay = layout.countsWrites() ? " ELSE " + change(NO_KEY, 0, layout) + ";" : "";
    return switch (event) {
      case "INSERT" -> arrive;
      case "DELETE" -> leave;
      default ->
          "IF (%s) <> (%s) THEN %s; %s;%s END IF"
              .formatted(key(layout, "OLD."), key(layout, "NEW."), leave, arrive, stay);
    };
  }

  private static String key(Layout layout, String row) {
    return layout.countBy().sql(row) + ", " + layout.buckets().sql(row);
  }

  private String change(String key, int rows, Layout layout) {
    String insert =
        layout.countsWrites()
            ? "delta, writes) VALUES (X'%2$s', %3$s, CONNECTION_ID(), %4$s, %5$s, %6$s) ON DUPLICATE KEY UPDATE writes = writes + %6$s, "
            : "delta) VALUES (X'%2$s', %3$s, CONNECTION_ID(), %4$s, %5$s) ON DUPLICATE KEY UPDATE ";
    return ("INSERT INTO %1$s (table_name, written_at, connection_id, combination, bucket, "
            + insert
            + "delta = delta + %5$s")
        .formatted(
            CounterTables.DELTAS,
            HexFormat.of().formatHex(table.getBytes(UTF_8)),
            NOW,
            key,
            rows,
            WEIGHT);
  }

  /** Writers queue behind DDL that waits for a lock, so it waits only briefly and tries again. */
  private void patiently(String ddl) {
    shard.execute("SET lock_wait_timeout = 1");
    for (int attempt = 1; ; attempt++) {
      try {
        shard.execute(ddl);
        shard.execute("SET lock_wait_timeout = " + AdminConnection.LOCK_WAIT_SECONDS);
        return;
      } catch (SqlError error) {
        if (error.code() != LOCK_WAIT_TIMEOUT) {
          throw error;
        }
        if (attempt == ATTEMPTS) {
          throw Errors.busy(
              "A transaction has kept "
                  + shard.database().label()
                  + "."
                  + table
                  + " in use for over a minute");
        }
        shard.execute("DO SLEEP(0.2)");
      }
    }
  }
}
