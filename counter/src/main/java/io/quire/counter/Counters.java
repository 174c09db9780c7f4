package io.quire.counter;

import io.quire.router.admin.AdminConnections;
import io.quire.router.catalog.Part;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.error.SqlError;
import io.quire.router.error.TableErrors;
import io.quire.router.map.Database;
import io.quire.router.map.PhysicalTable;
import io.quire.router.map.ShardMap;
import io.quire.router.map.TableRule;
import io.quire.router.upkeep.TableUpkeep;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Installs, repairs and removes counters, online. Calls block, and report each physical table. */
public final class Counters implements TableUpkeep {
  private static final Logger LOG = LoggerFactory.getLogger(Counters.class);
  private static final int[] NO_RIGHT_TO_TRIGGERS = {1419, 1142, 1227};

  private final ShardMap map;
  private final Consumer<String> report;

  private final Pace pace;

  public Counters(ShardMap map, Consumer<String> report) {
    this(map, report, Pace.FULL);
  }

  public Counters(ShardMap map, Consumer<String> report, Pace pace) {
    this.pace = pace;
    this.map = map;
    this.report = report;
  }

  /** How many of a table's physical tables have a sound counter. Changes nothing. */
  public static long countedParts(ShardedTable table, AdminConnections connections) {
    Strays strays = new Strays(connections);
    return table.parts().stream()
        .filter(part -> strays.of(part.table()).isEmpty())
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
    for (Part part : table.rule().counter() ? table.parts() : List.<Part>of()) {
      Layout ready = new TableCounter(part.table(), connections).ready();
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
    int seconds = BucketWidths.choose(map, table, connections, pace);
    Strays strays = new Strays(connections);
    for (Part part : table.parts().stream().filter(part -> chosen.test(part.table())).toList()) {
      TableCounter counter = new TableCounter(part.table(), connections).locked();
      try {
        say(table, part, pace.run(() -> install(table, part, seconds, counter, strays)));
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
      ShardedTable table, Part part, int seconds, TableCounter counter, Strays strays) {
    if (counter.triggers().anyHidden()) {
      throw TableErrors.triggersOutOfReach(part.toString());
    }
    if (counter.hasStrays()) {
      strays.forget(part.table().database());
    }
    if (!strays.of(part.table()).isEmpty()) {
      counter.distrust();
      strays.drop(part.table());
    }
    if (counter.triggers().wouldMissCascades()) {
      counter.remove();
      return "left to be scanned, since a foreign key changes its rows without firing triggers";
    }
    Layout ready = counter.isBroken() ? null : counter.ready();
    Layout mapped = Layout.of(map, table, part, seconds);
    Layout wanted =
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
    Strays strays = new Strays(connections);
    Set<PhysicalTable> broken = new HashSet<>();
    for (Part part : table.parts().stream().filter(part -> chosen.test(part.table())).toList()) {
      TableCounter counter = new TableCounter(part.table(), connections).locked();
      Layout layout = counter.ready();
      if (layout == null && !counter.isWanted()) {
        say(table, part, "has no counter; install adds one");
      } else if (layout == null || counter.isBroken() || !strays.of(part.table()).isEmpty()) {
        broken.add(part.table());
      } else {
        TableCounter.Tally tally = pace.run(() -> counter.reconcile(layout));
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
    Strays strays = new Strays(connections);
    for (PhysicalTable table : tables) {
      TableCounter counter = new TableCounter(table, connections).locked();
      if (counter.triggers().anyHidden()) {
        throw TableErrors.triggersOutOfReach(table.toString());
      }
      counter.distrust();
      strays.drop(table);
      counter.remove();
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
    if (table.rule().counter()) {
      install(table, connections);
    }
  }

  @Override
  public void emptying(PhysicalTable table, AdminConnections connections) {
    new TableCounter(table, connections).locked().distrust();
  }

  @Override
  public void resumed(ShardedTable table, AdminConnections connections) {
    restore(table, part -> true, connections);
  }

  /** Installs again what was there before, and nothing that was uninstalled. */
  private void restore(ShardedTable table, Predicate<Part> needed, AdminConnections connections) {
    Set<PhysicalTable> wanted =
        table.parts().stream()
            .filter(needed)
            .map(Part::table)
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
          Layout ready = counter.ready();
          return ready == null
              || counter.isBroken()
              || !ready.equals(Layout.of(map, table, part, ready.buckets().seconds()));
        },
        connections);
  }

  @Override
  public void dropped(PhysicalTable table, AdminConnections connections) {
    new TableCounter(table, connections).locked().remove();
  }

  /** A union shares a counter with the table that writes there, and that table's columns win. */
  static boolean isCountedForAnother(ShardMap map, ShardedTable table, Part part) {
    return table.isUnion()
        && map.sharing(table.rule()).stream()
            .anyMatch(
                other ->
                    other.method() != TableRule.Method.UNION
                        && other.physical().contains(part.table()));
  }

  private void say(ShardedTable table, Part part, String what) {
    report.accept(
        "[" + (part.position() + 1) + "/" + table.parts().size() + "] " + part + ": " + what);
  }
}
