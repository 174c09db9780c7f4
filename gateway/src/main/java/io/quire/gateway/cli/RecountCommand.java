package io.quire.gateway.cli;

import static java.util.Objects.requireNonNull;

import io.quire.counter.Counters;
import io.quire.counter.Pace;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.map.ShardMap;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "recount",
    description = "Compare counters with the rows and repair them, while they are in use.")
final class RecountCommand extends TablesCommand {
  @Mixin PaceOption throttle = new PaceOption();

  @Override
  public Integer call() {
    ShardMap map = readMap();
    Pace pace = throttle.pace(requireNonNull(spec));
    return connected(
        connections -> {
          for (ShardedTable each : countable(map, connections)) {
            print("Recounting " + each.name());
            new Counters(map, this::print, pace).recount(each, physical(map), connections);
          }
          return 0;
        });
  }
}
