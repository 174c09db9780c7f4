package io.quire.counter.maintenance;

import static java.util.Objects.requireNonNull;

import io.quire.control.ddl.DdlListener;
import io.quire.counter.fold.CounterBuilder;
import io.quire.counter.store.CounterLayout;
import io.quire.counter.store.CounterTables;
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
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Installs, repairs and removes counters, online. Calls block, and report each physical table. */
public final class Counters implements DdlListener {
  private static final Logger LOG = LoggerFactory.getLogger(Counters.class);
  static final int[] NO_RIGHT_TO_TRIGGERS = {1419, 1142, 1227};
  private static final int TRIGGER_EXISTS = 1359;
  private static final int ROW_TOO_LONG = 1118;
  private static final int LOCK_WAIT_TIMEOUT = 1205;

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

  /** Says whether the servers allowed it. Where they do not, the table is scanned. */
  public boolean install(ShardedTable table, AdminConnections connections) {
    return install(table, physical -> true, connections);
  }

  /** As {@link #install(ShardedTable, AdminConnections)}, for some physical tables. */
  public boolean install(
      ShardedTable table, Predicate<PhysicalTable> chosen, AdminConnections connections) {
    OrphanTriggers orphans = new OrphanTriggers(connections);
    List<TableShard> parts =
        table.parts().stream().filter(part -> chosen.test(part.table())).toList();
    List<PhysicalTable> changed = new ArrayList<>();
    boolean all = true;
    for (TableShard part : parts) {
      TableCounter counter = new TableCounter(part.table(), connections).locked();
      try {
        if (isReplicated(part, connections)) {
          all &= leaveToSource(table, part, counter);
        } else {
          say(table, part, throttle.run(() -> install(table, part, connections, orphans)));
          changed.add(part.table());
        }
      } catch (SqlError error) {
        if (error.code() == ROW_TOO_LONG) {
          LOG.warn("{} gets no counter and will be scanned. {}", part, error.getMessage());
          return false;
        }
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
    dropFirstFormat(changed, connections);
    return all;
  }

  private static boolean isReplicated(TableShard part, AdminConnections connections) {
    return Replication.of(connections.to(part.table().database())).feeds(part.table());
  }

  /** Says whether the source has a counter. A change made here could stop the replication. */
  private boolean leaveToSource(ShardedTable table, TableShard part, TableCounter counter) {
    if (counter.ready() != null && !counter.isBroken()) {
      say(table, part, "counted on its server's source");
      return true;
    }
    LOG.warn("{} gets no counter and will be scanned: {}.", part, Replication.NO_TRIGGERS);
    return false;
  }

  private String install(
      ShardedTable table, TableShard part, AdminConnections connections, OrphanTriggers orphans) {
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
    CounterLayout mapped = CounterLayout.of(map, table, part);
    CounterLayout wanted =
        ready != null && isCountedForAnother(map, table, part)
            ? ready.countingWritesAs(mapped)
            : mapped;
    if (wanted.equals(ready) && !counter.unlogged().areMany() && counter.totalAgrees()) {
      return "already counted";
    }
    return "counted "
        + counter.reporting(progress -> say(table, part, progress)).install(wanted)
        + " rows"
        + confinement(counter);
  }

  private static String confinement(TableCounter counter) {
    return counter.isConfined()
        ? ", for this server only: some writes were not logged as rows, so replicas scan the table."
            + " Once they have the same rows, run uninstall and install on it."
        : "";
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
      } else if (layout == null
          || counter.isBroken()
          || !orphans.of(part.table()).isEmpty()
          || counter.unlogged().areMany()
          || isReplicated(part, connections)) {
        broken.add(part.table());
      } else {
        CounterBuilder.Tally tally =
            throttle.run(
                () -> counter.reporting(progress -> say(table, part, progress)).reconcile(layout));
        say(
            table,
            part,
            tally.rows()
                + " rows, "
                + (tally.agreed()
                    ? "as counted"
                    : "repaired: the counter had "
                        + (tally.rows() - tally.missed())
                        + (tally.missed() == 0 ? ", some under the wrong time or value" : ""))
                + confinement(counter));
      }
      counter.release();
    }
    if (!broken.isEmpty()) {
      install(table, broken::contains, connections);
    }
    CounterNotices.on(map, table, connections).forEach(report);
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
    dropFirstFormat(tables, connections);
    for (Database database : tables.stream().map(PhysicalTable::database).distinct().toList()) {
      if (!new CounterTables(connections.to(database)).dropIfUnused()) {
        report.accept(
            database.label() + ": the counter tables stay, since other tables have counters");
      }
    }
  }

  @Override
  public void created(ShardedTable table, AdminConnections connections) {
    if (table.rule().counter() && !inBatches(table, CounterBatch::install, connections)) {
      install(table, connections);
    }
  }

  /** Says whether it is done. If not, {@link #install} can go on from wherever it stopped. */
  private boolean inBatches(
      ShardedTable table,
      BiPredicate<CounterBatch, Function<PhysicalTable, CounterLayout>> step,
      AdminConnections connections) {
    Map<PhysicalTable, CounterLayout> layouts =
        table.parts().stream()
            .collect(
                Collectors.toMap(TableShard::table, part -> CounterLayout.of(map, table, part)));
    for (CounterBatch batch : CounterBatch.of(table.rule().physical(), connections)) {
      batch.locked();
      try {
        if (!step.test(batch, physical -> requireNonNull(layouts.get(physical)))) {
          return false;
        }
      } catch (SqlError error) {
        if (!SqlError.is(error, NO_RIGHT_TO_TRIGGERS)
            && !SqlError.is(error, TRIGGER_EXISTS, ROW_TOO_LONG, LOCK_WAIT_TIMEOUT)) {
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
    if (!inBatches(table, CounterBatch::restart, connections)) {
      restore(table, part -> true, connections);
    }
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
              || !ready.equals(CounterLayout.of(map, table, part));
        },
        connections);
  }

  @Override
  public void dropped(List<PhysicalTable> tables, AdminConnections connections) {
    List<CounterBatch> batches = CounterBatch.of(tables, connections);
    batches.forEach(batch -> batch.locked().distrust());
    tables.forEach(new OrphanTriggers(connections)::drop);
    batches.forEach(CounterBatch::remove);
    dropFirstFormat(tables, connections);
  }

  private static void dropFirstFormat(List<PhysicalTable> replaced, AdminConnections connections) {
    replaced.stream()
        .map(PhysicalTable::database)
        .distinct()
        .forEach(database -> new CounterTables(connections.to(database)).dropFirstFormatIfUnused());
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
