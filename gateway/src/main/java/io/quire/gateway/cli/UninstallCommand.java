package io.quire.gateway.cli;

import io.quire.counter.Counters;
import io.quire.pager.listing.StoredListings;
import io.quire.router.map.PhysicalTable;
import io.quire.router.map.ShardMap;
import io.quire.router.map.TableRule;
import io.quire.router.txn.Leftovers;
import io.quire.router.upkeep.Survey;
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
          Survey survey = Survey.of(map, connections);
          survey.excludeOthers();
          Leftovers leftovers = new Leftovers(map, connections, this::print);
          leftovers.resolve();
          if (table == null) {
            new StoredListings(map, connections.to(map.home())).uninstall(this::print);
          }
          new Counters(map, this::print).uninstall(counted, connections);
          if (isForPhysical(map)) {
            return 0;
          }
          survey.uninstall(rules, this::print);
          if (table == null) {
            leftovers.remove();
          }
          print(
              "Removed what Quire kept for "
                  + rules.stream().map(TableRule::name).collect(Collectors.joining(", "))
                  + ".");
          return 0;
        });
  }
}
