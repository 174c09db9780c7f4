package io.quire.gateway.cli;

import io.quire.control.inspect.KeyWeights;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableStatus;
import io.quire.router.config.Database;
import io.quire.router.config.ShardMap;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.MetadataStore;
import io.quire.router.metadata.MetadataTable;
import io.quire.router.metadata.OwnNames;
import io.quire.router.move.MoveCounters;
import io.quire.router.xa.XaParticipants;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** What {@code serve} would create on the servers, for {@code check} to announce. */
final class Footprint {
  private final ShardMap map;
  private final AdminConnections connections;
  private final List<String> lines = new ArrayList<>();

  Footprint(ShardMap map, AdminConnections connections) {
    this.map = map;
    this.connections = connections;
  }

  List<String> describe(List<TableStatus> findings) {
    List<ShardedTable> tables =
        findings.stream().map(TableStatus::table).filter(Objects::nonNull).toList();
    findings.stream()
        .filter(TableStatus::needsStub)
        .map(finding -> finding.rule().name())
        .forEach(this::stub);
    if (!tables.isEmpty()) {
      own(map.home(), MetadataTable.TABLES);
      own(map.home(), MetadataTable.LAYOUTS);
    }
    if (tables.stream().anyMatch(table -> KeyWeights.collationOf(table) != null)) {
      own(map.home(), MetadataTable.WEIGHTS);
    }
    own(map.home(), MetadataTable.GATEWAYS);
    own(map.home(), MetadataTable.NOTICES);
    if (map.cluster() != null || (map.redis() != null && !map.readOnly())) {
      own(map.home(), MetadataTable.CLUSTER_KEY);
    }
    if (!map.listings().isEmpty() && !map.readOnly()) {
      own(map.home(), MetadataTable.LISTINGS);
    }
    if (tables.stream().anyMatch(table -> table.globalId() != null)) {
      own(map.home(), MetadataTable.IDS);
    }
    List<Database> marked = XaParticipants.planned(map, connections);
    if (!marked.isEmpty() || map.redis() != null) {
      own(map.home(), MetadataTable.DEPLOYMENT);
    }
    marked.forEach(database -> own(database, MetadataTable.COMMIT_RECORDS));
    MoveCounters.databases(map).forEach(database -> own(database, MetadataTable.MOVES));
    lines.add(0, lines.isEmpty() ? "serve would create nothing." : "serve would create:");
    return lines;
  }

  private void stub(String table) {
    add(map.home(), table, "an empty table that stands for the sharded one");
    add(
        map.home(),
        OwnNames.trigger("shell", table),
        "a trigger that refuses inserts into it, if the account may make one");
  }

  private void own(Database database, MetadataTable table) {
    if (!new MetadataStore(connections.to(database)).has(table)) {
      add(database, table.toString(), table.purpose());
    }
  }

  private void add(Database database, String name, String purpose) {
    lines.add("  " + database.label() + "." + name + ": " + purpose);
  }
}
