package io.quire.counter.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.LockRetryingDdl;
import io.quire.router.metadata.NamedLock;
import io.quire.router.metadata.OwnNames;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * The triggers that count one physical table.
 *
 * <p>No two writers share a delta row, since its key has their connection in it. It also has the
 * current second, so compaction deletes only keys that no one will write again: deleting any other
 * would leave gap locks on which users' writes deadlock.
 */
public final class Triggers {
  private static final List<String> EVENTS = List.of("INSERT", "UPDATE", "DELETE");

  private static final int LOCK_SECONDS = 120;
  private static final int NO_SUCH_COLUMN = 1054;
  private static final Pattern COLUMN = Pattern.compile("(?:NEW|OLD)\\.(`(?:[^`]|``)++`)");

  /** Held to make triggers, and to drop the tables that they write. */
  private static final NamedLock TABLES_LOCK = NamedLock.inDatabase("counter tables");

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
  private final Dictionary dictionary;
  private final String table;

  public Triggers(AdminConnection shard, String table) {
    this.shard = shard;
    this.dictionary = new Dictionary(shard);
    this.table = table;
  }

  /**
   * Drops the counter tables unless a trigger may write to them, which would then fail its writer.
   * Says whether they are gone.
   */
  public static boolean dropTablesIfUnused(AdminConnection shard) {
    Dictionary dictionary = new Dictionary(shard);
    String database = shard.database().name();
    NamedLock.Held lock = lockTables(shard);
    try (lock) {
      boolean unused =
          dictionary.triggersIn(database).stream()
                  .noneMatch(
                      trigger ->
                          trigger.body().toLowerCase(Locale.ROOT).contains(CounterTables.DELTAS))
              && dictionary.tablesIn(database).stream()
                  .noneMatch(table -> new Triggers(shard, table).anyHidden());
      if (unused) {
        new CounterTables(shard).drop();
      }
      return unused;
    }
  }

  /** Runs statements that make triggers, once the tables that those write are there to stay. */
  public static void creating(AdminConnection shard, Runnable statements) {
    NamedLock.Held lock = lockTables(shard);
    try (lock) {
      CounterTables tables = new CounterTables(shard);
      tables.create();
      tables.requireWritable();
      statements.run();
    }
  }

  private static NamedLock.Held lockTables(AdminConnection shard) {
    return TABLES_LOCK.acquire(
        shard,
        LOCK_SECONDS,
        () ->
            Errors.busy("Another install or uninstall is at work on " + shard.database().label()));
  }

  /**
   * An account without the TRIGGER privilege is listed none, and learns of one only by asking for
   * it.
   */
  public boolean anyHidden() {
    return names().stream().anyMatch(dictionary::hidesTrigger);
  }

  /** Whether this account made them, and the server would let it do so again. */
  public boolean areReplaceable() {
    return !anyHidden()
        && dictionary.binaryLogAllowsTriggers()
        && dictionary.triggersNamed(names()).stream().allMatch(Dictionary.Trigger::isMine);
  }

  public boolean exist() {
    return !bodies().isEmpty();
  }

  public boolean readAnyOf(List<String> columns) {
    String all = String.join(" ", bodies().values()).toLowerCase(Locale.ROOT);
    return columns.stream()
        .anyMatch(column -> all.contains(SqlBuilder.quoted(column).toLowerCase(Locale.ROOT)));
  }

  public boolean areExactly(CounterLayout layout) {
    return areExactly(layout, dictionary.triggersOn(List.of(table)));
  }

  /** For a caller that has read the triggers of many tables at once. */
  public boolean areExactly(CounterLayout layout, List<Dictionary.Trigger> found) {
    return bodies(
            found.stream().filter(trigger -> trigger.table().equalsIgnoreCase(table)).toList())
        .equals(
            EVENTS.stream()
                .collect(Collectors.toMap(event -> event, event -> body(event, layout))));
  }

  /** Whether a foreign key changes this table's rows, which MySQL does without firing triggers. */
  public boolean wouldMissCascades() {
    return dictionary.foreignKeysOf(List.of(table)).stream()
        .anyMatch(Dictionary.ForeignKey::cascades);
  }

  /** Whether they name a column that is gone, and so fail the table's writers. */
  public boolean failWriters() {
    return failWriters(shard, table, String.join(" ", bodies().values()));
  }

  /** The same for any triggers of a table, given their text. */
  public static boolean failWriters(AdminConnection shard, String table, String text) {
    String columns =
        COLUMN
            .matcher(text)
            .results()
            .map(found -> found.group(1))
            .distinct()
            .collect(Collectors.joining(", "));
    try {
      if (!columns.isEmpty()) {
        shard.execute("SELECT " + columns + " FROM " + SqlBuilder.quoted(table) + " LIMIT 0");
      }
      return false;
    } catch (SqlError error) {
      if (error.code() != NO_SUCH_COLUMN) {
        throw error;
      }
      return true;
    }
  }

  public void create(CounterLayout layout) {
    creating(shard, () -> createSql(layout).forEach(new LockRetryingDdl(shard, table)::execute));
  }

  public List<String> createSql(CounterLayout layout) {
    return EVENTS.stream()
        .map(event -> createSql(name(event), event, table, body(event, layout)))
        .toList();
  }

  /** A trigger that runs after each row of an event. */
  public static String createSql(String name, String event, String table, String body) {
    return "CREATE TRIGGER %s AFTER %s ON %s FOR EACH ROW %s"
        .formatted(SqlBuilder.quoted(name), event, SqlBuilder.quoted(table), body);
  }

  public void drop() {
    dropSql().forEach(new LockRetryingDdl(shard, table)::execute);
  }

  /** Asks first, since an account that may not make triggers may not even try to drop one. */
  public List<String> dropSql() {
    return dictionary.triggersNamed(names()).stream()
        .map(trigger -> dropSql(trigger.name()))
        .toList();
  }

  public static String dropSql(String trigger) {
    return "DROP TRIGGER IF EXISTS " + SqlBuilder.quoted(trigger);
  }

  private Map<String, String> bodies() {
    return bodies(dictionary.triggersOn(List.of(table)));
  }

  private Map<String, String> bodies(List<Dictionary.Trigger> found) {
    Map<String, String> bodies = new HashMap<>();
    for (Dictionary.Trigger trigger : found) {
      if (trigger.name().equals(name(trigger.event()))) {
        bodies.put(trigger.event(), trigger.body());
      }
    }
    return bodies;
  }

  public List<String> names() {
    return EVENTS.stream().map(this::name).toList();
  }

  private String name(String event) {
    return OwnNames.trigger(event.toLowerCase(Locale.ROOT), table);
  }

  private String body(String event, CounterLayout layout) {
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

  private static String key(CounterLayout layout, String row) {
    return layout.countBy().sql(row) + ", " + layout.buckets().sql(row);
  }

  private String change(String key, int rows, CounterLayout layout) {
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
}
