package io.quire.counter.maintenance;

import static java.util.Objects.requireNonNull;

import io.quire.control.ddl.DdlListener;
import io.quire.counter.store.Buckets;
import io.quire.counter.store.CountBy;
import io.quire.counter.store.CounterLayout;
import io.quire.counter.store.Triggers;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TableErrors;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnections;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Installs, repairs and removes counters, online. Calls block, and report each physical table. */
public final class Counters implements DdlListener {
  private static final Logger LOG = LoggerFactory.getLogger(Counters.class);
  private static final int[] NO_RIGHT_TO_TRIGGERS = {1419, 1142, 1227};
  private static final int TRIGGER_EXISTS = 1359;

  private final ShardMap map;
  private final Consumer<String> report;

  private final Throttle throttle;

  public Counters(ShardMap map, Consumer<String> report) {
    this(map, report, Throttle.FULL);
  }

  public Counters(ShardMap map, Consumer<String> report, Throttle throttle) {
    this.throttle = throttle;
    this.map = map;
    this.report = report;
  }

  /** How many of a table's physical tables have a sound counter. Changes nothing. */
  public static long countedParts(ShardedTable table, AdminConnections connections) {
    OrphanTriggers orphans = new OrphanTriggers(connections);
    return table.parts().stream()
        .filter(part -> orphans.of(part.table()).isEmpty())
        .map(part -> new TableCounter(part.table(), connections))
        .filter(counter -> counter.ready() != null && !counter.isBroken())
        .count();
  }

  /** A notice for each physical table whose counter is kept by other columns than the map lists. */
  public static List<String> outdated(ShardedTable table, AdminConnections connections) {
    List<String> notices = new ArrayList<>();
    if (table.rule().cache() && !table.rule().counter()) {
      notices.add(table.name() + ": cache: true has no effect on a table without counters.");
    }
    Map<PhysicalTable, CounterLayout> layouts =
        CounterBatch.ready(
            table.rule().counter() ? table.rule().physical() : List.of(), connections);
    for (TableShard part : table.parts()) {
      CounterLayout ready = layouts.get(part.table());
      boolean needed = !table.isUnion() || !table.countBy().isEmpty();
      if (needed && ready != null && !ready.countBy().equals(CountBy.of(table, part))) {
        notices.add(
            "%s: the counter of %s is not kept by the columns that count_by lists now, so filters on them scan. Run install%s."
                .formatted(
                    table.name(),
                    part,
                    table.isUnion()
                        ? ", with the same count_by for all tables that share it"
                        : ""));
      }
      if (table.rule().cache() && ready != null && !ready.countsWrites()) {
        notices.add(
            "%s: the triggers of %s were made without cache: true, so nothing of it is cached. Run install."
                .formatted(table.name(), part));
      }
    }
    return notices;
  }

  /** Says whether the servers allowed it. Where they do not, the table is scanned. */
  public boolean install(ShardedTable table, AdminConnections connections) {
    return install(table, physical -> true, connections);
  }

  /** As {@link #install(ShardedTable, AdminConnections)}, for some physical tables. */
  public boolean install(
      ShardedTable table, Predicate<PhysicalTable> chosen, AdminConnections connections) {
    int seconds = BucketWidths.choose(map, table, connections, throttle);
    OrphanTriggers orphans = new OrphanTriggers(connections);
    for (TableShard part :
        table.parts().stream().filter(part -> chosen.test(part.table())).toList()) {
      TableCounter counter = new TableCounter(part.table(), connections).locked();
      try {
        say(table, part, throttle.run(() -> install(table, part, seconds, connections, orphans)));
      } catch (SqlError error) {
        if (!SqlError.is(error, NO_RIGHT_TO_TRIGGERS)) {
          throw error;
        }
        LOG.warn(
            "{} gets no counter and will be scanned. {}. Grant TRIGGER and, with the binary log on, SUPER or log_bin_trust_function_creators; then run install.",
            part,
            error.getMessage());
        return false;
      } finally {
        counter.release();
      }
    }
    return true;
  }

  private String install(
      ShardedTable table,
      TableShard part,
      int seconds,
      AdminConnections connections,
      OrphanTriggers orphans) {
    TableCounter counter = new TableCounter(part.table(), connections);
    if (counter.triggers().anyHidden()) {
      throw TableErrors.triggersOutOfReach(part.toString());
    }
    if (counter.hasOrphans()) {
      orphans.forget(part.table().database());
    }
    if (!orphans.of(part.table()).isEmpty()) {
      counter.distrust();
      orphans.drop(part.table());
    }
    if (counter.triggers().wouldMissCascades()) {
      CounterBatch.of(List.of(part.table()), connections).forEach(CounterBatch::remove);
      return "left to be scanned, since a foreign key changes its rows without firing triggers";
    }
    CounterLayout ready = counter.isBroken() ? null : counter.ready();
    CounterLayout mapped = CounterLayout.of(map, table, part, seconds);
    CounterLayout wanted =
        ready != null && isCountedForAnother(map, table, part)
            ? ready.countingWritesAs(mapped)
            : mapped;
    if (!wanted.equals(ready)) {
      return "counted " + counter.install(wanted) + " rows";
    }
    return counter.isSealed() && counter.passesAudit(part)
        ? "already counted"
        : "counted " + counter.reconcile(wanted).rows() + " rows";
  }

