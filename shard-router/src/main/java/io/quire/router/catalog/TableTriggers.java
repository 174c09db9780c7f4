package io.quire.router.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Modification;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.ddl.Ddl;
import io.quire.protocol.sql.ddl.DdlParser;
import io.quire.protocol.sql.ddl.TriggerBody;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.OwnNames;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Users' triggers on a table, or on any of its physical tables. Quire's own are not among them.
 *
 * @param unfinished a CREATE or DROP TRIGGER that has reached only some physical tables
 */
public record TableTriggers(Set<Trigger> all, @Nullable String unfinished) {
  public static final TableTriggers NONE = new TableTriggers(Set.of(), null);

  /** While a connection has a value in this user variable, skippable triggers do nothing. */
  public static final String SKIP_VARIABLE = "@" + OwnNames.PREFIX + "_skip_triggers";

  /** How the body of a trigger starts that a gateway has put on a physical table. */
  public static final String UNLESS_SKIPPED = "IF " + SKIP_VARIABLE + " IS NULL THEN";

  private static final String ANY_COLUMN = "";

  /**
   * One trigger, which stands for all that are alike but for their names.
   *
   * @param assigned the columns that it may set, in lower case
   * @param skippable whether it heeds {@link #SKIP_VARIABLE}
   */
  public record Trigger(
      String name,
      boolean before,
      Ddl.Trigger.Event event,
      Set<String> assigned,
      boolean skippable) {
    public boolean sets(String column) {
      return assigned.contains(column.toLowerCase(Locale.ROOT)) || assigned.contains(ANY_COLUMN);
    }
  }

  /** Those that fire for such a change of a row. */
  public List<Trigger> on(Ddl.Trigger.Event event) {
    return all.stream().filter(trigger -> trigger.event == event).toList();
  }

  /** The events that a write may cause in its own table. */
  public static Set<Ddl.Trigger.Event> eventsOf(Modification write) {
    if (write instanceof Insert insert) {
      return insert.replaces()
          ? Set.of(Ddl.Trigger.Event.INSERT, Ddl.Trigger.Event.DELETE)
          : insert.onDuplicate().isEmpty()
              ? Set.of(Ddl.Trigger.Event.INSERT)
              : Set.of(Ddl.Trigger.Event.INSERT, Ddl.Trigger.Event.UPDATE);
    }
    return Set.of(((Dml) write).deletes() ? Ddl.Trigger.Event.DELETE : Ddl.Trigger.Event.UPDATE);
  }

  /**
   * Refuses a write in which a trigger would change a value after the gateway has relied on it.
   *
   * @param role what the columns are, such as "the shard key of orders"
   */
  public void requireNotSet(
      Set<Ddl.Trigger.Event> events, Collection<String> columns, String role) {
    for (Trigger trigger : all) {
      for (String column : columns) {
        if (events.contains(trigger.event) && trigger.sets(column)) {
          throw Errors.unsupported(
              "the trigger %s, which sets %s in %s".formatted(trigger.name, column, role),
              "Quire must know that value before the row is written. Set it in the statement, and drop the trigger.");
        }
      }
    }
  }

  public TableTriggers withUnfinished(@Nullable String statement) {
    return new TableTriggers(all, statement);
  }

  /** Asks each database once, and once more for each different trigger that may set a column. */
  public static TableTriggers read(Collection<PhysicalTable> tables, AdminConnections connections) {
    Map<String, Trigger> found = new HashMap<>();
    Dictionary.namesByDatabase(tables)
        .forEach(
            (database, names) -> {
              AdminConnection connection = connections.to(database);
              add(new Dictionary(connection).triggersOn(names), connection, found);
            });
    return new TableTriggers(Set.copyOf(found.values()), null);
  }

  /** Takes the triggers of one table in the connection's database. */
  static TableTriggers of(List<Dictionary.Trigger> listed, AdminConnection connection) {
    Map<String, Trigger> found = new HashMap<>();
    add(listed, connection, found);
    return new TableTriggers(Set.copyOf(found.values()), null);
  }

  private static void add(
      List<Dictionary.Trigger> listed, AdminConnection connection, Map<String, Trigger> found) {
    listed.stream()
        .filter(each -> !OwnNames.isOwn(each.name()))
        .sorted(Comparator.comparing(Dictionary.Trigger::name))
        .forEach(
            each ->
                found.computeIfAbsent(
                    each.timing() + each.event() + each.body(), key -> describe(each, connection)));
  }

  private static Trigger describe(Dictionary.Trigger listed, AdminConnection connection) {
    boolean before = listed.timing().equals("BEFORE");
    Ddl.Trigger.Event event = Ddl.Trigger.Event.valueOf(listed.event());
    return new Trigger(
        listed.name(),
        before,
        event,
        before && event != Ddl.Trigger.Event.DELETE
            ? assigned(listed.name(), connection)
            : Set.of(),
        listed.body().startsWith(UNLESS_SKIPPED));
  }

  /** The dictionary's list has lost the escapes in strings, so this reads the text as written. */
  private static Set<String> assigned(String name, AdminConnection connection) {
    Dictionary.TriggerSource source = new Dictionary(connection).triggerSource(name);
    if (source == null) {
      return Set.of();
    }
    try {
      Tokens text =
          Lexer.lex(
              source.sql().getBytes(UTF_8),
              Dialect.of("utf8mb4", source.sqlMode(), Integer.MAX_VALUE));
      return DdlParser.parse(text) instanceof Ddl.CreateProgram program
          ? TriggerBody.parse(text, program.body().span()).assigned()
          : Set.of(ANY_COLUMN);
    } catch (SqlError unreadable) {
      return Set.of(ANY_COLUMN);
    }
  }
}
