package io.quire.counter.store;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.LockRetryingDdl;
import io.quire.router.metadata.OwnNames;
import io.quire.router.schema.Column;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * The triggers that count one physical table.
 *
 * <p>They only append, so no writer waits for another. They are made in a mode that is not strict,
 * and MySQL keeps a trigger's warnings from its caller, so no value can fail or disturb a write.
 */
public final class Triggers {
  private static final List<String> EVENTS = List.of("INSERT", "UPDATE", "DELETE");

  private static final int NO_SUCH_COLUMN = 1054;
  private static final Pattern COLUMN = Pattern.compile("(?:NEW|OLD)\\.(`(?:[^`]|``)++`)");

  /**
   * A delta's kind and id. Replicas get a delta only if the write is logged as rows. A replica that
   * applies a statement has no user, and makes a delta of its own.
   */
  private static final String KEY =
      "IF((NOT @@sql_log_bin OR @@binlog_format = 'STATEMENT' OR USER() = '') AND @@log_bin, %s, %s + CONNECTION_ID() %% %s), UUID_SHORT()"
          .formatted(CounterTable.UNLOGGED, CounterTable.FIRST_DELTA, CounterTable.DELTA_KINDS);

  private final AdminConnection shard;
  private final Dictionary dictionary;
  private final String table;

  public Triggers(AdminConnection shard, String table) {
    this.shard = shard;
    this.dictionary = new Dictionary(shard);
    this.table = table;
  }

  /**
   * An account without the TRIGGER privilege is listed none, and learns of one only by asking for
   * it.
   */
  public boolean anyHidden() {
    return names().stream().anyMatch(dictionary::hidesTrigger);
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

  /** Whether they name a column or a counter that is gone, and so fail the table's writers. */
  public boolean failWriters() {
    String text = String.join(" ", bodies().values());
    String counter = CounterTable.name(table);
    return failWriters(shard, table, text)
        || (text.contains(SqlBuilder.quoted(counter)) && !dictionary.has(counter));
  }

  /** Whether any triggers of a table, given their text, name a column that is gone. */
  public static boolean failWriters(AdminConnection shard, String table, String text) {
    String columns =
        COLUMN
            .matcher(text)
            .results()
            .map(found -> found.group(1))
            .distinct()
            .collect(joining(", "));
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

  /** The counter's tables must be there. */
  public void create(CounterLayout layout) {
    createSql(layout).forEach(new LockRetryingDdl(shard, table)::execute);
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
    List<Column> copied = layout.copied();
    String arrive = delta(1, "NEW.", copied);
    String leave = delta(-1, "OLD.", copied);
    return switch (event) {
      case "INSERT" -> insert(copied, arrive);
      case "DELETE" -> insert(copied, leave);
      default ->
          "IF NOT (%s) THEN %s;%s END IF"
              .formatted(
                  copied.isEmpty()
                      ? "TRUE"
                      : copied.stream().map(Triggers::unchanged).collect(joining(" AND ")),
                  insert(copied, leave + ", " + arrive),
                  layout.countsWrites()
                      ? " ELSE " + insert(List.of(), delta(0, "", List.of())) + ";"
                      : "");
    };
  }

  private String insert(List<Column> copied, String deltas) {
    return "INSERT INTO %s (%s, %s, %s%s) VALUES %s"
        .formatted(
            SqlBuilder.quoted(CounterTable.name(table)),
            CounterTable.KIND,
            CounterTable.ID,
            CounterTable.ROWS,
            listed("", copied),
            deltas);
  }

  private static String delta(int rows, String row, List<Column> copied) {
    return "(" + KEY + ", " + rows + listed(row, copied) + ")";
  }

  private static String listed(String row, List<Column> columns) {
    return columns.stream()
        .map(column -> ", " + row + SqlBuilder.quoted(column.name()))
        .collect(joining());
  }

  /** Compares what is stored, where MySQL would go by a collation or by the writer's local time. */
  private static String unchanged(Column column) {
    String stored =
        switch (column.kind()) {
          case TIMESTAMP -> "UNIX_TIMESTAMP(%s)";
          case TEXT -> "CAST(%s AS BINARY)";
          case ORDINAL -> "CAST(%s AS UNSIGNED)";
          default -> "%s";
        };
    String name = SqlBuilder.quoted(column.name());
    return stored.formatted("OLD." + name) + " <=> " + stored.formatted("NEW." + name);
  }
}
