package io.quire.gateway.cli;

import io.quire.control.inspect.SchemaLoader;
import io.quire.control.inspect.Uninstaller;
import io.quire.control.lease.JobLocks;
import io.quire.counter.lookup.Lookups;
import io.quire.counter.maintenance.Counters;
import io.quire.counter.maintenance.Throttle;
import io.quire.pager.listing.StoredListings;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.move.MoveCounters;
import io.quire.router.txn.XaCleanup;
import java.util.List;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;

@Command(
    name = "uninstall",
    description = "Remove the triggers and tables that Quire added, and no user data.")
final class UninstallCommand extends TablesCommand {
  @Override
  public Integer call() {
    ShardMap map = readMap();
    String listing = table;
    if (listing != null && map.listings().containsKey(listing)) {
      return connected(
          connections -> {
            new StoredListings(map, connections.to(map.home())).uninstall(listing, this::print);
            return 0;
          });
    }
    List<TableRule> rules = chosen(map);
    List<PhysicalTable> counted =
        rules.stream()
            .filter(rule -> !rule.isBroadcast())
            .flatMap(rule -> rule.physical().stream())
            .filter(physical(map))
            .distinct()
            .toList();
    return connected(
        connections -> {
          SchemaLoader loader = SchemaLoader.of(map, connections);
          loader.excludeOthers();
          JobLocks.awaitFree(connections.to(map.home()), map.tables().keySet());
          XaCleanup cleanup = new XaCleanup(map, connections, this::print);
          cleanup.resolve();
          if (table == null) {
            new StoredListings(map, connections.to(map.home())).uninstall(this::print);
          }
          Lookups lookups = new Lookups(map, this::print, Throttle.FULL);
          rules.forEach(rule -> lookups.uninstall(rule, physical(map), connections));
          new Counters(map, this::print).uninstall(counted, connections);
          if (isForPhysical(map)) {
            return 0;
          }
          new Uninstaller(map, connections).uninstall(rules, this::print);
          rules.forEach(rule -> MoveCounters.remove(rule, connections));
          if (table == null) {
            cleanup.remove();
          }
          print(
              "Removed what Quire kept for "
                  + rules.stream().map(TableRule::name).collect(Collectors.joining(", "))
                  + ".");
          return 0;
        });
  }
}
