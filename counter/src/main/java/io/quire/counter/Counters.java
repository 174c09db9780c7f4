package io.quire.counter;

import static java.util.Objects.requireNonNull;

import io.quire.router.admin.AdminConnection;
import io.quire.router.admin.AdminConnections;
import io.quire.router.catalog.Part;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableUpkeep;
import io.quire.router.error.SqlError;
import io.quire.router.error.TableErrors;
import io.quire.router.map.Database;
import io.quire.router.map.PhysicalTable;
import io.quire.router.map.ShardMap;
import io.quire.router.map.TableRule;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Installs, repairs and removes counters, online. Calls block, and report each physical table. */
public final class Counters implements TableUpkeep {
  private static final Logger LOG = LoggerFactory.getLogger(Counters.class);
  private static final int[] NO_RIGHT_TO_TRIGGERS = {1419, 1142, 1227};
  private static final int MOST_ROWS_IN_A_BUCKET = 600;

  private final ShardMap map;
  private final Consumer<String> report;

  public Counters(ShardMap map, Consumer<String> report) {
    this.map = map;
    this.report = report;
  }

  /** How many of a table's physical tables have a sound counter. Changes nothing. */
  public static long countedParts(ShardedTable table, AdminConnections connections) {
    return table.parts().stream()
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

  /** Stops readers from believing any counter whose triggers were changed behind the gateway. */
  public static void distrustBroken(ShardedTable table, AdminConnections connections) {
    for (Part part : table.parts()) {
      TableCounter counter = new TableCounter(part.table(), connections);
      if (counter.isBroken() && counter.locked().isBroken()) {
        counter.distrust();
        LOG.warn(
            "The triggers of {} no longer count its rows, so it is scanned. Run install.", part);
      }
    }
    outdated(table, connections).forEach(LOG::warn);
  }

  /** Says whether the servers allowed it. Where they do not, the table is scanned. */
  public boolean install(ShardedTable table, AdminConnections connections) {
    int seconds = bucketSeconds(table, connections);
    for (Part part : table.parts()) {
      TableCounter counter = new TableCounter(part.table(), connections).locked();
      Layout ready = counter.isBroken() ? null : counter.ready();
      Layout mapped = Layout.of(map, table, part, seconds);
      Layout wanted =
          ready != null && isCountedForAnother(table, part)
              ? ready.countingWritesAs(mapped)
              : mapped;
      if (counter.triggers().wouldMissCascades()) {
        counter.remove();
        say(
            table,
            part,
            "left to be scanned, since a foreign key changes its rows without firing triggers");
      } else if (wanted.equals(ready)) {
        say(table, part, "already counted");
      } else {
        try {
          say(table, part, "counted " + counter.install(wanted) + " rows");
        } catch (SqlError error) {
          if (!SqlError.is(error, NO_RIGHT_TO_TRIGGERS)) {
            throw error;
          }
          LOG.warn(
              "{} gets no counter and will be scanned. {}. Grant TRIGGER and, with the binary log on, SUPER or log_bin_trust_function_creators; then run install.",
              part,
              error.getMessage());
          return false;
        }
      }
    }
    return true;
  }

  public void recount(ShardedTable table, AdminConnections connections) {
    for (Part part : table.parts()) {
      TableCounter counter = new TableCounter(part.table(), connections).locked();
      Layout layout = counter.ready();
      if (layout == null || counter.triggers().wouldMissCascades()) {
        counter.distrust();
        say(table, part, "has no counter; install adds one");
      } else if (counter.isBroken()) {
        say(table, part, "repaired its triggers and counted " + counter.install(layout) + " rows");
      } else {
        TableCounter.Tally tally = counter.reconcile(layout);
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
    }
    outdated(table, connections).forEach(report);
  }

  /** Takes a map's entry rather than a served table, so that it works whatever state that is in. */
  public void uninstall(TableRule rule, AdminConnections connections) {
    for (PhysicalTable table : rule.physical()) {
      TableCounter counter = new TableCounter(table, connections).locked();
      if (counter.triggers().anyHidden()) {
        throw TableErrors.triggersOutOfReach(table.toString());
      }
      counter.remove();
      report.accept(table + ": no counter left");
    }
    for (Database database :
        rule.physical().stream().map(PhysicalTable::database).distinct().toList()) {
      Triggers.dropTablesIfUnused(connections.to(database));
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
    if (table.parts().stream()
        .anyMatch(part -> new TableCounter(part.table(), connections).triggers().exist())) {
      install(table, connections);
    }
  }

  @Override
  public boolean counts(PhysicalTable table, AdminConnections connections) {
    return new TableCounter(table, connections).triggers().exist();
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
      counter.remove();
    }
  }

  @Override
  public void altered(ShardedTable table, AdminConnections connections) {
    boolean intact = true;
    for (Part part : table.parts()) {
      TableCounter counter = new TableCounter(part.table(), connections).locked();
      Layout ready = counter.ready();
      if (ready != null && ready.equals(Layout.of(map, table, part, ready.buckets().seconds()))) {
        counter.renew(ready);
      } else {
        intact = false;
      }
    }
    if (!intact) {
      install(table, connections);
    }
  }

  @Override
  public void dropped(PhysicalTable table, AdminConnections connections) {
    new TableCounter(table, connections).locked().remove();
  }

  /** A union shares a counter with the table that writes there, and that table's columns win. */
  private boolean isCountedForAnother(ShardedTable table, Part part) {
    return table.isUnion()
        && map.sharing(table.rule()).stream()
            .anyMatch(
                other ->
                    other.method() != TableRule.Method.UNION
                        && other.physical().contains(part.table()));
  }

  /** The widest bucket, of an hour, a minute and a second, that keeps the rows in one few. */
  private static int bucketSeconds(ShardedTable table, AdminConnections connections) {
    long rows = 0;
    long hours = 1;
    long minutes = 1;
    for (Part part : table.timeColumn() == null ? List.<Part>of() : table.parts()) {
      AdminConnection.Row spread =
          connections
              .to(part.table().database())
              .scan(
                  "SELECT COUNT(*), COUNT(DISTINCT %s), COUNT(DISTINCT %s) FROM %s"
                      .formatted(
                          Buckets.of(table, part, Buckets.HOUR).sql(""),
                          Buckets.of(table, part, 60).sql(""),
                          part.sql()))
              .get(0);
      // Tables split by time lie side by side, and all others on top of each other.
      boolean sideBySide =
          table.placement() != null
              && table.rule().method() == TableRule.Method.RANGE
              && requireNonNull(table.placement()).keyType().column().equals(table.timeColumn());
      rows += spread.number(0);
      hours = sideBySide ? hours + spread.number(1) : Math.max(hours, spread.number(1));
      minutes = sideBySide ? minutes + spread.number(2) : Math.max(minutes, spread.number(2));
    }
    return rows / hours <= MOST_ROWS_IN_A_BUCKET
        ? Buckets.HOUR
        : rows / minutes <= MOST_ROWS_IN_A_BUCKET ? 60 : 1;
  }

  private void say(ShardedTable table, Part part, String what) {
    report.accept(
        "[" + (part.position() + 1) + "/" + table.parts().size() + "] " + part + ": " + what);
  }
}
