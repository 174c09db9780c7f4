package io.quire.counter.lookup;

import io.quire.control.ddl.DdlListener;
import io.quire.counter.maintenance.Throttle;
import io.quire.protocol.error.SqlError;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.NamedLock;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Installs, repairs and removes lookup indexes, online. Calls block, and report each physical
 * table. What a schema change must do is taken from the servers, since another gateway's map may
 * list an index that this one's lacks.
 */
public record Lookups(ShardMap map, Consumer<String> report, Throttle throttle)
    implements DdlListener {
  private static final Logger LOG = LoggerFactory.getLogger(Lookups.class);
  private static final int[] NO_RIGHT_TO_TRIGGERS = {1419, 1142, 1227};

  /** A notice for each database in which the index that the map lists is not in use. */
  public static List<String> outdated(ShardedTable table, AdminConnections connections) {
    return table.rule().lookup().isEmpty()
        ? List.of()
        : ShardLookup.of(table.rule(), connections).stream()
            .filter(lookup -> !lookup.isComplete())
            .map(
                lookup ->
                    "%s: the lookup index in %s is not built, so each table there is asked. Run install, which builds it or says why it cannot."
                        .formatted(table.name(), lookup.tables().get(0).database().label()))
            .toList();
  }

  /** The DDL that {@link #install} would send to each database. */
  public static Map<Database, List<String>> script(
      TableRule rule, Predicate<PhysicalTable> chosen, AdminConnections connections) {
    Map<Database, List<String>> sections = new LinkedHashMap<>();
    if (!rule.lookup().isEmpty()) {
      ShardLookup.of(rule, connections)
          .forEach(
              lookup ->
                  sections.put(lookup.tables().get(0).database(), lookup.triggersSql(chosen)));
    }
    return sections;
  }

  /** Makes the index what the map says, which may be none. Says whether that was possible. */
  public boolean install(
      TableRule rule, Predicate<PhysicalTable> chosen, AdminConnections connections) {
    if (rule.lookup().isEmpty()) {
      uninstall(rule, chosen, connections);
      return true;
    }
    boolean complete = true;
    for (ShardLookup lookup : ShardLookup.of(rule, connections)) {
      if (lookup.tables().stream().anyMatch(chosen) && lookup.isCreated()) {
        complete &= install(lookup, chosen);
      }
    }
    return complete;
  }

  private boolean install(ShardLookup lookup, Predicate<PhysicalTable> chosen) {
    NamedLock.Held lock = lookup.lock();
    try (lock) {
      lookup.makeTriggers(chosen);
      return lookup.build(chosen, throttle, this::say);
    } catch (SqlError error) {
      if (!SqlError.is(error, NO_RIGHT_TO_TRIGGERS)) {
        throw error;
      }
      LOG.warn(
          "{} gets no lookup index, so each table is asked. {}. Grant TRIGGER and, with the binary log on, SUPER or log_bin_trust_function_creators; then run install.",
          lookup.tables().get(0),
          error.getMessage());
      return false;
    }
  }

  /** Builds the entries again, whatever is on record of them. */
  public void rebuild(
      TableRule rule, Predicate<PhysicalTable> chosen, AdminConnections connections) {
    for (ShardLookup lookup : installed(rule, connections)) {
      NamedLock.Held lock = lookup.lock();
      try (lock) {
        if (!rule.lookup().isEmpty()) {
          lookup.distrust(lookup.tables().stream().filter(chosen).toList());
          install(lookup, chosen);
        }
      }
    }
  }

  /**
   * Builds what has been missed wherever the triggers are in place, and makes none. False if
   * someone else is at work on the index.
   *
   * @param replaced the incarnations of tables whose rows may have changed although their
   *     definitions have not
   */
  public boolean repair(
      TableRule rule, Database database, Set<String> replaced, AdminConnections connections) {
    ShardLookup lookup = new ShardLookup(rule, database, connections);
    NamedLock.Held lock = lookup.tryLock();
    try (lock) {
      if (lock != null && lookup.exists()) {
        lookup.distrust(lookup.withIncarnation(replaced));
        lookup.dropHarmfulTriggers();
        lookup.build(table -> true, throttle, this::say);
      }
      return lock != null;
    }
  }

  public void uninstall(
      TableRule rule, Predicate<PhysicalTable> chosen, AdminConnections connections) {
    for (ShardLookup lookup :
        canHave(rule) ? ShardLookup.of(rule, connections) : List.<ShardLookup>of()) {
      List<PhysicalTable> tables = lookup.tables().stream().filter(chosen).toList();
      if (!tables.isEmpty() && (!rule.lookup().isEmpty() || lookup.exists())) {
        NamedLock.Held lock = lookup.lock();
        try (lock) {
          lookup.remove(tables);
        }
        tables.forEach(table -> say(table, "no lookup index left"));
      }
    }
  }

  @Override
  public void created(ShardedTable table, AdminConnections connections) {
    if (!table.rule().lookup().isEmpty()) {
      install(table.rule(), physical -> true, connections);
    }
  }

  @Override
  public void emptying(List<PhysicalTable> tables, AdminConnections connections) {
    // An entry without its row only costs a query, so nothing has to be done beforehand.
  }

  /** With nothing on record of them, the entries are cleared before they are built. */
  @Override
  public void resumed(ShardedTable table, AdminConnections connections) {
    for (ShardLookup lookup : installed(table.rule(), connections)) {
      NamedLock.Held lock = lookup.lock();
      try (lock) {
        lookup.distrust(lookup.tables());
      }
    }
    altered(table, connections);
  }

  @Override
  public boolean counts(PhysicalTable table, AdminConnections connections) {
    return installedFor(table, connections) != null;
  }

  /**
   * Holds the index until {@link #rebuilt}, so that no gateway takes the change for a direct one.
   */
  @Override
  public void altering(
      PhysicalTable table,
      List<String> columns,
      boolean removesRows,
      AdminConnections connections) {
    ShardLookup lookup = installedFor(table, connections);
    if (lookup != null) {
      lookup.lock();
      lookup.prepareAlter(table, columns, removesRows);
    }
  }

  @Override
  public void rebuilt(PhysicalTable table, AdminConnections connections) {
    ShardLookup lookup = installedFor(table, connections);
    if (lookup != null) {
      NamedLock.Held lock = lookup.lock();
      try (lock) {
        lookup.renew(table);
      }
      // The hold that altering took, if it came before.
      lookup.unlock();
    }
  }

  @Override
  public void altered(ShardedTable table, AdminConnections connections) {
    if (!table.rule().lookup().isEmpty()) {
      installed(table.rule(), connections).forEach(lookup -> install(lookup, physical -> true));
    }
  }

  @Override
  public void dropped(List<PhysicalTable> tables, AdminConnections connections) {
    TableRule rule = ownerOf(tables.get(0));
    if (rule != null) {
      uninstall(rule, physical -> true, connections);
    }
  }

  private static boolean canHave(TableRule rule) {
    return rule.shardKey() != null;
  }

  private static List<ShardLookup> installed(TableRule rule, AdminConnections connections) {
    return canHave(rule)
        ? ShardLookup.of(rule, connections).stream().filter(ShardLookup::exists).toList()
        : List.of();
  }

  private @Nullable ShardLookup installedFor(PhysicalTable table, AdminConnections connections) {
    TableRule rule = ownerOf(table);
    ShardLookup lookup = rule == null ? null : new ShardLookup(rule, table.database(), connections);
    return lookup != null && lookup.exists() ? lookup : null;
  }

  private @Nullable TableRule ownerOf(PhysicalTable table) {
    return map.tables().values().stream()
        .filter(rule -> canHave(rule) && rule.physical().contains(table))
        .findFirst()
        .orElse(null);
  }

  private void say(PhysicalTable table, String what) {
    report.accept(table + ": " + what);
  }
}