  public void recount(
      ShardedTable table, Predicate<PhysicalTable> chosen, AdminConnections connections) {
    OrphanTriggers orphans = new OrphanTriggers(connections);
    Set<PhysicalTable> broken = new HashSet<>();
    for (TableShard part :
        table.parts().stream().filter(part -> chosen.test(part.table())).toList()) {
      TableCounter counter = new TableCounter(part.table(), connections).locked();
      CounterLayout layout = counter.ready();
      if (layout == null && !counter.isWanted()) {
        say(table, part, "has no counter; install adds one");
      } else if (layout == null || counter.isBroken() || !orphans.of(part.table()).isEmpty()) {
        broken.add(part.table());
      } else {
        TableCounter.Tally tally = throttle.run(() -> counter.reconcile(layout));
        say(
            table,
            part,
            tally.rows()
                + " rows, "
                + (tally.agreed()
                    ? "as counted"
                    : "repaired: the counter had "
                        + (tally.rows() - tally.missed())
                        + (tally.missed() == 0 ? ", some under the wrong time or value" : "")));
      }
      counter.release();
    }
    if (!broken.isEmpty()) {
      install(table, broken::contains, connections);
    }
    outdated(table, connections).forEach(report);
  }

  /**
   * Takes the map's tables rather than served ones, so that it works whatever state they are in.
   */
  public void uninstall(List<PhysicalTable> tables, AdminConnections connections) {
    OrphanTriggers orphans = new OrphanTriggers(connections);
    for (PhysicalTable table : tables) {
      TableCounter counter = new TableCounter(table, connections).locked();
      if (counter.triggers().anyHidden()) {
        throw TableErrors.triggersOutOfReach(table.toString());
      }
      counter.distrust();
      orphans.drop(table);
      CounterBatch.of(List.of(table), connections).forEach(CounterBatch::remove);
      counter.release();
      report.accept(table + ": no counter left");
    }
    for (Database database : tables.stream().map(PhysicalTable::database).distinct().toList()) {
      if (!Triggers.dropTablesIfUnused(connections.to(database))) {
        report.accept(
            database.label()
                + ": the counter tables stay, since triggers on other tables write to them");
      }
    }
  }

  @Override
  public void created(ShardedTable table, AdminConnections connections) {
    if (table.rule().counter() && !installNew(table, connections)) {
      install(table, connections);
    }
  }

  /** Says whether it is done. If not, {@link #install} can go on from wherever it stopped. */
  private boolean installNew(ShardedTable table, AdminConnections connections) {
    Map<PhysicalTable, CounterLayout> layouts =
        table.parts().stream()
            .collect(
                Collectors.toMap(
                    TableShard::table, part -> CounterLayout.of(map, table, part, Buckets.HOUR)));
    for (CounterBatch batch : CounterBatch.of(table.rule().physical(), connections)) {
      batch.locked();
      try {
        if (!batch.install(physical -> requireNonNull(layouts.get(physical)))) {
          return false;
        }
      } catch (SqlError error) {
        if (!SqlError.is(error, NO_RIGHT_TO_TRIGGERS) && error.code() != TRIGGER_EXISTS) {
          throw error;
        }
        return false;
      } finally {
        batch.release();
      }
    }
    return true;
  }

  @Override
  public void emptying(List<PhysicalTable> tables, AdminConnections connections) {
    CounterBatch.of(tables, connections).forEach(batch -> batch.locked().distrust());
  }

  @Override
  public void resumed(ShardedTable table, AdminConnections connections) {
    restore(table, part -> true, connections);
  }

  /** Installs again what was there before, and nothing that was uninstalled. */
  private void restore(
      ShardedTable table, Predicate<TableShard> needed, AdminConnections connections) {
    Set<PhysicalTable> wanted =
        table.parts().stream()
            .filter(needed)
            .map(TableShard::table)
            .filter(physical -> counts(physical, connections))
            .collect(Collectors.toSet());
    if (!wanted.isEmpty()) {
      install(table, wanted::contains, connections);
    }
  }

  @Override
  public boolean counts(PhysicalTable table, AdminConnections connections) {
    return new TableCounter(table, connections).isWanted();
  }

  /** The triggers go first, since a writer would fail on one that names a missing column. */
  @Override
  public void altering(
      PhysicalTable table,
      List<String> columns,
      boolean removesRows,
      AdminConnections connections) {
    TableCounter counter = new TableCounter(table, connections).locked();
    if (removesRows ? counter.triggers().exist() : counter.triggers().readAnyOf(columns)) {
      counter.suspend();
    } else if (counter.isBroken()) {
      counter.distrust();
    }
  }

  @Override
  public void rebuilt(PhysicalTable table, AdminConnections connections) {
    TableCounter counter = new TableCounter(table, connections).locked();
    counter.renew();
    // Once more for the hold that altering took, if it came before.
    counter.release();
    counter.release();
  }

  @Override
  public void altered(ShardedTable table, AdminConnections connections) {
    restore(
        table,
        part -> {
          TableCounter counter = new TableCounter(part.table(), connections);
          CounterLayout ready = counter.ready();
          return ready == null
              || counter.isBroken()
              || !ready.equals(CounterLayout.of(map, table, part, ready.buckets().seconds()));
        },
        connections);
  }

  @Override
  public void dropped(List<PhysicalTable> tables, AdminConnections connections) {
    CounterBatch.of(tables, connections).forEach(batch -> batch.locked().remove());
  }

  /** A union shares a counter with the table that writes there, and that table's columns win. */
  static boolean isCountedForAnother(ShardMap map, ShardedTable table, TableShard part) {
    return table.isUnion()
        && map.sharing(table.rule()).stream()
            .anyMatch(
                other ->
                    other.method() != TableRule.Method.UNION
                        && other.physical().contains(part.table()));
  }

  private void say(ShardedTable table, TableShard part, String what) {
    report.accept(
        "[" + (part.position() + 1) + "/" + table.parts().size() + "] " + part + ": " + what);
  }
}
