package io.quire.control.inspect;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableLayout;
import io.quire.router.catalog.Topology;
import io.quire.router.catalog.TopologyStore;
import io.quire.router.config.MapException;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import java.util.List;

/** Holds a map against the {@link Topology} in home, and refuses one that would miss rows. */
public final class LayoutCheck {
  public static final String OUTDATED =
      "home records another layout for it than this gateway's map has. Give the gateway the current map, and reload.";

  private static final int MOST_ROWS_CHECKED = 100_000;
  private static final String REMEDY =
      "Put the old layout back. If the rows were moved on purpose, run uninstall for this table first.";

  private final ShardMap map;
  private final AdminConnections connections;

  public LayoutCheck(ShardMap map, AdminConnections connections) {
    this.map = map;
    this.connections = connections;
  }

  /** Whether home has the rows elsewhere than the map. */
  public boolean differs(TableRule rule) {
    return new TopologyStore(connections.to(map.home())).read(List.of(rule.name())).differs(rule);
  }

  /** Refuses a map under which a row that the recorded layout finds could be missed. */
  void requireRowsFound(ShardedTable table, Topology topology) {
    TableLayout recorded = topology.layoutOf(table.name());
    TableLayout wanted = TableLayout.of(table.rule());
    if (recorded == null || recorded.equals(wanted)) {
      return;
    }
    // Two hosts that have changed places show in nothing else.
    RowSampler.requireWellPlaced(table, connections);
    // A union may let go of a table, as of an old month, and still be a union.
    boolean unionGainsKey = recorded.method() == TableRule.Method.UNION && wanted.placesRows();
    if ((recorded.placesRows() || unionGainsKey) && !recorded.agreesWith(wanted)) {
      recorded.missingFrom(wanted).forEach(place -> requireEmpty(table.rule(), place));
      if (wanted.placesRows() && !RowSampler.checkAll(table, MOST_ROWS_CHECKED, connections)) {
        throw table
            .rule()
            .lineOf("method")
            .refuse(
                "Home records another layout for this table, which has too many rows to check where each lies.",
                REMEDY);
      }
    }
  }

  private void requireEmpty(TableRule rule, TableLayout.Place place) {
    PhysicalTable table =
        place
            .in(map)
            .orElseThrow(() -> leftOut(rule, place, "is in a database that the map no longer has"));
    AdminConnection shard = connections.to(table.database());
    // The lock waits for a writer that began under the old map.
    if (new Dictionary(shard).has(place.table())
        && !shard
            .rows(
                "SELECT 1 FROM " + SqlBuilder.quoted(place.table()) + " LIMIT 1 LOCK IN SHARE MODE")
            .isEmpty()) {
      throw leftOut(rule, place, "holds rows");
    }
  }

  private static MapException leftOut(TableRule rule, TableLayout.Place place, String fact) {
    return rule.lineOf("physical")
        .refuse("The layout that home records also has " + place + ", which " + fact + ".", REMEDY);
  }
}
