package io.quire.gateway.cli;

import static java.util.Objects.requireNonNull;

import io.quire.counter.lookup.Lookups;
import io.quire.counter.maintenance.Counters;
import io.quire.counter.maintenance.Throttle;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "recount",
    description = "Compare counters with the rows and repair them, while they are in use.")
final class RecountCommand extends TablesCommand {
  @Mixin ThrottleOption option = new ThrottleOption();

  @Override
  public Integer call() {
    ShardMap map = readMap();
    Throttle throttle = option.throttle(requireNonNull(spec));
    return connected(
        connections -> {
          for (ShardedTable each : countable(map, connections)) {
            print("Recounting " + each.name());
            new Counters(map, this::print, throttle).recount(each, physical(map), connections);
          }
          for (TableRule rule : chosen(map)) {
            new Lookups(map, this::print, throttle).rebuild(rule, physical(map), connections);
          }
          return 0;
        });
  }
}
