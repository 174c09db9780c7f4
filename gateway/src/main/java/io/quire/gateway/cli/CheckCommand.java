package io.quire.gateway.cli;

import static java.util.Objects.requireNonNull;

import io.quire.control.inspect.Advice;
import io.quire.control.inspect.KeyReport;
import io.quire.control.inspect.RowAudit;
import io.quire.control.inspect.SchemaLoader;
import io.quire.control.lease.GatewayRegistry;
import io.quire.control.preflight.Violation;
import io.quire.counter.lookup.Lookups;
import io.quire.counter.maintenance.CounterNotices;
import io.quire.counter.maintenance.Counters;
import io.quire.pager.listing.StoredListings;
import io.quire.protocol.error.ClusterErrors;
import io.quire.router.catalog.HomeObjects;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableStatus;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;

@Command(
    name = "check",
    description =
        "Hold the map against the servers, their grants and their settings, and say what serve would create. Changes nothing.")
final class CheckCommand extends MapCommand {
  @Option(names = "--read-only", description = "Ask only for what serve --read-only needs.")
  boolean readOnly;

  @Option(names = "--rows", description = "Also read every row, to find those in the wrong table.")
  boolean rows;

  @Option(
      names = "--rows-per-second",
      paramLabel = "N",
      description = "The pace of --rows. The default is ${DEFAULT-VALUE}.")
  int rowsPerSecond = 20_000;

  @Override
  boolean forcesReadOnly() {
    return readOnly;
  }

  @Override
  public Integer call() {
    if (rowsPerSecond < 1) {
      throw new ParameterException(
          requireNonNull(spec).commandLine(), "--rows-per-second must be at least 1.");
    }
    ShardMap map = readMap();

    return connected(
        connections -> {
          SchemaLoader loader = SchemaLoader.of(map, connections);
          print(
              "Reached all "
                  + map.databases().size()
                  + " databases. Home runs "
                  + loader.servers().version()
                  + ".");
          if (!accountsWillDo(map, connections) || (rows && !rowsAreInPlace(map, connections))) {
            return 1;
          }
          List<TableStatus> findings = loader.examine(map.tables().values());
          findings.forEach(finding -> describe(finding, map, connections));
          describeKeys(findings, loader.homeObjects(), connections);
          StoredListings listings = new StoredListings(map, connections.to(map.home()));
          listings.check(loader.servers());
          listings.describe().forEach(this::print);
          new Footprint(map, connections).describe(findings).forEach(this::print);
          loader
              .homeObjects()
              .refused()
              .forEach(
                  object ->
                      print(
                          "Home has "
                              + object
                              + ". "
                              + object.danger()
                              + " The gateway refuses statements that would do so."));
          describeGateways(map, connections.to(map.home()));
          boolean sound = findings.stream().allMatch(finding -> finding.obstacle() == null);
          boolean settled =
              findings.stream()
                  .map(TableStatus::table)
                  .allMatch(table -> table == null || table.change() == null || table.hasDrifted());
          print(
              !sound
                  ? "Some tables cannot be served; see above."
                  : settled ? "The map is sound." : "A change is unfinished; see above.");
          return sound && settled ? 0 : 1;
        });
  }

  private void describeKeys(
      List<TableStatus> findings, HomeObjects home, AdminConnections connections) {
    List<ShardedTable> tables =
        findings.stream().map(TableStatus::table).filter(Objects::nonNull).toList();
    new KeyReport(tables, home).lines().forEach(this::print);
    tables.forEach(table -> KeyReport.onPhysicalKeys(table, connections).forEach(this::print));
  }

  private void describeGateways(ShardMap map, AdminConnection home) {
    int gateways = GatewayRegistry.count(home);
    if (gateways > 0 && GatewayRegistry.isOutdated(home)) {
      print("Home lists gateways of an older release. Stop them all before this one serves.");
    }
    if (map.servers().size() > 1) {
      print(ClusterErrors.COST_OF_SEVERAL);
    }
  }

  private boolean accountsWillDo(ShardMap map, AdminConnections connections) {
    List<Violation> violations = Violation.of(map, connections);
    violations.forEach(each -> print(each.toString()));
    boolean fatal = violations.stream().anyMatch(Violation::fatal);
    if (fatal) {
      print("The gateway cannot serve this map with these grants; see above.");
    }
    return !fatal;
  }

  private boolean rowsAreInPlace(ShardMap map, AdminConnections connections) {
    long misplaced =
        new RowAudit(
                map,
                connections,
                rowsPerSecond,
                this::print,
                requireNonNull(spec).commandLine().getErr()::println)
            .run();
    if (misplaced > 0) {
      print(
          "Queries by shard key would miss misplaced rows. Move them, correct the map, or read the tables as a union.");
    }
    return misplaced == 0;
  }

  private void describe(TableStatus finding, ShardMap map, AdminConnections connections) {
    TableRule rule = finding.rule();
    ShardedTable table = finding.table();
    if (table == null) {
      String physical =
          rule.physical().stream().map(PhysicalTable::toString).collect(Collectors.joining(", "));
      print(
          rule.name()
              + ": "
              + Objects.requireNonNullElse(
                  finding.obstacle(),
                  "not created yet. CREATE TABLE through the gateway makes " + physical + "."));
      return;
    }
    if (table.isBroadcast()) {
      print(
          rule.name()
              + ": "
              + table.parts().size()
              + (table.adopted() ? " adopted" : "")
              + (table.change() == null ? " identical copies." : " copies."));
      Advice.on(table).forEach(this::print);
      return;
    }
    if (!rule.counter()) {
      print(
          rule.name()
              + ": "
              + table.parts().size()
              + (table.adopted() ? " adopted" : "")
              + " physical tables, which are scanned for counts.");
      Lookups.outdated(table, connections).forEach(this::print);
      Advice.on(table).forEach(this::print);
      return;
    }
    long counted = Counters.countedParts(table, connections);
    print(
        rule.name()
            + ": "
            + table.parts().size()
            + (table.adopted() ? " adopted" : "")
            + " physical tables, "
            + counted
            + " with a counter."
            + (counted < table.parts().size()
                ? " The others are scanned" + (map.readOnly() ? "." : " until you run install.")
                : ""));

    CounterNotices.on(map, table, connections).forEach(this::print);
    Lookups.outdated(table, connections).forEach(this::print);
    Advice.on(table).forEach(this::print);
  }
}
