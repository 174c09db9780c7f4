package io.quire.gateway.cli;

import io.quire.control.inspect.KeyWeights;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableStatus;
import io.quire.router.config.Database;
import io.quire.router.config.ShardMap;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.DeploymentId;
import io.quire.router.metadata.OwnNames;
import io.quire.router.xa.XaParticipant;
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
      own(map.home(), OwnNames.PREFIX + "_tables", "a row for each table of the map");
      own(map.home(), OwnNames.PREFIX + "_layouts", "where each table's rows lie");
    }
    if (tables.stream().anyMatch(table -> KeyWeights.collationOf(table) != null)) {
      own(map.home(), KeyWeights.TABLE, "how the collations of shard keys weigh text");
    }
    own(map.home(), OwnNames.PREFIX + "_gateways", "a row for each running gateway");
    own(map.home(), OwnNames.PREFIX + "_notices", "notices of schema changes, for other gateways");
    if (map.cluster() != null || (map.redis() != null && !map.readOnly())) {
      own(map.home(), OwnNames.PREFIX + "_cluster_key", "the secret that the gateways share");
    }
    if (!map.listings().isEmpty() && !map.readOnly()) {
      own(map.home(), OwnNames.PREFIX + "_listings", "when each listing was refreshed");
    }
    if (tables.stream().anyMatch(table -> table.globalId() != null)) {
      own(map.home(), OwnNames.PREFIX + "_ids", "where each table's next global ids start");
    }
    List<Database> marked = XaParticipants.planned(map, connections);
    if (!marked.isEmpty() || map.redis() != null) {
      own(map.home(), DeploymentId.TABLE, "a random number that names this deployment");
    }
    marked.forEach(
        database -> own(database, XaParticipant.TABLE, "marks of commits across servers"));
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

  private void own(Database database, String table, String purpose) {
    if (!connections.to(database).has(table)) {
      add(database, table, purpose);
    }
  }

  private void add(Database database, String name, String purpose) {
    lines.add("  " + database.label() + "." + name + ": " + purpose);
  }
}
