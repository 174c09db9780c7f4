package io.quire.gateway.cli;

import io.quire.counter.Counters;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.map.ShardMap;
import picocli.CommandLine.Command;

@Command(
    name = "recount",
    description = "Compare counters with the rows and repair them, while they are in use.")
final class RecountCommand extends TablesCommand {
  @Override
  public Integer call() {
    ShardMap map = readMap();
    return connected(
        connections -> {
          for (ShardedTable each : countable(map, connections)) {
            print("Recounting " + each.name());
            new Counters(map, this::print).recount(each, connections);
          }
          return 0;
        });
  }
}
